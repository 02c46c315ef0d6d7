"""What the lab's pages and downloads show of stored labellings."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

from django.db.models import Count

from annotation.browse.details import answers_text
from annotation.labels import label_code
from annotation.models import Project
from annotation.sql import as_json
from models_app.llm.answers import in_chunks
from models_app.llm.core.task import OUTCOMES
from models_app.llm.models import Labelling, LlmAnswer
from models_app.models import Run

DOWNLOAD_COLUMNS: dict[str, type] = {
    "domain": str,
    "id": str,
    "outcome": str,
    "label": int,
    "rationale": str,
    "answers": str,
    "probabilities": str,
    "reply": str,
    "problem": str,
    "input_tokens": int,
    "output_tokens": int,
}


@dataclass(frozen=True)
class Shown:
    """An answer in the scheme's words."""

    answer: LlmAnswer
    label: str
    probability: float | None
    form: str


def shown(labelling: Labelling, answer: LlmAnswer) -> Shown:
    scheme = labelling.prompt.scheme_version.scheme
    field = scheme.field(labelling.field)
    label = "" if answer.label is None else field.name_of(answer.label)
    probability = dict(zip(sorted(field.codes), answer.probabilities or [], strict=False)).get(answer.label or 0)
    return Shown(answer, label, probability, answers_text(scheme, answer.values) if answer.values else "")


def outcome_counts(labelling: Labelling) -> list[tuple[str, str, int]]:
    counts = dict(labelling.answers.values_list("outcome").annotate(posts=Count("post_id")))
    return [(outcome, title, counts[outcome]) for outcome, title in OUTCOMES.items() if outcome in counts]


def answers_with_labels(labelling: Labelling, outcome: str = "") -> Any:
    answers = labelling.answers.filter(outcome=outcome) if outcome in OUTCOMES else labelling.answers.all()
    human = label_code(labelling.field, "post__label__values")
    return answers.select_related("post").annotate(human=human).order_by("post_id")


def trial_score(labelling: Labelling) -> tuple[int, int]:
    """How many of a trial's labels are the people's, and how many posts have both."""
    rows = answers_with_labels(labelling).values_list("label", "human")
    agreeing = [label == human for label, human in rows if None not in (label, human)]
    return sum(agreeing), len(agreeing)


def state(labelling: Labelling) -> tuple[str, str]:
    """A word and a tone."""
    if labelling.next_check:
        return "With the endpoint", "accent"
    if labelling.job and labelling.job.state != "done":
        return labelling.job.get_state_display(), "accent" if labelling.job.is_open else "warn"
    return ("Unfinished", "warn") if labelling.run and not labelling.run.published else ("Done", "good")


def last_spending(project: Project, model: str) -> dict[str, Any]:
    """The prices and limits that this model was last run with, so that nobody types them twice."""
    kept = ("input_price", "output_price", "concurrency", "requests_per_minute", "tokens_per_minute")
    return dict(project.labellings.filter(model=model).order_by("-pk").values(*kept).first() or {})


def download_batches(labelling: Labelling) -> Iterator[list[Sequence[Any]]]:
    names = ("post__domain", "post__external_id", "outcome", "label", "rationale", "values", "probabilities", "reply")
    for chunk in in_chunks(labelling, *names, "problem", "input_tokens", "output_tokens"):
        rows = [(*row[1:6], as_json(row[6]), as_json(row[7]), row[8]["content"], *row[9:]) for row in chunk]
        yield list(zip(*rows, strict=True))


def shown_for(run: Run, post_ids: Sequence[int]) -> dict[int, Shown]:
    """For a page of posts. Empty for a run that the lab did not make."""
    labelling = Labelling.objects.filter(run=run).first()
    if not labelling:
        return {}
    return {answer.post_id: shown(labelling, answer) for answer in labelling.answers.filter(post_id__in=post_ids)}
