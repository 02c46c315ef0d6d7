"""Completes a mapping from the file's columns and format, and checks it against the scheme."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from fnmatch import fnmatchcase
from itertools import chain, islice

from annotation.core.errors import UserError
from annotation.core.scheme import Scheme
from annotation.importing import layout
from annotation.importing.labels import LabelReader, likely_code
from annotation.importing.mapping import ROLES, Kind, LabelColumn, Mapping
from annotation.importing.reading.table import Table, fold
from annotation.importing.suggest import likely_column
from annotation.importing.values import NO, YES, label_key

# Other people's `position` or `quote` could mean anything, so those roles are never taken by name alone.
NAMED_ROLES = ("text", "id", "thread", "domain", "time", "split", "author", "subforum", "url")
UNNAMED = re.compile(r"column \d+|Unnamed: [\d.]+")


@dataclass
class Plan:
    """A complete mapping, in which every column is one that the file has."""

    mapping: Mapping
    scheme: Scheme
    columns: list[str]
    own_export: str
    guarded: bool
    readers: dict[str, LabelReader]
    metadata: list[str]

    @property
    def row_per_post(self) -> bool:
        return "annotator" not in self.mapping.columns and self.own_export != "predictions"

    def labels(self, kind: Kind) -> list[LabelColumn]:
        return [label for label in self.mapping.labels if label.kind == kind]


def make_plan(mapping: Mapping, table: Table, scheme: Scheme) -> Plan:
    mapping = complete(mapping, table, scheme)
    own = layout.export_kind(table.columns)
    fields = [label.field for label in mapping.labels]
    readers = {name: LabelReader(scheme.field(name), mapping.values_for(name)) for name in fields}
    _check_roles(mapping, table)
    _check_labels(mapping, readers)
    used = {*mapping.columns.values(), *(label.column for label in mapping.labels), *mapping.ignored}
    metadata = [name for name in table.columns if name not in used and not is_bookkeeping(name, own)]
    return Plan(mapping, scheme, table.columns, own, bool(own) and table.format.startswith("CSV"), readers, metadata)


def is_bookkeeping(column: str, own_export: str) -> bool:
    """A column of our own exports that the importer reads or works out by itself."""
    is_about_votes = own_export == "labels" and re.fullmatch(r"\w+__(votes|source|share_\d+)", column)
    return bool(is_about_votes) or column in layout.OWN_COLUMNS.get(own_export, ())


def find_column(columns: Sequence[str], name: str, required: bool = True) -> str:
    found = next((column for column in columns if fold(column) == fold(name)), "")
    if required and not found:
        raise UserError(f"The file has no column “{name}”. Its columns are: {_listed(columns)}.")
    return found


def _listed(columns: Sequence[str]) -> str:
    return ", ".join(column[:40] for column in columns[:40]) + ", …" * (len(columns) > 40)


def complete(mapping: Mapping, table: Table, scheme: Scheme) -> Mapping:
    """The mapping with globs expanded, names spelled as in the file, and what names and format imply added."""
    if unknown := mapping.columns.keys() - ROLES.keys():
        raise UserError(f"“{unknown.pop()}” is not a role for a column. The roles are: {', '.join(ROLES)}.")
    field = scheme.field(mapping.field).name if mapping.field else scheme.main_field.name
    machines = {fold(label.column) for label in mapping.labels if label.kind == "prediction"}
    labels = [
        LabelColumn(kind=label.kind, column=column, field=label.field or field, run=label.run)
        for label in mapping.labels
        for column in _matching(table.columns, label, machines)
    ]
    done = mapping.model_copy(
        update={
            "field": field,
            "columns": {role: name and find_column(table.columns, name) for role, name in mapping.columns.items()},
            "labels": list({repr(label): label for label in labels}.values()),
            "ignored": [find_column(table.columns, name) for name in mapping.ignored],
        }
    )
    if not mapping.explicit:
        _imply_labels(done, table, scheme)
        _imply_roles(done, table)
        # As metadata, annotators' names would pass into every export.
        unwanted = [*filter(UNNAMED.fullmatch, table.columns), "annotator"]
        done.ignored += [column for name in unwanted if (column := _free(done, table, name))]
    done.columns = {role: name for role, name in done.columns.items() if name}
    done.explicit = True
    return done


def _matching(columns: list[str], label: LabelColumn, machines: set[str]) -> list[str]:
    """A glob passes over the columns of predictions: a machine never counts as a person."""
    if found := find_column(columns, label.column, required=label.kind != "rater"):
        return [found]
    if matches := [column for column in columns if fnmatchcase(fold(column), fold(label.column))]:
        return [column for column in matches if fold(column) not in machines]
    raise UserError(f"No column matches “{label.column}”. The columns are: {_listed(columns)}.")


def _free(mapping: Mapping, table: Table, name: str) -> str:
    """The column of this name, unless it has a use already."""
    column = find_column(table.columns, name, required=False)
    taken = column in mapping.columns.values() or any(label.column == column for label in mapping.labels)
    return "" if taken or column in mapping.ignored else column


def _imply_roles(mapping: Mapping, table: Table) -> None:
    own = layout.export_kind(table.columns)
    mapping.columns.setdefault("text", find_column(table.columns, "text", required=False))
    wanted = {role: role for role in (layout.POST_COLUMNS.keys() & ROLES.keys() if own else NAMED_ROLES)}
    if any(label.kind == "answer" for label in mapping.labels):
        wanted |= {role: role for role in ("annotator", "skipped", "seconds") if own or table.by_annotation}
        wanted["annotator"] = "annotator"
    for role, name in (wanted | table.roles).items():
        if role not in mapping.columns and not (role == "domain" and mapping.domain_name):
            mapping.columns[role] = _free(mapping, table, name) or _free(mapping, table, role)


def _imply_labels(mapping: Mapping, table: Table, scheme: Scheme) -> None:
    """Columns named like fields: answers where a row is an annotation, gold in the formats that hold settled labels."""
    own = layout.export_kind(table.columns)
    by_annotation = mapping.columns.get("annotator", _free(mapping, table, "annotator"))
    kind: Kind = "answer" if by_annotation else "gold"
    named = {
        name: column
        for name in scheme.by_name
        if (column := _free(mapping, table, layout.field_column(name) if own or name in NAMED_ROLES else name))
        and not any(label.kind == kind and label.field == name for label in mapping.labels)
    }
    if own != "predictions" and (by_annotation or table.settled or own == "labels"):
        mapping.labels += [LabelColumn(kind=kind, column=column, field=name) for name, column in named.items()]
    elif named and own != "predictions":
        name, column = next(iter(named.items()))
        table.notes.append(f"“{column}” is kept as metadata. If it holds settled labels, add --gold {name}={column}.")
    if table.by_annotation:
        _imply_questions(mapping, table, scheme)
        _leave_out_free_texts(mapping, table)


def _imply_questions(mapping: Mapping, table: Table, scheme: Scheme) -> None:
    """A tool's only question is about the mapping's field, if any of its answers says so."""
    answers = [label for label in mapping.labels if label.kind == "answer"]
    fields = {label.column: label.field for label in answers if scheme.field(label.field).type != "text"}
    open_questions = [column for name in table.questions if (column := _free(mapping, table, name))]
    if not fields and len(open_questions) == 1 and mapping.columns.get("annotator") != "":
        place, head = table.columns.index(open_questions[0]), list(islice(table.rows, 2000))
        table.rows = chain(head, table.rows)
        reader = LabelReader(scheme.field(mapping.field), mapping.values_for(mapping.field))
        if any(cells[place] and _answers_field(reader, open_questions[0], cells[place]) for _, cells in head):
            fields[open_questions[0]] = mapping.field
            mapping.labels.append(LabelColumn(kind="answer", column=open_questions[0], field=mapping.field))
            table.notes.append(f"“{open_questions.pop()}” is read as the answer to {mapping.field}.")
    table.notes += [
        f"“{column}” fits no field and is kept as metadata. To import it as answers, add --answer FIELD={column} "
        "and --map."
        for column in open_questions
    ]
    for name, question in table.predicted.items():
        field = fields.get(question) or (fold(question) if fold(question) in scheme.by_name else "")
        if field and (column := _free(mapping, table, name)) and scheme.field(field).type in ("single", "ordinal"):
            mapping.labels.append(LabelColumn(kind="prediction", column=column, field=field))


def _leave_out_free_texts(mapping: Mapping, table: Table) -> None:
    """Those that answer no field. A post's metadata has no room for each annotator's own words."""
    for name in table.free_texts:
        if column := _free(mapping, table, name):
            mapping.ignored.append(column)
            table.notes.append(
                f"The free text in “{column}” fits no field and is left out. To import it, give the scheme a text "
                f"field and add --answer 'FIELD={column}'."
            )


def _answers_field(reader: LabelReader, question: str, cell: str) -> bool:
    """A yes to a question such as “not_hate” is no yes to the field, until the user's map says what it is."""
    key = label_key(cell)
    is_negated = likely_code(reader.field, question) == "0" or reader.plain.get(question) == 0
    return reader.fits(cell) and not (is_negated and key in YES | NO and reader.known[key] == reader.plain.get(key))


def _check_roles(mapping: Mapping, table: Table) -> None:
    if "text" not in mapping.columns and not ("id" in mapping.columns and mapping.labels):
        likely = likely_column("text", table.columns)
        raise UserError(
            f"Say which column holds the text (--text {likely or 'COLUMN'}). The columns are: {_listed(table.columns)}."
        )
    if mapping.domain_name and "domain" in mapping.columns:
        raise UserError("Give either a column of domains or one domain for the whole file, not both.")
    has_answers = any(label.kind == "answer" for label in mapping.labels)
    if has_answers and "annotator" not in mapping.columns:
        raise UserError("Answers need a column that says whose they are (--annotator COLUMN).")
    if "annotator" in mapping.columns and not has_answers:
        raise UserError(
            "The file has annotators, but no column is named like a field of the scheme. Say which holds the answers "
            f"(--answer {mapping.field}=COLUMN). The columns are: {_listed(table.columns)}."
        )


def _check_labels(mapping: Mapping, readers: dict[str, LabelReader]) -> None:
    uses = Counter((label.kind, label.field) for label in mapping.labels if label.kind in ("gold", "answer"))
    runs = Counter(label.run or label.column for label in mapping.labels if label.kind == "prediction")
    for (kind, field), count in uses.items():
        if count > 1:
            raise UserError(
                f"{count} columns are given as the {kind} for {field}. Name each one's field: FIELD=COLUMN."
            )
    for run, count in runs.items():
        if count > 1:
            raise UserError(f"{count} columns are given as the run “{run}”. Give each its own name.")
    for label in mapping.labels:
        if label.kind == "prediction" and readers[label.field].field.type in ("text", "multiple"):
            raise UserError(f"A run predicts one option a post, and {label.field} is not a single choice.")
        if label.kind == "rater" and label.column in mapping.columns.values():
            raise UserError(f"The raters' columns include “{label.column}”, which holds no labels. Narrow the pattern.")
    for values in mapping.values.values():
        for value, code in values.items():
            if readers and not any(reader.has(code) for reader in readers.values()):
                raise UserError(f"“{value}” is mapped to “{code}”, which is no option of {' or '.join(readers)}.")
