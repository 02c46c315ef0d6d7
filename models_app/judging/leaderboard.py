"""Ranks the runs of one field on the same posts, beside what guessing and what people achieve."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import islice

import numpy as np

from annotation.agreement.loading import load_judgements
from annotation.core.bootstrap import Bootstrap
from annotation.core.splits import TEST
from annotation.labels import votes
from annotation.models import Project
from annotation.posts import trainable
from models_app.judging.evaluation import Json, summary
from models_app.judging.evidence import TIE, Judged, Scope, Truth, line_up, read_truth, resamples, shared
from models_app.ml import metrics, paired
from models_app.models import Run
from models_app.predictions import published
from models_app.training.labelled import count_codes, with_label, within
from models_app.training.plan import is_cross_validated, plan_of

MAX_RUNS = 60
# A run that answered fewer of the posts than this may have had the easy ones, so it is listed but not ranked.
RANKED_COVERAGE = 0.95


def contenders(project: Project, field: str, scope: Scope) -> list[Run]:
    """Cross-validated runs and those judged on the test split learnt from different posts, so each has a board."""
    runs = published(project).filter(field=field).select_related("training").defer("report", "metrics")
    fitting = (run for run in runs if run.kind != Run.Kind.MODEL or is_cross_validated(run) == (scope.split != TEST))
    return list(islice(fitting, MAX_RUNS))


def rank(project: Project, field: str, runs: Sequence[Run], scope: Scope) -> Json:
    truth = read_truth(project, field, scope)
    posts, metric = int(np.count_nonzero(truth.labels != TIE)), metrics.headline(len(truth.codes))
    judged = {run.pk: line_up(run, truth) for run in runs}
    rows = [describe(run) | summary(judged[run.pk]) for run in runs if len(judged[run.pk].truth)]
    most = max((row["n"] for row in rows), default=0)
    for row in rows:
        row["ranked"] = row["n"] >= RANKED_COVERAGE * most and row["figures"][metric]["value"] is not None
    rows.sort(key=lambda row: (not row["ranked"], -(row["figures"][metric]["value"] or 0), row["id"]))
    if rows and rows[0]["ranked"]:
        add_paired_tests(rows[1:], judged, judged[rows[0]["id"]], metric)
    return {
        "scope": str(scope),
        "n": posts,
        "open_ties": len(truth.ids) - posts,
        "headline": metric,
        "rows": rows,
        "guesses": guesses(project, truth, scope) if posts else [],
        "people": people(project, truth, scope),
    }


def describe(run: Run) -> Json:
    plan = plan_of(run)
    return {
        "id": run.pk,
        "name": run.name,
        "stale": run.stale,
        "cascade": bool(plan and plan.gated),
        "seconds": run.training.seconds if plan else None,
    }


def add_paired_tests(rows: list[Json], judged: dict[int, Judged], leader: Judged, metric: str) -> None:
    for row in rows:
        other = judged[row["id"]]
        mine, theirs = shared(other, leader)
        both, clusters = (other.truth[mine], other.predicted[mine], leader.predicted[theirs]), other.clusters[mine]
        row["paired"] = {
            "difference": paired.difference(metric, *both, other.classes, resamples(clusters)).to_json(),
            "p": paired.randomisation_p(metric, *both, other.classes, clusters),
            "mcnemar_p": paired.mcnemar_p(*both) if len(mine) else None,
        }
    tested = [row["paired"] for row in rows if row["paired"]["p"] is not None]
    for test, corrected in zip(tested, paired.holm([test["p"] for test in tested]), strict=True):
        test["p"] = corrected


def guesses(project: Project, truth: Truth, scope: Scope) -> list[Json]:
    """One answer for every post: the training split's commonest class, and for two classes also the positive one."""
    settled = truth.labels != TIE
    labels, bootstrap = truth.labels[settled], resamples(truth.clusters[settled])
    counts = count_codes(project, truth.field.name, within(trainable(project), scope.domains))
    # With no training labels, the judged posts' own majority is the best that one answer can do.
    commonest = int(np.argmax([counts[code] for code in truth.codes] if counts else np.bincount(labels)))
    answers = {commonest: f"Majority class (always “{truth.names[commonest]}”)"}
    if len(truth.codes) == 2:
        answers.setdefault(1, f"Always “{truth.names[1]}”")
    rows = []
    for answer, name in answers.items():
        figures = metrics.figures(labels, np.full(len(labels), answer), len(truth.codes), bootstrap)
        rows.append({"name": name, "n": len(labels), "figures": {key: f.to_json() for key, f in figures.items()}})
    return rows


def people(project: Project, truth: Truth, scope: Scope) -> list[Json]:
    """Each annotator scored against each other one on the same post, as Pelicon measures agreement. Ties count here."""
    judgements = load_judgements(
        votes(project).filter(post__in=with_label(project, scope.posts(project))), project.scheme
    )
    ratings = judgements.between_people(judgements.column(truth.field, None))
    order = np.argsort(ratings.post, kind="stable")
    post, value = ratings.post[order], np.searchsorted(truth.codes, ratings.scale.values)[ratings.value[order]]
    offsets = range(1, np.bincount(post).max(initial=0))
    firsts = [np.flatnonzero(post[:-offset] == post[offset:]) for offset in offsets]
    if not firsts:
        return []
    one = np.concatenate(firsts)
    other = np.concatenate([rows + offset for rows, offset in zip(firsts, offsets, strict=True)])
    one, other = np.concatenate([one, other]), np.concatenate([other, one])
    figures = metrics.figures(value[one], value[other], len(truth.codes), Bootstrap(judgements.threads[post[one]]))
    compared = len(np.unique(post[one]))
    figures_json = {name: replace(figure, n=compared).to_json() for name, figure in figures.items()}
    return [{"name": "One annotator against another", "n": compared, "figures": figures_json}]
