"""What the user says a file's columns mean. The command, the page and the API all build one `Mapping`."""

import re
from dataclasses import dataclass
from dataclasses import field as made

from annotation.core.errors import UserError

ANY_FIELD = "*"
# Columns about a post, and about an annotation where a row is one. Each needs no option when it has this name.
POST_ROLES = ("text", "id", "thread", "domain", "time", "split", "author", "subforum", "position", "url", "quote")
ANNOTATION_ROLES = ("skipped", "not_applicable", "seconds", "round", "blind")


@dataclass
class Mapping:
    # Role: column. A role that is absent takes the column of its own name; an empty column name means none.
    columns: dict[str, str] = made(default_factory=dict)
    domain_name: str = ""
    field: str = ""  # the field of `raters`, `predictions` and bare `gold` or `answers`; default `hate`
    gold: list[str] = made(default_factory=list)  # COL or FIELD=COL
    answers: list[str] = made(default_factory=list)  # COL or FIELD=COL, where a row is an annotation
    raters: list[str] = made(default_factory=list)  # globs or column names
    predictions: list[str] = made(default_factory=list)  # NAME=COL
    values: dict[str, dict[str, str]] = made(default_factory=dict)  # field or ANY_FIELD: value: code
    date_order: str = ""
    encoding: str = ""
    sheet: str = ""
    complete: bool = False  # the labels' columns are all listed here, so the format implies no others

    def values_for(self, field: str) -> dict[str, str]:
        return self.values.get(ANY_FIELD, {}) | self.values.get(field, {})


def parse_value_map(text: str) -> dict[str, str]:
    """`Hateful=1,Non-hateful=0`. A value may hold commas, as in `threats, plans to harm=1`."""
    if not re.fullmatch(r"[^=]*=[^=,]*(,[^=]*=[^=,]*)*,?", text):
        raise UserError(f"“{text}” is not a map of values. Write it like 'Hateful=1,Non-hateful=0'.")
    return {value.strip(): code.strip() for value, code in re.findall(r"([^=]*)=([^,]*),?", text)}
