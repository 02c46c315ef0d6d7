"""Creates projects and changes what their labels depend on."""

from typing import Any

from django.contrib.auth.models import User
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Max

from annotation import sql
from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.core.scheme import Scheme
from annotation.core.scheme_format import scheme_data
from annotation.core.wording import checked_name
from annotation.jobs.services import start_job
from annotation.models import Job, Project, Role, SchemeVersion, Slot
from annotation.posts import delete_posts
from annotation.queue.refitting import drop_surplus_slots
from annotation.queue.services import batch_changed
from annotation.storage import delete_folder, project_folder


@transaction.atomic
def create_project(name: str, scheme: Scheme, *, overlap: int = 1, admin: User | None = None) -> Project:
    name = checked_name(name.strip(), "A project’s name", 100)
    if Project.objects.filter(name=name).exists():
        raise UserError(f"A project named “{name}” exists already.")
    try:
        Project._meta.get_field("overlap").run_validators(overlap)
    except ValidationError:
        raise UserError("The overlap is the number of people who judge a post: from 1 to 50.") from None
    project = Project.objects.create(name=name, overlap=overlap)
    save_scheme(project, scheme, user=admin)
    if admin:
        project.members.create(user=admin, role=Role.ADMIN)
    return project


@transaction.atomic
def save_scheme(project: Project, scheme: Scheme, *, note: str = "", user: User | None = None) -> SchemeVersion:
    """Makes `scheme` the project's next version. The caller relabels."""
    sql.lock(project)
    number = (project.scheme_versions.aggregate(last=Max("number"))["last"] or 0) + 1
    version = project.scheme_versions.create(number=number, data=scheme_data(scheme), note=note, created_by=user)
    project.scheme_version = version
    project.save(update_fields=["scheme_version"])
    return version


@transaction.atomic
def save_settings(project: Project, changed: list[str], user: User) -> None:
    """Stores the named fields of `project`, and deals the posts that nobody has begun on by the new settings."""
    project.save(update_fields=changed)
    batch_changed(project)
    if "overlap" in changed:
        drop_surplus_slots(project, set(project.slots.exclude(state=Slot.State.DONE).values_list("post", flat=True)))
        Project.objects.filter(pk=project.pk).update(pool_cursor=0)
        start_relabelling(project, user)


def delete_project(reporter: Reporter, *, project_id: int) -> dict[str, Any]:
    """The job that deletes a project, and with it its own record."""
    project = Project.objects.get(pk=project_id)
    project.members.all().delete()
    reporter.progress(0, 0, "Deleting posts")
    delete_posts(project, project.posts.values_list("pk", flat=True))
    delete_folder(project_folder(project_id))
    project.delete()
    return {}


def start_relabelling(project: Project, user: User | None = None) -> Job:
    return start_job(project, "annotation.labels.relabel", {"project_id": project.pk}, title="Relabel posts", user=user)
