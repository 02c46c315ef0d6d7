"""JSON and JSON Lines."""

import json
import re
from collections.abc import Callable, Iterator
from itertools import islice
from typing import IO, Any

import ijson

from annotation.core.errors import UserError
from annotation.importing.reading.source import Source
from annotation.importing.reading.table import ReadOptions, Row, Table, cell_text, fold, name_columns

Record = tuple[int, dict[str, Any]]

# Numbers stay the text that they were written as, so that long ids keep every digit.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False).decode
# Python refuses to convert so many digits, and ijson's C parser then crashes.
HUGE_NUMBER = re.compile(r"[:,\[\]}]\s*+-?[0-9]{4300}")


class _Utf8:
    """The file as ijson wants it."""

    def __init__(self, text: IO[str]) -> None:
        self.text, self.tail = text, ""

    def read(self, size: int) -> bytes:
        block = self.text.read(size)
        if HUGE_NUMBER.search(seen := self.tail + block):
            raise UserError("The file holds a number of over 4,000 digits. Put it in quotation marks.")
        self.tail = seen[-5000:]
        return block.encode()


def opening(source: Source) -> str:
    with source.text() as text:
        return text.read(4096).lstrip()


def has_record_lines(source: Source) -> bool:
    """Whether each line is a record, as opposed to the file being one document."""
    if not opening(source).startswith("{"):
        return source.suffix != ".json" and not opening(source).startswith("[")
    with source.text() as text:
        first = next(filter(str.strip, iter(lambda: text.readline(1_000_000), "")))
        more = bool(text.read(4096).strip())
    return first.rstrip().endswith("}") and (more or source.suffix != ".json")


def records_of(source: Source) -> Iterator[Record]:
    values = _lines(source) if has_record_lines(source) else _items(source)
    for number, value in values:
        if isinstance(value, str):
            value = {"text": value}
        if not isinstance(value, dict):
            raise UserError(f'Record {number} is not an object such as {{"text": "..."}}.')
        yield number, value


def _lines(source: Source) -> Iterator[tuple[int, Any]]:
    for number, line in enumerate(source.lines(), 1):
        if line.strip() and not line.startswith("```"):
            try:
                yield number, _decode(line)
            except json.JSONDecodeError as error:
                raise UserError(f"Line {number}, character {error.pos + 1}, is not valid JSON: {error.msg}.") from None


def _items(source: Source) -> Iterator[tuple[int, Any]]:
    number = 0
    try:
        prefix = _records_prefix(source)
        with source.text() as text:
            for number, value in enumerate(ijson.items(_Utf8(text), prefix, multiple_values=True), 1):
                yield number, value
    except ijson.JSONError as error:
        cause = " ".join(" ".join(str(error).splitlines()[:2]).split())
        raise UserError(f"The file is not valid JSON at record {number + 1}: {cause}") from None


def _records_prefix(source: Source) -> str:
    """Where the records are: the document is their list, holds their list under a key, or is itself one."""
    if opening(source).startswith("["):
        return "item"
    with source.text() as text:
        for prefix, event, value in islice(ijson.parse(_Utf8(text), multiple_values=True), 10_000):
            if event == "start_map" and prefix.endswith(".item"):
                return str(prefix)
            if event == "string" and fold(prefix) == "text" and value:
                break
    return ""


def flatten(record: dict[str, Any], prefix: str = "") -> dict[str, Any]:
    """Nested objects become columns such as `user.name`."""
    if not prefix and dict not in map(type, record.values()):
        return record
    flat: dict[str, Any] = {}
    for key, value in record.items():
        flat |= flatten(value, f"{prefix}{key}.") if isinstance(value, dict) else {prefix + key: value}
    return flat


def tabulate(name: str, records: Callable[[], Iterator[Record]], options: ReadOptions) -> Table:
    """Any record may bring a new key, so the records are read twice: for the columns, then for the rows."""
    found: dict[str, Any] = {}
    for _, record in islice(records(), options.limit):
        found.update(record)
        if len(found) > 10_000:
            break
    if not found:
        raise UserError("The file holds no records.")
    keys = list(found)

    def rows() -> Iterator[Row]:
        for number, record in records():
            yield number, [value if type(value) is str else cell_text(value) for value in map(record.get, keys)]

    return Table(name, name_columns(keys), rows(), unit="Record")
