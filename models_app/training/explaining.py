"""The words that moved a prediction. A job works them out, and pages read what it stored."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import ceil
from typing import Any

from django.contrib.auth.models import User

from annotation.core.chunks import chunked
from annotation.core.progress import Reporter
from annotation.jobs.services import start_job
from annotation.models import Job, Post
from models_app.ml.estimator import Estimator
from models_app.models import Run
from models_app.training.artifacts import load_model, require_files
from models_app.training.models import Explanation

LEVELS = 3
# In log-odds. The strongest word of a post is shown at full strength only if it moves the odds this much.
STRONG = 1.0
# Words that count for less than this share of the strongest stay plain.
FAINT = 0.25


@dataclass(frozen=True)
class Piece:
    """A stretch of a post. `level` runs from -3, against the explained class, to 3, for it; 0 is plain text."""

    text: str
    level: int = 0
    weight: float = 0.0


def pieces(text: str, spans: Sequence[Sequence[Any]]) -> list[Piece]:
    scale = max([STRONG, *(abs(weight) for _, _, weight in spans)])
    found, place = [], 0
    for start, end, weight in spans:
        if abs(weight) >= FAINT * scale:
            level = ceil(LEVELS * abs(weight) / scale - 1e-9) * (1 if weight > 0 else -1)
            found += [Piece(text[place:start]), Piece(text[start:end], level, weight)]
            place = end
    return [piece for piece in [*found, Piece(text[place:])] if piece.text]


def highlights(run: Run, posts: Iterable[Post]) -> dict[int, list[Piece]]:
    """For `training/_highlighted.html`. Posts that are not explained yet are missing."""
    texts = {post.pk: post.text for post in posts}
    return {
        pk: pieces(texts[pk], spans)
        for ids in chunked(texts)
        for pk, spans in run.explanations.filter(post_id__in=ids).values_list("post_id", "spans")
    }


def store_explanations(run: Run, model: Estimator, posts: Iterable[Post]) -> None:
    for post in posts:
        spans = [[start, end, round(weight, 4)] for start, end, weight in model.explain(post.text, post.domain)]
        Explanation.objects.bulk_create([Explanation(run=run, post=post, spans=spans)], ignore_conflicts=True)


def start_explaining(run: Run, post_ids: Sequence[int], user: User | None = None, back: str = "") -> Job:
    """For a page of posts. The finished job links to `back`."""
    require_files(run)
    params = {"run_id": run.pk, "post_ids": list(post_ids), "back": back or run.get_absolute_url()}
    return start_job(
        run.project, f"{__name__}.explain_job", params, title=f"Highlight words with {run.name}", user=user
    )


def explain_job(reporter: Reporter, *, run_id: int, post_ids: list[int], back: str) -> dict[str, Any]:
    run = Run.objects.get(pk=run_id)
    posts = list(run.project.posts.filter(pk__in=post_ids).exclude(pk__in=run.explanations.values("post_id")))
    reporter.progress(0, len(posts), "Loading the model")
    model = load_model(run)
    for done, post in enumerate(posts):
        reporter.progress(done, len(posts), "Leaving out one word at a time")
        store_explanations(run, model, [post])
    return {"summary": f"Highlighted the words of {len(posts):,} posts.", "url": back, "link": "See the posts"}


def last_job(run: Run, back: str) -> Job | None:
    """The page's highlighting job, while it runs or if it stopped short."""
    jobs = run.project.jobs.filter(handler=f"{__name__}.explain_job", params__run_id=run.pk, params__back=back)
    job = jobs.order_by("pk").last()
    return job if job and job.state != Job.State.DONE else None
