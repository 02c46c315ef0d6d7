"""Versioned prompts and their examples."""

from collections.abc import Iterable
from typing import Any, TypeVar

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models.functions import Length

from annotation import sql
from annotation.core.chunks import round_robin
from annotation.core.errors import UserError
from annotation.core.sampling import grouped
from annotation.core.scheme import Field, Scheme
from annotation.core.wording import checked_name
from annotation.labels import labelled_posts
from annotation.models import Project
from annotation.posts import trainable
from models_app.llm.core.task import FORM, LABEL, Task, form_fields
from models_app.llm.core.wording import NOTHING, draft
from models_app.llm.models import Prompt, PromptExample

T = TypeVar("T")

MOST_SHOTS = 50
LONGEST_INSTRUCTIONS = 100_000
LONGEST_EXAMPLE = 1500
CANDIDATES = 1500


def single_choice(scheme: Scheme, name: str | None) -> Field:
    field = scheme.field(name) if name else scheme.main_field
    if field not in scheme.predictable_fields:
        raise UserError(f"An LLM run gives one option a post, and “{field.label}” is not a single choice in use.")
    return field


def save_prompt(
    project: Project,
    *,
    name: str,
    field: str | None,
    instructions: str,
    mode: str = LABEL,
    shots: int = 0,
    user: User | None = None,
) -> Prompt:
    """The next version of `name`, or the version that already says just this."""
    instructions = instructions.replace("\r\n", "\n").strip()
    if "@" in checked_name(name, "A prompt’s name", 100):
        raise UserError("A prompt’s name can hold no @.")
    if not 0 < len(instructions) <= LONGEST_INSTRUCTIONS or "\0" in instructions:
        raise UserError(f"The instructions must be text of 1 to {LONGEST_INSTRUCTIONS:,} characters.")
    if not 0 <= shots <= MOST_SHOTS:
        raise UserError(f"A prompt takes 0 to {MOST_SHOTS} examples.")
    coded, versions = single_choice(project.scheme, field), project.prompts.filter(name=name).order_by("-version")
    content: dict[str, Any] = {"field": coded.name, "mode": mode, "instructions": instructions, "shots": shots}
    content["scheme_version_id"] = project.scheme_version_id
    same = versions.filter(**content).first()
    if same and examples_stand(same):
        return same
    examples = choose_examples(project, coded, mode, shots)
    with transaction.atomic():
        sql.lock(project)
        latest = versions.values_list("version", flat=True).first() or 0
        prompt = project.prompts.create(name=name, version=latest + 1, created_by=user, **content)
        PromptExample.objects.bulk_create(PromptExample(prompt=prompt, post_id=pk, values=v) for pk, v in examples)
    return prompt


def drafted_prompt(
    project: Project,
    *,
    field: str | None = None,
    mode: str = LABEL,
    context: str = NOTHING,
    language: str = "en",
    shots: int = 0,
) -> Prompt:
    """A prompt in the built-in wording. With no arguments it is the plain zero-shot question."""
    coded = single_choice(project.scheme, field)
    changes = [choice for choice in (mode, context, language) if choice not in (LABEL, NOTHING, "en")]
    name = "-".join([coded.name, *changes, f"{shots or 'zero'}-shot"])
    instructions = draft(project.scheme, coded, mode, context, language)
    return save_prompt(project, name=name, field=coded.name, mode=mode, instructions=instructions, shots=shots)


def find_prompt(project: Project, reference: str) -> Prompt:
    """By `NAME@VERSION`, or the latest version by `NAME`."""
    prompts = list(project.prompts.order_by("-version").defer("instructions"))
    if found := next((prompt for prompt in prompts if reference in (prompt.name, str(prompt))), None):
        return found
    names = ", ".join(sorted(map(str, prompts))) or "none yet"
    raise UserError(f"“{project.name}” has no prompt “{reference}”. Its prompts: {names}.")


def choose_examples(project: Project, field: Field, mode: str, shots: int) -> list[tuple[int, dict[str, Any]]]:
    """Short, undisputed training posts, a class at a time. From the lottery's end: trials take its start."""
    if not shots:
        return []
    posts = (labelled_posts(project, field.name) & trainable(project)).filter(label__disputed=False)
    rows = posts.alias(size=Length("text")).filter(size__lte=LONGEST_EXAMPLE).order_by("-lottery")
    usable = [
        (values[field.name], (pk, values))
        for pk, values in rows.values_list("pk", "label__values")[:CANDIDATES]
        if mode != FORM or fills_the_form(project.scheme, values)
    ]
    if len(usable) < shots:
        kind = "an answer to every field" if mode == FORM else f"a label for “{field.label}”"
        raise UserError(
            f"{shots} examples need as many short, undisputed training posts with {kind}. There are {len(usable)}."
        )
    return class_by_class(usable)[:shots]


def class_by_class(rows: Iterable[tuple[int, T]]) -> list[T]:
    """One of each class in turn, so that a rare class is among the first few."""
    return list(round_robin(grouped([(row, code) for code, row in rows]).values()))


def fills_the_form(scheme: Scheme, values: dict[str, Any]) -> bool:
    """Whether every field has a label, and the rule makes of those what people made of the post."""
    try:
        answers = scheme.clean(
            {field.name: values[field.name] for field in form_fields(scheme) if field.name in values}
        )
    except UserError:
        return False
    return all(values.get(name) == value for name, value in scheme.values(answers).items())


def examples_stand(prompt: Prompt) -> bool:
    """An example can be erased, or leave training when a copy of it arrives as a test post."""
    ids = list(prompt.examples.values_list("post_id", flat=True))
    return trainable(prompt.project).filter(pk__in=ids).count() == prompt.shots


def task_of(prompt: Prompt, field: str | None = None) -> Task:
    """A prompt that fills in the form answers for any field; the others only for their own."""
    if field not in (None, prompt.field) and prompt.mode != FORM:
        raise UserError(f"The prompt {prompt} asks for “{prompt.field}”, not for “{field}”.")
    scheme = prompt.scheme_version.scheme
    examples = list(prompt.examples.order_by("pk").values_list("post__text", "values"))
    return Task(scheme, single_choice(scheme, field or prompt.field), prompt.mode, prompt.instructions, examples)


def check_examples(prompt: Prompt) -> None:
    if not examples_stand(prompt):
        raise UserError(
            f"An example in {prompt} has been erased or is no longer a training post. "
            "Save the prompt again to get a version with other examples."
        )
