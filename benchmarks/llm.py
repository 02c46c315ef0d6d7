"""Times 1,000 LLM calls against a loopback server, kills and resumes a run, and times the three-way page."""

import os
import random
import statistics
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from benchmarks.support import WORKBENCH, corpus, parser, report, scratch_home
from tests.llm_server import LLMServer

if TYPE_CHECKING:
    from annotation.models import Project

CALLS, LATENCY, IN_FLIGHT = 1000, 0.2, 32


def filled_project(name: str, shared: Path, size: int) -> tuple["Project", list[int]]:
    from annotation.core.chunks import chunked
    from annotation.core.scheme_format import builtin_scheme
    from annotation.posts import NewPost, add_posts
    from annotation.projects.services import create_project

    project = create_project(name, builtin_scheme("forum14"), overlap=1)
    posts = (
        NewPost(str(n), f"{text} {n}", f"forum {n // 10 % 2}", str(n // 10))
        for n, text in enumerate(corpus(shared, size))
    )
    return project, [pk for chunk in chunked(posts, 5000) for pk in add_posts(project, chunk, origin="benchmark").ids]


def timed(work: Callable[[], object]) -> float:
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


def calls(shared: Path) -> None:
    with LLMServer(delay=LATENCY) as server:
        os.environ["OPENAI_BASE_URL"] = server.url
        os.environ.pop("OPENAI_API_KEY", None)
        filled_project("calls", shared, CALLS)
        ask = [*WORKBENCH, "ask_llm", "calls", "--model=loopback-chat", "--split=all"]
        seconds = timed(lambda: subprocess.run(ask, check=True, capture_output=True))
        assert len(server.calls) == CALLS
        report(f"ask_llm, {CALLS:,} calls of {LATENCY * 1000:.0f} ms, start-up included", seconds, "s")
        report("  sooner than the waits alone would take one by one", CALLS * LATENCY / seconds, "times", "10")

        server.calls.clear()
        ask.append("--include=definition")
        with subprocess.Popen(ask, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            while len(server.calls) < CALLS // 2 and process.poll() is None:
                time.sleep(0.01)
            process.kill()
        subprocess.run(ask, check=True, capture_output=True)
        report(
            "Calls repeated after a kill halfway", len(server.calls) - CALLS, "calls", f"{IN_FLIGHT}, those in flight"
        )


def three_way(shared: Path, size: int) -> None:
    from django.contrib.auth.models import User
    from django.test import Client

    from annotation.labels import refresh_labels
    from annotation.models import Gold
    from annotation.predictions import Predicted
    from models_app.predictions import create_run, publish, save_predictions

    project, ids = filled_project("three-way", shared, size)
    dice = random.Random(0)
    truth = {pk: int(dice.random() < 0.1) for pk in ids}
    answers = [project.scheme.defaults | {"hatred": code} for code in (0, 1)]
    Gold.objects.bulk_create((Gold(project=project, post_id=pk, answers=answers[truth[pk]]) for pk in ids), 5000)
    refresh_labels(project, ids)
    for kind in ("imported", "llm"):
        run = create_run(project, name=kind, kind=kind, field="hate")
        save_predictions(
            run, (Predicted(pk, code ^ (dice.random() < 0.1), dice.random()) for pk, code in truth.items())
        )
        publish(run)
    client = Client(headers={"host": "localhost"})
    client.force_login(User.objects.create_superuser("admin"), "django.contrib.auth.backends.ModelBackend")

    def visit(path: str, relabel: bool = False) -> float:
        def once() -> float:
            if relabel:
                refresh_labels(project, ids[:1])
            return timed(lambda: client.get(f"/p/{project.pk}/compare/{path}").text.index("</table>"))

        return 1000 * statistics.median(once() for _ in range(7))

    report(f"Three-way page, {size:,} labelled posts", visit(""), "ms", "200")
    report("  just after a label changed", visit("", relabel=True), "ms", "200")
    report(
        "  the same for the test split of one domain", visit("?split=test&domain=forum+0", relabel=True), "ms", "200"
    )


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--posts", type=int, default=100_000)
    arguments = options.parse_args()
    scratch_home()
    calls(arguments.shared)
    three_way(arguments.shared, arguments.posts)


if __name__ == "__main__":
    main()
