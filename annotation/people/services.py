"""Who belongs to a project, and in which role."""

from itertools import count

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from annotation import sql
from annotation.core.errors import UserError
from annotation.models import Annotation, Annotator, Member, Project, Role
from annotation.people.models import Invitation
from annotation.queue.services import batch_changed


def open_invitations() -> QuerySet[Invitation]:
    return Invitation.objects.filter(expires__gt=timezone.now())


@transaction.atomic
def accept_invitation(invitation: Invitation, user: User) -> None:
    """A member keeps their role, and leaves the link for the person that it was meant for."""
    if user.is_superuser or invitation.project.members.filter(user=user).exists():
        return
    if not open_invitations().filter(pk=invitation.pk).delete()[0]:
        raise UserError("This invitation has just been used. Ask for a new one.")
    add_member(invitation.project, user, invitation.role)


def add_member(project: Project, user: User, role: str) -> Member:
    if role != Role.MODERATOR:
        annotator_for(project, user)
    return project.members.create(user=user, role=role)


@transaction.atomic
def change_role(member: Member, role: str | None) -> None:
    """None removes the member. Their answers stay."""
    sql.lock(member.project)
    other_admins = member.project.members.filter(role=Role.ADMIN).exclude(pk=member.pk)
    if member.role == Role.ADMIN != role and not other_admins.exists():
        raise UserError("A project needs an admin. Make someone else one first.")
    if member.role == Role.ADMIN != role:
        # They have seen every open link, and could use one to come back.
        member.project.invitations.all().delete()
    if role is None:
        member.delete()
    else:
        member.role = role
        member.save()
    batch_changed(member.project)


@transaction.atomic
def set_workload(annotator: Annotator, *, quota: int | None, stage: str = "") -> None:
    """Sending someone back to the start forgets their training and test answers, so that they can retake both."""
    sql.lock(annotator.project)
    if stage == Annotator.Stage.NEW != annotator.stage:
        exercises = [Annotation.Purpose.TRAINING, Annotation.Purpose.QUALIFICATION]
        annotator.annotations.filter(purpose__in=exercises).delete()
        annotator.skips.filter(post__draws__batch__purpose__in=exercises).delete()
    annotator.quota, annotator.stage = quota, stage or annotator.stage
    annotator.save(update_fields=["quota", "stage"] if stage else ["quota"])
    batch_changed(annotator.project)


def annotator_for(project: Project, user: User) -> Annotator:
    if found := project.annotators.filter(user=user).first():
        return found
    with transaction.atomic():
        sql.lock(project)
        # An imported rater of the same name may be someone else, whose answers this person must not see.
        taken = set(project.annotators.values_list("name", flat=True))
        name = next(
            name for n in count(1) if (name := user.username if n == 1 else f"{user.username} ({n})") not in taken
        )
        return project.annotators.get_or_create(user=user, defaults={"name": name})[0]


def may_reset_password(admin: User, user: User) -> bool:
    """A reset link opens the whole account, so the admin must already rule every project that it belongs to."""
    ruled = Member.objects.filter(user=admin, role=Role.ADMIN).values("project")
    return admin.is_superuser or not (
        user.is_superuser or Member.objects.filter(user=user).exclude(project__in=ruled).exists()
    )
