"""Tables and charts of one run's figures, from the JSON of `evaluation` and `slices`."""

from annotation.core.bootstrap import Figure
from annotation.core.wording import INTERVALS
from annotation.display.charts import DOTTED, Chart, error_bars, interval_chart
from annotation.display.tables import Cell, Table
from models_app.judging.evaluation import TITLES, Json
from models_app.judging.evidence import Scope
from models_app.judging.pages import run_url
from models_app.judging.sentences import figure_of, shown_metrics
from models_app.ml.metrics import FEW_POSTS
from models_app.models import Run

# With fewer training posts a class is seldom learnt.
RARE_IN_TRAINING = 30
MAX_CHARTED = 30
UNIT_AXIS = {"range": [-0.02, 1.02], "zeroline": False}


def metrics_table(data: Json) -> Table:
    rows = [[TITLES[name], Cell(figure_of(data, name), spec=".3f")] for name in shown_metrics(data)]
    columns = ["Measure", "Value"]
    if data["tie_ranges"]:
        columns += ["If the ties go against it", "If they go for it"]
        for row, name in zip(rows, shown_metrics(data), strict=True):
            row += [Cell(end, spec=".3f") for end in data["tie_ranges"].get(name, (None, None))]
    return Table(f"Results on {data['n']:,} {data['scope']}", columns, rows, INTERVALS)


def confusion_table(run: Run, scope: Scope, data: Json) -> Table:
    names = [each["name"] for each in data["classes"]]

    def cell(truth: int, predicted: int, count: int) -> Cell:
        url = run_url("run_posts", run, scope, truth=truth, predicted=predicted) if count else ""
        return Cell(count, url, tone="muted" if not count else "strong" if truth == predicted else "")

    rows = [
        [name, *(cell(truth, predicted, count) for predicted, count in enumerate(data["confusion"][truth]))]
        for truth, name in enumerate(names)
    ]
    note = "Rows are people's labels, columns the run's predictions. Each count opens its posts."
    return Table("Confusion matrix", ["Label", *names], rows, note)


def class_table(run: Run, scope: Scope, data: Json) -> Table:
    rare = rare_classes(data)
    rows: list[list[object]] = [
        [
            Cell(each["name"], tone="warn" if each["name"] in rare else ""),
            *(figure_of(each, name) for name in ("precision", "recall", "f1")),
            Cell(each["posts"], run_url("run_posts", run, scope, truth=index) if each["posts"] else ""),
            each["trained"],
        ]
        for index, each in enumerate(data["classes"])
    ]
    totals = {
        "Macro average": ("macro_precision", "macro_recall", "macro_f1"),
        "Weighted average": ("weighted_precision", "accuracy", "weighted_f1"),
    }
    for title, names in totals.items():
        rows.append([Cell(title, tone="strong"), *(figure_of(data, name) for name in names), data["n"], None])
    rows.append([Cell("Accuracy", tone="strong"), None, None, figure_of(data, "accuracy"), data["n"], None])
    note = "In the averages, a class that is never predicted, or predicted but absent, counts as 0."
    return Table("Results by class", ["Class", "Precision", "Recall", "F1", "Posts", "Training posts"], rows, note)


def rare_classes(data: Json) -> list[str]:
    return [c["name"] for c in data["classes"] if c["trained"] is not None and c["trained"] < RARE_IN_TRAINING]


def class_warnings(data: Json) -> list[str]:
    thin = [each["name"] for each in data["classes"] if each["posts"] < FEW_POSTS]
    warnings = {
        f"Too rare to learn, with fewer than {RARE_IN_TRAINING} training posts: {{}}. Do not trust or count "
        "predictions of such a class; label more of it.": rare_classes(data),
        f"Too rare to judge, with fewer than {FEW_POSTS} judged posts: {{}}. The figures of these "
        "classes are rough, and so are macro averages.": thin,
    }
    return [text.format(", ".join(f"“{name}”" for name in names)) for text, names in warnings.items() if names]


def curve_chart(data: Json) -> Chart | None:
    if not (curve := data["curve"]):
        return None
    share = data["classes"][1]["posts"] / data["n"]
    line = {
        "name": "By threshold",
        "mode": "lines",
        "x": curve["recall"],
        "y": curve["precision"],
        "customdata": curve["thresholds"],
        "hovertemplate": "Threshold %{customdata:.3f}: precision %{y:.2f}, recall %{x:.2f}<extra></extra>",
    }
    here = {
        "name": "As predicted",
        "mode": "markers",
        "marker": {"size": 11},
        "x": [figure_of(data, "recall").value],
        "y": [figure_of(data, "precision").value],
    }
    return unit_chart([line, here, dashed("Chance", [share, share])], "Recall", "Precision")


def calibration_chart(data: Json) -> Chart | None:
    if not data["calibration"]:
        return None
    bins = data["calibration"]["bins"]
    shares = [Figure.from_json(each["share"]) for each in bins]
    observed = {
        "name": "Observed",
        "mode": "lines+markers",
        "line": {"width": 1},
        "marker": {"size": 8, "symbol": ["circle" if share.ci else "circle-open" for share in shares]},
        "x": [each["score"] for each in bins],
        "y": [share.value for share in shares],
        "error_y": error_bars(shares, thickness=1),
        "text": [f"{share}, n = {share.n:,}" for share in shares],
        "hovertemplate": "Score %{x:.2f}: %{text}<extra></extra>",
    }
    titles = ("Score", "Share that is positive") if data["headline"] == "f1" else ("Confidence", "Share that is right")
    return unit_chart([observed, dashed("Perfect", [0, 1])], *titles)


def dashed(name: str, ends: list[float]) -> Json:
    return {"name": name, "mode": "lines", "x": [0, 1], "y": ends, "line": DOTTED, "hoverinfo": "skip"}


def unit_chart(traces: list[Json], x_title: str, y_title: str) -> Chart:
    axes = {"xaxis": UNIT_AXIS | {"title": {"text": x_title}}, "yaxis": UNIT_AXIS | {"title": {"text": y_title}}}
    return {"data": [trace | {"type": "scatter"} for trace in traces], "layout": axes | {"height": 340}}


def column_table(run: Run, scope: Scope, data: Json, column: str, title: str) -> Table:
    shown = {"accuracy": "Accuracy", "recall": "Recall", "false_alarms": "False alarms", "f1": "F1"}
    shown = shown if data["binary"] else {"accuracy": "Accuracy", "macro_f1": "Macro-F1"}
    rows = []
    for row in data["rows"]:
        where = {"column": column, "value": row["value"]}
        posts = Cell(row["n"], run_url("run_posts", run, scope, **where))
        wrong = Cell(row["wrong"], run_url("run_posts", run, scope, wrong=1, **where) if row["wrong"] else "")
        rows.append([row["value"] or "(empty)", posts, wrong, *(figure_of(row, name) for name in shown)])
    note = f"{INTERVALS} False alarms are the share of negative posts that it flags." if data["binary"] else INTERVALS
    return Table(f"Results by {title}", [title, "Posts", "Wrong", *shown.values()], rows, note)


def column_chart(data: Json) -> Chart:
    rows = sorted(data["rows"][:MAX_CHARTED], key=lambda row: figure_of(row, "accuracy").value or 0)
    return interval_chart({row["value"] or "(empty)": figure_of(row, "accuracy") for row in rows}, x_title="Accuracy")
