"""Where a project stands, and the one next step."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

from django.urls import reverse

from annotation.browse.filters import PostFilter
from annotation.core.splits import SHARES, SPLITS
from annotation.display.tables import Cell, Table
from annotation.domains import UNNAMED
from annotation.jobs.services import live_queues
from annotation.labels import labelled_count
from annotation.models import Job, Project, Role
from annotation.posts import is_demo, post_count
from annotation.queue.filling import REGULAR, current_ranking
from models_app.judging.sentences import stored_headline
from models_app.models import Run
from models_app.predictions import active_run, published

LABELS_FOR_A_FIRST_MODEL = 100
MAX_DOMAIN_ROWS = 12


@dataclass(frozen=True)
class Step:
    title: str
    why: str
    url: str
    button: str
    done: bool
    for_admins: bool = True
    # Whether there is anything to work on yet.
    ready: bool = True


def standing(project: Project, role: str) -> dict[str, Any]:
    posts, labelled = post_count(project), labelled_count(project)
    ties = project.labels.filter(disputed=True, has_tie=True).count()
    steps = loop_steps(project, posts, labelled, ties)
    model = active_run(project)
    return {
        "is_demo": is_demo(project),
        "posts": posts,
        "judgements": project.annotations.count() - project.annotations.exclude(purpose=REGULAR).count(),
        "labelled": labelled,
        "ties": ties,
        "links": {state: PostFilter(state=state).url(project) for state in ("judged", "labelled", "tie")},
        "model": model,
        "score": model and stored_headline(model),
        "ranking": current_ranking(project),
        "steps": steps,
        "next_step": next_step(steps, role),
        "jobs": project.jobs.filter(state__in=Job.OPEN_STATES).defer("log", "series").order_by("pk")[:5],
        "workers": live_queues(),
        "splits": splits_table(project) if posts else None,
    }


def next_step(steps: list[Step], role: str) -> Step | None:
    """The first that the visitor can take, else the one that they wait for."""
    left = [step for step in steps if not step.done]
    own = [step for step in left if step.ready and (role == Role.ADMIN or not step.for_admins)]
    return next(iter(own or left), None)


def loop_steps(project: Project, posts: int, labelled: int, ties: int) -> list[Step]:
    def url(name: str) -> str:
        return reverse(name, args=[project.pk])

    kinds = list(published(project).values_list("kind", flat=True))
    enough = labelled >= min(posts, LABELS_FOR_A_FIRST_MODEL) > 0
    return [
        Step("Add posts", "Upload a file, or crawl a forum.", url("import"), "Import posts", posts > 0),
        Step(
            "Invite annotators",
            f"Each post is judged by {project.overlap} {'person' if project.overlap == 1 else 'people'}.",
            url("people"),
            "Invite people",
            enough or project.annotators.count() >= project.overlap or project.overlap == 1,
        ),
        Step(
            "Label posts",
            f"About {LABELS_FOR_A_FIRST_MODEL} labels are enough for a first model.",
            url("annotate"),
            "Annotate",
            enough,
            for_admins=False,
            ready=posts > 0,
        ),
        Step(
            "Train a model",
            "It then sends the most useful posts to the front of the queue.",
            url("train"),
            "Train",
            Run.Kind.MODEL in kinds,
        ),
        Step(
            "Settle the ties",
            "A tied post has no label until someone decides it.",
            url("adjudicate"),
            "Adjudicate",
            labelled > 0 and not ties,
            for_admins=False,
            ready=ties > 0,
        ),
        Step(
            "Ask an LLM",
            "A second opinion shows where the model and the labels are weak.",
            url("llm"),
            "Open the LLM lab",
            Run.Kind.LLM in kinds or Run.Kind.IMPORTED in kinds,
        ),
    ]


def splits_table(project: Project) -> Table:
    counts: dict[str, dict[str, int]] = defaultdict(dict)
    for tally in project.tallies.all():
        counts[tally.domain or UNNAMED][tally.split] = tally.posts
    splits = [split for split in SPLITS if split in SHARES or any(split in row for row in counts.values())]
    largest = sorted(counts, key=lambda domain: -sum(counts[domain].values()))[:MAX_DOMAIN_ROWS]
    rows = [
        [domain, *(Cell(counts[domain].get(s, 0), PostFilter(domain=domain, split=s).url(project)) for s in splits)]
        for domain in largest
    ]
    notes = [
        f"The {len(largest)} largest of {len(counts):,} domains." if len(counts) > len(largest) else "",
        "A spare post is a copy of a post in another split; no model learns from it or is tested on it."
        if len(splits) > len(SHARES)
        else "",
    ]
    return Table("Posts by domain and split", ["Domain", *map(str.capitalize, splits)], rows, " ".join(notes).strip())
