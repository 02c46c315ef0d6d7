"""Orders the queue: by a run's scores, or by a quick model trained on the labels so far."""

import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.scheme import Field
from annotation.models import Project
from annotation.posts import trainable
from annotation.queue.services import set_ranking
from models_app.active import loading, setup
from models_app.active.loading import Posts
from models_app.active.models import Round
from models_app.ml import strategies
from models_app.ml.quick_model import Described, Embedded, fit_quick_model, from_ngrams
from models_app.models import Run

RANKED = 250
KEPT_ROUNDS = 200
# The run that last ordered the queue has half the say until the labels have doubled and grown by this many more.
GUIDED_LABELS = 200


@dataclass(frozen=True)
class Scored:
    ranker: str
    pool: Posts
    scores: np.ndarray | None
    vectors: Callable[[np.ndarray], Any]
    run: Run | None = None


def order_queue(project: Project, reporter: Reporter, run: Run | None = None) -> Round:
    """With no `run`, the quick model ranks."""
    started, labels = time.monotonic(), project.labels.count()
    learning, field = setup.learning_of(project), setup.steering_field(project)
    reporter.progress(0, 0, "Ordering the queue")
    if learning.strategy == "random":
        scored, chosen = Scored(Round.Ranker.CHANCE, loading.NO_POSTS, None, np.asarray), []
    else:
        pool, known = loading.read_pool(project, field), loading.read_labelled(project, field, trainable(project))
        scored = by_run(run, field, pool) if run else by_quick_model(project, field, pool, known, reporter)
        if run and len(pool) and not len(scored.pool):
            raise UserError(f"“{run.name}” has scored none of the posts that still want a label.")
        chosen = choose(project, field, scored, np.bincount(known.labels, minlength=len(field.codes)))
    ordered = Round(
        project=project,
        ranker=scored.ranker,
        run=scored.run,
        run_name=scored.run.name if scored.run else "",
        strategy=learning.strategy,
        labels=labels,
        candidates=len(scored.pool),
        ranked=len(chosen),
    )
    by_run_alone = scored.run if scored.ranker == Round.Ranker.RUN else None
    name = by_run_alone.name if by_run_alone else Round.Ranker(scored.ranker).label.capitalize()
    set_ranking(project, chosen, name=name, parameters={"run": ordered.run_id, "strategy": learning.strategy})
    ordered.seconds = time.monotonic() - started
    ordered.save()
    old = project.rounds.exclude(ranker=Round.Ranker.RUN).order_by("-pk").values_list("pk", flat=True)[KEPT_ROUNDS:]
    project.rounds.filter(pk__in=list(old)).delete()
    return ordered


def choose(project: Project, field: Field, scored: Scored, class_counts: np.ndarray) -> list[int]:
    learning = setup.learning_of(project)
    pool = strategies.Pool(
        size=len(scored.pool),
        vectors=scored.vectors,
        scores=scored.scores,
        class_counts=class_counts,
        llm_answers=loading.llm_answers(project, field, scored.pool.ids),
        seed_hits=setup.seed_hits(scored.pool.texts, learning.seed_words) if strategies.is_cold(class_counts) else None,
    )
    rng = np.random.default_rng([abs(project.seed), int(class_counts.sum())])
    return scored.pool.ids[strategies.select(learning.strategy, pool, RANKED, rng)].tolist()


def shortlist_ngrams(pool: Posts) -> Callable[[np.ndarray], Any]:
    return lambda positions: from_ngrams([pool.texts[row] for row in positions.tolist()]).rows


def by_run(run: Run, field: Field, pool: Posts) -> Scored:
    scores = loading.run_scores(run, field, pool.ids)
    answered = np.flatnonzero(~np.isnan(scores).any(axis=1))
    pool = pool.take(answered)
    return Scored(Round.Ranker.RUN, pool, scores[answered], shortlist_ngrams(pool), run)


def by_quick_model(project: Project, field: Field, pool: Posts, known: Posts, reporter: Reporter) -> Scored:
    guide = guiding_run(project, field)
    learnt: Described | Embedded
    described: Described | Embedded
    if embedded := loading.cached_embeddings(project, field, [known, pool], [], reporter):
        ranker, ((known, learnt), (pool, described)) = Round.Ranker.EMBEDDINGS, embedded
    elif len(pool) and len(np.unique(known.labels)) > 1:
        ranker, (learnt, described) = Round.Ranker.NGRAMS, loading.ngrams_of(known, pool, second_is_held_out=False)
    else:
        return by_run(guide, field, pool) if guide else without_model(project, pool, shortlist_ngrams(pool))

    def vectors(positions: np.ndarray) -> Any:
        return described[positions].rows

    model = fit_quick_model(learnt[:], known.labels, len(field.codes), described)
    if model is None:
        return by_run(guide, field, pool) if guide else without_model(project, pool, vectors)
    scores = model.predict_proba(described)
    if guide:
        guided = loading.run_scores(guide, field, pool.ids)
        scores = np.where(np.isnan(guided), scores, (scores + guided) / 2)
    return Scored(ranker, pool, scores, vectors, guide)


def without_model(project: Project, pool: Posts, vectors: Callable[[np.ndarray], Any]) -> Scored:
    seeded = setup.learning_of(project).seed_words.strip()
    return Scored(Round.Ranker.SEED_WORDS if seeded else Round.Ranker.COLD, pool, None, vectors)


def guiding_run(project: Project, field: Field) -> Run | None:
    by_runs = project.rounds.filter(ranker=Round.Ranker.RUN, run__in=setup.pool_scorers(project, field))
    latest = by_runs.order_by("pk").last()
    first = latest and by_runs.filter(run=latest.run).earliest("pk")
    return first.run if first and project.labels.count() < 2 * first.labels + GUIDED_LABELS else None
