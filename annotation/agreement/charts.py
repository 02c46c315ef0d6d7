from annotation.agreement.reports import FieldReport
from annotation.agreement.wording import RELIABLE, TENTATIVE
from annotation.core.bootstrap import Figure
from annotation.display.charts import Chart, heat_map, interval_chart, vertical_line


def alpha_chart(figures: dict[str, Figure]) -> Chart:
    """With dotted lines at the customary thresholds, and always the whole range from chance to perfect."""
    chart = interval_chart(figures, x_title="Krippendorff’s α (dotted: 0.67 and 0.80)")
    lowest = min([0, *((figure.ci or [figure.value or 0])[0] for figure in figures.values())])
    chart["layout"]["shapes"] = [vertical_line(TENTATIVE), vertical_line(RELIABLE)]
    chart["layout"]["xaxis"]["range"] = [lowest - 0.03, 1.03]
    return chart


def pairs_chart(report: FieldReport) -> Chart:
    alphas = {pair: p.alpha for p in report.pairs for pair in ((p.name, p.other), (p.other, p.name))}
    paired = {name for name, _ in alphas}
    names = [person.name for person in report.people if person.name in paired]
    grid = [[alphas.get((row, column), Figure.undefined("")) for column in names] for row in names]
    chart = heat_map(names, names, grid, "%{y} and %{x}")
    chart["layout"]["height"] = 130 + 30 * len(names)
    return chart


def drift_chart(report: FieldReport) -> Chart:
    """The interval chart on its side, so that time runs from left to right."""
    chart = alpha_chart({period.name: period.alpha for period in report.drift})
    dots, layout = chart["data"][0], chart["layout"]
    dots["x"], dots["y"], dots["error_y"] = dots["y"], dots["x"], dots.pop("error_x")
    dots |= {"mode": "lines+markers", "hovertemplate": "%{x}: %{text}<extra></extra>"}
    return {
        "data": [dots],
        "layout": {"xaxis": {"type": "category"}, "yaxis": layout["xaxis"] | {"title": {"text": "α"}}},
    }
