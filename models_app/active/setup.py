"""A project's active-learning settings, and the field, runs and encoder that follow from them."""

import numpy as np
from django.conf import settings
from django.db.models import QuerySet

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.scheme import Field
from annotation.models import Project
from models_app.active.models import Learning, Round
from models_app.ml.data import Context
from models_app.ml.embedder import Embedder
from models_app.ml.ngrams import needle, spaced, words_of
from models_app.models import Run
from models_app.predictions import published


def learning_of(project: Project) -> Learning:
    return Learning.objects.get_or_create(project=project)[0]


def steering_field(project: Project, name: str = "") -> Field:
    """The field whose labels the queue is after: the named one, else the chosen one, else the main one."""
    fields = {field.name: field for field in project.scheme.predictable_fields}
    if name and project.scheme.field(name).name not in fields:
        raise UserError(f"Active learning needs a single-choice field, and “{name}” is none.")
    for wanted in (name, learning_of(project).field, project.scheme.main_field.name, *fields):
        if wanted in fields:
            return fields[wanted]
    raise UserError("Active learning needs a single-choice field, and the scheme has none.")


def is_about_hostility(project: Project, field: Field) -> bool:
    return field.is_binary and field.name == project.scheme.main_field.name


def runs_on(project: Project, field: Field) -> QuerySet[Run]:
    return published(project).filter(field=field.name, stale=False)


def pool_scorers(project: Project, field: Field) -> QuerySet[Run]:
    """The runs that can order the queue."""
    return runs_on(project, field).exclude(kind=Run.Kind.LLM).exclude(training__covers_pool=False)


def llm_run(project: Project, field: Field) -> Run | None:
    runs = runs_on(project, field)
    return runs.filter(pk=learning_of(project).llm_run_id or 0).first() or runs.filter(kind=Run.Kind.LLM).first()


def last_round(project: Project) -> Round | None:
    return project.rounds.order_by("pk").last()


def embedder_of(project: Project) -> Embedder:
    """The encoder of the newest run on frozen embeddings, as that run has filled the cache; else the default one."""
    runs = published(project).filter(recipe="embedding", config__base="")
    options = next((config["options"] for config in runs.values_list("config", flat=True)[:1]), None)
    return Embedder(options["model"], options["max_length"]) if options else Embedder()


def cache_context(reporter: Reporter) -> Context:
    return Context(reporter, settings.CACHE_FOLDER)


def seed_entries(seed_words: str) -> list[str]:
    return [entry.strip() for entry in seed_words.replace(",", "\n").splitlines() if words_of(entry.replace("*", ""))]


def seed_hits(texts: list[str], seed_words: str) -> np.ndarray | None:
    """How many of the words or phrases each text holds. One that ends in * matches any ending."""
    needles = [needle(entry) for entry in seed_entries(seed_words)]
    if not needles:
        return None
    lines = (spaced(words_of(text)) for text in texts)
    return np.array([sum(wanted in line for wanted in needles) for line in lines])
