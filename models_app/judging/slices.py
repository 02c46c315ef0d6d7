"""A run's results for each value of a metadata column, which shows where it is biased."""

from collections import Counter
from typing import Any

import numpy as np

from annotation.core.bootstrap import Bootstrap
from annotation.core.chunks import chunked
from annotation.models import Post, Project
from models_app.judging.evaluation import Json
from models_app.judging.evidence import Judged, Scope, judge
from models_app.ml import metrics
from models_app.ml.metrics import Ints
from models_app.models import Run

META = "meta:"
BUILT_IN = {"domain": "Domain", "subforum": "Subforum"}
MAX_VALUES = 100
SAMPLED_POSTS = 1000
MAX_VALUE_LENGTH = 200


def columns(project: Project) -> dict[str, str]:
    """{key: title}. Metadata keys are those of a random sample, and of the newest posts for a small late import."""
    posts = project.posts.values_list("meta", flat=True)
    sample = [*posts.order_by("lottery")[:SAMPLED_POSTS], *posts.order_by("-pk")[:SAMPLED_POSTS]]
    return BUILT_IN | {META + key: key for key in sorted({key for meta in sample for key in meta})}


def column_values(post_ids: Ints, column: str) -> np.ndarray:
    stored = column if column in BUILT_IN else "meta"
    found = {
        pk: value if column in BUILT_IN else value.get(column.removeprefix(META))
        for ids in chunked(post_ids.tolist())
        for pk, value in Post.objects.filter(pk__in=ids).values_list("pk", stored)
    }
    values = (found.get(pk) for pk in post_ids.tolist())
    return np.array(["" if value is None else str(value).strip()[:MAX_VALUE_LENGTH] for value in values], dtype=object)


def by_column(run: Run, scope: Scope, column: str) -> Json:
    judged = judge(run, scope)[1]
    values = column_values(judged.ids, column)
    counts = Counter(values.tolist())
    return {
        "n": len(values),
        "scope": str(scope),
        "binary": judged.classes == 2,
        "open_ties": judged.open_ties,
        "distinct": len(counts),
        "rows": [{"value": value, **group(judged, values == value)} for value, _ in counts.most_common(MAX_VALUES)],
    }


def group(judged: Judged, rows: np.ndarray) -> Json:
    truth, predicted, bootstrap = judged.truth[rows], judged.predicted[rows], Bootstrap(judged.clusters[rows])
    figures = metrics.figures(truth, predicted, judged.classes, bootstrap)
    if judged.classes == 2:
        harmless = np.column_stack([(truth == 0) & (predicted == 1), truth == 0])
        figures["false_alarms"] = bootstrap.estimate(
            harmless, lambda sums: sums[..., 0] / sums[..., 1], "All the posts belong to the positive class."
        )
    return {
        "n": len(truth),
        "wrong": int(np.count_nonzero(truth != predicted)),
        "figures": {name: figure.to_json() for name, figure in figures.items()},
    }


def matching_posts(
    run: Run, scope: Scope, truth: int | None, predicted: int | None, wrong: bool, column: str, value: str
) -> list[list[Any]]:
    """[id, label, prediction, score] of the posts behind a count, those that the run is surest of first."""
    names, judged = judge(run, scope)
    keep = judged.truth != judged.predicted if wrong else np.ones(len(judged.ids), dtype=bool)
    for wanted, found in ((truth, judged.truth), (predicted, judged.predicted)):
        if wanted is not None:
            keep &= found == wanted
    if column:
        keep &= column_values(judged.ids, column) == value
    rows, scores = np.flatnonzero(keep), judged.scores
    if scores is not None:
        # The share of the way from the threshold to certainty, so that false alarms and misses are both near the top.
        cut = 0.5 if run.threshold is None else run.threshold
        start = np.array([1 - cut, cut])[judged.predicted[rows]] if judged.classes == 2 else 0
        sureness = (scores[rows, judged.predicted[rows]] - start) / np.maximum(1 - start, 1e-9)
        rows = rows[np.argsort(-sureness, kind="stable")]
    classes = names.names
    return [
        [
            int(judged.ids[row]),
            classes[judged.truth[row]],
            classes[judged.predicted[row]],
            None if scores is None else float(scores[row, 1 if judged.classes == 2 else judged.predicted[row]]),
        ]
        for row in rows
    ]
