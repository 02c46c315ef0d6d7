"""What a moderator does with cases. Call all of it inside `setup.locked`."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.models import Project, Role
from moderation.cases import Conflict, rank_of, require_latest, store
from moderation.copies import index_cases, near_copies
from moderation.events import recorded
from moderation.log import record
from moderation.models import Band, Case, Entry
from moderation.setup import find_policy

State, Kind, Action = Case.State, Entry.Kind, Entry.Action
LEASE = timedelta(minutes=15)
RULINGS = (Kind.DECIDED, Kind.ESCALATED)


@dataclass(frozen=True)
class Moderator:
    project: Project
    user: User
    is_admin: bool


@dataclass(frozen=True)
class Ruling:
    action: str
    policy: str
    token: str
    note: str = ""
    reply: str = ""


def backlog(project: Project) -> QuerySet[Case]:
    return project.cases.filter(rank__isnull=False)


def is_free(case: Case, user: User) -> bool:
    return case.holder_id in (None, user.pk) or not case.held_until or case.held_until < timezone.now()


def allowed(me: Moderator) -> QuerySet[Case]:
    """Escalated cases are for admins, and nobody hears an appeal against their own decision."""
    cases = backlog(me.project).filter(~Exists(Entry.objects.filter(pk=OuterRef("decision"), user=me.user)))
    return cases if me.is_admin else cases.exclude(state=State.ESCALATED)


def held(me: Moderator) -> QuerySet[Case]:
    return me.project.cases.filter(holder=me.user)


def release(me: Moderator) -> None:
    held(me).update(holder=None, held_until=None)


def hold(me: Moderator, case: Case) -> Case:
    release(me)
    case.holder, case.held_until = me.user, timezone.now() + LEASE
    case.save(update_fields=["holder", "held_until"])
    return case


def queue_of(me: Moderator) -> QuerySet[Case]:
    free = Q(holder=None) | Q(held_until__lt=timezone.now())
    return allowed(me).filter(free).exclude(skipped_by=me.user).order_by("-rank", "pk")


def next_case(me: Moderator) -> Case | None:
    """The case that they hold, else the first that is free."""
    case = held(me).first()
    if not case or not allowed(me).filter(pk=case.pk).exists():
        case = queue_of(me).select_related("post").first()
    return case and hold(me, case)


def take(me: Moderator, case_id: int) -> Case:
    if not (case := allowed(me).filter(pk=case_id).first()):
        raise Conflict("That case is decided, or waits for an admin or for a second moderator.")
    if not is_free(case, me.user):
        raise Conflict("Another moderator has that case open.")
    return hold(me, case)


def skip(me: Moderator, case_id: int) -> None:
    for case in held(me).filter(pk=case_id):
        case.skipped_by.add(me.user)
        release(me)


def forget_skips(me: Moderator) -> None:
    Case.skipped_by.through.objects.filter(user=me.user, case__project=me.project).delete()


def decide(me: Moderator, case_id: int, ruling: Ruling, copy_ids: Sequence[int] = ()) -> int:
    """Decides the held case, and those of its near-copies that are named and still free. Returns how many in all."""
    if repeated := Entry.objects.filter(token=ruling.token).count():
        return repeated
    policy = find_policy(me.project, ruling.policy, breach=ruling.action != Action.KEEP)
    if not (case := allowed(me).filter(pk=case_id, holder=me.user).select_related("post").first()):
        raise Conflict("You were away, and another moderator took that case. Your decision was not saved.")
    escalating = ruling.action == Action.ESCALATE
    if escalating:
        check_escalation(case)
    copies = [c for c in near_copies(case) if c.pk in copy_ids and is_free(c, me.user)] if copy_ids else []
    shared = {
        **{"project": me.project, "user": me.user, "actor": me.user.get_username(), "token": ruling.token},
        **{"action": ruling.action, "policy": policy.code, "reason": policy.name, "note": ruling.note},
        **({"kind": Kind.ESCALATED} if escalating else {"kind": Kind.DECIDED, "label": policy.label}),
    }
    entries = [Entry(case=c, state_before=c.state, decision_before=c.decision_id, **shared) for c in [case, *copies]]
    # A reply is written to one author.
    entries[0].reply = "" if escalating else ruling.reply
    apply(me.project, entries)
    if escalating:
        for passed_on in [case, *copies]:
            passed_on.skipped_by.add(me.user)
    return len(entries)


def check_escalation(case: Case) -> None:
    if case.state == State.ESCALATED:
        raise UserError("This case is escalated already. Decide it, or skip it.")
    if case.decision and case.decision.user_id:
        is_admin = Q(is_superuser=True) | Q(memberships__project=case.project, memberships__role=Role.ADMIN)
        if not User.objects.filter(is_admin, is_active=True).exclude(pk=case.decision.user_id).exists():
            raise UserError("No admin could hear this appeal: nobody hears one against their own decision. Decide it.")


def apply(project: Project, entries: list[Entry]) -> None:
    """Logs rulings and moves their cases on."""
    Entry.objects.bulk_create(entries)
    for entry in entries:
        case = entry.case
        assert case
        if entry.kind == Kind.DECIDED:
            case.state, case.decision = State.DECIDED, entry
        else:
            case.state = State.ESCALATED
        case.holder, case.held_until, case.rank = None, None, rank_of(case)
        case.save(update_fields=["state", "decision", "holder", "held_until", "rank"])
    Band.objects.filter(case__in=[entry.case_id for entry in entries]).delete()
    recorded.send(Entry, project=project, entries=entries)


def standing_ruling(case: Case) -> Entry | None:
    """The case's last step, if that is one that can be undone."""
    last = case.entries.exclude(kind__in=[Kind.OPENED, Kind.REPORTED]).order_by("pk").last()
    return last if last and last.kind in RULINGS else None


@transaction.atomic
def undo(me: Moderator, rulings: Sequence[Entry], token: str | None = None) -> None:
    """Puts all of the cases back as they were, or none. Moderators undo their own rulings, and admins anybody's."""
    entries = []
    for ruling in rulings:
        case = me.project.cases.select_related("post").filter(pk=ruling.case_id or 0).first()
        if not case or standing_ruling(case) != ruling:
            raise Conflict(f"That cannot be undone: case {ruling.case_id} has moved on since.")
        if not me.is_admin and ruling.user_id != me.user.pk:
            raise UserError("Only whoever made a decision, or an admin, can undo it. You can appeal it.")
        require_latest(case)
        case.state, case.decision_id = ruling.state_before, ruling.decision_before
        case.holder = case.held_until = None
        store(case)
        case.skipped_by.remove(me.user)
        index_cases([case] if case.state == State.OPEN else [])
        undone = {name: getattr(ruling, name) for name in ("action", "policy", "reason", "decision_before")}
        by = {"token": token, "user": me.user, "actor": me.user.get_username()}
        entries.append(Entry(project=me.project, case=case, kind=Kind.UNDONE, **undone, **by))
    record(me.project, entries)


def own_rulings(me: Moderator) -> QuerySet[Entry]:
    """Without those on a case where a step was undone later."""
    later = Entry.objects.filter(case=OuterRef("case"), kind=Kind.UNDONE, pk__gt=OuterRef("pk"))
    return Entry.objects.filter(~Exists(later), user=me.user, project=me.project, kind__in=RULINGS)


def undo_last(me: Moderator, token: str) -> None:
    """Undoes the moderator's last key press, near-copies and all, and hands them that case again."""
    if Entry.objects.filter(token=token).exists():
        return
    if not (last := own_rulings(me).order_by("created", "pk").last()):
        raise UserError("There is nothing to undo.")
    rulings = list(own_rulings(me).filter(token=last.token).order_by("pk"))
    undo(me, rulings, token)
    take(me, rulings[0].case_id or 0)


def decided_today(me: Moderator) -> int:
    """Near-copies that were decided together count once, as they were read once."""
    midnight = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0)
    return own_rulings(me).filter(created__gte=midnight).values("token").distinct().count()
