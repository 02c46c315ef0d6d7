import csv
import gzip
import io
import json
import sqlite3
import zipfile
from datetime import datetime

import pyarrow
import pyarrow.parquet
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st

from annotation.core.errors import UserError
from annotation.core.spreadsheet import guard, unguard
from annotation.exporting.writers import FORMATS
from annotation.importing import limits
from annotation.importing.reading import open_table
from annotation.importing.reading.table import ReadOptions

HEADER = ["id", "text", "label"]
ROWS = [["1253252989382545411", "Café, så; “bra”", "1"], ["2", "NA", "0"], ["3", 'Two\nlines "quoted"', ""]]
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in ROWS]


def as_csv(rows=(HEADER, *ROWS), **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


@pytest.fixture
def read(tmp_path):
    def read(content, name="posts.csv", **options):
        path = tmp_path / name
        if content is not None:
            path.write_bytes(content.encode() if isinstance(content, str) else content)
        with open_table(path, name, ReadOptions(**options)) as table:
            return [dict(zip(table.columns, cells, strict=True)) for _, cells in table.rows]

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("separator", ",;\t|")
def test_separators_and_encodings(read, separator, encoding):
    assert read(as_csv(delimiter=separator).encode(encoding)) == RECORDS


@pytest.mark.parametrize(
    "content",
    [
        "Posts of May\n\n" + as_csv(),
        "Exported,2024-05-01\nSource,forum\n,,\n" + as_csv(),
        "sep=;\n" + as_csv(delimiter=";"),
        "```csv\n" + as_csv() + "```\n",
        as_csv() + ",,\n  \n\n",
        as_csv([HEADER, *ROWS, ["Total", "", "1"]]),
        as_csv(lineterminator="\r", quoting=csv.QUOTE_ALL),
        as_csv(doublequote=False, escapechar="\\", quoting=csv.QUOTE_ALL),
        as_csv(quotechar="'", quoting=csv.QUOTE_ALL),
        as_csv().replace('""",\r', '"""\r'),
        as_csv(quoting=csv.QUOTE_ALL).replace('","', '", "'),
        gzip.compress(as_csv().encode("utf-16")),
    ],
)
def test_clutter_and_quoting_change_nothing(read, content):
    assert read(content) == RECORDS


def test_header_is_found_below_a_title_without_knowing_the_text_column(read):
    assert read("My posts,,\nExported,today,\nkey,body,rating\n1,a b,0\n2,c d,1\n3,e,1\n")[0]["body"] == "a b"


def test_a_cell_that_reads_text_is_no_header(read):
    assert read("body,type\nhello,text\nagain,text\n")[0] == {"body": "hello", "type": "text"}


def test_windows_letters_far_into_the_file(read):
    content = "id,text\n" + "1,plain words\n" * 40_000 + "2,Räksmörgås\n"
    assert read(content.encode("cp1252"))[-1]["text"] == "Räksmörgås"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("shift", range(4))
def test_a_character_across_the_sample_boundary(read, encoding, shift):
    content = "id,text\n" + "0" * shift + ("1," + "😊" * 500 + "\n") * 200
    assert read(content.encode(encoding))[-1]["text"] == "😊" * 500


def test_one_column_keeps_its_commas(read):
    assert read('text\nwell, well\n"a\nb"\nx; y\n') == [{"text": "well, well"}, {"text": "a\nb"}, {"text": "x; y"}]


def test_tsv_without_quoting_keeps_its_quotes(read):
    rows = read('id\ttext\n1\t"Hi" he said\n2\t"open\n3\tend\n', "posts.tsv")
    assert [row["text"] for row in rows] == ['"Hi" he said', '"open', "end"]


def test_unnamed_and_repeated_columns_get_names(read):
    assert list(read(",text,a,A,\n0,x,1,2,\n")[0]) == ["column 1", "text", "a", "A (4)", "column 5"]


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.csv", "", "empty"),
        ("a.csv", 'id,text\n1,fine\n2,"open\n3,next\n', "Row 3 has a quotation mark"),
        ("a.csv", "id,text\n1,fine\n2,one, two\n", "Row 3 has 3 cells, but the header has 2"),
        ("a.csv", "id,text,label\n1,torn\nin two,1\n", "Row 2 has 2 cells"),
        ("a.csv", b"\x89PNG\r\n\x1a\n" + bytes(100), "not text"),
        ("a.csv.gz", gzip.compress(as_csv().encode())[:-12], "damaged"),
        ("a.jsonl", '{"text": "a"}\n{"text": }\n', "Line 2, character 10"),
        ("a.json", '[{"text": "a"}, {"text": }]', "record 2"),
        ("a.json", "[1, 2]", "Record 1 is not an object"),
        ("a.xlsx", b"PK\x03\x04 cut short", "damaged"),
        ("a.parquet", b"PAR1 cut short", "Parquet file cannot be read"),
        ("a.db", b"SQLite format 3\0 cut short", "SQLite file cannot be read"),
    ],
)
def test_a_bad_file_names_its_fault(read, name, content, cause):
    with pytest.raises(UserError, match=cause):
        read(content, name)


def test_a_number_of_thousands_of_digits_is_refused_but_such_a_text_is_not(read):
    with pytest.raises(UserError, match="4,000 digits"):
        read(f'[{{"text": "{"a" * 63_000}", "id": {"9" * 5000}}}]', "posts.json")
    assert read(f'[{{"text": "{"9" * 5000}"}}]', "posts.json") == [{"text": "9" * 5000}]


def test_limits_on_file_and_unpacked_size(read, monkeypatch):
    monkeypatch.setattr(limits, "FILE_BYTES", 1000)
    monkeypatch.setattr(limits, "UNPACKED_BYTES", 5000)
    with pytest.raises(UserError, match="The file is over the limit"):
        read("text\n" * 1000)
    with pytest.raises(UserError, match="The unpacked file is over the limit"):
        read(gzip.compress(b"text\n" * 2000))


@pytest.mark.parametrize(
    ("name", "layout"),
    [
        ("a.json", lambda records: json.dumps(records, indent=1)),
        ("a.json", lambda records: json.dumps({"count": 3, "posts": records})),
        ("a.json", lambda records: "\n".join(map(json.dumps, records))),
        ("a.jsonl", lambda records: "\ufeff" + "\r\n\r\n".join(map(json.dumps, records))),
    ],
)
def test_json_layouts_keep_long_ids_exact(read, name, layout):
    records = [{"id": int(key), "text": text, "label": int(label) if label else None} for key, text, label in ROWS]
    assert read(layout(records), name) == RECORDS


def test_json_keys_may_come_late_and_nested(read):
    rows = read('{"text": "a", "n": NaN}\n{"text": "b", "user": {"name": "x"}}\n', "a.jsonl")
    assert rows == [{"text": "a", "n": "", "user.name": ""}, {"text": "b", "n": "", "user.name": "x"}]


def test_plain_text_is_a_post_a_line(read):
    assert read('one, two\r\n\r\n"NA\r\n', "a.txt") == [{"text": "one, two"}, {"text": '"NA'}]
    assert read(as_csv(delimiter="\t").encode("utf-16"), "a.txt") == RECORDS


def test_workbook_with_notes_first_and_typed_cells(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        book.add_worksheet("Notes").write_column(0, 0, ["About", "this", "file"])
        sheet = book.add_worksheet("Posts")
        sheet.write(0, 0, "Title")
        sheet.write_row(2, 0, ["id", "text", "time"])
        sheet.write_row(3, 0, [7, "null"])
        sheet.write_datetime(3, 2, datetime(2024, 1, 2, 3, 4), book.add_format({"num_format": "d/m/yy h:mm"}))  # noqa: DTZ001
    assert read(None, "a.xlsx") == [{"id": "7", "text": "null", "time": "2024-01-02T03:04:00"}]


def test_a_stray_cell_in_a_sheets_far_corner_is_refused_before_the_grid_is_made(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "posts.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, HEADER)
        sheet.write("XFD1048576", "stray")
    with pytest.raises(UserError, match="Cell limit exceeded"):
        read(None, "posts.xlsx")


def test_two_sheets_of_posts_need_a_choice(read, tmp_path):
    with xlsxwriter.Workbook(tmp_path / "a.xlsx") as book:
        for name in ("May", "June"):
            book.add_worksheet(name).write_column(0, 0, ["text", name])
    with pytest.raises(UserError, match="May, June"):
        read(None, "a.xlsx")
    assert read(None, "a.xlsx", sheet="june") == [{"text": "June"}]


def test_parquet_and_sqlite(read, tmp_path):
    typed = [(int(key), text, float(label) if label else None) for key, text, label in ROWS]
    columns = dict(zip(HEADER, zip(*typed, strict=True), strict=True))
    pyarrow.parquet.write_table(pyarrow.table(columns), tmp_path / "a.parquet")
    with sqlite3.connect(tmp_path / "a.db") as database:
        database.execute("CREATE TABLE posts (id, text, label)")
        database.executemany("INSERT INTO posts VALUES (?, ?, ?)", typed)
    database.close()
    assert read(None, "a.parquet") == read(None, "a.db") == RECORDS
    assert read(gzip.compress((tmp_path / "a.db").read_bytes()), "a.db.gz") == RECORDS


def test_a_doccano_archive_has_a_file_per_annotator(read, tmp_path):
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        archive.writestr("ann.jsonl", '{"id": 1, "text": "a", "label": ["yes"]}\n')
        archive.writestr("bo.jsonl", '{"id": 1, "text": "a", "label": []}\n')
    assert [(row["annotator"], row["label"]) for row in read(None, "a.zip")] == [("ann", "yes"), ("bo", "")]


TEXTS = st.text(st.characters(codec="utf-8", exclude_characters="\0"), min_size=1) | st.sampled_from(
    ["=1+1", "'=1", " @x", "<r>&</r>", "_x000D_", "a\rb", "-", "'"]
)


@given(TEXTS)
@settings(derandomize=True)
def test_guarded_text_is_no_formula_and_comes_back(text):
    assert guard(text).lstrip()[:1] not in ("=", "+", "-", "@")
    assert unguard(guard(text)) == text


@pytest.mark.parametrize("format", FORMATS)
@given(texts=st.lists(TEXTS.filter(str.strip), min_size=1, max_size=8))
@settings(derandomize=True, max_examples=20, deadline=None)
def test_what_is_written_is_read_back(tmp_path_factory, format, texts):
    path = tmp_path_factory.mktemp("written") / f"posts.{format}"
    with path.open("wb") as file:
        FORMATS[format].write(file, {"id": int, "text": str}, [[range(len(texts)), texts]])
    with open_table(path, path.name, ReadOptions()) as table:
        assert [unguard(cells[1]) if format == "csv" else cells[1] for _, cells in table.rows] == texts
