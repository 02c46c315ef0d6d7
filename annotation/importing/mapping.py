"""What the user says a file's columns mean. The command, the page and the API all build one `Mapping`."""

import codecs
import re
from collections.abc import Sequence
from typing import Literal

import pydantic

from annotation.core.errors import UserError
from annotation.importing.reading.table import ReadOptions

ANY_FIELD = "*"
ROLES = {
    "text": "Text",
    "id": "Post id",
    "thread": "Thread",
    "domain": "Domain (forum or platform)",
    "time": "Time",
    "split": "Split",
    "author": "Author (stored as a pseudonym)",
    "subforum": "Subforum",
    "position": "Position in the thread",
    "url": "URL",
    "quote": "Quoted text",
    "annotator": "Annotator (a row per annotation)",
    "skipped": "Skipped by the annotator",
    "seconds": "Seconds spent",
}
Kind = Literal["gold", "rater", "answer", "prediction"]


class LabelColumn(pydantic.BaseModel, extra="forbid"):
    kind: Kind
    # For raters, a glob may stand for several columns.
    column: str
    # Empty is the mapping's own field.
    field: str = ""
    # The name of a prediction's run; the column's name when empty.
    run: str = ""


class Mapping(pydantic.BaseModel, extra="forbid"):
    # Role: column. An absent role takes the column of its own name; an empty name means that there is none.
    columns: dict[str, str] = {}
    labels: list[LabelColumn] = []
    # Empty is the scheme's main field, `hate`.
    field: str = ""
    # Field, or ANY_FIELD: {value in the file: code}
    values: dict[str, dict[str, str]] = {}
    # Columns that are not even kept as metadata.
    ignored: list[str] = []
    domain_name: str = ""
    date_order: Literal["", "dmy", "mdy", "ymd"] = ""
    encoding: str = ""
    sheet: str = ""
    # Whether the file may change gold labels and imported annotations that are stored already.
    replace: bool = False
    # Everything is stated, so nothing is taken from the columns' names or the format.
    explicit: bool = False

    def values_for(self, field: str) -> dict[str, str]:
        return self.values.get(ANY_FIELD, {}) | self.values.get(field, {})

    def read_options(self, limit: int | None = None) -> ReadOptions:
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise UserError(f"“{self.encoding}” is not an encoding. Try utf-8, utf-16 or windows-1252.") from None
        encoding = self.encoding and codecs.lookup(self.encoding).name
        return ReadOptions(self.columns.get("text") or "text", encoding, self.sheet, limit)


def label_columns(
    gold: Sequence[str] = (), raters: Sequence[str] = (), answers: Sequence[str] = (), predictions: Sequence[str] = ()
) -> list[LabelColumn]:
    """From the command line's spellings: `COL` or `FIELD=COL`, a glob, and `NAME=COL`."""

    def pairs(options: Sequence[str]) -> list[tuple[str, str]]:
        return [(o.partition("=")[0].strip(), o.partition("=")[2]) if "=" in o else ("", o) for o in options]

    return [
        *(LabelColumn(kind="gold", field=field, column=column) for field, column in pairs(gold)),
        *(LabelColumn(kind="rater", column=glob) for glob in raters),
        *(LabelColumn(kind="answer", field=field, column=column) for field, column in pairs(answers)),
        *(LabelColumn(kind="prediction", run=run, column=column) for run, column in pairs(predictions)),
    ]


def parse_value_map(text: str) -> dict[str, str]:
    """`Hateful=1,Non-hateful=0`. A value may hold commas, as in `threats, plans to harm=1`."""
    if not re.fullmatch(r"[^=]*=[^=,]*(,[^=]*=[^=,]*)*,?", text):
        raise UserError(f"“{text}” is not a map of values. Write it like 'Hateful=1,Non-hateful=0'.")
    return {value.strip(): code.strip() for value, code in re.findall(r"([^=]*)=([^,]*),?", text)}
