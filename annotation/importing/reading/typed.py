"""Formats whose cells have types: workbooks, Parquet and SQLite. Each opener keeps its file open for a `with`."""

import sqlite3
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import islice
from pathlib import Path
from typing import Any

from annotation.core.errors import UserError
from annotation.importing import limits
from annotation.importing.reading.source import open_archive
from annotation.importing.reading.table import (
    HEAD_ROWS,
    ReadOptions,
    Row,
    Table,
    cell_text,
    filled,
    fold,
    name_columns,
    names_text,
    split_header,
    without_totals,
)


class _Numbered:
    """Typed rows as numbered rows of text, knowing how far it has come."""

    def __init__(self, values: Iterable[Sequence[Any]], total: int) -> None:
        self.values, self.total, self.number = values, total, 0

    def __iter__(self) -> Iterator[Row]:
        for self.number, row in enumerate(self.values, 1):  # noqa: B020
            yield self.number, [value if type(value) is str else cell_text(value) for value in row]

    def share_read(self) -> float:
        return self.number / max(self.total, 1)


def _pick(names: list[str], wanted: str, what: str) -> str:
    for name in names:
        if fold(name) == fold(wanted):
            return name
    raise UserError(f"The file has no {what} “{wanted}”. It has: {', '.join(names) or 'none'}.")


@contextmanager
def open_workbook(path: Path, options: ReadOptions) -> Iterator[Table]:
    from python_calamine import CalamineError, CalamineWorkbook

    if zipfile.is_zipfile(path):
        with open_archive(path) as archive:
            unpacked = sum(entry.file_size for entry in archive.infolist())
        limits.check_size(unpacked, limits.WORKBOOK_BYTES, "The unpacked workbook")
    try:
        with path.open("rb") as file, closing(CalamineWorkbook.from_filelike(file)) as book:
            names = [_pick(book.sheet_names, options.sheet, "sheet")] if options.sheet else book.sheet_names
            yield _sheet_table(
                [book.get_sheet_by_name(name, load_merged_cells=False) for name in names], book.sheet_names, options
            )
    except CalamineError as error:
        raise UserError(f"The workbook cannot be read: {error}.") from None


def _sheet_table(sheets: list[Any], names: list[str], options: ReadOptions) -> Table:
    def has_posts(sheet: Any) -> bool:
        head = _Numbered(islice(sheet.iter_rows(), HEAD_ROWS), 0)
        return any(names_text(cells, options.text_column) for _, cells in head)

    sheets = [sheet for sheet in sheets if sheet.height]
    if not sheets:
        raise UserError("The file is empty.")
    with_posts = list(filter(has_posts, sheets))
    if len(with_posts) > 1 and options.limit is None:
        listed = ", ".join(sheet.name for sheet in with_posts)
        raise UserError(f"Several sheets hold posts: {listed}. Choose one (--sheet) and import each in turn.")
    sheet = with_posts[0] if with_posts else max(sheets, key=lambda sheet: sheet.height * sheet.width)
    grid = _Numbered(sheet.iter_rows(), sheet.height)
    header, rows = split_header(grid, options.text_column)
    notes: list[str] = []
    return Table(
        f"Workbook (sheet {sheet.name})",
        name_columns(header),
        without_totals(rows, notes),
        grid.share_read,
        sheet=sheet.name,
        sheets=names,
        notes=notes,
    )


@contextmanager
def open_parquet(path: Path, options: ReadOptions) -> Iterator[Table]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            groups = map(file.metadata.row_group, range(file.num_row_groups))
            limits.check_size(sum(g.total_byte_size for g in groups), limits.UNPACKED_BYTES, "The unpacked file")
            batches = file.iter_batches(2000, use_threads=False)
            values = (row for batch in batches for row in zip(*(c.to_pylist() for c in batch.columns), strict=True))
            grid = _Numbered(values, file.metadata.num_rows)
            yield Table("Parquet", name_columns(file.schema_arrow.names), filled(grid), grid.share_read)
    except (pyarrow.ArrowException, OSError) as error:
        # Arrow reports damage as an `OSError` without a number. A numbered one is the machine's, such as a full disk.
        if getattr(error, "errno", None):
            raise
        raise UserError(f"The Parquet file cannot be read: {error}") from None


@contextmanager
def open_sqlite(path: Path, options: ReadOptions) -> Iterator[Table]:
    """The table `posts`, as Gren's crawler and annotation tool write it, or the table named as the sheet."""
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as database:
            database.execute("PRAGMA trusted_schema = OFF")
            tables = [name for (name,) in database.execute("SELECT name FROM sqlite_master WHERE type = 'table'")]
            name = _pick(tables, options.sheet or (tables[0] if len(tables) == 1 else "posts"), "table")
            quoted = name.replace('"', '""')
            total = options.limit or database.execute(f'SELECT count(*) FROM "{quoted}"').fetchone()[0]
            cursor = database.execute(f'SELECT * FROM "{quoted}"')
            columns = name_columns([column[0] for column in cursor.description])
            grid = _Numbered(cursor, total)
            yield Table(
                f"SQLite (table {name})",
                columns,
                filled(grid),
                grid.share_read,
                roles={"domain": "forum"},
                sheet=name,
                settled=True,
                sheets=tables,
            )
    except sqlite3.Error as error:
        raise UserError(f"The SQLite file cannot be read: {error}.") from None
