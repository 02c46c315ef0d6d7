"""Posts, reports, cases, decisions and appeals."""

from typing import Any

from django.shortcuts import get_object_or_404
from ninja import Query, Router

from annotation.posts import NewPost
from api.errors import Refused
from api.events import as_events, told
from api.keys import ApiKey, KeyRequest
from api.models import Scope
from api.routes.common import domain_of, replies
from api.schemas import (
    AppealIn,
    CaseOut,
    CasePage,
    CaseState,
    Domain,
    EventPage,
    Id,
    Paging,
    PolicyOut,
    PolicyPage,
    PostsIn,
    PostsOut,
    ReportIn,
)
from moderation import cases, intake, screening
from moderation.models import Case, Screening
from moderation.setup import Unavailable, setup_of

router = Router(auth=ApiKey(Scope.READ), tags=["Moderation"])
may_submit = ApiKey(Scope.SUBMIT)
KEPT = "The posts are kept and will be screened as soon as possible; sending them again is harmless."


class CaseQuery(Paging):
    state: CaseState | None = None
    post: Id | None = None
    domain: Domain = None


@router.post("/posts", auth=may_submit, response=replies(PostsOut, 503))
def submit_posts(request: KeyRequest, body: PostsIn) -> Any:
    """Stores and scores posts, and opens a case for each flag. A post sent twice is stored once. Scope: `submit`.

    On a 503 the posts are kept, and screened later.
    """
    key = request.auth
    posts = [
        NewPost(post.id, domain=domain_of(request, post.domain), **post.model_dump(exclude={"id", "domain"}))
        for post in body.posts
    ]
    outcomes = intake.submit(key.project, posts, origin=f"api:{key.pk}")
    ids = [pk for _, pk in outcomes if pk]
    try:
        screening.screen(key.project, ids)
    except Unavailable as error:
        raise type(error)(f"{error} {KEPT}") from error
    found: dict[int | None, dict[str, Any]] = {
        pk: {"score": score, "flagged": flagged}
        for pk, score, flagged in Screening.objects.filter(post__in=ids).values_list("post", "score", "flagged")
    }
    for post_id, case_id in Case.objects.filter(post__in=ids).order_by("pk").values_list("post", "pk"):
        found[post_id]["case"] = case_id
    return {
        "posts": [
            {"id": post.external_id, "domain": post.domain, "status": status, **found.get(pk, {})}
            for post, (status, pk) in zip(posts, outcomes, strict=True)
        ]
    }


@router.post("/reports", auth=may_submit, response=replies(CaseOut))
def report_post(request: KeyRequest, body: ReportIn) -> Any:
    """Adds a user’s report to the post’s case, and opens one if need be. It needs no model. Scope: `submit`."""
    project, domain = request.auth.project, domain_of(request, body.domain)
    if not (post := project.posts.filter(domain=domain, external_id=body.post).first()):
        raise Refused(404, "not_found", f"The domain “{domain}” has no post “{body.post}”. Submit it first.")
    return CaseOut.of(
        cases.report_post(project, post, reporter=body.reporter, policy=body.policy, comment=body.comment)
    )


@router.get("/cases", response=replies(CasePage))
def list_cases(request: KeyRequest, query: Query[CaseQuery]) -> Any:
    """Oldest first. Scope: `read`."""
    found = request.auth.project.cases.select_related("post", "decision")
    if query.state:
        found = found.filter(state=query.state)
    if query.post:
        post = request.auth.project.posts.filter(domain=domain_of(request, query.domain), external_id=query.post)
        found = found.filter(pk__in=Case.objects.filter(post__in=post).values("pk"))
    elif query.domain is not None:
        found = found.filter(post__domain=query.domain)
    return query.page(found, lambda rows: map(CaseOut.of, rows))


@router.get("/cases/{int:case_id}", response=replies(CaseOut))
def get_case(request: KeyRequest, case_id: int) -> Any:
    """Scope: `read`."""
    return CaseOut.of(get_object_or_404(request.auth.project.cases, pk=case_id))


@router.post("/cases/{int:case_id}/appeal", auth=may_submit, response=replies(CaseOut))
def appeal_decision(request: KeyRequest, case_id: int, body: AppealIn) -> Any:
    """Sends a decision to a second moderator, once. It stands until that one has decided. Scope: `submit`."""
    case = get_object_or_404(request.auth.project.cases, pk=case_id)
    return CaseOut.of(cases.appeal(request.auth.project, case.pk, statement=body.statement))


@router.get("/decisions", response=replies(EventPage))
def list_decisions(request: KeyRequest, query: Query[Paging]) -> Any:
    """Decisions and undoings, oldest first: what webhooks tell, for a forum that would rather ask. Scope: `read`."""
    return query.page(told(request.auth.project), as_events)


@router.get("/policies", auth=ApiKey(Scope.READ, Scope.SUBMIT), response=replies(PolicyPage))
def list_policies(request: KeyRequest, query: Query[Paging]) -> Any:
    """The reasons for decisions. A report can name one that is a breach. Scope: `read` or `submit`."""
    setup_of(project := request.auth.project)
    offered = project.policies.filter(retired=False)
    return query.page(offered, lambda rows: (PolicyOut(code=p.code, name=p.name, breach=p.is_breach) for p in rows))
