"""The tables of a domain matrix and of Gren's study, from the JSON of `studies.results`."""

from annotation.core.bootstrap import Figure
from annotation.core.splits import TEST
from annotation.core.wording import INTERVALS
from annotation.display.charts import Chart, heat_map
from annotation.display.tables import Cell, Table
from annotation.domains import UNNAMED
from models_app.comparison import tables as three_way
from models_app.comparison.lineup import Filters
from models_app.comparison.services import compare
from models_app.judging import sentences
from models_app.judging.evaluation import TITLES, Json
from models_app.judging.evidence import Scope
from models_app.judging.models import Study
from models_app.judging.pages import run_url
from models_app.judging.sentences import figure_of
from models_app.judging.studies import LLM, POOLED
from models_app.ml.metrics import FEW_POSTS
from models_app.models import Run

OUTCOMES = ("True negatives", "False positives", "False negatives", "True positives")


def shown_domains(study: Study) -> list[str]:
    return [name or UNNAMED for name in study.domains]


def metric_title(data: Json) -> str:
    return TITLES[next(iter(data["cells"].values()))[0]["headline"]]


def caveats(cells: list[tuple[str, Json]]) -> str:
    return " ".join([INTERVALS, *(f"{name}: {text}" for name, cell in cells for text in sentences.cautions(cell))])


def matrix_verdict(study: Study, data: Json) -> str:
    home: list[float] = []
    away: list[float] = []
    for role, row in data["cells"].items():
        for name, cell in zip(shown_domains(study), row, strict=True):
            if role != POOLED and cell["n"] >= FEW_POSTS and (value := figure_of(cell).value) is not None:
                (home if name == role else away).append(value)
    if not (home and away):
        return "Too few cells have a figure to set models at home against models elsewhere."
    return (
        f"{metric_title(data)} is {min(home):.2f} to {max(home):.2f} on the domain that a model learnt from, and "
        f"{min(away):.2f} to {max(away):.2f} on the others that have {FEW_POSTS} test posts or more."
    )


def matrix_table(study: Study, runs: dict[str, Run], data: Json) -> Table:
    rows: list[list[object]] = [
        [
            role,
            *(
                Cell(figure_of(cell), run_url("run", runs[role], Scope(domains=[name])), tone="strong" * (name == role))
                for name, cell in zip(study.domains, row, strict=True)
            ),
        ]
        for role, row in data["cells"].items()
        if role in runs
    ]
    names, first = shown_domains(study), next(iter(data["cells"].values()))
    columns = ["Trained on", *(f"{name} (n = {cell['n']:,})" for name, cell in zip(names, first, strict=True))]
    cells = [
        (f"{role} on {name}", cell)
        for role, row in data["cells"].items()
        for name, cell in zip(names, row, strict=True)
    ]
    return Table(f"{metric_title(data)} on each domain's test posts", columns, rows, caveats(cells))


def matrix_chart(study: Study, data: Json) -> Chart:
    figures = [[figure_of(cell) for cell in row] for row in data["cells"].values()]
    shown = [[f if f.n >= FEW_POSTS else Figure.undefined("", f.n) for f in row] for row in figures]
    chart = heat_map(shown_domains(study), list(data["cells"]), shown, "%{y} on %{x}")
    chart["layout"]["height"] = 110 + 48 * len(figures)
    chart["layout"]["xaxis"]["title"] = {"text": "Judged on"}
    chart["layout"]["yaxis"]["title"] = {"text": "Trained on"}
    return chart


def gren_verdict(study: Study, data: Json) -> str:
    if not {"baseline", "new-baseline", "new-automatic"} <= set(data["cells"]):
        return "The tables hold the runs that are finished."
    (first, new), cells = shown_domains(study), data["cells"]
    return (
        f"The annotated baseline has F1 {figure_of(cells['baseline'][0])} on {first} and "
        f"{figure_of(cells['new-baseline'][1])} on {new}, where the automatic model has "
        f"{figure_of(cells['new-automatic'][1])}."
    )


def gren_tables(study: Study, runs: dict[str, Run], data: Json) -> list[Table]:
    first, new = shown_domains(study)
    llm = runs[LLM].name if LLM in runs else ""
    contents = {
        "Table 3: the SVM on each domain": [(first, "svm", 0), (new, "new-svm", 1)],
        f"Table 4: the models on {first}": [("Baseline", "baseline", 0), ("Automatic", "automatic", 0)],
        f"Table 5: the models on {new}": [
            ("Baseline", "new-baseline", 1),
            ("Automatic", "new-automatic", 1),
            (llm, LLM, 1),
        ],
    }
    tables = [outcome_table(title, study, runs, data, rows) for title, rows in contents.items()]
    for number, (role, name) in enumerate([("new-baseline", "baseline"), ("new-automatic", "automatic")], 6):
        if {role, LLM} <= set(data["cells"]) & set(runs):
            both = compare(study.project, runs[role], runs[LLM], Filters(domain=new, split=TEST))
            tables.append(three_way.matrix_table(both, f"Table {number}: people, the {name} model and {llm} on {new}"))
    return [table for table in tables if table.rows]


def outcome_table(
    title: str, study: Study, runs: dict[str, Run], data: Json, wanted: list[tuple[str, str, int]]
) -> Table:
    rows, cells = [], []
    for name, role, domain in wanted:
        if role in data["cells"] and role in runs:
            cell, run, scope = data["cells"][role][domain], runs[role], Scope(domains=[study.domains[domain]])
            counts = [
                Cell(cell["confusion"][truth][guess], run_url("run_posts", run, scope, truth=truth, predicted=guess))
                for truth in (0, 1)
                for guess in (0, 1)
            ]
            figures = [figure_of(cell, metric) for metric in ("f1", "precision", "recall")]
            rows.append([Cell(name, run_url("run", run, scope)), cell["n"], *counts, *figures])
            cells.append((name, cell))
    return Table(title, ["", "Posts", *OUTCOMES, "F1", "Precision", "Recall"], rows, caveats(cells))
