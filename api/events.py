"""What a forum is told: decisions and their undoing, by webhook or by asking."""

from collections.abc import Sequence

from django.db.models import Q, QuerySet

from annotation.models import Project
from api.schemas import DecisionOut, Event, PostRef
from moderation.models import Entry

Kind = Entry.Kind


def told(project: Project) -> QuerySet[Entry]:
    """An escalation changes nothing on the forum, and neither does undoing one. Erased posts are left out."""
    kinds = Q(kind=Kind.DECIDED) | Q(kind=Kind.UNDONE) & ~Q(action=Entry.Action.ESCALATE)
    return project.case_log.filter(kinds, case__post__isnull=False).select_related("case__post")


def as_events(entries: Sequence[Entry]) -> list[Event]:
    """From rows of `told`. An undoing shares `decision_before` with what it undoes: that one is in force again."""
    restored = Entry.objects.in_bulk([entry.decision_before for entry in entries if entry.kind == Kind.UNDONE])
    events = []
    for entry in entries:
        assert entry.case
        standing = entry if entry.kind == Kind.DECIDED else restored.get(entry.decision_before)
        events.append(
            Event(
                id=entry.pk,
                type="case.decided" if entry.kind == Kind.DECIDED else "case.undone",
                time=entry.created,
                case=entry.case.pk,
                post=PostRef.of(entry.case.post),
                decision=DecisionOut.of(standing) if standing else None,
            )
        )
    return events
