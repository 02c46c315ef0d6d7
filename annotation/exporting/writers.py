"""Writes rows as CSV, JSON Lines, xlsx or Parquet, a batch at a time. No Django here."""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np
import orjson

from annotation.core.errors import UserError
from annotation.core.spreadsheet import guard

Columns = dict[str, type]  # name: str, int, float or bool
# A batch holds its cells column by column: sequences in which None is an empty cell, or masked arrays.
Batch = Sequence[Any]
Batches = Iterable[Batch]

SHEET_ROWS = 1_048_575
CELL_CHARACTERS = 32_767


def _rows(batch: Batch) -> Iterator[tuple[Any, ...]]:
    return zip(*(cells.tolist() if isinstance(cells, np.ndarray) else cells for cells in batch), strict=True)


def _arrow_schema(columns: Columns) -> Any:
    import pyarrow

    types = {str: pyarrow.string(), int: pyarrow.int64(), float: pyarrow.float64(), bool: pyarrow.bool_()}
    return pyarrow.schema([(name, types[kind]) for name, kind in columns.items()])


def _arrow_batch(batch: Batch, schema: Any) -> Any:
    import pyarrow

    # Arrow's own allocator would hold on to tens of megabytes.
    pyarrow.set_memory_pool(pyarrow.system_memory_pool())
    return pyarrow.record_batch([pyarrow.array(*pair) for pair in zip(batch, schema.types, strict=True)], schema=schema)


def write_csv(file: IO[bytes], columns: Columns, batches: Batches) -> None:
    import pyarrow.csv

    schema = _arrow_schema({guard(name): kind for name, kind in columns.items()})
    with pyarrow.csv.CSVWriter(file, schema) as writer:
        for batch in batches:
            pairs = zip(batch, columns.values(), strict=True)
            writer.write(_arrow_batch([_guarded(cells) if kind is str else cells for cells, kind in pairs], schema))


def _guarded(texts: Sequence[str | None]) -> list[str | None]:
    """Most columns hold a few values many times over."""
    guarded = {text: guard(text) if text else None for text in set(texts)}
    return list(map(guarded.__getitem__, texts))


def write_jsonl(file: IO[bytes], columns: Columns, batches: Batches) -> None:
    for batch in batches:
        records = (dict(zip(columns, row, strict=True)) for row in _rows(batch))
        file.write(b"".join(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE) for record in records))


def write_xlsx(file: IO[bytes], columns: Columns, batches: Batches) -> None:
    """Texts go in as typed strings, which a spreadsheet never evaluates or rounds."""
    import xlsxwriter

    with (
        tempfile.TemporaryDirectory() as folder,
        xlsxwriter.Workbook(file, {"constant_memory": True, "tmpdir": folder, "use_zip64": True}) as book,
    ):
        sheet = book.add_worksheet()
        sheet.freeze_panes(1, 0)
        bold = book.add_format({"bold": True})
        for place, name in enumerate(columns):
            sheet.set_column(place, place, 80 if name == "text" else max(10, len(name) + 2))
            sheet.write_string(0, place, name, bold)
        for number, row in enumerate((row for batch in batches for row in _rows(batch)), 1):
            for place, cell in enumerate(row):
                if isinstance(cell, str):
                    _write_text(sheet, number, place, cell)
                elif cell is not None:
                    sheet.write(number, place, cell)


def _write_text(sheet: Any, number: int, place: int, text: str) -> None:
    if len(text) > CELL_CHARACTERS:
        raise UserError(
            f"Row {number + 1} has a text of {len(text):,} characters, and a cell in xlsx holds "
            f"{CELL_CHARACTERS:,}. Choose another format."
        )
    if text.startswith("<r>") and text.endswith("</r>"):
        # XlsxWriter takes such a string for its own markup and would write it unescaped.
        sheet.write_rich_string(number, place, text[0], text[1], text[2:])
    elif text:
        sheet.write_string(number, place, text)


def write_parquet(file: IO[bytes], columns: Columns, batches: Batches) -> None:
    import pyarrow.parquet

    schema = _arrow_schema(columns)
    with pyarrow.parquet.ParquetWriter(file, schema, compression="zstd") as writer:
        for batch in batches:
            writer.write_batch(_arrow_batch(batch, schema))


@dataclass(frozen=True)
class Format:
    title: str
    write: Callable[[IO[bytes], Columns, Batches], None]
    max_rows: int | None = None


FORMATS = {
    "csv": Format("CSV", write_csv),
    "xlsx": Format("Excel (xlsx)", write_xlsx, SHEET_ROWS),
    "jsonl": Format("JSON Lines", write_jsonl),
    "parquet": Format("Parquet", write_parquet),
}
