"""Rows for browse/post_list.html, and a whole page for any list of post ids."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import redirect, render

from annotation.access import ProjectRequest
from annotation.browse.words import marked, parse_query
from annotation.core.scheme import Scheme
from annotation.display.paging import paged
from annotation.models import Label, Post, Project
from annotation.predictions import Predicted, RunInfo, store
from annotation.sampling.services import send_posts, start_sending, summary
from annotation.stored.models import StoredReport

EXCERPT_LENGTH = 600
PAGE_SIZE = 30
SENT_AT_ONCE = 2000


@dataclass(frozen=True)
class Badge:
    text: str
    tone: str = ""


@dataclass(frozen=True)
class PostRow:
    post: Post
    # (text, whether the search looks for it)
    pieces: list[tuple[str, bool]]
    badges: list[Badge]


def post_rows(
    project: Project, post_ids: Sequence[int], *, query: str = "", run_id: int | None = None
) -> list[PostRow]:
    """One page of posts, in the given order, each with its label and the prediction of a run."""
    ids = [int(pk) for pk in post_ids]
    posts = Post.objects.defer("meta", "quoted").in_bulk(ids)
    labels = Label.objects.in_bulk(ids)
    run = next((run for run in store().published_runs(project) if run.id == run_id), None) if run_id else None
    predictions = store().read_predictions(run.id, ids) if run else {}
    requirements, rows = parse_query(query), []
    for post in (posts[pk] for pk in ids if pk in posts and posts[pk].project_id == project.pk):
        badges = label_badges(project.scheme, labels.get(post.pk))
        if run and post.pk in predictions:
            badges.append(Badge(f"{run.name}: {prediction_text(project.scheme, run, predictions[post.pk])}", "accent"))
        rows.append(PostRow(post, excerpt(marked(post.text, requirements)), badges))
    return rows


def excerpt(pieces: list[tuple[str, bool]]) -> list[tuple[str, bool]]:
    """A long post is cut down to the part round its first match."""
    if len(pieces) > 1 and len(pieces[0][0]) > EXCERPT_LENGTH / 2:
        pieces = [("… " + pieces[0][0][-EXCERPT_LENGTH // 4 :], False), *pieces[1:]]
    kept: list[tuple[str, bool]] = []
    room = EXCERPT_LENGTH
    for text, hit in pieces:
        if len(text) > room:
            return [*kept, (text[:room] + " …", hit)]
        kept.append((text, hit))
        room -= len(text)
    return kept


def label_badges(scheme: Scheme, label: Label | None) -> list[Badge]:
    if not label:
        return []
    main, badges = scheme.main_field, []
    if (value := label.values.get(main.name)) is not None:
        plain = main.name_of(value) not in ("yes", "no") and main.name == "hate"
        text = main.name_of(value) if plain else f"{main.label}: {main.name_of(value)}"
        badges.append(Badge(text, "bad" if main.is_binary and value else ""))
    if label.disputed:
        tie = "tied" if value is None else "tied on another field"
        badges.append(Badge(tie if label.has_tie else "disputed", "warn"))
    return badges


def prediction_text(scheme: Scheme, run: RunInfo, predicted: Predicted) -> str:
    if predicted.label is None:
        return predicted.outcome.replace("_", " ")
    name = scheme.field(run.field).name_of(predicted.label) if run.field in scheme.by_name else str(predicted.label)
    return name if predicted.score is None else f"{name} ({predicted.score:.2f})"


def post_list_page(
    request: ProjectRequest,
    project: Project,
    post_ids: Sequence[int],
    title: str,
    *,
    lookup: StoredReport | None = None,
) -> HttpResponse:
    """Shows the posts in order. The page posts back to its own address to send them to a batch.

    `lookup` is what found them, if a job may have had to.
    """
    if request.method == "POST":
        details: dict[str, Any] = {"name": request.POST.get("name", ""), "description": title}
        if len(post_ids) > SENT_AT_ONCE:
            return redirect(start_sending(project, post_ids, user=request.user, **details))
        batch = send_posts(project, post_ids, user=request.user, **details)
        messages.success(request, summary(batch))
        return redirect("batch", project.pk, batch.pk)
    page = paged(request, post_ids, PAGE_SIZE)
    context: dict[str, Any] = {"title": title, "page": page, "rows": post_rows(project, page.rows)}
    return render(request, "browse/chosen.html", context | {"count": len(post_ids), "lookup": lookup})
