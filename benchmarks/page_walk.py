"""Times every page of a project that a link leads to."""

import re
import statistics
import time
from html import unescape
from typing import Any
from urllib.parse import parse_qs, urljoin, urlsplit

from benchmarks.form_walk import forms_of, time_forms
from benchmarks.support import report, session_cookie

# A filter's chips would lead to every subset of its parts.
LINK = re.compile(r'(?<!class="chip" )(?:href|hx-get)="([/?][^"]*)"')
PAGE_LIMIT_MS = 300
# No link leads to these, and no index serves most of them.
TYPED = [
    "posts/?q=moslim&label=hate:1",
    "posts/?q=de",
    "posts/?q=%3F!%3F!%3F&order=last",
    "posts/?order=recent",
    "posts/?since=2022-04-01&until=2022-04-02&subforum=board+1",
    "posts/?min_length=5000",
    "posts/?state=unlabelled&order=random",
    "posts/?page=100000",
    "export/?export-kind=predictions&split=test",
]


class QueryCount:
    count = 0

    def __call__(self, execute: Any, *query: Any) -> Any:
        self.count += 1
        return execute(*query)


def time_pages(project: Any) -> None:
    """Follows links, to one page for each view and set of parameters. Each is timed on its first and second visit.

    Between the two, any job that the page started is run, and a label changes as it would on a busy project.
    """
    from django.db import connection
    from django.test import Client
    from django.urls import resolve

    import workbench.wsgi  # noqa: F401  (starts as a web process does)
    from annotation.labels import refresh_labels

    client = Client(headers={"host": "localhost"})
    client.cookies.load(session_cookie("admin"))
    prefix = f"/p/{project.pk}/"
    waiting, seen, times = [prefix, *(prefix + path for path in TYPED)], set(), []
    jobs: list[float] = []
    most_queries, forms = 0, {}
    labelled = project.labels.values_list("post_id", flat=True)[0]
    while waiting:
        url = urlsplit(waiting.pop(0))
        typed = url.geturl().removeprefix(prefix) in TYPED
        kind = (url.geturl(),) if typed else (resolve(url.path).url_name, *sorted(parse_qs(url.query)))
        if kind in seen or "download" in url.path:
            continue
        seen.add(kind)
        visits = []
        for _ in range(2):
            with connection.execute_wrapper(queries := QueryCount()):
                started = time.perf_counter()
                response = client.get(url.geturl())
                visits.append(1000 * (time.perf_counter() - started))
            jobs += run_waiting_jobs(project, url.geturl())
            refresh_labels(project, [labelled])
        assert response.status_code < 400, url
        times.append(visits)
        most_queries = max(most_queries, queries.count)
        if max(visits) > 0.75 * PAGE_LIMIT_MS or queries.count > 40:
            print(
                f"  {visits[0]:7.0f} ms, then {visits[1]:5.0f} ms, {queries.count:3} queries  {url.geturl()[:110]}",
                flush=True,
            )
        html = "" if response.streaming else response.text
        links, forms = LINK.findall(html), forms_of(url.geturl(), html) | forms
        waiting += [link for found in links if (link := urljoin(url.path, unescape(found))).startswith(prefix)]
    for visit, milliseconds in zip(("first", "second"), zip(*times, strict=True), strict=True):
        report(f"{len(times)} pages, {visit} visit: median", statistics.median(milliseconds), "ms")
        report(f"{len(times)} pages, {visit} visit: slowest", max(milliseconds), "ms", str(PAGE_LIMIT_MS))
        report(
            f"{len(times)} pages, {visit} visit: over the limit",
            sum(ms > PAGE_LIMIT_MS for ms in milliseconds),
            "pages",
            "0",
        )
    report("The most queries on one page", most_queries, "queries")
    if jobs:
        report(f"{len(jobs)} jobs that pages started: median", statistics.median(jobs), "s")
        report(f"{len(jobs)} jobs that pages started: slowest", max(jobs), "s")
    time_forms(client, [form for form in forms.values() if form[0].startswith(prefix)], PAGE_LIMIT_MS)
    project.stored_reports.all().delete()


def run_waiting_jobs(project: Any, url: str) -> list[float]:
    from annotation.jobs.tasks import supervise

    seconds = []
    for job in project.jobs.filter(state="queued"):
        started = time.perf_counter()
        supervise.call(job.pk)
        seconds.append(time.perf_counter() - started)
        job.refresh_from_db()
        assert job.state == "done", (url, job.error)
        if seconds[-1] > 5:
            print(f"  {seconds[-1]:7.1f} s for the job of {url[:110]}", flush=True)
    return seconds
