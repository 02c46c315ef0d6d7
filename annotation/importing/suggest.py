"""Guesses at what columns hold. They fill in the preview's form and error messages, and are never applied unseen."""

import re
from collections.abc import Sequence

from annotation.core.scheme import Scheme
from annotation.importing.labels import LabelReader, likely_code
from annotation.importing.mapping import Kind, LabelColumn, Mapping
from annotation.importing.reading.table import fold

LIKELY_NAMES = {
    "text": r"((full|comment|post|tweet)_)?text|tweet|doc(ument)?|body|content|message|comment|sentence|test_case|post",
    "thread": r"(thread|topic|conv(ersation)?|templ|link|post)_?id|topic|conversation|title",
    "id": r"(tweet|comment|message|file|case|rewire|item|post|status)_?id|id_str|item|pid|uid",
    "domain": r"forum|platform|site",
    "subforum": r"subforum_?id|subreddit|board",
    "time": r"date|datetime|timestamp|created(_at|_utc)?|posted(_at)?|published(_at)?",
    "author": r"user|(user|screen|author)[_.]?(name|id)|user\.screen_name|poster",
    "url": r"uri|link|permalink",
}
RATER = re.compile(r"(label|rater|annotator|coder|ann)[_ -]?([a-z]_)?\d+(_[a-z])?")
GOLD = re.compile(r"label(_gold|_sexist)?|gold(_label)?|class")
PREDICTION = re.compile(r".*(pred|gpt|llm).*|score|probability")


def likely_column(role: str, columns: Sequence[str]) -> str:
    return next((column for column in columns if re.fullmatch(LIKELY_NAMES[role], fold(column))), "")


def suggest(mapping: Mapping, scheme: Scheme, sample: dict[str, list[str]]) -> Mapping:
    """Adds guesses to a completed mapping. `sample` has each column's first cells."""
    free = [c for c in sample if c not in mapping.columns.values() and all(c != x.column for x in mapping.labels)]
    if "text" not in mapping.columns and free:
        wordiest = max(free, key=lambda column: len(" ".join(set(sample[column])).split()))
        mapping.columns["text"] = likely_column("text", free) or wordiest
        free.remove(mapping.columns["text"])
    for role in sorted(LIKELY_NAMES.keys() - mapping.columns.keys(), key=lambda role: (role != "id", role)):
        fitting = [c for c in free if role != "id" or _identifies(sample[c], sample[mapping.columns["text"]])]
        if column := likely_column(role, fitting):
            mapping.columns[role] = column
            free.remove(column)
    for column in free:
        if label := _likely_label(column, sample[column], scheme, mapping):
            mapping.labels.append(label)
    return mapping


def _identifies(ids: list[str], texts: list[str]) -> bool:
    return all(ids) and len(set(ids)) == len(set(zip(ids, texts, strict=True)))


def _likely_label(column: str, cells: list[str], scheme: Scheme, mapping: Mapping) -> LabelColumn | None:
    name = fold(column)
    field = scheme.by_name.get(name, scheme.main_field)
    kind: Kind
    if name in scheme.by_name or GOLD.fullmatch(name):
        kind = "gold"
    elif RATER.fullmatch(name):
        kind = "rater"
    elif PREDICTION.fullmatch(name) and field.is_binary:
        is_score = all(re.fullmatch(r"|[01]|0[.,]\d+|1[.,]0*", cell.strip()) for cell in cells)
        return LabelColumn(kind="prediction", column=column, field=field.name) if is_score else None
    else:
        return None
    reader = LabelReader(field, {})
    taken = kind == "gold" and any(label.kind == kind and label.field == field.name for label in mapping.labels)
    if taken or not any(cell.strip() and (reader.fits(cell) or likely_code(field, cell)) for cell in set(cells)):
        return None
    return LabelColumn(kind=kind, column=column, field=field.name)
