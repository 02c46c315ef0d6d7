"""Replays the queue on a project's labelled training posts, judged on its test posts. It changes nothing."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.urls import reverse

from annotation.core.bootstrap import Bootstrap
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.scheme import Field
from annotation.core.splits import TEST
from annotation.jobs.services import start_job
from annotation.models import Job, Project
from annotation.posts import trainable
from models_app.active import loading, setup
from models_app.active.embedding import embed_posts
from models_app.active.loading import Posts
from models_app.ml import simulation
from models_app.ml.strategies import STRATEGIES
from models_app.training.scoring import QUEUE

SIMULATE_JOB = f"{__name__}.simulate_job"
FEATURES = {"auto": "Embeddings if they are ready, else n-grams", "embeddings": "Embeddings", "ngrams": "N-grams"}
MAX_STEPS = 400
MAX_REPEATS = 20


@dataclass(frozen=True)
class Trial:
    # Empty: the project's own.
    strategy: str = ""
    field: str = ""
    budget: int = 500
    step: int = 25
    seed: int = 0
    repeats: int = 1
    features: str = "auto"
    # Positives are dropped from the pool until they make up this share.
    thin_to: float | None = None


def check(project: Project, trial: Trial) -> None:
    field = setup.steering_field(project, trial.field)
    if trial.strategy and trial.strategy not in STRATEGIES:
        raise UserError(f"There is no strategy “{trial.strategy}”. The strategies: {', '.join(STRATEGIES)}.")
    if trial.budget < 1 or trial.step < 1 or trial.seed < 0 or not 1 <= trial.repeats <= MAX_REPEATS:
        raise UserError(f"The budget and step must be 1 or more, the seed 0 or more, and repeats 1 to {MAX_REPEATS}.")
    if trial.thin_to is not None and not (field.is_binary and 0 < trial.thin_to < 1):
        raise UserError("Thinning needs a yes-or-no field and a share between 0 and 1, such as 0.05.")
    if trial.strategy == "disagreement" and not setup.llm_run(project, field):
        raise UserError(f"That strategy needs an LLM’s labels for “{field.label}”. Ask an LLM first.")


def job_params(project: Project, trial: Trial) -> dict[str, Any]:
    check(project, trial)
    return {"project_id": project.pk, "trial": asdict(trial)}


def start_simulating(project: Project, trial: Trial, user: User) -> Job:
    return start_job(project, SIMULATE_JOB, job_params(project, trial), title="Simulate", queue=QUEUE, user=user)


def simulate_job(reporter: Reporter, *, project_id: int, trial: dict[str, Any]) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    return simulate(project, Trial(**trial), reporter) | {"url": reverse("simulation", args=[project.pk])}


def simulate(project: Project, trial: Trial, reporter: Reporter) -> dict[str, Any]:
    field, strategy = setup.steering_field(project, trial.field), trial.strategy or setup.learning_of(project).strategy
    replay, test, features = prepare(project, field, trial, reporter)
    names, seeds = list(dict.fromkeys([strategy, "random"])), range(trial.seed, trial.seed + trial.repeats)
    outcomes: dict[str, list[simulation.Outcome]] = {name: [] for name in names}

    def report(labels: int) -> None:
        done = sum(map(len, outcomes.values())) + labels / trial.budget
        reporter.progress(done, len(names) * len(seeds), "Replaying the queue")

    for seed in seeds:
        pool = replay if trial.thin_to is None else replay.thinned(trial.thin_to, seed)
        for name in names:
            outcomes[name].append(simulation.simulate(pool, name, trial.budget, trial.step, seed, report))
    pairs = [(own.scores, other.scores) for own, other in zip(outcomes[strategy], outcomes["random"], strict=True)]
    return {
        "strategy": strategy,
        "field": field.name,
        "features": features,
        "pool": len(pool.labels),
        "test": len(test),
        "repeats": trial.repeats,
        "curve": simulation.mean_curve(outcomes[strategy]),
        "random": simulation.mean_curve(outcomes["random"]),
        "gain": simulation.gain(test.labels, pairs, Bootstrap(test.clusters)).to_json(),
    }


def prepare(project: Project, field: Field, trial: Trial, reporter: Reporter) -> tuple[simulation.Replay, Posts, str]:
    pool = loading.read_labelled(project, field, trainable(project), loading.POOL_LIMIT)
    test = loading.read_labelled(project, field, project.posts.filter(split=TEST))
    for name, posts in (("training", pool), ("test", test)):
        if len(np.unique(posts.labels)) < 2:
            raise UserError(
                f"A simulation replays known labels, so it needs {name} posts of two classes for “{field.label}”. "
                f"There are {len(posts):,} labelled {name} posts. Import gold labels or annotate more."
            )
    if min(trial.budget, len(pool)) > MAX_STEPS * trial.step:
        raise UserError(f"A simulation takes {MAX_STEPS} steps at most. Lower the budget or raise the step.")
    if trial.features == "embeddings":
        post_ids = [*pool.ids.tolist(), *test.ids.tolist()]
        embed_posts(project, setup.embedder_of(project), post_ids, reporter, purpose="simulation")
    (pool, described), (test, judged), features = loading.describe(
        project, field, pool, test, reporter, embeddings=trial.features != "ngrams"
    )
    hits = setup.seed_hits(pool.texts, setup.learning_of(project).seed_words)
    answers = loading.llm_answers(project, field, pool.ids)
    replay = simulation.Replay(described, pool.labels, judged, test.labels, len(field.codes), answers, hits)
    return replay, test, features
