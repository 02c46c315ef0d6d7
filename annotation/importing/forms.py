from collections.abc import Iterator
from dataclasses import dataclass
from hashlib import blake2b
from typing import Any

from django import forms
from django.http import QueryDict

from annotation.core.errors import UserError
from annotation.core.scheme import Field
from annotation.importing import layout, limits
from annotation.importing.labels import NON_ANSWERS, LabelReader, UnknownLabel, likely_code
from annotation.importing.mapping import ROLES, LabelColumn, Mapping
from annotation.importing.models import Import
from annotation.importing.plan import is_bookkeeping, make_plan
from annotation.importing.reading.table import Table
from annotation.importing.values import CellError, label_key

METADATA, IGNORE, EMPTY = "metadata", "ignore", "n/a"
KINDS = {
    "gold": "Settled (gold) label",
    "rater": "One annotator's labels",
    "answer": "Answer of the row's annotator",
    "prediction": "A model's or an LLM's predictions",
}
USES = [
    (METADATA, "Keep as metadata"),
    (IGNORE, "Leave out"),
    ("About the post", [(role, title) for role, title in ROLES.items() if role in layout.POST_COLUMNS]),
    ("Labels", list(KINDS.items())),
    ("About the annotation", [(role, title) for role, title in ROLES.items() if role not in layout.POST_COLUMNS]),
]
DATE_ORDERS = [("", "As the dates show"), ("dmy", "Day first"), ("mdy", "Month first"), ("ymd", "Year first")]
ENCODINGS = ["utf-8", "utf-16", "utf-16-le", "windows-1252", "windows-1250", "windows-1251", "mac-roman", "gb18030"]
MAX_VALUES = 80


class UploadForm(forms.Form):
    file = forms.FileField(
        widget=forms.FileInput({"data-max-bytes": limits.FILE_BYTES}),
        help_text="CSV, TSV, xlsx, JSON, JSON Lines, Parquet, plain text or SQLite, gzipped or not; or an export from "
        f"Label Studio, doccano or Prodigy. Up to {limits.FILE_BYTES // limits.MB // 1024} GB. "
        "You see a preview before anything is imported.",
    )


class ReadingForm(forms.Form):
    encoding = forms.ChoiceField(choices=[("", "Automatic"), *((name, name) for name in ENCODINGS)], required=False)
    sheet = forms.CharField(required=False, label="Sheet or table")

    def __init__(self, record: Import, data: QueryDict | None = None) -> None:
        super().__init__(data, initial=record.mapping)
        if sheets := (record.preview or {}).get("sheets"):
            self.fields["sheet"].widget = forms.Select(choices=[(name, name) for name in sheets])
            del self.fields["encoding"]
        elif not (record.preview or {}).get("error") and not data:
            del self.fields["sheet"]


@dataclass
class ColumnRow:
    name: str
    examples: list[str]
    controls: list[forms.BoundField]
    run: forms.BoundField | None = None


@dataclass
class ValueRow:
    value: str
    control: forms.BoundField
    # Read without the user's help, as opposed to guessed or unknown.
    recognised: bool


class MappingForm(forms.Form):
    """Its fields follow its own data: each column of labels brings a choice of field, and one for each value."""

    domain_name = forms.CharField(
        required=False,
        max_length=limits.NAME_CHARACTERS,
        label="Domain of the whole file",
        help_text="The forum or platform. It keeps these ids apart from other sources' ids.",
    )
    date_order = forms.ChoiceField(choices=DATE_ORDERS, required=False, label="Dates such as 01/02/2024")
    replace = forms.BooleanField(required=False, label="Replace imported labels that this file contradicts")

    def __init__(self, record: Import, posted: QueryDict | None = None, *, submitted: bool = False) -> None:
        self.record, self.scheme = record, record.project.scheme
        self.preview: dict[str, Any] = record.preview or {}
        self.saved, self.posted = Mapping.model_validate(record.mapping), posted
        self.chosen = self.saved.model_copy(update={"columns": {}, "labels": [], "values": {}, "ignored": []})
        self.clashes: list[str] = []
        initial = posted.dict() if posted else record.mapping
        super().__init__(posted if submitted else None, initial=initial, use_required_attribute=False)
        own = layout.export_kind(self.preview["columns"])
        self.columns = [
            self._column(place, name)
            for place, name in enumerate(self.preview["columns"])
            if not is_bookkeeping(name, own)
        ]
        fields = map(self.scheme.field, dict.fromkeys(label.field for label in self.chosen.labels))
        self.values = [(field, rows) for field in fields if (rows := list(self._values(field)))]

    def _add(self, name: str, field: forms.Field, initial: str) -> tuple[forms.BoundField, str]:
        """Adds a control, and gives its value as it stands now."""
        field.widget.attrs["aria-label"], field.initial = field.label, initial
        self.fields[name] = field
        value = str(self.posted.get(name, initial)) if self.posted else initial
        return self[name], value if not isinstance(field, forms.ChoiceField) or field.valid_value(value) else initial

    def _column(self, place: int, name: str) -> ColumnRow:
        label = next((label for label in self.saved.labels if label.column == name), None)
        role = next((role for role, column in self.saved.columns.items() if column == name), None)
        initial = label.kind if label else role or (IGNORE if name in self.saved.ignored else METADATA)
        control, use = self._add(f"use-{place}", forms.ChoiceField(choices=USES, label=f"Use of {name}"), initial)
        row = ColumnRow(name, self.preview["distinct"][place][:3], [control])
        if use in KINDS:
            self.chosen.labels.append(self._label(row, place, use, label))
        elif use == IGNORE:
            self.chosen.ignored.append(name)
        elif use in ROLES and self.chosen.columns.setdefault(use, name) != name:
            self.clashes.append(f"Both “{self.chosen.columns[use]}” and “{name}” are set to “{ROLES[use]}”.")
        return row

    def _label(self, row: ColumnRow, place: int, kind: Any, saved: LabelColumn | None) -> LabelColumn:
        named = row.name.lower() if row.name.lower() in self.scheme.by_name else self.scheme.main_field.name
        label = LabelColumn(kind=kind, column=row.name, field=saved.field if saved else named)
        if len(self.scheme.by_name) > 1:
            choices = [(name, field.label) for name, field in self.scheme.by_name.items()]
            choice = forms.ChoiceField(choices=choices, label=f"Field of {row.name}", required=False)
            control, label.field = self._add(f"field-{place}", choice, label.field)
            row.controls.append(control)
        if kind == "prediction":
            name = forms.CharField(max_length=limits.NAME_CHARACTERS, label=f"Run name of {row.name}", required=False)
            row.run, label.run = self._add(f"run-{place}", name, saved and saved.run or row.name)
        return label

    def _values(self, field: Field) -> Iterator[ValueRow]:
        meanings = [
            ("", "Choose…"),
            *((str(code), f"{code} {field.name_of(code)}") for code in field.codes),
            ("No answer", [(EMPTY, "empty"), *((word, word) for word in NON_ANSWERS)]),
        ]
        saved = {label_key(value): code for value, code in self.saved.values_for(field.name).items()}
        for key, (value, reading) in list(self._readings(field).items())[:MAX_VALUES]:
            choice = forms.ChoiceField(choices=meanings, label=f"Meaning of {value} in {field.label}")
            choice.error_messages["required"] = "Say what this value means."
            name = f"value-{field.name}-{blake2b(key.encode(), digest_size=6).hexdigest()}"
            control, code = self._add(name, choice, saved.get(key) or reading or likely_code(field, value))
            if code != reading:
                self.chosen.values.setdefault(field.name, {})[value] = code
            yield ValueRow(value, control, bool(reading))

    def _readings(self, field: Field) -> dict[str, tuple[str, str]]:
        """Each value seen in the field's columns, with what it is read as; empty where it fits no option."""
        reader, found = LabelReader(field, {}), {}
        cells = [
            (value, "") for value in (*self.record.unknown.get(field.name, ()), *self.saved.values_for(field.name))
        ]
        for label in self.chosen.labels:
            if label.field == field.name:
                distinct = self.preview["distinct"][self.preview["columns"].index(label.column)]
                cells += [(cell, label.kind) for cell in distinct]
        for cell, kind in cells if field.type != "text" else ():
            try:
                reading = reader.read_prediction(cell) if kind == "prediction" else reader.read(cell)
            except UnknownLabel as error:
                found[label_key(error.value)] = error.value, ""
            except CellError:
                continue
            else:
                if not isinstance(reading, float | list):
                    found[label_key(cell)] = cell.strip(), EMPTY if reading is None else str(reading)
        # Unknown values come first, then the others by code.
        return dict(sorted(found.items(), key=lambda item: (len(item[1][1]), item[1][1], item[0])))

    def clean(self) -> dict[str, Any]:
        if self.clashes:
            raise forms.ValidationError(self.clashes)
        if self.errors:
            raise forms.ValidationError("Some choices below are still open.")
        settings = {name: self.cleaned_data[name] for name in ("domain_name", "date_order", "replace")}
        self.mapping = self.chosen.model_copy(update=settings)
        try:
            make_plan(self.mapping, Table(self.preview["format"], self.preview["columns"], iter(())), self.scheme)
        except UserError as error:
            raise forms.ValidationError(str(error)) from None
        return self.cleaned_data


class AuthorForm(forms.Form):
    author = forms.CharField(
        max_length=limits.NAME_CHARACTERS,
        label="The author's name or pseudonym",
        help_text="The name exactly as the forum or the file spells it, or the “anon-…” shown beside a post.",
    )
