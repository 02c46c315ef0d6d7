"""Published figures, reproduced from the public data sets."""

import csv
from collections import defaultdict

import krippendorff
import pytest

from annotation.core.agreement import Agreement
from annotation.core.bootstrap import Bootstrap
from annotation.core.ratings import Scale
from annotation.core.scheme_format import parse_scheme
from annotation.projects.services import create_project
from tests.agreement.support import ratings_of
from tests.support import command


def read(path):
    with path.open(encoding="utf-8") as file:
        return list(csv.DictReader(file))


def close(value):
    return pytest.approx(value, abs=5e-7)


@pytest.mark.parametrize(
    ("level", "alpha"), [("nominal", 0.743421), ("ordinal", 0.815388), ("interval", 0.849107), ("ratio", 0.797403)]
)
def test_krippendorffs_worked_example(shared_data, level, alpha):
    rows = read(shared_data / "reference/four_observers_12_units.csv")
    table = [[int(row[observer]) if row[observer] else None for observer in "ABCD"] for row in rows]
    ratings = ratings_of(table, Scale(level, (1, 2, 3, 4, 5)))
    assert Agreement(ratings, Bootstrap(range(12))).alpha.value == close(alpha)


@pytest.mark.parametrize(
    ("file", "mapping", "alpha", "fleiss"),
    [
        (
            "hatecheck/all_annotations.csv",
            ["--text=test_case", "--id=case_id", "--thread=templ_id"],
            0.928516,
            0.928512,
        ),
        ("paradigms/annotations_g1.csv", ["--raters=label_*", "--map=Hateful=1,Non-hateful=0"], 0.197827, 0.197626),
        ("paradigms/annotations_g2.csv", ["--raters=label_*", "--map=Hateful=1,Non-hateful=0"], 0.778142, 0.778087),
    ],
)
def test_raters_in_columns(shared_data, project, file, mapping, alpha, fleiss):
    mapping = ["--raters=label_[0-9]*", "--map=hateful=1,non-hateful=0", *mapping] if "hatecheck" in file else mapping
    command("import_data", project.name, shared_data / file, *mapping)
    found = command("agreement", project.name)["fields"]["hate"]
    assert (found["alpha"], found["fleiss"]) == (close(alpha), close(fleiss))
    assert found["ci"][0] < alpha < found["ci"][1]


def test_convabuse_at_three_levels_and_with_repeats(shared_data, db):
    options = [{"code": code, "label": f"Severity {code}"} for code in range(5)]
    field = {"name": "severity", "label": "Severity", "type": "ordinal", "options": options}
    create_project("convabuse", parse_scheme({"title": "ConvAbuse", "fields": [field]}))
    mapping = ["--id=item", "--thread=conv_id", "--annotator=annotator"]
    command("import_data", "convabuse", shared_data / "convabuse/ratings.csv", *mapping)
    for level, alpha in [("nominal", 0.437374), ("ordinal", 0.659766), ("interval", 0.733922)]:
        found = command("agreement", "convabuse", "--level", level)["fields"]["severity"]
        assert found["alpha"] == close(alpha)
        assert found["self_alpha"] == close(oracle_self_alpha(read(shared_data / "convabuse/ratings.csv"), level))


def oracle_self_alpha(rows, level):
    counts = defaultdict(lambda: [0] * 5)
    for row in rows:
        counts[row["item"], row["annotator"]][int(row["severity"])] += 1
    return krippendorff.alpha(value_counts=list(counts.values()), level_of_measurement=level)
