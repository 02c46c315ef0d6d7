"""Plotly figures for `{% chart %}`, as plain dicts: {"data": [...], "layout": {...}}. charts.js adds the theme."""

import html
from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from plotly.io.json import to_json_plotly

from annotation.core.bootstrap import Figure

Chart = dict[str, Any]
# Our own markup. Never put users' text in these: refer to it, as in "%{y}".
TEMPLATE_KEYS = {"hovertemplate", "texttemplate"}
DOTTED = {"dash": "dot", "width": 1, "color": "#8a8d93"}


def chart_json(chart: Chart) -> str:
    return str(to_json_plotly(as_text(chart)))


def as_text(value: Any) -> Any:
    """Plotly reads tags in any label, so every string is escaped here, once."""
    if isinstance(value, str):
        return html.escape(value, quote=False)
    if isinstance(value, Mapping):
        return {key: item if key in TEMPLATE_KEYS else as_text(item) for key, item in value.items()}
    if hasattr(value, "tolist"):
        return as_text(value.tolist())
    return [as_text(item) for item in value] if isinstance(value, list | tuple) else value


def line_chart(series: Mapping[str, Sequence[Sequence[float]]], *, x_title: str = "", y_title: str = "") -> Chart:
    """A line for each name, through its (x, y) points."""
    data = [
        {
            "type": "scatter",
            "mode": "lines" if len(points) > 30 else "lines+markers",
            "name": name,
            "x": [x for x, _ in points],
            "y": [y for _, y in points],
        }
        for name, points in series.items()
    ]
    axes = {"xaxis": {"title": {"text": x_title}}, "yaxis": {"title": {"text": y_title}}}
    return {"data": data, "layout": {**axes, "showlegend": len(data) > 1 or not y_title}}


def error_bars(figures: Iterable[Figure], **style: Any) -> dict[str, Any]:
    ends = [(f.value - f.ci[0], f.ci[1] - f.value) if f.ci and f.value is not None else (0, 0) for f in figures]
    return {"arrayminus": [low for low, _ in ends], "array": [high for _, high in ends], "width": 0, **style}


def vertical_line(at: float) -> dict[str, Any]:
    """For a layout's `shapes`."""
    return {"type": "line", "x0": at, "x1": at, "yref": "paper", "y0": 0, "y1": 1, "line": DOTTED}


def interval_chart(figures: Mapping[str, Figure], *, x_title: str, x_format: str = ".2f") -> Chart:
    """A dot with its interval for each name, top to bottom. Undefined figures keep their row, empty."""
    names = [name if figure.value is not None else f"{name} (undefined)" for name, figure in figures.items()]
    dots = {
        "type": "scatter",
        "mode": "markers",
        "marker": {"size": 9},
        "y": list(figures),
        "x": [figure.value for figure in figures.values()],
        "error_x": error_bars(figures.values()),
        "text": [f"{figure:{x_format}}, n = {figure.n:,}" for figure in figures.values()],
        "hovertemplate": "%{y}: %{text}<extra></extra>",
    }
    layout = {
        "height": 90 + 28 * len(figures),
        "xaxis": {"title": {"text": x_title}, "tickformat": x_format},
        "yaxis": {
            "type": "category",
            "categoryarray": list(figures),
            "tickvals": list(figures),
            "ticktext": names,
            "range": [len(figures) - 0.5, -0.5],
        },
    }
    return {"data": [dots], "layout": layout}


def heat_map(columns: list[str], rows: list[str], figures: Sequence[Sequence[Figure]], hover: str) -> Chart:
    """Figures from 0 to 1, the first row on top. `hover` names a cell, from "%{y}" and "%{x}"."""
    cells = {
        "type": "heatmap",
        "x": columns,
        "y": rows,
        "z": [[figure.value for figure in row] for row in figures],
        "text": [["" if figure.value is None else f"{figure.value:.2f}" for figure in row] for row in figures],
        "customdata": [[f"{figure}, n = {figure.n:,}" for figure in row] for row in figures],
        "texttemplate": "%{text}",
        "hovertemplate": hover + ": %{customdata}<extra></extra>",
        "hoverongaps": False,
        "showscale": False,
        **{"zmin": 0, "zmax": 1, "xgap": 2, "ygap": 2},
    }
    axis = {"type": "category", "showgrid": False}
    return {"data": [cells], "layout": {"xaxis": axis, "yaxis": axis | {"autorange": "reversed"}}}
