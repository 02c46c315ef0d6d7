"""Lists arriving posts for screening. Every import passes through here, so it stays light."""

from collections.abc import Sequence

from django.db import transaction
from django.db.models import QuerySet

from annotation import sql
from annotation.importing.erasing import erased_authors
from annotation.models import Project
from annotation.posts import NewPost, add_posts, pseudonym
from moderation.models import Screening, Setup
from moderation.setup import setup_of


def waiting(project: Project) -> QuerySet[Screening]:
    return project.screenings.filter(score=None)


def enlist(project: Project, post_ids: Sequence[int]) -> None:
    rows = [(pk, project.pk) for pk in post_ids]
    sql.insert_rows(Screening, ["post_id", "project_id"], rows, "ON CONFLICT (post_id) DO NOTHING")


def enlist_if_watching(project: Project, post_ids: Sequence[int]) -> None:
    if Setup.objects.filter(project=project, watching=True).exists():
        enlist(project, post_ids)


@transaction.atomic
def submit(project: Project, posts: Sequence[NewPost], *, origin: str) -> list[tuple[str, int | None]]:
    """Stores posts and lists them for screening. Returns each one's outcome and, unless it was refused, its id."""
    setup_of(project)
    erased = erased_authors(project)
    places = [n for n, post in enumerate(posts) if pseudonym(project, post.domain, post.author) not in erased]
    added = add_posts(project, [posts[n] for n in places], origin=origin)
    outcomes: list[tuple[str, int | None]] = [("dropped", None)] * len(posts)
    for index, (place, pk) in enumerate(zip(places, added.ids, strict=True)):
        kept = ("created" if pk in added.created else "existing", pk)
        outcomes[place] = ("conflict", None) if index in added.conflicts else kept
    enlist(project, [pk for _, pk in outcomes if pk])
    return outcomes
