"""Submits every form that the pages show, as it is filled in, and rolls back what it did."""

import re
import statistics
import time
from typing import Any
from urllib.parse import urljoin, urlsplit

from bs4 import BeautifulSoup, Tag

from benchmarks.support import report

Submission = tuple[str, dict[str, list[str]]]


def forms_of(url: str, html: str) -> dict[tuple[Any, ...], Submission]:
    """One for each view and button."""
    from django.urls import resolve

    found = {}
    for form in BeautifulSoup(html, "lxml").select("form[method=post]"):
        action = urljoin(url, str(form.get("action", "")))
        for button in form.select("button:not([type=button])"):
            pressed = {str(button["name"]): [str(button.get("value", ""))]} if button.has_attr("name") else {}
            target = urljoin(url, str(button.get("formaction", action)))
            kind = re.sub("[0-9]+", "N", str(pressed))
            found[resolve(urlsplit(target).path).url_name, kind] = (target, filled(form) | pressed)
    return found


def filled(form: Tag) -> dict[str, list[str]]:
    values: dict[str, list[str]] = {}
    for field in form.select("input[name], select[name], textarea[name]"):
        if field.get("type") in ("checkbox", "radio") and not field.has_attr("checked"):
            continue
        source = field.select_one("option[selected]") or field.select_one("option") or field
        value = str(source.get("value", source.text)) or ("benchmark" if field.has_attr("required") else "")
        values.setdefault(str(field["name"]), []).append(value)
    return values


def time_forms(client: Any, submissions: list[Submission], limit_ms: int) -> None:
    from django.db import transaction

    times = []
    for url, values in submissions:
        with transaction.atomic():
            started = time.perf_counter()
            status = client.post(url, values).status_code
            times.append(1000 * (time.perf_counter() - started))
            transaction.set_rollback(True)
        if times[-1] > 0.75 * limit_ms:
            print(f"  {times[-1]:7.0f} ms, status {status}, to submit {url[:110]}", flush=True)
    report(f"{len(times)} forms: median", statistics.median(times), "ms")
    report(f"{len(times)} forms: slowest", max(times), "ms", str(limit_ms))
