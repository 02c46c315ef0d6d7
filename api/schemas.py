"""What requests and replies hold. The descriptions appear in the API reference."""

from collections.abc import Callable, Iterable
from datetime import UTC, datetime
from typing import Annotated, Any, Literal

from django.db.models import QuerySet
from pydantic import AfterValidator, AwareDatetime, BaseModel, Field

from annotation.models import Job, Post
from annotation.posts import MAX_POST_LENGTH
from annotation.sql import MAX_INTEGER
from moderation.models import Case, Entry

MAX_BATCH = 128
Name = Annotated[str, Field(max_length=200)]
Id = Annotated[str, Field(min_length=1, max_length=200, coerce_numbers_to_str=True)]
Ref = Annotated[str, Field(max_length=200, coerce_numbers_to_str=True)]
Text = Annotated[str, Field(max_length=MAX_POST_LENGTH)]
Comment = Annotated[str, Field(max_length=2000)]
Domain = Annotated[Name | None, Field(description="The forum. The default is the key’s domain.")]
CaseState = Literal["open", "escalated", "appealed", "decided"]
Action = Literal["keep", "remove", "warn"]


def in_utc(time: datetime) -> datetime:
    if not 1900 < time.year < 3000:
        raise ValueError("the year is out of range")
    return time.astimezone(UTC)


class Strict(BaseModel, extra="forbid"):
    """A misspelt field is an error, and not a silent default."""


class Problem(BaseModel):
    message: str
    type: str
    param: str | None
    code: str


class Error(BaseModel):
    error: Problem


class Paging(BaseModel):
    after: int = Field(0, ge=0, le=MAX_INTEGER, description="The `next` of the page before.")
    limit: int = Field(100, ge=1, le=500)

    def page(self, rows: QuerySet[Any], show: Callable[[list[Any]], Iterable[Any]]) -> dict[str, Any]:
        found = list(rows.filter(pk__gt=self.after).order_by("pk")[: self.limit + 1])
        shown = found[: self.limit]
        last = shown[-1].pk if shown else self.after
        return {"items": list(show(shown)), "next": last, "has_more": len(found) > self.limit}


class Page(BaseModel):
    next: int = Field(description="Pass it as `after` for the next page, or later for whatever is new.")
    has_more: bool


class PostIn(Strict):
    id: Id = Field(description="The forum’s own id. Send an edited post under a new one, such as `812-2`.")
    text: Text = Field(min_length=1)
    domain: Domain = None
    author: Ref = Field("", description="Stored only as a pseudonym.")
    thread: Ref = ""
    position: int = Field(0, ge=0, lt=2**31, description="The post’s place in its thread.")
    subforum: Ref = ""
    time: Annotated[AwareDatetime, AfterValidator(in_utc)] | None = None
    url: Comment = ""
    quoted: Text = Field("", description="What the post quotes. It is shown, and not scored.")


class PostsIn(Strict):
    posts: list[PostIn] = Field(min_length=1, max_length=MAX_BATCH)


class PostOut(BaseModel):
    id: str
    domain: str
    status: Literal["created", "existing", "conflict", "dropped"] = Field(
        description="`conflict`: the id is stored with another text, which stays. `dropped`: the author is erased."
    )
    score: float | None = None
    flagged: bool | None = None
    case: int | None = Field(None, description="The post’s latest case.")


class PostsOut(BaseModel):
    posts: list[PostOut]


class ReportIn(Strict):
    post: Id = Field(description="The forum’s id of a post that was submitted, imported or crawled.")
    domain: Domain = None
    reporter: Id = Field(description="Who reports. Each counts once a post, and is stored only as a pseudonym.")
    policy: Name = Field("", description="The code of a breach, from `/policies`.")
    comment: Comment = ""


class AppealIn(Strict):
    statement: Comment = ""


class PostRef(BaseModel):
    id: str
    domain: str
    thread: str
    url: str

    @classmethod
    def of(cls, post: Post) -> "PostRef":
        return cls(id=post.external_id, domain=post.domain, thread=post.thread, url=post.url)


class DecisionOut(BaseModel):
    id: int
    action: Action
    policy: str
    reason: str
    reply: str = Field(description="What the moderator chose to tell the author, or nothing.")
    on_appeal: bool
    time: datetime

    @classmethod
    def of(cls, entry: Entry) -> "DecisionOut":
        named = {name: getattr(entry, name) for name in ("id", "action", "policy", "reason", "reply")}
        return cls(**named, on_appeal=bool(entry.decision_before), time=entry.created)


class CaseOut(BaseModel):
    id: int
    post: PostRef
    state: CaseState
    causes: list[str] = Field(description="Any of `flagged`, `reported` and `random check`.")
    urgent: bool
    score: float | None
    reports: int
    opened: datetime
    decision: DecisionOut | None = Field(description="The decision in force.")

    @classmethod
    def of(cls, case: Case) -> "CaseOut":
        return cls(
            **{name: getattr(case, name) for name in ("id", "state", "causes", "urgent", "score", "opened")},
            post=PostRef.of(case.post),
            reports=case.report_count,
            decision=DecisionOut.of(case.decision) if case.decision else None,
        )


class CasePage(Page):
    items: list[CaseOut]


class Event(BaseModel):
    """A decision, or the undoing of one. Webhooks carry the same."""

    id: int = Field(description="Later events have higher ids.")
    type: Literal["case.decided", "case.undone"]
    time: datetime
    case: int
    post: PostRef
    decision: DecisionOut | None = Field(description="The decision in force after this event. None: show the post.")


class EventPage(Page):
    items: list[Event]


class PolicyOut(BaseModel):
    code: str
    name: str
    breach: bool


class PolicyPage(Page):
    items: list[PolicyOut]


class JobOut(BaseModel):
    id: int
    title: str
    state: Job.State
    done: float
    total: float
    seconds_left: float | None
    message: str
    error: str
    result: dict[str, Any] | None
    created: datetime
    finished: datetime | None

    @classmethod
    def of(cls, job: Job) -> "JobOut":
        return cls.model_validate(job, from_attributes=True)


class JobPage(Page):
    items: list[JobOut]
