"""Opens cases: for the model's flags, for users' reports and for appeals."""

from collections.abc import Sequence

from django.contrib.auth.models import User

from annotation.core.errors import UserError
from annotation.core.splits import lottery
from annotation.models import Post, Project
from annotation.posts import pseudonym
from moderation.copies import index_cases
from moderation.log import record
from moderation.models import Case, Entry, Policy, Report, Setup
from moderation.setup import find_policy, locked, urgent_pattern

State = Case.State
FORUM, MODEL = "the forum", "the model"
URGENT_RANK, SECOND_LOOK_RANK, MOST_REPORTS = 1000, 500, 100


class Conflict(UserError):
    """The case is not in a state that allows this."""


def rank_of(case: Case) -> float | None:
    """Threats, then appeals and escalations, then by reports, then by score."""
    if case.state == State.DECIDED:
        return None
    # A random check has a low score. Ranked by it, a backlog would keep it from ever being reviewed.
    within = 1 - lottery(0, "rank", str(case.post_id)) / 2 if case.audit_chance else case.score or 0.0
    second_look = case.state != State.OPEN
    return URGENT_RANK * case.urgent + SECOND_LOOK_RANK * second_look + min(case.report_count, MOST_REPORTS) + within


def store(case: Case) -> None:
    case.rank = rank_of(case)
    case.save()


def open_cases(project: Project, setup: Setup, cases: Sequence[Case], actor: str) -> None:
    """Inside `locked`, for posts that have no open case."""
    urgent = urgent_pattern(setup)
    for case in cases:
        case.urgent = case.urgent or bool(urgent.search(case.post.text))
        case.rank = rank_of(case)
    Case.objects.bulk_create(cases, batch_size=500)
    index_cases(cases)
    opened = [
        Entry(project=project, case=case, kind=Entry.Kind.OPENED, actor=actor, reason=", ".join(case.causes))
        for case in cases
    ]
    record(project, opened)


def latest_case(post: Post) -> Case | None:
    return post.cases.select_related("decision").order_by("pk").last()


def report_post(project: Project, post: Post, *, reporter: str, policy: str = "", comment: str = "") -> Case:
    """Each person counts once a post. A new report on a post that was left standing opens a new case."""
    reason = find_policy(project, policy, breach=True) if policy else None
    who = pseudonym(project, post.domain, reporter)
    with locked(project) as setup:
        case = latest_case(post)
        if case and Report.objects.filter(case__post=post, reporter=who).exists():
            return case
        if not case or (case.state == State.DECIDED and case.decision and case.decision.action != Entry.Action.REMOVE):
            scored = post.predictions.filter(run__active=True, run__field=project.scheme.main_field.name).first()
            case = Case(project=project, post=post, report_count=1)
            case.score, case.run_id = (scored.score, scored.run_id) if scored else (None, None)
            open_cases(project, setup, [case], FORUM)
        case.reports.create(reporter=who, policy=reason, comment=comment)
        case.report_count = case.reports.count()
        case.urgent = case.urgent or bool(reason and reason.kind == Policy.Kind.THREAT)
        store(case)
        named = {"policy": reason.code, "reason": reason.name} if reason else {}
        record(project, [Entry(project=project, case=case, kind=Entry.Kind.REPORTED, actor=who, note=comment, **named)])
    return case


def require_latest(case: Case) -> None:
    if newer := Case.objects.filter(post_id=case.post_id, pk__gt=case.pk).order_by("pk").last():
        raise Conflict(f"The post has a newer case, number {newer.pk}, which decides what happens to it.")


def appeal(project: Project, case_id: int, *, statement: str, user: User | None = None, actor: str = FORUM) -> Case:
    """Sends a decision to a second moderator. Asking again while that one waits changes nothing."""
    with locked(project):
        case = project.cases.select_related("decision", "post").get(pk=case_id)
        if not case.decision:
            raise Conflict("The case has no decision to appeal.")
        if case.state != State.DECIDED:
            return case
        if case.decision.decision_before:
            raise Conflict("This decision was made on appeal, and is final.")
        require_latest(case)
        case.state = State.APPEALED
        case.skipped_by.clear()
        store(case)
        by = {"user": user, "actor": user.get_username() if user else actor}
        record(project, [Entry(project=project, case=case, kind=Entry.Kind.APPEALED, note=statement, **by)])
    return case
