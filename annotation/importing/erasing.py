"""Erases an author's posts, with everything that holds their words."""

from dataclasses import dataclass
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.db.models import Count

from annotation.core.chunks import chunked
from annotation.core.progress import Reporter
from annotation.domains import domains
from annotation.importing.models import ErasedAuthor, Import
from annotation.jobs.services import start_job
from annotation.models import Job, Post, Project, Role
from annotation.posts import delete_posts, pseudonym

# Shorter quotes, such as "yes", could be anybody's.
MIN_QUOTE_CHARACTERS = 12


@dataclass(frozen=True)
class Trace:
    project: Project
    domain: str
    pseudonym: str
    posts: int


def erased_authors(project: Project) -> set[str]:
    return set(project.erased_authors.values_list("pseudonym", flat=True))


def administered_by(user: User) -> list[Project]:
    everything = Project.objects.order_by("name")
    return list(everything if user.is_superuser else everything.filter(members__user=user, members__role=Role.ADMIN))


def find_author(projects: list[Project], author: str) -> list[Trace]:
    """Where a name or pseudonym has posts. One name on two forums may be two people, so each domain is listed."""
    traces = []
    for project in projects:
        pseudonyms = {pseudonym(project, domain, author) for domain in domains(project)}
        # Pseudonyms are the project's own. Naming it too would draw SQLite's planner away from the index of authors.
        posts = Post.objects.exclude(author="").filter(author__in=pseudonyms)
        counts = posts.values_list("author", "project_id", "domain").annotate(Count("pk"))
        traces += [Trace(project, domain, name, n) for name, owner, domain, n in counts if owner == project.pk]
    return traces


@transaction.atomic
def start_erasing(project: Project, pseudonyms: list[str], user: User) -> Job:
    erased = [ErasedAuthor(project=project, pseudonym=name) for name in pseudonyms]
    ErasedAuthor.objects.bulk_create(erased, ignore_conflicts=True)
    params = {"project_id": project.pk, "pseudonyms": pseudonyms}
    return start_job(project, f"{__name__}.erase", params, title="Erase an author's posts", user=user)


def erase(reporter: Reporter, *, project_id: int, pseudonyms: list[str]) -> dict[str, Any]:
    project = Project.objects.get(pk=project_id)
    posts = project.posts.exclude(author="").filter(author__in=pseudonyms)
    threads = list(posts.exclude(thread="").values_list("domain", "thread").distinct())
    quotes = 0
    for done, (domain, thread) in enumerate(threads):
        reporter.progress(done, len(threads), "Removing quotes of their posts")
        quotes += _remove_quotes(project, domain, thread, pseudonyms)
    post_ids = list(posts.values_list("pk", flat=True))
    reporter.progress(0, 0, f"Erasing {len(post_ids):,} posts")
    delete_posts(project, post_ids)
    # A file that waits to be imported may hold their posts too.
    for record in project.imports.filter(state=Import.State.DRAFT).exclude(upload=""):
        record.upload.delete(save=False)
        record.delete()
    return {
        "summary": f"Posts erased, with their labels and predictions: {len(post_ids):,}. Quotes removed: {quotes:,}."
    }


def _remove_quotes(project: Project, domain: str, thread: str, pseudonyms: list[str]) -> int:
    posts = project.posts.filter(domain=domain, thread=thread)
    theirs = [" ".join(text.split()) for text in posts.filter(author__in=pseudonyms).values_list("text", flat=True)]

    def is_theirs(quoted: str) -> bool:
        lines = [" ".join(line.split()) for line in quoted.splitlines()]
        pairs = ((a, b) for line in lines for text in theirs for a, b in ((line, text), (text, line)))
        return any(len(part) >= MIN_QUOTE_CHARACTERS and part in whole for part, whole in pairs)

    others = posts.exclude(quoted="").exclude(author__in=pseudonyms).values_list("pk", "quoted")
    quoting = [pk for pk, quoted in others if is_theirs(quoted)]
    return sum(Post.objects.filter(pk__in=ids).update(quoted="") for ids in chunked(quoting))
