"""What a cell means: an id, a split, a number or an option of a field."""

import re
from collections.abc import Mapping
from decimal import Decimal

from annotation.importing import limits
from annotation.importing.reading.table import fold

# "None" is not among them: in many data sets it is the label for a harmless post.
MISSING = {"", "na", "n/a", "#n/a", "nan", "null", "nat", "<na>"}
NUMBER = re.compile(r"[-+]?(?:\d+[.,]?\d*|[.,]\d+)(?:e[-+]?\d{1,3})?")
WHOLE_WITH_POINT = re.compile(r"-?\d+[.,]0|-?\d[.,]\d+[eE]\+\d{1,2}")
LEADING_CODE = re.compile(r"(-?\d+) ?[.):=–-] ?[^\W\d].*")
YES, NO = {"true", "yes", "y", "ja", "sant", "waar"}, {"false", "no", "n", "nej", "nee", "falskt", "onwaar"}
SPLITS = {
    "train": ("train", "training"),
    "validation": ("validation", "valid", "val", "dev", "development"),
    "test": ("test", "testing"),
}
SPLIT_NAMES = {spelling: split for split, spellings in SPLITS.items() for spelling in spellings}

# What a cell of labels can say instead of an option's code.
SKIP, NOT_APPLICABLE = "skip", "not applicable"
Answer = int | str | None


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


class UnknownLabel(CellError):
    pass


class LabelReader:
    """Reads cells as answers to one field: the user's own map first, then codes, option names and yes or no."""

    def __init__(self, field: str, options: Mapping[int, str], given: Mapping[str, str]) -> None:
        self.field, self.options = field, dict(options)
        self.known: dict[str, Answer] = dict.fromkeys(MISSING) | {NOT_APPLICABLE: NOT_APPLICABLE, SKIP: SKIP}
        if set(options) == {0, 1}:
            self.known |= dict.fromkeys(YES, 1) | dict.fromkeys(NO, 0)
        self.known |= {label_key(name): code for code, name in options.items()}
        self.known |= {str(code): code for code in options}
        self.targets = dict(self.known)
        for value, target in given.items():
            if self.accepts(target):
                self.known[label_key(value)] = self.targets[label_key(target)]
        self._seen: dict[str, Answer] = {}

    def accepts(self, target: str) -> bool:
        return label_key(target) in self.targets

    def read(self, cell: str) -> Answer:
        try:
            return self._seen[cell]
        except KeyError:
            answer = self._seen[cell] = self._interpret(cell)
            return answer

    def _interpret(self, cell: str) -> Answer:
        key = label_key(cell)
        if key in self.known:
            return self.known[key]
        if (match := LEADING_CODE.fullmatch(key)) and str(int(match[1])) in self.known:
            return self.known[str(int(match[1]))]
        options = ", ".join(f"{code} {name}" for code, name in self.options.items())
        raise UnknownLabel(f"“{cell[:80].strip()}” is no option of {self.field} ({options})")

    def read_score(self, cell: str) -> Answer | float:
        """A prediction: an answer or, for a field with two options, the probability of the second."""
        try:
            return self.read(cell)
        except UnknownLabel:
            score = read_number(cell)
            if score is None or len(self.options) != 2:
                raise
        if not 0 <= score <= 1:
            raise CellError(f"“{cell.strip()}” is not a score between 0 and 1")
        return score
