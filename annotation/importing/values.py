"""What a cell means: an id, a split, a number or a flag."""

import re
from decimal import Decimal

from annotation.importing import limits
from annotation.importing.reading.table import fold

# "None" is not among them: in many data sets it is the label for a harmless post.
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "nat", "<na>"}
NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?")
WHOLE_WITH_POINT = re.compile(r"-?\d+[.,]0|-?\d[.,]\d+[eE]\+\d{1,2}")
YES, NO = {"true", "yes", "y", "ja", "sant", "waar"}, {"false", "no", "n", "nej", "nee", "falskt", "onwaar"}
SPLITS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev", "development"),
    "test": ("test", "testing"),
    "spare": ("spare",),
}
SPLIT_NAMES = {spelling: split for split, spellings in SPLITS.items() for spelling in spellings}


class CellError(Exception):
    """The cause only. Whoever reads the row adds where it is."""


def is_missing(cell: str) -> bool:
    return fold(cell) in MISSING


def clean_text(cell: str) -> str:
    """Without what no database stores: NUL, and half an emoji from a text that was cut short."""
    if len(cell) > limits.POST_CHARACTERS:
        raise CellError(f"the text has {len(cell):,} characters; the limit is {limits.POST_CHARACTERS:,}")
    if not cell.isascii():
        try:
            cell.encode()
        except UnicodeEncodeError:
            cell = cell.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return cell.replace("\0", "")


def read_name(cell: str, exact: bool = False) -> str:
    """An id, thread or person. `12.0` is `12`; with `exact`, a number that has lost digits is refused."""
    name = clean_text(cell).strip()
    if len(name) > limits.NAME_CHARACTERS:
        raise CellError(f"the value has {len(name):,} characters; the limit is {limits.NAME_CHARACTERS}")
    if not WHOLE_WITH_POINT.fullmatch(name):
        return name
    number = Decimal(name.replace(",", "."))
    if number == int(number) and (number < 10**11 or int(number.as_tuple().exponent) <= 0):
        return str(int(number))
    if exact:
        raise CellError(
            f"“{name}” is an id that a spreadsheet has rounded. Save the column as text, or import without ids"
        )
    return name


def read_number(cell: str) -> float | None:
    cell = fold(cell)
    return float(cell.replace(",", ".")) if NUMBER.fullmatch(cell) else None


def read_split(cell: str) -> str:
    if is_missing(cell):
        return ""
    if split := SPLIT_NAMES.get(fold(cell)):
        return split
    raise CellError(f"“{cell[:80]}” is not a split. Use train, validation (or dev) or test")


def read_flag(cell: str) -> bool:
    key = label_key(cell)
    if key in YES or key == "1":
        return True
    if key in NO or key == "0" or key in MISSING:
        return False
    raise CellError(f"“{cell[:80]}” is neither true nor false")


def label_key(cell: str) -> str:
    """Labels that differ only in case, spacing, a final full stop or `.0` are one label."""
    key = fold(cell)
    number = read_number(key)
    if number is not None and number.is_integer():
        return str(int(number))
    return key.removesuffix(".")


def read_id(cell: str) -> str:
    if cell.isalnum() and len(cell) <= limits.NAME_CHARACTERS:
        return cell
    if name := read_name(cell, exact=True):
        return name
    raise CellError("the row has a text but no id")


def read_amount(cell: str, most: float = 1e9) -> float | None:
    if is_missing(cell):
        return None
    number = read_number(cell)
    if number is None or not 0 <= number <= most:
        raise CellError(f"“{cell[:80]}” is not a number from 0 to {most:,.0f}")
    return number


def read_count(cell: str, most: float = 1e9) -> int:
    number = read_amount(cell, most) or 0
    if number != int(number):
        raise CellError(f"“{cell[:80]}” is not a whole number")
    return int(number)
