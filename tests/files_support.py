"""Shared by the tests of import and export."""

import csv
import json

import pytest

from tests.support import command


@pytest.fixture
def load(tmp_path, db):
    """`load(project, content, *options)` imports a text, or a list of records as JSON Lines."""

    def load(project, content, *options, name=None):
        if not isinstance(content, str):
            content, name = "".join(json.dumps(record) + "\n" for record in content), name or "posts.jsonl"
        path = tmp_path / (name or "posts.csv")
        path.write_text(content, encoding="utf-8", newline="")
        return command("import_data", project.name, path, *options)

    return load


@pytest.fixture
def export(tmp_path, db):
    """`export(project, kind, *options)` gives the rows of the CSV export."""

    def export(project, kind, *options):
        path = tmp_path / "export.csv"
        result = command("export_data", project.name, kind, "-o", path, *options)
        with path.open(encoding="utf-8", newline="") as file:
            rows = list(csv.DictReader(file))
        assert result["rows"] == len(rows)
        return rows

    return export


def labels(project):
    return dict(project.labels.values_list("post__external_id", "values"))


def judgements(project):
    rows = project.annotations.order_by("pk").values_list("post__external_id", "annotator__name", "round", "answers")
    return {row[:3]: row[3] for row in rows}
