"""What every reader returns: named columns and rows of text, without the clutter round the table."""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, time
from itertools import chain, islice
from statistics import median_low
from typing import Any

import orjson

from annotation.core.errors import UserError
from annotation.importing import limits

Row = tuple[int, list[str]]  # the number that the user sees in their own program, and the cells

HEAD_ROWS = 60
NUMBER = re.compile(r"\s*[-+]?\d[\d.,]*(?:[eE][-+]?\d+)?\s*")
TOTALS = {"total", "totals", "grand total", "sum", "summa", "totalt", "totaal"}


@dataclass(frozen=True)
class ReadOptions:
    text_column: str = "text"  # the row that names it is the header
    encoding: str = ""
    sheet: str = ""
    limit: int | None = None  # a preview looks no further than this many rows


@dataclass
class Table:
    format: str
    columns: list[str]
    rows: Iterator[Row]
    share_read: Callable[[], float] = float
    unit: str = "Row"
    # What the format itself says of its columns: {role: column}, and whether those named like fields are gold.
    roles: dict[str, str] = field(default_factory=dict)
    settled: bool = False
    # An annotation tool's export has a row per annotation, questions, and {column of predictions: its question}.
    by_annotation: bool = False
    questions: list[str] = field(default_factory=list)
    free_texts: list[str] = field(default_factory=list)
    predicted: dict[str, str] = field(default_factory=dict)
    sheet: str = ""
    sheets: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


def fold(name: str) -> str:
    """The form in which names and labels are compared: letter case, spacing and width do not count."""
    return " ".join(unicodedata.normalize("NFKC", name).casefold().split())


def cell_text(value: Any) -> str:
    """A typed cell as text. Whole numbers lose their `.0`, unless a float cannot have held all their digits."""
    if isinstance(value, str):
        return value
    if value is None or value != value:
        return ""
    if isinstance(value, bool):
        return "true" if value else "false"
    if isinstance(value, float):
        if abs(value) >= 1e15:
            return f"{value:.14e}"
        return str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, date | time):
        return value.isoformat()
    if isinstance(value, bytes):
        return value.decode(errors="replace")
    if isinstance(value, list) and len(value) < 2:
        return cell_text(value[0]) if value else ""
    if isinstance(value, list | dict):
        return orjson.dumps(value, default=str).decode()
    return str(value)


def name_columns(header: Sequence[str]) -> list[str]:
    """Unique names: an unnamed column is called by its place, and a repeated name gets a number."""
    if len(header) > limits.COLUMNS:
        raise UserError(f"The file has {len(header):,} columns; the limit is {limits.COLUMNS:,}.")
    names: dict[str, str] = {}
    for place, cell in enumerate(header, 1):
        name = " ".join(cell.replace("\0", "").split()) or f"column {place}"
        if fold(name) in names:
            name = f"{name} ({place})"
        names[fold(name)] = name
    return list(names.values())


def filled(rows: Iterable[Row]) -> Iterator[Row]:
    return (row for row in rows if any(map(str.strip, row[1])))


def names_text(cells: Sequence[str], text_column: str) -> bool:
    return fold(text_column) in map(fold, cells)


def find_header(head: Sequence[Row], text_column: str) -> int:
    """The header's place among the first rows, below any title or export details."""
    named = next((place for place, (_, cells) in enumerate(head) if names_text(cells, text_column)), None)
    if named is not None and not _is_data(head, named, text_column):
        return named
    used = [[i for i, cell in enumerate(cells) if cell.strip()] for _, cells in head]
    count, reach = median_low(map(len, used)), median_low(places[-1] for places in used)
    for place, (places, (_, cells)) in enumerate(zip(used[:10], head, strict=False)):
        if len(places) >= count - 1 and places[-1] >= reach and not any(NUMBER.fullmatch(cell) for cell in cells):
            return place
    return 0


def _is_data(head: Sequence[Row], place: int, word: str) -> bool:
    """Whether a row only happens to hold the text column's name, as where a column `type` reads "text"."""
    cells = head[place][1]
    if not any(sum(map(bool, above)) >= sum(map(bool, cells)) for _, above in head[:place]):
        return False
    column = list(map(fold, cells)).index(fold(word))
    recurs = any(names_text(below[column : column + 1], word) for _, below in head[place + 1 :])
    return recurs or any(NUMBER.fullmatch(cell) or len(cell.split()) > 3 for cell in cells)


def split_header(rows: Iterable[Row], text_column: str) -> tuple[list[str], Iterator[Row]]:
    """A grid's header, and the rows below it that hold something."""
    rest = filled(rows)
    head = list(islice(rest, HEAD_ROWS))
    if not head:
        raise UserError("The file is empty.")
    place = find_header(head, text_column)
    return head[place][1], chain(head[place + 1 :], rest)


def without_totals(rows: Iterator[Row], notes: list[str]) -> Iterator[Row]:
    last = next(rows, None)
    if last is None:
        return
    for row in rows:
        yield last
        last = row
    first, *others = (cell for cell in last[1] if cell.strip())
    # With every cell filled, the row is a post that reads "total", with its labels.
    has_gaps = len(others) + 1 < len(last[1])
    if fold(first).rstrip(":") in TOTALS and others and has_gaps and all(map(NUMBER.fullmatch, others)):
        notes.append(f"Row {last[0]} holds totals and was left out.")
    else:
        yield last
