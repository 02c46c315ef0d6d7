"""The learning curve: the quick model refitted on the first labels, each time judged on today's validation posts."""

from typing import Any

import numpy as np
from django.utils import timezone

from annotation.core.bootstrap import Bootstrap
from annotation.core.progress import Reporter
from annotation.core.splits import VALIDATION
from annotation.models import Project
from annotation.posts import trainable
from models_app.active import loading, setup
from models_app.active.models import Learning
from models_app.ml.curves import average_precision_figure
from models_app.ml.metrics import outside_commonest
from models_app.ml.quick_model import fit_quick_model
from models_app.ml.simulation import gain

# Shares of the labels. The verdict compares the last with EARLIER.
STEPS = (1 / 12, 1 / 6, 1 / 3, 1 / 2, 2 / 3, 5 / 6, 1)
EARLIER = 2 / 3
MIN_LABELS = 30
MIN_VALIDATION = 5  # posts outside the commonest class
VALIDATION_LIMIT = 5000


def measure_curve(project: Project, reporter: Reporter) -> None:
    Learning.objects.filter(project=project).update(
        curve=curve_of(project, reporter) | {"measured": timezone.now().isoformat()}
    )


def curve_of(project: Project, reporter: Reporter) -> dict[str, Any]:
    field = setup.steering_field(project)
    known = loading.read_labelled(project, field, trainable(project))
    held = loading.read_labelled(project, field, loading.held_out(project, VALIDATION), VALIDATION_LIMIT)
    rarer = outside_commonest(held.labels)
    if len(known) < MIN_LABELS or len(np.unique(known.labels)) < 2 or rarer < MIN_VALIDATION:
        return {
            "reason": f"A curve needs {MIN_LABELS} training labels of two classes, and {MIN_VALIDATION} validation "
            f"labels outside the commonest class. There are {len(known):,} and {rarer:,}."
        }
    (known, learnt), (held, judged), features = loading.describe(project, field, known, held, reporter)
    bootstrap, points, scores = Bootstrap(held.clusters), [], {}
    for number, share in enumerate(STEPS):
        reporter.progress(number, len(STEPS), "Measuring the learning curve")
        size = round(share * len(known))
        if model := fit_quick_model(learnt[:size], known.labels[:size], len(field.codes)):
            scores[share] = model.predict_proba(judged)
            figure = average_precision_figure(held.labels, scores[share], bootstrap)
            points.append({"labels": size, "average_precision": figure.to_json()})
    return {
        "field": field.label,
        "features": features,
        "points": points,
        "latest": len(known) - round(EARLIER * len(known)),
        "gain": gain(held.labels, [(scores.get(1), scores.get(EARLIER))], bootstrap).to_json(),
    }
