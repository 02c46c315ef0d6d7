"""Trains the runs of a domain matrix or of Gren's study in one job, and judges them together."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.domains import UNNAMED, domains
from annotation.jobs.services import start_job
from annotation.models import Project
from models_app.judging.evaluation import Json, summary
from models_app.judging.evidence import Scope, line_up, read_truth
from models_app.judging.models import Study
from models_app.llm import planning
from models_app.llm.planning import Wish
from models_app.llm.prompts import drafted_prompt
from models_app.llm.selection import Selection
from models_app.ml.registry import get_recipe
from models_app.models import Run
from models_app.predictions import free_name
from models_app.training.labelled import check_labels
from models_app.training.plan import Plan, complete
from models_app.training.record import as_word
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
            notes.append(f"No row for “{name or UNNAMED}”. {error}")
    if not plans:
        raise UserError(" ".join(notes))
    plans += [(POOLED, replace(plan, domains=names))] * (len(plans) > 1)
    study = Study(kind=Study.Kind.MATRIX, title=plan.method.title, field=plan.field, domains=names, notes=notes)
    return start(project, study, plans, user)


def ask_llm(project: Project, *, field: str, domain: str, model: str, user: User | None = None) -> Run:
    """Starts Gren's zero-shot question on the domain's labelled test posts."""
    wish = Wish(drafted_prompt(project, field=field), model, selection=Selection(domain=domain, labelled_only=True))
    planning.start(labelling := planning.planned(project, wish), user=user)
    assert labelling.run
    return labelling.run


@transaction.atomic
def start_gren(
    project: Project,
    *,
    field: str,
    first: str,
    new: str,
    options: Mapping[str, Any],
    preset: str = "",
    llm: Run | str | None = None,
    user: User | None = None,
) -> Study:
    """`options` go to each recipe that has them. `llm` takes ChatGPT's place: a run, or a model to ask."""
    if first == new:
        raise UserError("The study needs two different domains.")
    if len(project.scheme.field(field).codes) != 2:
        raise UserError("The study needs a field with two options.")
    if llm and isinstance(llm, str):
        llm = ask_llm(project, field=field, domain=new, model=llm, user=user)
    if isinstance(llm, Run) and llm.field != field:
        raise UserError(f"“{llm.name}” predicts another field.")
    common = Plan(field=field, domains=[first], preset=preset, score_pool=False, promote=False)
    plans = []
    for role, (recipe, moves) in GREN_RUNS.items():
        own = {option.name: options[option.name] for option in get_recipe(recipe).options if option.name in options}
        plans.append((role, replace(common, recipe=recipe, options=own, test_domain=new if moves else None)))
    study = Study(
        kind=Study.Kind.GREN, title=f"{first or UNNAMED} to {new or UNNAMED}", field=field, domains=[first, new]
    )
    study.parts, study.notes = [[LLM, llm.pk]] if isinstance(llm, Run) else [], [scale_note(plans[-1][1])]
    if not llm:
        study.notes.append("Tables 6 and 7 need an LLM run. Start the study again with one: finished steps are reused.")
    return start(project, study, plans, user)


def scale_note(plan: Plan) -> str:
    used, paper = plan.method.resolve(plan.options, plan.preset or None), plan.method.resolve({}, "gren")
    changed = [
        f"{option.title.lower()} {as_word(used[option.name])} (there {as_word(paper[option.name])})"
        for option in plan.method.options
        if option.name != "model" and used[option.name] != paper[option.name]
    ]
    settings = (
        f"Unlike the paper's automatic pipeline: {'; '.join(changed)}." if changed else "The settings are the paper's."
    )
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
    """{"cells": {role: [its summary on each domain]}}"""
    truths = [read_truth(study.project, study.field, Scope(domains=[name])) for name in study.domains]
    runs = {role: run for role, run in runs_of(study).items() if run.published}
    return {"cells": {role: [summary(line_up(run, truth)) for truth in truths] for role, run in runs.items()}}
