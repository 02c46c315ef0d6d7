"""The design system's tags and filters. Every template has them without loading."""

from typing import Any
from urllib.parse import quote

from django import template
from django.utils.text import slugify

from annotation.core.addresses import is_web_address
from annotation.display.charts import Chart, chart_json
from annotation.display.tables import Table

register = template.Library()


@register.inclusion_tag("components/table.html")
def table(source: Table) -> dict[str, Any]:
    numeric, footnotes = source.numeric, source.footnotes
    return {
        "table": source,
        "columns": list(zip(source.columns, numeric, strict=True)),
        "rows": [
            [(cell, right, footnotes.get(cell.reason)) for cell, right in zip(row, numeric, strict=True)]
            for row in source.cells
        ],
        "footnotes": footnotes,
        "file_name": slugify(source.title) or "table",
        "csv": quote("\ufeff" + source.as_csv()),
        "latex": quote(source.as_latex()),
    }


@register.inclusion_tag("components/chart.html")
def chart(figure: Chart, title: str) -> dict[str, Any]:
    return {"figure": chart_json(figure), "title": title, "file_name": slugify(title) or "chart"}


@register.filter
def formatted(value: Any, spec: str = ".2f") -> str:
    """A number or a `Figure` in a Python format: `{{ share|formatted:".1%" }}`."""
    return "–" if value is None or value == "" else format(value, spec)


@register.filter
def duration(seconds: float | None) -> str:
    if seconds is None:
        return "–"
    for unit, size in (("days", 86400), ("h", 3600), ("min", 60)):
        if seconds >= 1.5 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{seconds:.0f} s"


@register.filter
def web_url(url: str) -> str:
    """The address if it is safe to link to, else nothing."""
    return url if is_web_address(url) else ""
