"""CSV, TSV and plain text."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from annotation.core.errors import UserError
from annotation.core.wording import counted
from annotation.importing import limits
from annotation.importing.reading.source import Source
from annotation.importing.reading.table import (
    HEAD_ROWS,
    ReadOptions,
    Row,
    Table,
    filled,
    name_columns,
    names_text,
    split_header,
    without_totals,
)

SEPARATORS = {",": "commas", ";": "semicolons", "\t": "tabs", "|": "bars"}
ONE_COLUMN = "\x1f"  # a separator that no text holds

csv.field_size_limit(limits.LINE_CHARACTERS)


def read_delimited(source: Source, options: ReadOptions) -> Table:
    dialect = _dialect(source, options)
    header, rows = split_header(_parse(source.lines(), dialect), options.text_column)
    notes: list[str] = []
    separator = SEPARATORS.get(dialect["delimiter"], "one column")
    rows = without_totals(_even(rows, len(header)), notes)
    return Table(f"CSV ({separator}, {source.encoding})", name_columns(header), rows, source.share_read, notes=notes)


def read_text(source: Source, options: ReadOptions) -> Table:
    """A post a line, unless a header shows the file to be a table, as Excel's "Unicode text" is."""
    first = next(filter(str.strip, source.lines()), "")
    if not first:
        raise UserError("The file is empty.")
    if any(names_text(cells, options.text_column) for s in SEPARATORS for cells in csv.reader([first], delimiter=s)):
        return read_delimited(source, options)
    rows = filled((number, [line.rstrip()]) for number, line in enumerate(source.lines(), 1))
    return Table(f"Plain text ({source.encoding})", ["text"], rows, source.share_read, unit="Line")


def _parse(lines: Iterable[str], dialect: dict[str, Any]) -> Iterator[Row]:
    number = 0
    try:
        for number, cells in enumerate(csv.reader(lines, strict=True, **dialect), 1):
            yield number, cells
    except csv.Error as error:
        raise UserError(
            f"Row {number + 1} has a quotation mark that is not closed, or not doubled inside a quoted text ({error})."
        ) from None


def _separator(lines: list[str], text_column: str) -> str:
    """The separator under which a row names the text column, and then the one that gives the evenest rows."""

    def merit(separator: str) -> tuple[bool, int]:
        head = [cells for cells in islice(csv.reader(lines, delimiter=separator), HEAD_ROWS) if len(cells) > 1]
        evenest = max(Counter(map(len, head)).values(), default=0)
        return any(names_text(cells, text_column) for cells in head), evenest

    first = next(csv.reader(filter(str.strip, lines), delimiter=ONE_COLUMN), [])
    best = max(SEPARATORS, key=merit)
    return ONE_COLUMN if names_text(first, text_column) or not merit(best)[1] else best


def _dialect(source: Source, options: ReadOptions) -> dict[str, Any]:
    """Standard quoting or, where that breaks, another kind under which every row has the header's width."""
    lines = list(islice(source.lines(), 5 * HEAD_ROWS))
    separator = _separator(lines, options.text_column)
    header, _ = split_header(enumerate(csv.reader(lines, delimiter=separator), 1), options.text_column)
    spaced = len(header) > 1 and all(cell.startswith(" ") for cell in header[1:])
    standard = {"delimiter": separator, "skipinitialspace": spaced}
    quoted_header = header[0].startswith("'") and header[0].endswith("'")

    def fault(dialect: dict[str, Any]) -> UserError | None:
        try:
            header, rows = split_header(_parse(source.lines(), dialect), options.text_column)
            deque(islice(_even(rows, len(header), pad=dialect is standard), options.limit), maxlen=0)
        except UserError as error:
            return error
        return None

    if quoted_header:
        return standard | {"quotechar": "'"}
    # A doubled quotation mark after a letter proves standard quoting, and saves reading the file one more time.
    proven = separator in ",;" and re.search(r'\w""', "".join(lines))
    if proven or not (error := fault(standard)):
        return standard
    for quoting in _other_quoting("".join(lines), separator):
        if not fault(standard | quoting):
            return standard | quoting
    raise error


def _other_quoting(sample: str, separator: str) -> Iterator[dict[str, Any]]:
    yield {"escapechar": "\\"}
    if sample.count(separator + "'") > sample.count(separator + '"'):
        yield {"quotechar": "'"}
    # In a file with commas a stray quote is damage; in TSV it is usual for quotes to mean nothing.
    if separator in "\t|":
        yield {"quoting": csv.QUOTE_NONE}


def _even(rows: Iterator[Row], width: int, pad: bool = True) -> Iterator[Row]:
    """Rows of the header's width. Empty cells may be missing at the end, but not so that a text is torn in two."""
    short: Row | None = None
    for number, cells in rows:
        if short:
            if len(short[1]) == 1 or len(short[1]) + len(cells) - 1 == width:
                raise _uneven(*short, width)
            yield short[0], short[1] + [""] * (width - len(short[1]))
            short = None
        if len(cells) == width:
            yield number, cells
        elif not pad or any(map(str.strip, cells[width:])):
            raise _uneven(number, cells, width)
        elif len(cells) > width:
            yield number, cells[:width]
        else:
            short = number, cells
    if short and short[1] != ["```"]:
        yield short[0], short[1] + [""] * (width - len(short[1]))


def _uneven(number: int, cells: list[str], width: int) -> UserError:
    return UserError(
        f"Row {number} has {counted(len(cells), 'cell')}, but the header has {width}. "
        "A text that holds the separator or a line break needs quotation marks round it."
    )
