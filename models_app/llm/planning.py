"""From a user's wishes to a stored labelling, with an estimate on the way. Nothing here calls the endpoint."""

import math
from dataclasses import asdict, dataclass, field, replace
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.core.wording import checked_name
from annotation.jobs.services import enqueue, start_job
from annotation.models import Job, Project
from models_app.llm.answers import batches_of_others, cached_replies
from models_app.llm.core.messages import Limits
from models_app.llm.core.task import FAILED
from models_app.llm.endpoints import endpoint_for
from models_app.llm.models import Labelling, Prompt
from models_app.llm.prompts import check_examples, task_of
from models_app.llm.selection import Selection, trial_selection
from models_app.models import Run, SeenLabel
from models_app.predictions import create_run, free_name

HANDLER = "models_app.llm.labelling.label_posts"
MOST_CONCURRENT = 256
SAMPLED_POSTS = 500


@dataclass(frozen=True)
class Spending:
    """How a labelling goes about its calls. Unlike its model and prompt, these may change from start to start."""

    use_batches: bool = False
    concurrency: int = Limits.concurrency
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None
    input_price: float | None = None
    output_price: float | None = None
    budget: float | None = None

    def __post_init__(self) -> None:
        if not 1 <= self.concurrency <= MOST_CONCURRENT:
            raise UserError(f"The number of calls at once must be 1 to {MOST_CONCURRENT}.")
        if any(
            rate is not None and not 0 < rate < 2**31 for rate in (self.requests_per_minute, self.tokens_per_minute)
        ):
            raise UserError("A rate limit must be a positive number.")
        if any(
            sum is not None and not 0 <= sum < math.inf for sum in (self.input_price, self.output_price, self.budget)
        ):
            raise UserError("Prices and the budget must be numbers of 0 or more.")
        if (self.input_price is None) != (self.output_price is None):
            raise UserError("Give both prices, for input and for output, or neither.")
        if self.budget is not None and self.input_price is None:
            raise UserError("A budget needs the model's prices for a million input and output tokens.")

    def keeping_budget_of(self, labelling: Labelling) -> "Spending":
        """Starting a run again without naming a budget does not lift the one that it has."""
        earlier = {name: getattr(labelling, name) for name in ("input_price", "output_price", "budget")}
        return replace(self, **{name: value for name, value in earlier.items() if getattr(self, name) is None})

    def apply_to(self, labelling: Labelling) -> None:
        for name, value in asdict(self).items():
            setattr(labelling, name, value)


@dataclass(frozen=True)
class Wish:
    prompt: Prompt
    model: str
    name: str = ""
    field_name: str | None = None
    selection: Selection = Selection()
    spending: Spending = field(default_factory=Spending)


@dataclass(frozen=True)
class Estimate:
    host: str
    posts: int
    to_send: int
    input_tokens: int
    output_tokens: int
    cost: float | None

    def __str__(self) -> str:
        cost = "" if self.cost is None else f", which cost about {self.cost:,.{2 if self.cost >= 0.1 else 4}f}"
        known = f" The other {self.posts - self.to_send:,} were asked before." if self.to_send < self.posts else ""
        return (
            f"Up to {self.to_send:,} posts go to {self.host}: about {self.input_tokens:,} input and "
            f"{self.output_tokens:,} output tokens{cost}.{known}"
        )


def planned(project: Project, wish: Wish, *, trial: bool = False) -> Labelling:
    """The labelling that would carry out a wish, unsaved: a new one, or the one that it continues."""
    checked_name(wish.model, "A model’s name", 150)
    check_examples(wish.prompt)
    field_name = task_of(wish.prompt, wish.field_name).field.name
    identity = {"prompt": wish.prompt, "field": field_name, "model": wish.model}
    identity["base_url"] = endpoint_for(project).base_url
    selection = trial_selection(project, wish.prompt, field_name) if trial else wish.selection
    if not selection.count(project, field_name):
        raise UserError("The project has no training posts to try." if trial else f"Nothing matches: {selection}.")
    labelling = None if trial else continued(project, wish.name, identity)
    labelling = labelling or Labelling(project=project, is_trial=trial, **identity)
    wish.spending.keeping_budget_of(labelling).apply_to(labelling)
    labelling.selection, labelling.use_batches = asdict(selection), wish.spending.use_batches and not trial
    return labelling


def continued(project: Project, name: str, identity: dict[str, Any]) -> Labelling | None:
    alike = project.labellings.filter(run__isnull=False, **identity).order_by("-pk")
    if not name:
        return alike.first()
    labelling = alike.filter(run__name=name).first()
    if not labelling and (run := project.runs.filter(name=name).first()):
        made = "{model}, {prompt} and {host}".format(**run.config) if "prompt" in run.config else run.get_kind_display()
        raise UserError(f"The run “{name}” has another model, prompt or endpoint ({made}). Choose another name.")
    return labelling


def estimate(labelling: Labelling) -> Estimate:
    """Tokens are worked out from a sample of the posts, at four bytes a token."""
    project, selection = labelling.project, Selection(**labelling.selection)
    task, posts = task_of(labelling.prompt, labelling.field), selection.posts(project, labelling.field)
    sample = [task.question(text) for text in posts.values_list("text", flat=True)[:SAMPLED_POSTS]]
    keys = [question.key(labelling.base_url, labelling.model) for question in sample]
    cached, total = cached_replies(project, keys), selection.count(project, labelling.field)
    sent = {key for posts in batches_of_others(labelling).values_list("posts", flat=True) for key in posts}
    known = sum(key in cached or key in sent for key in keys)
    if labelling.pk and total > len(sample):
        known = max(known, labelling.answers.exclude(outcome=FAILED).filter(post__in=posts.values("pk")).count())
    to_send, prices = total - known, labelling.limits.prices
    input_tokens = round(to_send * sum(question.likely_tokens for question in sample) / max(1, len(sample)))
    output_tokens = to_send * task.likely_output_tokens
    cost = (prices.in_batches() if labelling.use_batches else prices).cost(input_tokens, output_tokens)
    return Estimate(
        labelling.host, total, to_send, input_tokens, output_tokens, None if labelling.input_price is None else cost
    )


@transaction.atomic
def store(labelling: Labelling, name: str, user: User | None = None) -> None:
    """Saves a planned labelling, with its run unless it is a trial."""
    project, prompt = labelling.project, labelling.prompt
    if not (labelling.run or labelling.is_trial):
        labelling.run = create_run(
            project,
            name=name or free_name(project, labelling.model),
            kind=Run.Kind.LLM,
            field=labelling.field,
            classes=task_of(prompt, labelling.field).codes,
            scheme_version_id=prompt.scheme_version_id,
            config={
                "model": labelling.model,
                "host": labelling.host,
                "prompt": str(prompt),
                "mode": prompt.mode,
                "examples": prompt.shots,
            },
            created_by=user,
        )
        # The model is shown these labels, so it is never judged on their posts.
        SeenLabel.objects.bulk_create(
            SeenLabel(run=labelling.run, post_id=pk, code=values[labelling.field], role="train")
            for pk, values in prompt.examples.values_list("post_id", "values")
            if labelling.field in values
        )
    labelling.save()


def job_title(labelling: Labelling) -> str:
    return f"{'Try' if labelling.is_trial else 'Ask'} {labelling.model} with {labelling.prompt}"


@transaction.atomic
def start(labelling: Labelling, name: str = "", user: User | None = None) -> None:
    if labelling.job and labelling.job.is_open:
        raise UserError(f"“{labelling}” is running already.")
    store(labelling, name, user)
    params = {"labelling_id": labelling.pk}
    labelling.job = start_job(
        labelling.project, HANDLER, params, title=job_title(labelling), queue="network", user=user
    )
    labelling.save(update_fields=["job"])


def check_on_batches() -> None:
    """Sends a waiting labelling's job round again. A batch can take a day, and must not hold a worker that long."""
    now = timezone.now()
    due = Labelling.objects.filter(next_check__lte=now).values("job")
    for job in Job.objects.filter(pk__in=due):
        waiting = Job.objects.filter(pk=job.pk, state=Job.State.DONE)
        if waiting.update(state=Job.State.QUEUED, finished=None, heartbeat=now):
            enqueue(job)
