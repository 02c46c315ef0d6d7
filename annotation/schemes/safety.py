"""Refuses an edit that would leave stored answers without their field or option."""

from collections.abc import Callable

from django.db.models import Q

from annotation.browse.filters import has_code
from annotation.core.errors import UserError
from annotation.core.scheme import Field, Scheme
from annotation.models import Adjudication, Annotation, Gold, Project, Revision

CHOICE_OF_ONE = {"single", "ordinal"}


def check_nothing_lost(project: Project, old: Scheme, new: Scheme) -> None:
    for name, field in old.by_name.items():
        if name not in project.scheme.by_name:
            continue
        kept = new.by_name.get(name)
        if kept is None:
            remedy = "" if old.is_derived(name) else " Retire it instead."
            refuse_if_used(project, field, None, f"“{field.label}” cannot be removed", remedy)
        elif kept.type != field.type and not {kept.type, field.type} <= CHOICE_OF_ONE:
            refuse_if_used(project, field, None, f"“{field.label}” cannot change its type", " Add a new field instead.")
        else:
            saved = {option.code for option in project.scheme.field(name).options}
            for option in field.options:
                if option.code in saved - {other.code for other in kept.options}:
                    problem = f"The option “{option.label}” of “{field.label}” cannot be removed"
                    refuse_if_used(project, field, option.code, problem, " Retire it, or merge it into another.")


def refuse_if_used(project: Project, field: Field, code: int | None, problem: str, remedy: str) -> None:
    def used(column: str) -> Q:
        return Q((f"{column}__has_key", field.name)) if code is None else has_code(field, column, [code])

    if run := project.runs.filter(field=field.name).first():
        raise UserError(f"{problem}: the run “{run.name}” predicts it.{remedy}")
    if any_stored(project, used):
        raise UserError(f"{problem}: stored answers use it.{remedy}")


def any_stored(project: Project, used: Callable[[str], Q]) -> bool:
    tables = [
        Gold.objects.filter(project=project),
        Adjudication.objects.filter(project=project),
        Annotation.objects.filter(project=project),
        Revision.objects.filter(annotation__project=project),
    ]
    return any(rows.filter(used("answers")).exists() for rows in tables)
