"""Scoring through the API of a running server, beside the same model offline, and the review screen under a backlog."""

import csv
import http.client
import json
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit
from uuid import uuid4

from benchmarks.support import corpus, parser, report, scratch_home, server

TRAINING_POSTS = 150
AT_ONCE = 32


def make_project(shared: Path, recipe: str) -> Any:
    from annotation.core.scheme_format import builtin_scheme
    from annotation.labels import refresh_labels
    from annotation.models import Gold
    from annotation.posts import NewPost, add_posts
    from annotation.projects.services import create_project
    from models_app.training.plan import Plan
    from models_app.training.services import train_here

    with (shared / "data/imsypp-nl/IMSyPP_NL_evaluation.csv").open(encoding="utf-8") as file:
        rows = list(csv.DictReader(file))[::7][:TRAINING_POSTS]
    project = create_project("benchmark", builtin_scheme("binary"))
    ids = add_posts(project, [NewPost(str(n), row["doc"]) for n, row in enumerate(rows)], origin="benchmark").ids
    hate = [int(row["type"][:1] in ("2", "3")) for row in rows]
    Gold.objects.bulk_create(
        Gold(project=project, post_id=pk, answers={"hate": h}) for pk, h in zip(ids, hate, strict=True)
    )
    refresh_labels(project, ids)
    train_here(project, Plan(recipe=recipe))
    return project


def caller(url: str, key: str) -> Callable[[str, Any], Any]:
    def call(path: str, body: Any) -> Any:
        connection = http.client.HTTPConnection(urlsplit(url).netloc)
        connection.request("POST", f"/api/v1{path}", json.dumps(body), {"Authorization": f"Bearer {key}"})
        response = connection.getresponse()
        reply = json.load(response)
        connection.close()
        if response.status != 200:
            raise RuntimeError(reply)
        return reply

    return call


def milliseconds(work: Callable[..., Any], *arguments: Any, clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    work(*arguments)
    return 1000 * (clock() - start)


def report_times(work: str, times: list[float], target: str = "") -> None:
    report(f"{work}, p50", statistics.median(times), "ms")
    report(f"{work}, p95", statistics.quantiles(times, n=20, method="inclusive")[-1], "ms", target)


def time_scoring(project: Any, texts: list[str]) -> None:
    from api.keys import create_key
    from models_app.training.scoring import Scorer

    offline = Scorer(project.runs.get(), cache=False)
    offline.predict(texts[:2])
    offline_rate = 1000 * len(texts) / milliseconds(offline.predict, texts)
    report("Offline, all texts in one call", offline_rate, "texts/s")
    alone = [milliseconds(offline.predict, [text], clock=time.process_time) for text in texts]
    report_times("Offline, one text, in processor time", alone)
    with server("--no-workers") as url:
        call = caller(url, create_key(project, name="benchmark", scopes=["score", "submit"], per_minute=10**6))

        def score(given: str | list[str]) -> None:
            call("/moderations", {"input": given})

        wait_for_scorer(lambda: score(texts[:2]))
        report_times("One text", [milliseconds(score, text) for text in texts], "50")
        batches = [texts[start : start + AT_ONCE] for start in range(0, len(texts), AT_ONCE)]
        rate = 1000 * len(texts) / sum(milliseconds(score, batch) for batch in batches)
        report(f"{AT_ONCE} texts a request, of the offline rate", 100 * rate / offline_rate, "%", "70")
        with ThreadPoolExecutor(AT_ONCE) as pool:
            rate = 1000 * len(texts) / milliseconds(lambda: list(pool.map(score, texts)))
        report(f"{AT_ONCE} requests at once, of the offline rate", 100 * rate / offline_rate, "%", "70")
        posts = [{"posts": [{"id": f"new {n}", "text": text}]} for n, text in enumerate(texts[:20])]
        report("Submit a post, p50", statistics.median(milliseconds(call, "/posts", post) for post in posts), "ms")


def wait_for_scorer(score: Callable[[], None]) -> None:
    """It starts beside the web server, and may be ready a moment after it."""
    for _ in range(50):
        try:
            return score()
        except RuntimeError:
            time.sleep(0.2)
    return score()


def time_review(project: Any, shared: Path, backlog: int) -> None:
    from django.contrib.auth.models import User
    from django.test import Client

    from annotation.core.chunks import chunked
    from annotation.posts import NewPost, add_posts
    from moderation.cases import MODEL, open_cases
    from moderation.models import Case
    from moderation.setup import locked

    for chunk in chunked(enumerate(corpus(shared, backlog))):
        posts = [NewPost(f"b{n}", text, thread=str(n // 20), author=str(n % 997)) for n, text in chunk]
        stored = project.posts.filter(pk__in=add_posts(project, posts, origin="benchmark").ids)
        with locked(project) as setup:
            cases = [Case(project=project, post=post, flagged=True, score=post.lottery) for post in stored]
            open_cases(project, setup, cases, MODEL)
    client, prefix, shown = Client(SERVER_NAME="localhost"), f"/p/{project.pk}/", {}
    client.force_login(User.objects.create_superuser("moderator"), "django.contrib.auth.backends.ModelBackend")

    def step(action: str) -> None:
        body = {"action": action, "case": shown.get("case", 0), "policy": "hate", "token": uuid4().hex}
        shown.update(client.post(f"{prefix}moderation/review/step/", body, "application/json").json()["card"])

    step("next")
    times = [milliseconds(step, "remove") for _ in range(100)]
    report(f"Decide and get the next of {backlog:,} cases, p50", statistics.median(times), "ms")
    for page in ("moderation/", "moderation/cases/", "moderation/log/", "connect/threshold/"):
        report(f"The page {page}", min(milliseconds(client.get, prefix + page) for _ in range(2)), "ms", "300")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--recipe", default="embedding")
    options.add_argument("--texts", type=int, default=64, help="the texts of each scoring measurement")
    options.add_argument("--cases", type=int, default=5000, help="the backlog")
    given = options.parse_args()
    scratch_home()
    project = make_project(given.shared, given.recipe)
    # Every 29th post gives the corpus's own mix of platforms and lengths.
    time_scoring(project, list(corpus(given.shared, 29 * given.texts))[::29])
    time_review(project, given.shared, given.cases)


if __name__ == "__main__":
    main()
