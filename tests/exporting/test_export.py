import io
import zipfile
from datetime import UTC, datetime, timedelta

import pyarrow.parquet
import pytest
import yaml
from django.urls import reverse
from python_calamine import CalamineWorkbook

from annotation.core.errors import UserError
from annotation.core.progress import Silent
from annotation.core.scheme_format import parse_scheme
from annotation.exporting import retention, services
from annotation.exporting.sheets import SHEETS
from annotation.exporting.writers import FORMATS
from annotation.models import Annotation, Batch, Draw
from annotation.posts import NewPost
from annotation.predictions import Predicted, store
from annotation.projects.services import create_project
from tests.files_support import judgements, labels
from tests.support import HOSTILE, command, make_member, make_posts, make_project, set_gold, vote

TEXTS = [HOSTILE, "'=quoted", " NA\r\nlines\r", "-1", '@you, "me"', "_x000D_ 😊"]


@pytest.fixture
def study(db):
    project = make_project("imsypp", overlap=2)
    time = datetime(2024, 1, 31, 14, 30, 5, tzinfo=UTC)
    details = {"domain": "=forum", "thread": "t", "time": time, "author": "Kim", "url": "https://example.org/1"}
    posts = make_posts(
        project,
        [
            NewPost(f"125325298938254541{n}", text, **details, position=n, quoted="+q", meta={"id": "7", "a b": "-x"})
            for n, text in enumerate(TEXTS)
        ],
    )
    note = {"type": 2, "target": 12, project.scheme.fields[2].name: "=cyclists"}
    vote(project, "ann", dict(zip(posts, [note, {"type": 0}, {"type": 0}, None], strict=False)))
    vote(project, "bo", dict(zip(posts, [note, {"type": 1}, {"type": 3, "target": 1}, None], strict=False)))
    vote(project, "ann", {posts[1]: {"type": 1}}, round=2)
    project.annotations.filter(post=posts[2], annotator__name="bo").update(blind_answers={"type": 1}, seconds=2.5)
    set_gold(project, {posts[4]: {"hate": 1}})
    rows = [Predicted(posts[0].pk, 2, 0.7, [0.1, 0.1, 0.7, 0.1]), Predicted(posts[1].pk, None, outcome="refused")]
    store().import_run(project, "types", "type", rows, "test")
    store().import_run(project, "hate", "hate", [Predicted(posts[0].pk, 1, 0.31234567891234)], "test")
    return project


def written(project, kind, format="jsonl"):
    file = io.BytesIO()
    services.write_export(project, services.Order(kind, format), file, Silent())
    return file.getvalue()


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("kind", SHEETS)
def test_an_export_imports_back_exactly(study, tmp_path, kind, format):
    path, copy = tmp_path / f"out.{format}", make_project("imsypp", name="copy", overlap=2)
    command("export_data", study.name, kind, "-o", path)
    command("import_data", copy.name, path)
    if kind == "labels":
        assert labels(copy) == {key: values for key, values in labels(study).items() if values}
        kind = "posts"
    assert sorted(written(copy, kind).splitlines()) == sorted(written(study, kind).splitlines())


@pytest.mark.parametrize("options", [(), ("--real-names",)])
def test_importing_its_own_annotations_doubles_no_vote(study, tmp_path, options):
    study.annotators.filter(name="ann").update(user=make_member(make_project(), "annotator"))
    before = judgements(study)
    command("export_data", study.name, "annotations", "-o", tmp_path / "out.csv", *options)
    assert command("import_data", study.name, tmp_path / "out.csv")["annotations"] == 0
    assert judgements(study) == before


def test_labels_with_vote_shares(study, export):
    rows = export(study, "labels")
    assert list(rows[0])[:5] == ["id", "text", "type", "target", "hate"]
    columns = ("hate", "hate__votes", "hate__share_1", "hate__source", "type__share_1", "tied")
    assert [tuple(row[column] for column in columns) for row in rows] == [
        ("1", "2", "1", "majority", "0", ""),
        ("0", "2", "0", "majority", "0.75", ""),  # ann's one vote is shared between her two rounds
        ("", "2", "0.5", "", "0", "type hate"),
        ("", "0", "", "", "", ""),
        ("1", "0", "", "gold", "", ""),
        ("", "0", "", "", "", ""),
    ]


def test_a_tied_derived_label_stays_unsettled_when_imported(db, tmp_path):
    project, copy = make_project("forum14", overlap=4), make_project("forum14", name="copy")
    (post,) = make_posts(project, 1)
    for name, answer in zip("abcd", [{"hatred": 1}, {"threat": 1}, {}, {}], strict=True):
        vote(project, name, {post: project.scheme.defaults | answer})
    command("export_data", project.name, "labels", "-o", tmp_path / "out.csv")
    command("import_data", copy.name, tmp_path / "out.csv")
    assert "hate" not in labels(project)["p0"]
    assert "hate" not in labels(copy)["p0"]


def test_multiple_choice_and_a_field_named_like_a_post_column(db, tmp_path, export):
    options = [{"code": code, "label": f"option {code}"} for code in range(3)]
    fields = [{"name": "position", "label": "Position", "type": "multiple", "options": options}]
    scheme = parse_scheme({"title": "Stances", "fields": fields})
    project, copy = create_project("stances", scheme), create_project("copy", scheme)
    vote(project, "ann", {p: {"position": a} for p, a in zip(make_posts(project, 3), [[0, 2], [1], []], strict=True)})
    assert [row["field__position"] for row in export(project, "labels")] == ["[0,2]", "[1]", "[]"]
    command("import_data", copy.name, tmp_path / "export.csv")
    assert labels(copy) == labels(project)


def test_annotators_are_pseudonymous_and_only_votes_are_exported(study, export):
    study.annotations.filter(round=2).update(purpose=Annotation.Purpose.TRAINING)
    rows = export(study, "annotations")
    assert len(rows) == 8
    assert len({row["annotator"] for row in rows} - {"ann", "bo"}) == 2
    assert "Kim" not in str(rows)
    assert {row["annotator"] for row in export(study, "annotations", "--real-names")} == {"ann", "bo"}


def test_no_cell_is_a_formula(study, export):
    for kind in SHEETS:
        assert not [cell for row in export(study, kind) for cell in row.values() if cell.startswith(tuple("=+-@"))]
    content = written(study, "posts", "xlsx")
    assert b"<f>" not in zipfile.ZipFile(io.BytesIO(content)).read("xl/worksheets/sheet1.xml")
    first = CalamineWorkbook.from_filelike(io.BytesIO(content)).get_sheet_by_index(0, load_merged_cells=False)
    assert first.to_python()[1][0] == "1253252989382545410"
    assert first.to_python()[1][1].startswith("=1+1")


def test_filters_runs_and_the_count(study, export, monkeypatch):
    monkeypatch.setattr("annotation.exporting.sheets.POSTS_A_BATCH", 1)
    for kind, options, rows in (
        ("labels", ("--filter", "label=hate:1"), 2),
        ("annotations", ("--filter", "state=tie"), 2),
        ("annotations", ("--filter", "q=nothing"), 0),
        ("predictions", (), 3),
        ("predictions", ("--run", "hate"), 1),
        ("predictions", ("--filter", f"run={study.runs.get(name='hate').pk}"), 2),
    ):
        assert len(export(study, kind, *options)) == rows
        assert command("export_data", study.name, kind, "--count", *options) == {"rows": rows}
    with pytest.raises(UserError, match="“splitt” is no filter"):
        export(study, "posts", "--filter", "splitt=test")


def test_a_failed_export_leaves_the_earlier_file(project, tmp_path):
    make_posts(project, ["x" * 40_000])
    (tmp_path / "out.xlsx").write_text("earlier")
    with pytest.raises(UserError, match="Choose another format"):
        command("export_data", project.name, "posts", "-o", tmp_path / "out.xlsx")
    assert (tmp_path / "out.xlsx").read_text() == "earlier"


def test_a_data_set_with_splits_and_a_card(db, tmp_path):
    project = make_project("imsypp", name="Study: <one>", overlap=2)
    texts = [
        ("a copied test post", "test"),
        ("A copied test post!", "train"),
        ("kept", "train"),
        ("also kept", "train"),
    ]
    posts = make_posts(
        project, [NewPost(str(n), t, split=s, author="Kim") for n, (t, s) in enumerate(texts)] + ["open"]
    )
    for name in ("ann", "bo"):
        vote(project, name, {post: {"type": n % 2} for n, post in enumerate(posts[:4])})
    Draw.objects.create(
        batch=Batch.objects.create(project=project, name="Pilot", method="random"), post=posts[2], position=0
    )
    assert (
        command("export_data", project.name, "labels", "--format", "huggingface", "-o", tmp_path / "set")["rows"] == 3
    )
    _, header, card = (tmp_path / "set/README.md").read_text().split("---\n", 2)
    files = yaml.safe_load(header)["configs"][0]["data_files"]
    splits = {file["split"]: pyarrow.parquet.read_table(tmp_path / "set" / file["path"]) for file in files}
    assert {name: table["id"].to_pylist() for name, table in splits.items()} == {"train": ["2", "3"], "test": ["0"]}
    assert "author" not in splits["train"].column_names
    for fact in ("# Study: \\<one\\>", "`type` is 2 (offensive)", "| Pilot | random | 0 | 1 |", "| ordinal | 4 | 1.00"):
        assert fact in card


def test_a_card_names_no_annotator(project, tmp_path):
    person = vote(project, "Annika", {make_posts(project, 1)[0]: {"hate": 1}})
    set_gold(project, {project.posts.get(): {"hate": 1}})
    options = "--format", "huggingface", "--filter", f"annotator={person.pk}", "-o", tmp_path / "set"
    command("export_data", project.name, "labels", *options)
    card = (tmp_path / "set/README.md").read_text()
    assert "Annotator: rater-" in card and "Annika" not in card


def test_a_download_is_made_by_a_job_and_expires(study, client_as, run_jobs, settings):
    client = client_as(study, "researcher")
    query = "?export-kind=labels&export-format=huggingface"
    assert "Export 5 rows" in client.get(reverse("export_count", args=[study.pk]) + query).text
    client.post(reverse("start_export", args=[study.pk]) + query)
    run_jobs()
    url = reverse("download_export", args=[study.pk, study.exports.get().pk])
    assert "README.md" in zipfile.ZipFile(io.BytesIO(client.get(url).getvalue())).namelist()
    study.exports.update(created=datetime.now(UTC) - timedelta(days=8))
    retention.delete_expired_exports()
    assert client.get(url).status_code == 404
    assert not any(path.is_file() for path in settings.MEDIA_ROOT.rglob("*"))


@pytest.mark.parametrize("name", ["labels.json", "labels.tsv"])
def test_a_file_named_for_another_format_needs_the_format_stated(project, tmp_path, name):
    path = tmp_path / name
    with pytest.raises(UserError, match="give --format"):
        command("export_data", project.name, "labels", "-o", path)
    assert not path.exists()
    command("export_data", project.name, "labels", "-o", path, "--format", "jsonl")
    assert path.exists()
