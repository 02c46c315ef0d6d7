"""Turns any supported file into a `Table`. Nothing in this package knows Django or the scheme."""

import gzip
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from annotation.core.errors import UserError
from annotation.importing.reading.delimited import read_delimited, read_text
from annotation.importing.reading.records import Record, flatten, has_record_lines, opening, records_of, tabulate
from annotation.importing.reading.source import Source, sources_of
from annotation.importing.reading.table import ReadOptions, Table
from annotation.importing.reading.tools import TOOLS, Findings
from annotation.importing.reading.typed import open_parquet, open_sqlite, open_workbook

TYPED_FORMATS = {
    b"PK\x03\x04": open_workbook,
    b"\xd0\xcf\x11\xe0": open_workbook,
    b"PAR1": open_parquet,
    b"SQLite format 3": open_sqlite,
}
JSON_SUFFIXES = (".json", ".jsonl", ".ndjson")


@contextmanager
def open_table(path: Path, name: str, options: ReadOptions) -> Iterator[Table]:
    """`name` is what the user calls the file. Reading the rows may raise `UserError` too."""
    try:
        sources = sources_of(path, name, options.encoding)
        first = sources[0]
        opener = next((opener for mark, opener in TYPED_FORMATS.items() if first.signature.startswith(mark)), None)
        if len(sources) > 1 and any(source.suffix not in JSON_SUFFIXES for source in sources):
            raise UserError("The archive holds several files. Unpack it and import each in turn.")
        if opener:
            with first.on_disk() as unpacked, opener(unpacked, options) as table:
                yield table
        else:
            yield _read_characters(sources, options)
    except (gzip.BadGzipFile, zipfile.BadZipFile, zlib.error, EOFError) as error:
        raise UserError(f"The file is damaged or cut short: {error}.") from None
    except UnicodeDecodeError as error:
        raise UserError(f"The file is not valid {error.encoding}. Save it as UTF-8, or state its encoding.") from None
    except RecursionError:
        raise UserError("The file's records are nested too deeply to be posts.") from None


def _read_characters(sources: list[Source], options: ReadOptions) -> Table:
    source = sources[0]
    start = opening(source)
    if start.count("\0") > len(start) / 20 + 2 or start.startswith("%PDF"):
        raise UserError(
            "The file is not text, or is UTF-16 without a byte-order mark. "
            "Use CSV, TSV, xlsx, JSON, JSON Lines, Parquet, SQLite or plain text, or state the encoding."
        )
    if source.suffix in JSON_SUFFIXES or "".join(start.split()).startswith(('{"', '[{"')):
        return _read_json(sources, options)
    return read_text(source, options) if source.suffix == ".txt" else read_delimited(source, options)


def _read_json(sources: list[Source], options: ReadOptions) -> Table:
    first = next((record for source in sources for _, record in records_of(source)), {})
    tool = next((tool for tool in TOOLS if tool.wrote(first)), None)
    findings = Findings()

    def records() -> Iterator[Record]:
        for source in sources:
            for number, record in records_of(source):
                for row in tool.rows(record, source.stem, findings) if tool else (flatten(record),):
                    yield number, row

    by_line = has_record_lines(sources[0])
    table = tabulate(f"{tool.name} export" if tool else "JSON Lines" if by_line else "JSON", records, options)
    table.unit = "Line" if by_line else "Record"
    table.share_read = sources[0].share_read
    if tool:
        table.by_annotation = True
        table.questions = list(findings.questions)
        table.free_texts = list(findings.free_texts)
        table.predicted = findings.predictions
    return table
