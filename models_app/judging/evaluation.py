"""All the figures of one run, as JSON for its page, its model card and the command line."""

from dataclasses import asdict
from typing import Any

import numpy as np
from django.db.models import Count

from annotation.core.bootstrap import Figure
from models_app.judging.evidence import Judged, Scope, Truth, home_scope, judge
from models_app.ml import curves, metrics
from models_app.models import Run

TITLES = {name: metric.title for name, metric in metrics.METRICS.items()} | {"average_precision": "Average precision"}
NO_SCORES = "The run has no scores for this field's options."
Json = dict[str, Any]


def all_figures(judged: Judged) -> dict[str, Figure]:
    figures = metrics.figures(judged.truth, judged.predicted, judged.classes, judged.bootstrap)
    if judged.scores is None:
        return figures | {"average_precision": Figure.undefined(NO_SCORES, len(judged.truth))}
    ranking = curves.average_precision_figure(judged.truth, judged.scores, judged.bootstrap)
    return figures | {"average_precision": ranking}


def tie_range(judged: Judged, metric: str) -> tuple[float, float] | None:
    if not len(judged.tie_predicted):
        return None
    if metric in metrics.METRICS:
        return metrics.tie_range(metric, judged.truth, judged.predicted, judged.tie_predicted, judged.classes)
    if judged.scores is None or judged.tie_scores is None or judged.classes > 2:
        return None
    return curves.average_precision_tie_range(judged.truth, judged.scores[:, 1], judged.tie_scores[:, 1])


def summary(judged: Judged) -> Json:
    figures = all_figures(judged)
    defined = [name for name, figure in figures.items() if figure.value is not None]
    return {
        "n": len(judged.truth),
        "threads": judged.bootstrap.clusters,
        "headline": metrics.headline(judged.classes),
        "figures": {name: figure.to_json() for name, figure in figures.items()},
        "open_ties": judged.open_ties,
        "answered_ties": len(judged.tie_predicted),
        "tie_ranges": {name: span for name in defined if (span := tie_range(judged, name))},
        "left_out": dict(judged.left_out),
        "confusion": metrics.confusion(judged.truth, judged.predicted, judged.classes).tolist(),
    }


def evaluate(run: Run, scope: Scope) -> Json:
    truth, judged = judge(run, scope)
    return summary(judged) | {
        "scope": str(scope),
        "classes": per_class(run, truth, judged),
        "curve": curve(judged),
        "calibration": calibration(judged),
    }


def record_metrics(run: Run) -> None:
    """Keeps the figures as they stood when the run was published. Its page works them out afresh."""
    scope = home_scope(run)
    run.metrics = run.metrics | {"test": summary(judge(run, scope)[1]) | {"scope": str(scope)}}
    run.save(update_fields=["metrics"])


def per_class(run: Run, truth: Truth, judged: Judged) -> list[Json]:
    trained = dict(run.seen_labels.filter(role="train").values_list("code").annotate(Count("pk")))
    figures = metrics.class_figures(judged.truth, judged.predicted, judged.classes, judged.bootstrap)
    return [
        {
            "name": name,
            "posts": int(np.count_nonzero(judged.truth == index)),
            "trained": trained.get(code, 0) if trained and run.kind == Run.Kind.MODEL else None,
            "figures": {kind: figure.to_json() for kind, figure in figures[index].items()},
        }
        for index, (code, name) in enumerate(zip(truth.codes, truth.names, strict=True))
    ]


def curve(judged: Judged) -> Json | None:
    if judged.scores is None or judged.classes != 2 or not judged.truth.any():
        return None
    points = curves.precision_recall(judged.truth, judged.scores[:, 1]).thinned()
    return {name: values.round(4).tolist() for name, values in asdict(points).items()}


def calibration(judged: Judged) -> Json | None:
    """Of the positive class's probability; with more classes, of the confidence in the predicted one."""
    if judged.scores is None or not len(judged.truth) or judged.scores.min() < 0:
        return None
    if judged.classes == 2:
        outcomes, scores = judged.truth, judged.scores[:, 1]
    else:
        outcomes, scores = (
            judged.truth == judged.predicted,
            judged.scores[np.arange(len(judged.truth)), judged.predicted],
        )
    found = curves.calibration(outcomes, scores, judged.bootstrap)
    bins = [{"score": each.score, "share": each.share.to_json()} for each in found.bins]
    return {"bins": bins, "error": found.error, "brier": found.brier.to_json()}


def judge_outside_run(run: Run) -> None:
    """A trained run is judged before it is published."""
    if run.kind != Run.Kind.MODEL:
        record_metrics(run)
