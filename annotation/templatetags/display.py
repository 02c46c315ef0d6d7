"""The design system's tags and filters. Every template has them without loading."""

from typing import Any
from urllib.parse import quote

from django import template
from django.urls import reverse
from django.utils.html import format_html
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


@register.simple_tag(takes_context=True)
def tab(context: template.Context, label: str, name: str, *args: Any, query: str = "", also: str = "") -> str:
    """A link to the named page, marked as current on that page and on the one that `also` names."""
    current = context["request"].resolver_match.url_name in (name, also)
    url = reverse(name, args=args) + (f"?{query}" if query else "")
    return format_html('<a href="{}" aria-current="page">{}</a>' if current else '<a href="{}">{}</a>', url, label)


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
