"""The sentences, charts and tables of the active-learning pages."""

from collections.abc import Iterable
from typing import Any

from annotation.core.bootstrap import Figure
from annotation.core.wording import INTERVALS
from annotation.display.charts import Chart, error_bars, line_chart
from annotation.display.tables import Cell, Table
from models_app.active.models import Round
from models_app.ml.strategies import STRATEGIES

# A gain in average precision that is not worth another third of the labels.
NEGLIGIBLE = 0.02


def curve_verdict(curve: dict[str, Any]) -> str:
    gain = Figure.from_json(curve["gain"])
    if gain.ci is None:
        return f"It is too early to say whether more labels help. {gain.reason}"
    change = f"the last {curve['latest']:,} training labels changed average precision by {gain:+.3f}"
    if gain.ci[0] > 0:
        return f"More labels still help: {change}."
    if gain.ci[1] < NEGLIGIBLE:
        return f"More labels have stopped helping this model: {change}. A heavier recipe may still gain from them."
    return f"It is not clear whether more labels help: {change}. More validation labels would narrow that range."


def curve_table(curve: dict[str, Any]) -> Table:
    rows = [
        [point["labels"], Cell(Figure.from_json(point["average_precision"]), spec=".3f")] for point in curve["points"]
    ]
    note = (
        f"The quick model for “{curve['field']}” on {curve['features']}, refitted on the first labels and judged on "
        f"the same {curve['gain']['n']:,} validation posts. {INTERVALS}"
    )
    return Table("Learning curve", ["Training labels", "Average precision"], rows, note)


def curve_chart(curve: dict[str, Any]) -> Chart:
    figures = {point["labels"]: Figure.from_json(point["average_precision"]) for point in curve["points"]}
    points = [(labels, figure.value or 0) for labels, figure in figures.items()]
    chart = line_chart({"Validation": points}, x_title="Training labels", y_title="Average precision")
    chart["data"][0]["error_y"] = error_bars(figures.values(), thickness=1)
    return chart


def rounds_table(rounds: Iterable[Round]) -> Table:
    rows = [
        [
            f"{each.created:%-d %b %Y, %H:%M} UTC",
            Cell(each.ordered_by, each.run.get_absolute_url() if each.run else ""),
            STRATEGIES[each.strategy].title,
            each.labels,
            each.candidates,
            Cell(each.seconds, spec=".1f"),
        ]
        for each in rounds
    ]
    return Table("Latest orderings", ["When", "Ordered by", "Strategy", "Labels", "Candidates", "Seconds"], rows)


def simulation_curves(result: dict[str, Any]) -> dict[str, list[dict[str, Any]]]:
    return {STRATEGIES[result["strategy"]].title: result["curve"], STRATEGIES["random"].title: result["random"]}


def simulation_verdict(result: dict[str, Any]) -> str:
    own, other, gain = result["curve"][-1], result["random"][-1], Figure.from_json(result["gain"])
    text = (
        f"With {own['labels']:,} labels, “{STRATEGIES[result['strategy']].title}” finds {own['positives']:,g} positives"
    )
    if gain.value is None:
        return f"{text}. {gain.reason}"
    text += f" and reaches an average precision of {own['average_precision']:.3f}."
    if result["strategy"] == "random":
        return text
    text += f" Random finds {other['positives']:,g} and reaches {other['average_precision']:.3f}"
    text += f": a difference of {gain:+.3f}."
    matched = [p["labels"] for p in result["curve"] if (p["average_precision"] or 0) >= other["average_precision"]]
    return text + (f" The strategy first got that far with {matched[0]:,} labels." if matched else "")


def simulation_chart(result: dict[str, Any], key: str, title: str) -> Chart:
    series = {
        name: [(point["labels"], point[key]) for point in curve if point[key] is not None]
        for name, curve in simulation_curves(result).items()
    }
    return line_chart(series, x_title="Labels", y_title=title)


def simulation_table(result: dict[str, Any]) -> Table:
    curves = simulation_curves(result)
    columns = ["Labels", *(f"{name}: {what}" for name in curves for what in ("positives", "average precision"))]
    rows = [
        [
            points[0]["labels"],
            *(c for p in points for c in (Cell(p["positives"], spec=",g"), Cell(p["average_precision"], spec=".3f"))),
        ]
        for points in zip(*curves.values(), strict=True)
    ]
    seeds = f"The mean of {result['repeats']} seeds" if result["repeats"] > 1 else "One seed"
    note = (
        f"{seeds}, with the quick model on {result['features']}. The pool is {result['pool']:,} training posts, and "
        f"models are judged on {result['test']:,} test posts. The queue's random share is not counted."
    )
    return Table("Simulated labelling", columns, rows, note)


def anchoring_verdict(anchoring: dict[str, Any]) -> str:
    effect = Figure.from_json(anchoring["effect"])
    if effect.ci is None:
        return f"The effect cannot be measured yet. {effect.reason}"
    size = f"seeing the model’s answer changes agreement with it by {effect:+.1%}"
    if effect.ci[0] > 0:
        return f"Suggestions sway the annotators: {size}."
    return f"Annotators {'resist suggestions' if effect.ci[1] < 0 else 'show no clear anchoring so far'}: {size}."


def anchoring_table(anchoring: dict[str, Any]) -> Table:
    rows = [
        [
            arm.capitalize(),
            anchoring[arm]["agreement"]["n"],
            Cell(Figure.from_json(anchoring[arm]["agreement"]), spec=".1%"),
            Cell(anchoring[arm]["seconds"], spec=".1f"),
        ]
        for arm in ("shown", "withheld")
    ]
    note = f"First answers only. Differences are in percentage points. {INTERVALS}"
    return Table("Anchoring", ["Suggestion", "Answers", "Agree with the model", "Median seconds"], rows, note)
