"""Times what the product adds round a model: training, scoring a pool, and the pages that judge runs."""

import resource
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks.corpora import stormfront
from benchmarks.support import corpus, parser, report, scratch_home


def timed(work: Callable[[], Any]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def peak_megabytes() -> float:
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


def labelled_project(shared: Path) -> Any:
    from annotation.core.chunks import chunked
    from annotation.core.scheme_format import builtin_scheme
    from annotation.labels import refresh_labels
    from annotation.models import Gold
    from annotation.posts import NewPost, add_posts
    from annotation.projects.services import create_project

    project, posts = create_project("benchmark", builtin_scheme("binary")), stormfront(shared).posts
    for rows in chunked(range(len(posts))):
        new = [NewPost(str(row), posts.texts[row], thread=str(posts.groups[row])) for row in rows]
        ids = add_posts(project, new, origin="benchmark").ids
        answers = ({"hate": int(posts.labels[row])} for row in rows)
        Gold.objects.bulk_create(
            Gold(project=project, post_id=pk, answers=a) for pk, a in zip(ids, answers, strict=True)
        )
        refresh_labels(project, ids)
    return project


def time_scoring(run: Any, shared: Path, size: int) -> None:
    from annotation.core.chunks import chunked
    from annotation.core.progress import Silent
    from annotation.posts import NewPost, add_posts
    from models_app.training.scoring import Scorer, score_pool

    scorer, bare = Scorer(run), 0.0
    for chunk in chunked(enumerate(corpus(shared, size))):
        add_posts(run.project, [NewPost(f"pool-{number}", text) for number, text in chunk], origin="benchmark")
        bare += timed(partial(scorer.model.predict_proba, [text for _, text in chunk]))
    before = peak_megabytes()
    seconds = timed(lambda: score_pool(scorer, Silent()))
    report(f"Score and store {size:,} posts, word n-grams", size / seconds, "posts/s")
    report("  of which reading and storing", 1000 * (seconds - bare) / size, "ms/post", "under 0.1")
    report("  growth of peak memory", peak_megabytes() - before, "MB", "flat")


def time_pages(run: Any) -> None:
    from django.contrib.auth.models import User
    from django.test import Client
    from django.urls import reverse

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("benchmark"), "django.contrib.auth.backends.ModelBackend")
    pages = {name: reverse(name, args=[run.project_id]) for name in ("runs", "train", "leaderboard")}
    pages |= {
        name: reverse(name, args=[run.project_id, run.pk])
        for name in ("run", "run_by_column", "run_posts", "run_record")
    }
    for name, url in pages.items():
        assert client.get(url).status_code == 200
        run.project.stored_reports.all().delete()
        report(f"Page {name}, after the labels changed", 1000 * timed(partial(client.get, url)), "ms", "300")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--posts", type=int, default=100_000, help="the size of the unlabelled pool")
    arguments = options.parse_args()
    scratch_home()
    from models_app.training.plan import Plan
    from models_app.training.services import train_here

    project = labelled_project(arguments.shared)
    for name, features in (("both", "both"), ("words", "word")):
        seconds = timed(partial(train_here, project, Plan(recipe="ngram", options={"features": features}), name=name))
        report(f"Train, score and judge on Stormfront, n-grams ({features})", seconds, "s")
    run = project.runs.get(name="words")
    time_scoring(run, arguments.shared, arguments.posts)
    time_pages(run)


if __name__ == "__main__":
    main()
