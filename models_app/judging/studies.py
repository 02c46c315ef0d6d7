"""Trains the runs of a domain matrix or of Gren's study in one job, and judges them together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from annotation.core.bootstrap import Bootstrap
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.jobs.services import start_job
from annotation.models import Project
from annotation.posts import domains
from models_app.judging.evaluation import Json, summary
from models_app.judging.evidence import Judged, Scope, line_up, read_truth, shared
from models_app.judging.models import Study
from models_app.ml import metrics, paired
from models_app.ml.registry import get_recipe
from models_app.models import Run
from models_app.predictions import free_name
from models_app.training.forms import UNNAMED
from models_app.training.labelled import check_labels
from models_app.training.plan import Plan, complete
from models_app.training.reporters import Titled
from models_app.training.scoring import QUEUE
from models_app.training.services import carry_out, plan_run

MAX_DOMAINS = 12
POOLED = "All domains"
LLM = "llm"
# Role: the recipe, and whether it moves to the new domain. Later pipelines reuse the steps of earlier ones.
GREN_RUNS = {
    "svm": ("wordpiece_svm", False),
    "baseline": ("gren_baseline", False),
    "automatic": ("gren_automatic", False),
    "new-svm": ("gren_transfer_svm", True),
    "new-baseline": ("gren_transfer_baseline", True),
    "new-automatic": ("gren_transfer_automatic", True),
}


def start_matrix(project: Project, plan: Plan, user: User | None = None) -> Study:
    """A model from each domain's labels and one from all of them, each to be judged on every domain's test posts."""
    plan = complete(project, replace(plan, score_pool=False, promote=False))
    names, plans, notes = plan.domains or domains(project), [], []
    if not 2 <= len(names) <= MAX_DOMAINS:
        raise UserError(f"A matrix takes 2 to {MAX_DOMAINS} domains, not {len(names)}.")
    for name in names:
        try:
            check_labels(project, own := replace(plan, domains=[name]))
            plans.append((name or UNNAMED, own))
        except UserError as error:
            notes.append(f"No row for “{name}”. {error}")
    if not plans:
        raise UserError(" ".join(notes))
    plans += [(POOLED, replace(plan, domains=names))] * (len(plans) > 1)
    study = Study(kind=Study.Kind.MATRIX, title=plan.method.title, field=plan.field, domains=names, notes=notes)
    return start(project, study, plans, user)


def start_gren(
    project: Project,
    *,
    field: str,
    first: str,
    new: str,
    options: Mapping[str, Any],
    preset: str = "",
    llm: Run | None = None,
    user: User | None = None,
) -> Study:
    """`options` go to each recipe that has them. `llm` is the run that takes ChatGPT's place in Tables 5 to 7."""
    if first == new:
        raise UserError("The study needs two different domains.")
    if len(project.scheme.field(field).codes) != 2:
        raise UserError("The study needs a field with two options.")
    if llm and llm.field != field:
        raise UserError(f"“{llm.name}” predicts another field.")
    common = Plan(field=field, domains=[first], preset=preset, score_pool=False, promote=False)
    plans = []
    for role, (recipe, moves) in GREN_RUNS.items():
        own = {option.name: options[option.name] for option in get_recipe(recipe).options if option.name in options}
        plans.append((role, replace(common, recipe=recipe, options=own, test_domain=new if moves else None)))
    study = Study(
        kind=Study.Kind.GREN, title=f"{first or UNNAMED} to {new or UNNAMED}", field=field, domains=[first, new]
    )
    study.parts, study.notes = [[LLM, llm.pk]] if llm else [], [scale_note(plans[-1][1])]
    return start(project, study, plans, user)


def scale_note(plan: Plan) -> str:
    used, paper = plan.method.resolve(plan.options, plan.preset or None), plan.method.resolve({}, "gren")
    changed = [
        f"{option.title.lower()} {used[option.name]} (the paper: {paper[option.name]})"
        for option in plan.method.options
        if option.name != "model" and used[option.name] != paper[option.name]
    ]
    settings = f"Scaled or changed: {'; '.join(changed)}." if changed else "The settings are the paper's."
    return f"The encoder is {used['model']}. {settings}"


@transaction.atomic
def start(project: Project, study: Study, plans: list[tuple[str, Plan]], user: User | None) -> Study:
    study.project = project
    study.save()
    title = f"{study.get_kind_display()}: {study.title}"
    study.job = start_job(project, f"{__name__}.study_job", {"study_id": study.pk}, title=title, queue=QUEUE, user=user)
    for role, plan in plans:
        stem = "".join(filter(str.isprintable, f"{study.kind}{study.pk}-{role}"))[:150]
        run = plan_run(project, plan, name=free_name(project, stem), user=user)
        Run.objects.filter(pk=run.pk).update(job=study.job)
        study.parts.append([role, run.pk])
    study.save()
    return study


def runs_of(study: Study) -> dict[str, Run]:
    found = study.project.runs.select_related("training").in_bulk([pk for _, pk in study.parts])
    return {role: found[pk] for role, pk in study.parts if pk in found}


def study_job(reporter: Reporter, *, study_id: int) -> dict[str, Any]:
    """Tried again, it skips the runs that are done."""
    study = Study.objects.get(pk=study_id)
    for run in runs_of(study).values():
        if run.kind == Run.Kind.MODEL:
            carry_out(run, Titled(reporter, run.name))
            Run.objects.filter(pk=run.pk, job=study.job).update(job=None)
    return {"summary": "Every run is trained.", "url": study.get_absolute_url(), "link": "See the tables"}


def results(study: Study) -> Json:
    """{"cells": {role: [its summary on each domain]}}, and for Gren's study the three-way tables."""
    runs = {role: run for role, run in runs_of(study).items() if run.published}
    truths = [read_truth(study.project, study.field, Scope(domains=[name])) for name in study.domains]
    judged = {role: [line_up(run, truth) for truth in truths] for role, run in runs.items()}
    pairs = [
        role for role in ("new-baseline", "new-automatic") if study.kind == Study.Kind.GREN and {role, LLM} <= set(runs)
    ]
    return {
        "classes": truths[0].names,
        "cells": {role: [summary(each) for each in row] for role, row in judged.items()},
        "three_way": {role: three_way(judged[role][1], judged[LLM][1]) for role in pairs},
    }


def three_way(model: Judged, llm: Judged) -> Json:
    mine, theirs = shared(model, llm)
    truth, first, second = model.truth[mine], model.predicted[mine], llm.predicted[theirs]
    return {
        "n": len(truth),
        "matrix": metrics.confusion(truth, first + 2 * second, 4)[:2].tolist(),
        "difference": paired.difference("f1", truth, first, second, 2, Bootstrap(model.clusters[mine])).to_json(),
        "p": paired.mcnemar_p(truth, first, second),
    }
