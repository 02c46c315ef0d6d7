"""Reads cells as answers to a field."""

import re
from collections.abc import Mapping

import orjson

from annotation.core.scheme import MAX_NOTE_LENGTH, Field
from annotation.importing.reading.table import cell_text
from annotation.importing.values import MISSING, NO, YES, CellError, clean_text, label_key, read_number

# What a cell can say instead of an option. Each stays what it is, and none is ever "not hate".
SKIP, NOT_APPLICABLE, REFUSED, FAILED = "skip", "not applicable", "refused", "failed"
NON_ANSWERS = (SKIP, NOT_APPLICABLE, REFUSED, FAILED)
LEADING_CODE = re.compile(r"(\d{1,4}) ?[.):=–-] ?[^\W\d].*")
CACHED_CELLS = 10_000

# A code, several codes, a note, one of NON_ANSWERS, or None for an empty cell.
Answer = int | list[int] | str | None


class UnknownLabel(CellError):
    def __init__(self, field: Field, value: str) -> None:
        self.field, self.value = field.name, clean_text(value[:200]).strip()
        options = ", ".join(f"{code} {field.name_of(code)}" for code in field.codes)
        super().__init__(f"“{self.value[:80]}” is no option of {field.name} ({options})")


class LabelReader:
    """The user's own map comes first, then codes, option names, and yes or no."""

    def __init__(self, field: Field, given: Mapping[str, str]) -> None:
        self.field = field
        self.plain: dict[str, int | str | None] = dict.fromkeys(MISSING) | {word: word for word in NON_ANSWERS}
        if field.is_binary:
            self.plain |= dict.fromkeys(YES, 1) | dict.fromkeys(NO, 0)
        for option in field.options:
            self.plain |= dict.fromkeys(map(label_key, [option.label, *option.aliases]), field.current(option.code))
        self.plain |= {str(option.code): field.current(option.code) for option in field.options}
        mapped = {label_key(value): self.plain[label_key(code)] for value, code in given.items() if self.has(code)}
        self.known = self.plain | mapped
        self._seen: dict[str, Answer] = {}

    def has(self, code: str) -> bool:
        return label_key(code) in self.plain

    def fits(self, cell: str) -> bool:
        try:
            self.read(cell)
        except CellError:
            return False
        return True

    def read(self, cell: str) -> Answer:
        try:
            return self._seen[cell]
        except KeyError:
            answer = self._interpret(cell)
        if len(self._seen) < CACHED_CELLS:
            self._seen[cell] = answer
        return answer

    def _interpret(self, cell: str) -> Answer:
        if self.field.type == "text":
            if len(cell) > MAX_NOTE_LENGTH:
                raise CellError(f"the note has {len(cell):,} characters; the limit is {MAX_NOTE_LENGTH:,}")
            return clean_text(cell) if cell.strip() else None
        if self.field.type != "multiple":
            return self._one(cell)
        if "," in cell and read_number(cell) is not None:  # here `1,0` is two codes, and no decimal
            return self._several(cell)
        try:
            answer = self._one(cell)
        except UnknownLabel:
            return self._several(cell)
        return [answer] if isinstance(answer, int) else answer

    def _several(self, cell: str) -> list[int]:
        return sorted({code for code in map(self._one, _parts(cell)) if isinstance(code, int)})

    def _one(self, cell: str) -> int | str | None:
        key = label_key(cell)
        if key in self.known:
            return self.known[key]
        several = self.field.type == "multiple" and len(_parts(cell)) > 1
        if not several and (match := LEADING_CODE.fullmatch(key)) and (code := str(int(match[1]))) in self.known:
            return self.known[code]
        raise UnknownLabel(self.field, cell)

    def read_prediction(self, cell: str) -> Answer | float:
        """An answer or, for a binary field, the probability of code 1."""
        score = read_number(cell) if self.field.is_binary and cell not in self._seen else None
        if score is None or label_key(cell) in self.known:
            return self.read(cell)
        if not 0 <= score <= 1:
            raise CellError(f"“{cell.strip()[:80]}” is not a score between 0 and 1")
        return score


def _parts(cell: str) -> list[str]:
    """Several choices, as a JSON list or between separators."""
    try:
        listed = orjson.loads(cell)
    except orjson.JSONDecodeError:
        listed = None
    return list(map(cell_text, listed)) if isinstance(listed, list) else re.split("[;|,#]", cell)


def likely_code(field: Field, value: str) -> str:
    """A guess at "hateful" and "non-hateful". It is only ever offered to the user, never applied."""
    key = label_key(value)
    if not field.is_binary or not re.search("hat|toxic|abus|offens|sexis|racis|normal|neutral|none|neither", key):
        return ""
    return "0" if re.match("no|neither|neutral|un", key) else "1"
