"""Loads the demo project. It downloads nothing and calls no LLM."""

import random
from datetime import timedelta
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.scheme_format import builtin_scheme
from annotation.jobs.running import run_here
from annotation.jobs.services import start_job
from annotation.labels import refresh_labels
from annotation.models import Annotation, Job, Project, Revision
from annotation.posts import DEMO_ORIGIN, add_posts
from annotation.projects.services import create_project
from annotation.sampling.methods import Design
from annotation.sampling.services import draw_batch
from models_app.active.curve import measure_curve
from models_app.active.simulating import SIMULATE_JOB, Trial, job_params
from models_app.llm.samples import record_sample_run
from models_app.training.plan import Plan
from models_app.training.services import carry_out, plan_run
from moderation.samples import add_sample_cases
from workbench.demo.invent import Invented, invent_posts, sample_answers, sample_llm_reply

DEMO_NAME = "demo"
DEMO_JOB = f"{__name__}.fill_demo"
JOB_TITLE = "Load the demo"
NOTICE = "This is a demo: its posts are model-written, and the groups that they attack are invented."
# Each sample annotator's chance of reading a borderline post as hate.
STRICTNESS = {"Sample A (model-written)": 0.25, "Sample B (model-written)": 0.5, "Sample C (model-written)": 0.8}
JUDGED_SHARE = 0.75
REPEATED_SHARE = 0.1


def demo_project(admin: User | None = None) -> Project:
    if project := Project.objects.filter(name=DEMO_NAME).first():
        if project.jobs.filter(handler=DEMO_JOB).exists():
            return project
        raise UserError(f"A project of your own is named “{DEMO_NAME}”. Rename it to load the demo.")
    project = create_project(DEMO_NAME, builtin_scheme("forum14"), overlap=2, admin=admin)
    project.notice = NOTICE
    project.save(update_fields=["notice"])
    return project


@transaction.atomic
def start_demo(admin: User) -> Job:
    project = demo_project(admin)
    earlier = project.jobs.filter(handler=DEMO_JOB).first()
    return earlier or start_job(project, DEMO_JOB, {"project_id": project.pk}, title=JOB_TITLE, user=admin)


def fill_demo(reporter: Reporter, *, project_id: int) -> dict[str, Any]:
    """Run again, it adds only what is missing."""
    project, rng = Project.objects.get(pk=project_id), random.Random(0)
    reporter.progress(0, 0, "Writing posts and sample annotations")
    invented = invent_posts(rng)
    posts = dict(
        zip(add_posts(project, [each.post for each in invented], origin=DEMO_ORIGIN).ids, invented, strict=True)
    )
    if not project.annotations.filter(origin=DEMO_ORIGIN).exists():
        add_sample_annotations(project, posts, rng)
    model = project.runs.filter(name="n-grams").first() or plan_run(
        project, Plan(recipe="ngram", out_of_fold=True), name="n-grams"
    )
    carry_out(model, reporter)
    if not project.runs.filter(name="sample LLM").exists():
        replies = {pk: sample_llm_reply(rng, project.scheme, each.kind) for pk, each in posts.items()}
        record_sample_run(project, "sample LLM", replies)
    if not project.cases.exists():
        add_sample_cases(project)
    measure_curve(project, reporter)
    run_here(project, SIMULATE_JOB, job_params(project, Trial(budget=150, features="ngrams")), title="Simulate")
    return {
        "project": project.name,
        "posts": len(posts),
        "summary": f"The demo is ready, with {len(posts)} model-written posts and model-written labels.",
        "url": reverse("project", args=[project.pk]),
        "link": "Open the demo",
    }


@transaction.atomic
def add_sample_annotations(project: Project, posts: dict[int, Invented], rng: random.Random) -> None:
    batch = draw_batch(
        project, Design("random", size=int(JUDGED_SHARE * len(posts)), seed=0), name="First random sample"
    )
    post_ids = list(batch.draws.order_by("position").values_list("post", flat=True))
    people = [project.annotators.create(name=name) for name in STRICTNESS]
    annotations = []
    for index, post_id in enumerate(post_ids):
        pair = rng.sample(people, 2)
        for person, turn in [(pair[0], 1), (pair[0], 2) if rng.random() < REPEATED_SHARE else (pair[1], 1)]:
            answers = sample_answers(rng, project.scheme, posts[post_id], STRICTNESS[person.name])
            created = timezone.now() - timedelta(minutes=45 * (len(post_ids) - index))
            who = {"project": project, "post_id": post_id, "annotator": person, "round": turn, "origin": DEMO_ORIGIN}
            annotations.append(
                Annotation(**who, answers=answers, blind_answers=answers, seconds=rng.uniform(6, 40), created=created)
            )
    Revision.objects.bulk_create(
        Revision(
            annotation=a, answers=a.answers, scheme_version=project.scheme_version, seconds=a.seconds, created=a.created
        )
        for a in Annotation.objects.bulk_create(annotations)
    )
    batch.draws.update(queued=True)
    refresh_labels(project, post_ids)
