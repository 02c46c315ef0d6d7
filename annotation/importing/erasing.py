"""Erases an author's posts, as the right to be forgotten asks."""

from annotation.models import Project


def erased_authors(project: Project) -> set[str]:
    return set(project.erased_authors.values_list("pseudonym", flat=True))
