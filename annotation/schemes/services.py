"""Edits a project's scheme through a draft, and saves the draft as the next version."""

from collections.abc import Callable
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction

from annotation import events, sql
from annotation.adjudication import estimates
from annotation.core.errors import UserError
from annotation.core.progress import Reporter, Silent
from annotation.core.scheme import Scheme
from annotation.core.scheme_format import parse_scheme, scheme_data
from annotation.jobs.services import start_job
from annotation.labels import relabel, touch
from annotation.models import Estimate, Project, SchemeVersion
from annotation.projects.services import save_scheme
from annotation.schemes import changes
from annotation.schemes.edits import Data
from annotation.schemes.models import SchemeDraft
from annotation.schemes.safety import check_nothing_lost
from annotation.stored.services import digest

RELABEL_HANDLER = f"{__name__}.relabel_job"
# With more answers and labels than this, previews and relabelling are jobs.
MAX_LIVE_ROWS = 5000


def is_small(project: Project) -> bool:
    rows = project.annotations.all()[: MAX_LIVE_ROWS + 1].count() + project.labels.all()[: MAX_LIVE_ROWS + 1].count()
    return rows <= MAX_LIVE_ROWS


def draft_of(project: Project) -> Scheme:
    """The saved scheme, while there are no edits."""
    draft = SchemeDraft.objects.filter(project=project).first()
    return parse_scheme(draft.data) if draft else project.scheme


def fingerprint(scheme: Scheme) -> str:
    return digest(scheme_data(scheme))


def edit_draft(project: Project, change: Callable[[Data], object]) -> Scheme:
    """A change that leaves the scheme invalid, or loses answers, raises `UserError` and is not kept."""
    before = draft_of(project)
    data = before.model_dump(mode="json")
    change(data)
    after = parse_scheme(data)
    check_nothing_lost(project, before, after)
    if scheme_data(after) == scheme_data(project.scheme):
        discard_draft(project)
    else:
        SchemeDraft.objects.update_or_create(project=project, defaults={"data": scheme_data(after)})
    return after


def replace_draft(project: Project, scheme: Scheme) -> None:
    edit_draft(project, lambda data: data.update(scheme.model_dump(mode="json")))


def discard_draft(project: Project) -> None:
    SchemeDraft.objects.filter(project=project).delete()


@transaction.atomic
def save_draft(project: Project, reviewed: str, *, note: str = "", user: User | None = None) -> SchemeVersion:
    """`reviewed` is the fingerprint of the draft whose preview the user saw."""
    sql.lock(project)
    project.refresh_from_db()
    old, new = project.scheme, draft_of(project)
    if scheme_data(old) == scheme_data(new):
        raise UserError("There are no changes to save.")
    if fingerprint(new) != reviewed:
        raise UserError("The draft has changed since this preview. Review it again.")
    check_nothing_lost(project, old, new)
    version = save_scheme(project, new, note=note, user=user)
    discard_draft(project)
    touch(project)
    redefined = changes.redefined(old, new)
    if changes.affected(old, new) or old.by_name.keys() - new.by_name.keys():
        work_labels_out(project, redefined, user)
    announce(project, redefined)
    return version


def work_labels_out(project: Project, redefined: list[str], user: User | None) -> None:
    # Dawid-Skene's estimates would win over the new rule, so the majority stands in until they are fitted again.
    Estimate.objects.filter(project=project).delete()
    if is_small(project):
        relabel(Silent(), project_id=project.pk)
    else:
        params = {"project_id": project.pk, "fields": redefined}
        start_job(project, RELABEL_HANDLER, params, title="Relabel posts", user=user)
    if project.aggregation == Project.Aggregation.DAWID_SKENE:
        start_job(project, estimates.HANDLER, {"project_id": project.pk}, title="Fit Dawid-Skene again", user=user)


def relabel_job(reporter: Reporter, *, project_id: int, fields: list[str]) -> dict[str, Any]:
    result = relabel(reporter, project_id=project_id)
    # Again, for any run that read the labels while they were half changed.
    announce(Project.objects.get(pk=project_id), fields)
    return result


def announce(project: Project, fields: list[str]) -> None:
    if fields:
        events.labels_redefined.send(Project, project=project, fields=fields)
