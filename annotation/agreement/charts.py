from annotation.agreement.reports import FieldReport
from annotation.agreement.wording import RELIABLE, TENTATIVE
from annotation.core.bootstrap import Figure
from annotation.display.charts import Chart, interval_chart


def alpha_chart(figures: dict[str, Figure]) -> Chart:
    """With dotted lines at the customary thresholds, and always the whole range from chance to perfect."""
    chart = interval_chart(figures, x_title="Krippendorff’s α (dotted: 0.67 and 0.80)")
    lowest = min([0, *((figure.ci or [figure.value or 0])[0] for figure in figures.values())])
    line = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"dash": "dot", "width": 1, "color": "#8a8d93"}}
    chart["layout"]["shapes"] = [line | {"x0": at, "x1": at} for at in (TENTATIVE, RELIABLE)]
    chart["layout"]["xaxis"]["range"] = [lowest - 0.03, 1.03]
    return chart


def heat_map(report: FieldReport) -> Chart:
    alphas = {pair: p.alpha for p in report.pairs for pair in ((p.name, p.other), (p.other, p.name))}
    paired = {name for name, _ in alphas}
    names = [person.name for person in report.people if person.name in paired]
    grid = [[alphas.get((row, column), Figure.undefined("")) for column in names] for row in names]
    cells = {
        "type": "heatmap",
        "x": names,
        "y": names,
        "z": [[figure.value for figure in row] for row in grid],
        "text": [["" if figure.value is None else f"{figure.value:.2f}" for figure in row] for row in grid],
        "customdata": [[f"{figure}, n = {figure.n:,}" for figure in row] for row in grid],
        "texttemplate": "%{text}",
        "hovertemplate": "%{y} and %{x}: %{customdata}<extra></extra>",
        "hoverongaps": False,
        "colorscale": [[0, "#f3f6fc"], [1, "#6f97e0"]],
        "showscale": False,
        "textfont": {"color": "#1d2026"},
        **{"zmin": 0, "zmax": 1, "xgap": 2, "ygap": 2},
    }
    axis = {"type": "category", "showgrid": False}
    layout = {"height": 130 + 30 * len(names), "xaxis": axis, "yaxis": axis | {"autorange": "reversed"}}
    return {"data": [cells], "layout": layout}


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
