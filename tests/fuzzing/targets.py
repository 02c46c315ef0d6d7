"""Each target makes one damaged input, and gives a function that reads it and checks what comes out."""

import gzip
import io
import json
import sqlite3
import tempfile
import zipfile
from datetime import UTC, datetime
from functools import cache

import pyarrow
import pyarrow.parquet
import xlsxwriter

from annotation.core.progress import Silent
from annotation.core.scheme_format import BUILTIN, builtin_scheme, parse_scheme, read_scheme, scheme_data
from annotation.importing.mapping import Mapping, label_columns
from annotation.importing.plan import make_plan
from annotation.importing.reading import open_table
from annotation.importing.staging import Stage
from crawler.parsing.pages import decode, parse_page
from crawler.parsing.presets import preset_for
from tests.crawler.test_parsing import PAGES
from tests.fuzzing.damage import damaged, damaged_data, damaged_inside

HEADER = ["id", "text", "time", "thread", "position", "hate"]
ROWS = [[n, f"Café number {n}", f"2020-03-1{n} 15:06", "t", n, n % 2] for n in range(1, 4)]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]
CHOICE = {"from_name": "hate", "type": "choices", "value": {"choices": ["1"]}}
LABEL_STUDIO = [{"id": 1, "data": {"text": "A post"}, "annotations": [{"completed_by": 2, "result": [CHOICE]}]}]
POST = {"id": 1, "post_number": 1, "cooked": "<p>a\ud800</p>", "username": "b", "created_at": "2020-01-01T00:00:00Z"}
TOPIC = {"id": 3, "title": "t", "post_stream": {"posts": [POST], "stream": [1, 2]}}


def as_json(data, chance):
    if chance.random() < 0.7:
        return json.dumps(damaged_data(data, chance)).encode()
    return damaged(json.dumps(data).encode(), chance)


def rules(chance):
    def read(path):
        scheme = read_scheme(io.BytesIO(path.read_bytes()))
        assert set(scheme.values(scheme.defaults)) <= set(scheme.by_name)
        assert scheme_data(parse_scheme(scheme_data(scheme))) == scheme_data(scheme)

    return "scheme.json", as_json(scheme_data(builtin_scheme(chance.choice(BUILTIN))), chance), read


def pages(chance):
    engine = chance.choice([*PAGES, "discourse"])

    def read(path):
        page = parse_page(decode(path.read_bytes()), "https://forum.test/", preset_for(engine))
        assert page.matched or page.warnings
        assert len({post.id for post in page.posts}) == len(page.posts)
        assert all(b"\0" not in f"{post.text}{post.quoted}{post.author}{post.url}".encode() for post in page.posts)

    content = damaged(PAGES[engine].encode(), chance) if engine in PAGES else as_json(TOPIC, chance)
    return f"{engine}.html", content, read


@cache
def sound_files():
    def delimited(separator):
        return "".join(separator.join(map(str, row)) + "\n" for row in [HEADER, *ROWS]).encode()

    workbook, parquet, archive, database = io.BytesIO(), io.BytesIO(), io.BytesIO(), sqlite3.connect(":memory:")
    with xlsxwriter.Workbook(workbook, {"in_memory": True}) as book:
        book.set_properties({"created": datetime(2020, 1, 1, tzinfo=UTC)})
        sheet = book.add_worksheet()
        for number, row in enumerate([HEADER, *ROWS]):
            sheet.write_row(number, 0, row)
    pyarrow.parquet.write_table(pyarrow.Table.from_pylist(RECORDS), parquet)
    with zipfile.ZipFile(archive, "w") as zipped:
        zipped.writestr(zipfile.ZipInfo("posts.csv"), delimited(","), zipfile.ZIP_DEFLATED)
    with database:
        database.execute("PRAGMA page_size = 512")
        database.execute(f"CREATE TABLE posts ({', '.join(HEADER)})")
        database.executemany("INSERT INTO posts VALUES (?, ?, ?, ?, ?, ?)", ROWS)
    return {
        "csv": delimited(","),
        "tsv": delimited("\t"),
        "jsonl": "\n".join(map(json.dumps, RECORDS)).encode(),
        "csv.gz": gzip.compress(delimited(";"), mtime=0),
        "zip": archive.getvalue(),
        "xlsx": workbook.getvalue(),
        "parquet": parquet.getvalue(),
        "db": database.serialize(),
    }


def importers(chance):
    suffix = chance.choice([*sound_files(), "json", "xlsx"])
    if suffix == "json":
        content = as_json(chance.choice([RECORDS, LABEL_STUDIO]), chance)
    else:
        inside = suffix == "xlsx" and chance.random() < 0.8
        content = (damaged_inside if inside else damaged)(sound_files()[suffix], chance)

    def read(path):
        mapping = Mapping(labels=[] if suffix == "json" else label_columns(gold=["hate"]))
        with tempfile.TemporaryFile() as spool, open_table(path, path.name, mapping.read_options()) as table:
            stage = Stage(table, make_plan(mapping, table, builtin_scheme("binary")), spool)
            stage.fill(Silent())
            assert sum(map(len, stage.batches())) == len(stage)

    return f"posts.{suffix}", content, read


TARGETS = {target.__name__: target for target in (rules, importers, pages)}
