"""How far suggestions sway annotators: agreement with the model where it was shown, against where it was withheld."""

from typing import Any

import numpy as np
from django.db.models import Exists, OuterRef

from annotation.core.bootstrap import Bootstrap, Floats
from annotation.core.splits import CLUSTER_COLUMNS, cluster_key
from annotation.models import Project, Revision

SHOWN, WITHHELD = Revision.Suggestion.SHOWN, Revision.Suggestion.WITHHELD
NO_ARM = "It takes answers of both kinds: with the suggestion shown and with it withheld."


def measure(project: Project) -> dict[str, Any]:
    """From first answers only. Chance decides which are withheld, so the difference is the suggestions' effect."""
    earlier = Revision.objects.filter(annotation=OuterRef("annotation"), pk__lt=OuterRef("pk"))
    first = Revision.objects.filter(~Exists(earlier), annotation__project=project, answers__isnull=False)
    post = [f"annotation__post__{column}" for column in CLUSTER_COLUMNS]
    revisions = first.exclude(suggestion="").values_list("suggestion", "suggested", "answers", "seconds", *post)
    scheme, rows, clusters = project.scheme, [], []
    seconds: dict[str, list[float]] = {SHOWN: [], WITHHELD: []}
    for arm, suggested, answers, spent, *place in revisions.iterator():
        values = scheme.values(answers)
        if compared := [name for name in suggested or {} if name in values]:
            agrees = all(values[name] == scheme.field(name).current(suggested[name]) for name in compared)
            rows.append([arm == SHOWN and agrees, arm == SHOWN, arm == WITHHELD and agrees, arm == WITHHELD])
            clusters.append(str(cluster_key(*place)))
            seconds[arm] += [] if spent is None else [spent]
    if not rows:
        return {}
    counts, bootstrap = np.array(rows, dtype=float), Bootstrap(clusters)

    def share(sums: Floats, column: int) -> Floats:
        return sums[..., column] / sums[..., column + 1]

    def arm_figures(arm: str, column: int) -> dict[str, Any]:
        figure = bootstrap.estimate(counts, lambda sums: share(sums, column), NO_ARM)
        return {
            "agreement": figure.to_json() | {"n": int(counts[:, column + 1].sum())},
            "seconds": float(np.median(seconds[arm])) if seconds[arm] else None,
        }

    effect = bootstrap.estimate(counts, lambda sums: share(sums, 0) - share(sums, 2), NO_ARM)
    return {"shown": arm_figures(SHOWN, 0), "withheld": arm_figures(WITHHELD, 2), "effect": effect.to_json()}
