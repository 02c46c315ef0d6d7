"""Replay the queue on posts whose labels are known, and judge each step's model on posts outside the pool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from annotation.core.bootstrap import Bootstrap, Figure
from annotation.core.errors import UserError
from models_app.ml import strategies
from models_app.ml.curves import area_under_weights
from models_app.ml.quick_model import Described, fit_quick_model

NO_MODEL = "The labels so far are all of one class, so there is no model to judge."


@dataclass(frozen=True)
class Replay:
    pool: Described
    labels: np.ndarray
    test: Described
    test_labels: np.ndarray
    classes: int = 2
    llm_answers: np.ndarray | None = None
    seed_hits: np.ndarray | None = None

    def thinned(self, share: float, seed: int) -> "Replay":
        """With positives dropped from the pool at random until they make up `share`."""
        positives, negatives = np.flatnonzero(self.labels == 1), np.flatnonzero(self.labels == 0)
        wanted = round(len(negatives) * share / (1 - share))
        if wanted > len(positives):
            raise UserError(f"The pool is {self.labels.mean():.1%} positive, so it cannot be thinned to {share:.1%}.")
        rows = np.sort(
            np.concatenate([negatives, np.random.default_rng(seed).choice(positives, wanted, replace=False)])
        )
        hints = {"llm_answers": _rows(self.llm_answers, rows), "seed_hits": _rows(self.seed_hits, rows)}
        return replace(self, pool=self.pool[rows], labels=self.labels[rows], **hints)

    def candidates(self, asked: np.ndarray, scores: np.ndarray | None) -> strategies.Pool:
        """What a strategy may know: nothing of a label that it has not asked for."""
        left = np.flatnonzero(~asked)
        return strategies.Pool(
            size=len(left),
            vectors=lambda positions: self.pool.rows[left[positions]],
            scores=_rows(scores, left),
            class_counts=np.bincount(self.labels[asked], minlength=self.classes),
            llm_answers=_rows(self.llm_answers, left),
            seed_hits=_rows(self.seed_hits, left),
        )


def _rows(values: np.ndarray | None, rows: np.ndarray) -> Any:
    return None if values is None else values[rows]


@dataclass(frozen=True)
class Outcome:
    # (labels, positives, average precision or NaN) after each step.
    points: np.ndarray
    # The last model's scores of the test posts.
    scores: np.ndarray | None


def simulate(
    replay: Replay, strategy: str, budget: int, step: int, seed: int, on_step: Callable[[int], None] | None = None
) -> Outcome:
    """Label `step` posts, retrain, and so on."""
    rng, asked = np.random.default_rng(seed), np.zeros(len(replay.labels), dtype=bool)
    ordinary = 0 if replay.classes == 2 else np.bincount(replay.labels).argmax()
    model = fit_quick_model(replay.pool[asked], replay.labels[asked], replay.classes)
    points, judged, budget = [], None, min(budget, len(asked))
    for goal in [*range(step, budget, step), budget]:
        scores = model.predict_proba(replay.pool) if model and strategy != "random" else None
        # Near-copies are held back, so one selection can fall short.
        while missing := goal - int(asked.sum()):
            chosen = strategies.select(strategy, replay.candidates(asked, scores), missing, rng)
            asked[np.flatnonzero(~asked)[chosen]] = True
        model = fit_quick_model(replay.pool[asked], replay.labels[asked], replay.classes, replay.pool)
        judged = model.predict_proba(replay.test) if model else None
        quality = np.nan if judged is None else ranking_quality(replay.test_labels, judged)
        points.append((goal, (replay.labels[asked] != ordinary).sum(), quality))
        if on_step:
            on_step(goal)
    return Outcome(np.array(points), judged)


def ranking_quality(labels: np.ndarray, scores: np.ndarray) -> float:
    return float(area_under_weights(labels, scores)(np.ones((1, len(labels))))[0])


def gain(labels: np.ndarray, pairs: Sequence[tuple[Any, Any]], bootstrap: Bootstrap) -> Figure:
    """How far the first scores of a pair beat the second in average precision, on average, by paired resamples."""
    if any(scores is None for pair in pairs for scores in pair):
        return Figure.undefined(NO_MODEL, len(labels))

    areas = [(area_under_weights(labels, a), area_under_weights(labels, b)) for a, b in pairs]

    def mean_gain(weights: np.ndarray) -> np.ndarray:
        return np.mean([first(weights) - second(weights) for first, second in areas], axis=0)

    draws = np.concatenate([mean_gain(block) for block in bootstrap.row_weights()])
    return bootstrap.figure(mean_gain(np.ones((1, len(labels))))[0], draws, NO_MODEL)


def mean_curve(outcomes: Sequence[Outcome]) -> list[dict[str, Any]]:
    """Over repeats. A step has no average precision while any repeat has no model."""
    return [
        {"labels": int(labels), "positives": int(positives) if len(outcomes) == 1 else round(positives, 1)}
        | ({"average_precision": None, "reason": NO_MODEL} if np.isnan(quality) else {"average_precision": quality})
        for labels, positives, quality in np.mean([outcome.points for outcome in outcomes], axis=0).tolist()
    ]
