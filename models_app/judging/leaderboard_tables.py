"""The leaderboard's sentence, chart and tables, from the JSON of `leaderboard.rank`."""

from django.urls import reverse

from annotation.core.bootstrap import Figure
from annotation.core.wording import INTERVALS, counted
from annotation.display.charts import Chart, interval_chart
from annotation.display.tables import Cell, Table
from annotation.models import Project
from annotation.templatetags.display import duration
from models_app.judging.evaluation import TITLES, Json
from models_app.judging.sentences import figure_of

BINARY = ("f1", "precision", "recall", "accuracy", "average_precision")
MULTI_CLASS = ("macro_f1", "macro_precision", "macro_recall", "accuracy")
LEVEL = 0.05


def verdict(data: Json) -> str:
    rows, metric = data["rows"], data["headline"]
    if not rows or not rows[0]["ranked"]:
        return f"No run can be ranked on the {data['n']:,} {data['scope']} that have a label."
    lead = f"“{rows[0]['name']}” leads with {TITLES[metric]} {figure_of(rows[0])} on {rows[0]['n']:,} {data['scope']}."
    best = figure_of(rows[0]).value or 0
    if any((figure_of(guess, metric).value or 0) >= best for guess in data["guesses"]):
        lead += " That is no better than giving every post the same answer."
    rivals = [row for row in rows[1:] if row["ranked"]]
    close = [f"“{row['name']}”" for row in rivals if (row["paired"]["p"] or 1) >= LEVEL]
    if close:
        return f"{lead} These posts cannot tell it apart from {', '.join(close)}."
    return f"{lead} It beats every other ranked run by more than chance explains." if rivals else lead


def chart(data: Json) -> Chart:
    rows = [row for row in data["rows"] if row["ranked"]] + data["guesses"] + data["people"]
    figures = {row["name"]: figure_of(row, data["headline"]) for row in rows}
    return interval_chart(figures, x_title=TITLES[data["headline"]])


def name_cell(project: Project, row: Json) -> Cell:
    marks = {"not ranked": not row["ranked"], "stale": row["stale"], "second stage alone": row["cascade"]}
    remarks = ", ".join(mark for mark, applies in marks.items() if applies)
    return Cell(f"{row['name']} ({remarks})" if remarks else row["name"], reverse("run", args=[project.pk, row["id"]]))


def main_table(project: Project, data: Json) -> Table:
    shown = BINARY if data["headline"] == "f1" else MULTI_CLASS

    def figures(row: Json) -> list[Figure | None]:
        return [figure_of(row, name) if name in row["figures"] else None for name in shown]

    rows = [[name_cell(project, row), row["n"], *figures(row), duration(row["seconds"])] for row in data["rows"]]
    rows += [
        [Cell(row["name"], tone="muted"), row["n"], *figures(row), None] for row in data["guesses"] + data["people"]
    ]
    notes = [INTERVALS]
    if not all(row["ranked"] for row in data["rows"]):
        notes.append("A run is not ranked if it answered clearly fewer of the posts, or its figure is undefined.")
    if data["people"]:
        notes.append("An annotator is set against one other person, a less steady target than a settled label.")
    if data["open_ties"]:
        notes.append(f"{counted(data['open_ties'], 'tied post')} had no label and did not count for the runs.")
    columns = ["Run", "Posts", *(TITLES[name] for name in shown), "Training"]
    return Table(f"Runs on the {data['scope']}", columns, rows, " ".join(notes))


def p_cell(p: float | None) -> Cell:
    return Cell(
        p, spec=".3f" if p is None or p >= 0.001 else ".1e", tone="strong" if p is not None and p < LEVEL else ""
    )


def paired_table(project: Project, data: Json) -> Table | None:
    rows = [
        [name_cell(project, row), gap.n, Cell(gap, spec="+.3f"), p_cell(test["p"]), p_cell(test["mcnemar_p"])]
        for row in data["rows"]
        if (test := row.get("paired")) and (gap := Figure.from_json(test["difference"]))
    ]
    if not rows:
        return None
    title = TITLES[data["headline"]]
    note = (
        f"Each pair is compared on the posts that both answered. The p for {title} swaps the two runs' answers on "
        "whole threads, with Holm's correction for the number of runs. McNemar's test compares accuracy, takes posts "
        "to be independent, and is not corrected."
    )
    columns = ["Run", "Shared posts", f"{title} less the leader's", f"p for {title}", "McNemar's p"]
    return Table(f"Paired tests against “{data['rows'][0]['name']}”", columns, rows, note)


def ties_table(project: Project, data: Json) -> Table | None:
    metric = data["headline"]
    rows = [
        [name_cell(project, row), row["answered_ties"], span[0], figure_of(row).value, span[1]]
        for row in data["rows"]
        if (span := row["tie_ranges"].get(metric))
    ]
    columns = ["Run", "Open ties", "If all go against it", "Now", "If all go for it"]
    return Table(f"How far the open ties could move {TITLES[metric]}", columns, rows) if rows else None


def tables(project: Project, data: Json) -> list[Table]:
    return [
        table for table in (main_table(project, data), paired_table(project, data), ties_table(project, data)) if table
    ]
