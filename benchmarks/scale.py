"""Times every page, API route and command on a project of a given size, and save-and-next while heavy jobs run.

Set DATABASE_URL to an empty PostgreSQL database to measure that in place of SQLite.
"""

import os
import re
import statistics
import subprocess
import time
from html import unescape
from pathlib import Path
from typing import Any
from urllib.parse import parse_qs, urljoin, urlsplit

from benchmarks.annotate import timed_answers
from benchmarks.annotator import Annotator
from benchmarks.support import WORKBENCH, corpus, open_home, parser, report, scratch_home, server, session_cookie

NAME = "scale"
LINK = re.compile(r'(?:href|hx-get)="([/?][^"]*)"')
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
COMMANDS = [
    ["agreement", NAME],
    ["compare", NAME, "ngram", "ngram-2"],
    ["prevalence", NAME, "ngram"],
    ["export_data", NAME, "annotations", "--format=csv"],
    ["export_data", NAME, "labels", "--format=csv"],
    ["train", NAME, "--recipe=ngram"],
    ["simulate", NAME, "--budget=200"],
    ["doctor"],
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

    from annotation.labels import refresh_labels

    client = Client(headers={"host": "localhost"})
    client.cookies.load(session_cookie("admin"))
    prefix = f"/p/{project.pk}/"
    waiting, seen, times = [prefix, *(prefix + path for path in TYPED)], set(), []
    jobs: list[float] = []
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
        if max(visits) > PAGE_LIMIT_MS / 2 or queries.count > 40:
            print(
                f"  {visits[0]:7.0f} ms, then {visits[1]:5.0f} ms, {queries.count:3} queries  {url.geturl()[:110]}",
                flush=True,
            )
        links = [] if response.streaming else LINK.findall(response.text)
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
    if jobs:
        report(f"{len(jobs)} jobs that pages started: median", statistics.median(jobs), "s")
        report(f"{len(jobs)} jobs that pages started: slowest", max(jobs), "s")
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


def time_api(project: Any) -> None:
    from django.test import Client

    from api.keys import create_key
    from api.models import Scope

    key = create_key(project, name="benchmark", scopes=Scope.values)
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {key}"})
    with server("--no-workers"):  # for its scorer
        slowest = 0.0
        for turn in range(4):
            post = f"{time.time_ns()}"
            calls = [
                ("post", "posts", {"posts": [{"id": post, "text": f"Dat is dom, {post}"}]}),
                ("post", "reports", {"post": post, "reporter": "a reader"}),
                ("post", "score", {"texts": ["Dat is dom"]}),
                ("post", "moderations", {"input": "Dat is dom"}),
                ("post", "exports", {"kind": "labels"}),
                *(("get", path, {}) for path in ("cases", "decisions", "policies", "jobs")),
            ]
            for method, path, body in calls:
                started = time.perf_counter()
                response = getattr(client, method)(f"/api/v1/{path}", body, content_type="application/json")
                assert response.status_code < 300, (path, response.text)
                # The first turn loads the model.
                slowest = max(slowest, 1000 * (time.perf_counter() - started)) if turn else 0
    report(f"{len(calls)} API routes: slowest", slowest, "ms", str(PAGE_LIMIT_MS))
    project.jobs.filter(state="queued").delete()


def time_commands(project: Any) -> None:
    for command in COMMANDS:
        started = time.perf_counter()
        subprocess.run([*WORKBENCH, *command], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        report(f"workbench {' '.join(command[:3])}", time.perf_counter() - started, "s")


def time_answers(project: Any, shared: Path, home: Path) -> None:
    from benchmarks.forum import Forum, LoopbackServer

    def measure(title: str, count: int, target: str) -> None:
        seconds = timed_answers(person, project.scheme, count)
        report(f"Save and next{title}, p50", 1000 * statistics.median(seconds), "ms")
        report(f"Save and next{title}, p95", 1000 * statistics.quantiles(seconds, n=20)[-1], "ms", target)

    stamp = str(time.time_ns())
    (home / "more.txt").write_text("\n".join(f"{' '.join(text.split())} {stamp}" for text in corpus(shared, 200_000)))
    with server("--no-workers") as url, LoopbackServer(Forum(100_000)) as forum:
        person = Annotator(url, project.pk, session_cookie("a0"))
        measure("", 300, "")
        heavy = [
            ["import_data", NAME, str(home / "more.txt")],
            ["crawl", NAME, forum.url, "--engine=phpbb", "--delay=0"],
            ["train", NAME, "--recipe=ngram"],
        ]
        environment = os.environ | {"WORKBENCH_ALLOW_PRIVATE_ADDRESSES": "1"}
        jobs = [
            subprocess.Popen([*WORKBENCH, *command], env=environment, stderr=subprocess.DEVNULL) for command in heavy
        ]
        while not project.posts.filter(
            pk__gte=project.posts.latest("pk").pk - 5000, origin__startswith="import"
        ).exists():
            assert all(job.poll() is None for job in jobs), "a job ended early"
            time.sleep(0.5)
        measure(" during an import, a crawl and training", 400, "100")
        for job in jobs:
            job.terminate()
            job.wait()


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--posts", type=int, default=1000)
    options.add_argument("--home", type=Path, help="keeps the project here, and reuses it")
    options.add_argument("--parts", nargs="*", default=["pages", "api", "commands", "answers"])
    arguments = options.parse_args()
    home = arguments.home or scratch_home()
    open_home(home)
    from annotation.models import Project
    from benchmarks.large_project import build
    from tests.support import make_member

    project = Project.objects.filter(name=NAME).first()
    if not project:
        project = build(arguments.shared, NAME, arguments.posts)
        make_member(project, "admin")
    if "pages" in arguments.parts:
        time_pages(project)
    if "api" in arguments.parts:
        time_api(project)
    if "commands" in arguments.parts:
        time_commands(project)
    if "answers" in arguments.parts:
        time_answers(project, arguments.shared, home)


if __name__ == "__main__":
    main()
