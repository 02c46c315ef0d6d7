"""Predictions from models that never saw the post: for a whole run, or for a trained run's own training posts."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from time import monotonic

import numpy as np
from django.db import transaction

from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.models import Post
from annotation.posts import ids_among
from models_app.ml.folds import grouped_folds
from models_app.models import Run
from models_app.predictions import save_predictions
from models_app.training.dataset import Unlabelled, groups_of
from models_app.training.fitting import Fitted, fit, record_seen, save_fit
from models_app.training.labelled import (
    HUMAN,
    Labelled,
    check_counts,
    human_labels,
    open_ties,
    training_labels,
    with_codes,
    within,
)
from models_app.training.plan import Plan
from models_app.training.reporters import Titled
from models_app.training.scoring import as_predictions

OUT_OF_FOLD_PARTS = 5
VALIDATION_PARTS = 5


@dataclass(frozen=True)
class Fold:
    rest: list[Labelled]
    held_out: list[Labelled]


def make_folds(learnable: Sequence[Labelled], judged: Sequence[Labelled], count: int, seed: int) -> list[Fold]:
    """Each judged post is held out once. That fold's rest has no post of its thread, and no copy of it."""
    rows = list({row.id: row for row in [*learnable, *judged]}.values())
    group = dict(zip((row.id for row in rows), groups_of(rows).tolist(), strict=True))
    strata, judged_groups = [str(row.code) for row in judged], [group[row.id] for row in judged]
    parts = grouped_folds(strata, judged_groups, count, seed) if count > 1 else np.zeros(len(judged))
    folds = []
    for number in range(count):
        held_out = [row for row, part in zip(judged, parts, strict=True) if part == number]
        barred, copies = {group[row.id] for row in held_out}, {row.copies for row in held_out} - {None}
        rest = [row for row in learnable if group[row.id] not in barred and row.copies not in copies]
        folds.append(Fold(rest, held_out))
    return folds


def inner_split(plan: Plan, rows: list[Labelled]) -> tuple[list[Labelled], list[Labelled]]:
    """Training and validation posts from a fold's rest, so that it is tuned without the held-out posts."""
    human = [row for row in rows if row.source == HUMAN]
    parts = min(VALIDATION_PARTS, len(set(groups_of(rows).tolist())))
    if not plan.method.uses_labels:
        return [], human
    if plan.method.tunes_itself or parts < 2:
        return rows, []
    last = make_folds(rows, rows, parts, plan.seed)[-1]
    return last.rest, [row for row in last.held_out if row.source == HUMAN]


def predict_held_out(run: Run, fitted: Fitted, rows: Sequence[Labelled]) -> None:
    for chunk in chunked(rows):
        ids = [row.id for row in chunk]
        table = fitted.model.predict_proba([row.text for row in chunk], [row.domain for row in chunk])
        with transaction.atomic():
            kept = ids_among(Post.objects.all(), ids)
            predictions = [row for row in as_predictions(run, ids, table, fitted.threshold) if row.post_id in kept]
            save_predictions(run, predictions, out_of_fold=True)


def cross_validate(run: Run, reporter: Reporter) -> None:
    """Pools the folds' predictions over all labelled posts of the test domains. No model is kept."""
    project, plan, started = run.project, Plan.of(run), monotonic()
    learnable = training_labels(project, plan) or human_labels(project, plan, within(project.posts.all(), plan.domains))
    if plan.method.uses_labels:
        check_counts(project, plan, Counter(row.code for row in learnable))
    test_posts = within(project.posts.all(), plan.test_domains)
    judged = human_labels(project, plan, test_posts)
    if not judged:
        raise UserError(f"No post of “{', '.join(plan.test_domains) or project.name}” has a label to test on.")
    judged += open_ties(project, plan, test_posts)
    # Across domains every fold would learn from the same posts, so one model does for all.
    folds = make_folds(learnable, judged, 1 if plan.crosses_domains else plan.folds or 0, plan.seed)
    run.predictions.all().delete()
    notes, truncated = [describe(plan)], 0
    if plan.base:
        notes.append(
            f"Its base “{plan.base}” may have read the text of posts that it is judged on, never their labels."
        )
    for number, fold in enumerate(folds, 1):
        unlabelled = Unlabelled(project, fold.held_out, plan.test_domain if plan.crosses_domains else None)
        watcher = Titled(reporter, f"Fold {number} of {len(folds)}")
        watcher.log(f"{len(fold.rest):,} posts to learn from, {len(fold.held_out):,} held out.")
        fitted = fit(run, *inner_split(plan, fold.rest), unlabelled, watcher)
        predict_held_out(run, fitted, fold.held_out)
        truncated += fitted.model.count_truncated([row.text for row in fold.held_out])
        notes += fitted.notes + fitted.model.report_["notes"] if len(folds) == 1 else []
        del fitted
    record_seen(run, {row for fold in folds for row in fold.rest})
    run.report = {"notes": notes, "tables": []}
    run.training.scored, run.training.truncated = len(judged), truncated
    run.training.save(update_fields=["scored", "truncated"])
    save_fit(run, monotonic() - started)


def describe(plan: Plan) -> str:
    if plan.crosses_domains:
        return f"No label of “{plan.test_domain}” was learnt from, so one model was judged on all its labelled posts."
    return (
        f"The predictions of {plan.folds} temporary folds are pooled. No model met the thread or a copy of a post that "
        "it is judged on, and each fold's settings and threshold were chosen without its own posts."
    )


def add_out_of_fold(run: Run, reporter: Reporter) -> None:
    """Refits on parts of the very labels that the run saw, and predicts each training post from the other parts."""
    seen: dict[tuple[str, str], dict[int, int]] = {}
    for pk, code, role, source in run.seen_labels.values_list("post_id", "code", "role", "source"):
        seen.setdefault((role, source), {})[pk] = code
    rows: dict[str, list[Labelled]] = {"train": [], "validation": []}
    for (role, source), codes in sorted(seen.items()):
        rows[role] += with_codes(run.project.posts.all(), codes, source)
    train = rows["train"]
    parts = max(2, min(OUT_OF_FOLD_PARTS, len(set(groups_of(train).tolist()))))
    for number, fold in enumerate(make_folds(train, train, parts, run.seed), 1):
        watcher = Titled(reporter, f"Out-of-fold {number} of {parts}")
        fitted = fit(run, fold.rest, rows["validation"], Unlabelled(run.project, fold.held_out), watcher)
        predict_held_out(run, fitted, fold.held_out)
    run.config["out_of_fold"] = True
    run.save(update_fields=["config"])
