"""Times every page, API route and command on a project of a given size, and save-and-next while heavy jobs run.

Set DATABASE_URL to an empty PostgreSQL database to measure that in place of SQLite.
"""

import os
import re
import statistics
import subprocess
import time
from pathlib import Path
from typing import Any

from benchmarks.annotate import timed_answers
from benchmarks.annotator import Annotator
from benchmarks.page_walk import PAGE_LIMIT_MS, time_pages
from benchmarks.support import WORKBENCH, corpus, open_home, parser, report, scratch_home, server, session_cookie
from tests.llm_server import LLMServer

NAME = "scale"
COMMANDS = [
    ["agreement", NAME],
    ["compare", NAME, "ngram", "ngram-2"],
    ["prevalence", NAME, "ngram"],
    ["export_data", NAME, "annotations", "--format=csv"],
    ["export_data", NAME, "labels", "--format=csv"],
    ["train", NAME, "--recipe=ngram"],
    ["simulate", NAME, "--budget=200"],
    ["ask_llm", NAME, "--model=loopback-chat", "--limit=200"],
    ["doctor"],
]


def time_api(project: Any) -> None:
    from django.core.files.uploadedfile import SimpleUploadedFile
    from django.test.client import MULTIPART_CONTENT, Client

    from api.keys import create_key
    from api.models import Scope

    key = create_key(project, name="benchmark", scopes=Scope.values)
    client = Client(headers={"host": "localhost", "authorization": f"Bearer {key}"})
    times: dict[str, float] = {}

    def call(method: str, path: str, body: Any = None, **how: str) -> Any:
        started = time.perf_counter()
        response = getattr(client, method)(f"/api/v1/{path}", body, **{"content_type": "application/json"} | how)
        times[f"{method} {re.sub('[0-9]+', 'N', path)}"] = 1000 * (time.perf_counter() - started)
        assert response.status_code < 300, (path, response.text)
        return response.json()

    with server("--no-workers"):  # for its scorer
        while client.post("/api/v1/score", {"texts": ["Dom"]}, "application/json").status_code == 503:
            time.sleep(0.2)
        for _ in range(2):  # the first turn warms up
            post = f"{time.time_ns()}"
            call("post", "posts", {"posts": [{"id": post, "text": f"Dat is dom, {post}"}]})
            case = call("post", "reports", {"post": post, "reporter": "a reader"})
            call("post", "score", {"texts": ["Dat is dom"]})
            call("post", "moderations", {"input": "Dat is dom"})
            call("post", "exports", {"kind": "labels"})
            file = SimpleUploadedFile("posts.csv", b"text\nDat is dom\n")
            call("post", "imports", {"file": file}, content_type=MULTIPART_CONTENT)
            job = call("post", "jobs", {"kind": "train", "recipe": "ngram"})
            call("post", f"jobs/{job['id']}/cancel")
            for path in ("cases", f"cases/{case['id']}", "decisions", "policies", "jobs", f"jobs/{job['id']}"):
                call("get", path)
    slowest = max(times, key=times.__getitem__)
    report(f"{len(times)} API routes: the slowest, {slowest}", times[slowest], "ms", str(PAGE_LIMIT_MS))
    project.jobs.filter(state="queued").delete()
    project.runs.filter(published=None).delete()


def time_commands(home: Path) -> None:
    for command in [*COMMANDS, ["backup", str(home / "backup.zip")]]:
        started = time.perf_counter()
        subprocess.run([*WORKBENCH, *command], check=True, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        report(f"workbench {' '.join(command[:3])}", time.perf_counter() - started, "s")
    (home / "backup.zip").unlink()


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
    parts = {
        "pages": lambda: time_pages(project),
        "api": lambda: time_api(project),
        "commands": lambda: time_commands(home),
        "answers": lambda: time_answers(project, arguments.shared, home),
    }
    with LLMServer() as llm:
        os.environ.update(OPENAI_BASE_URL=llm.url, OPENAI_API_KEY="none")
        for part in arguments.parts:
            parts[part]()


if __name__ == "__main__":
    main()
