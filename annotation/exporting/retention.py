"""Stored exports go after a week, and as soon as any of the project's posts is erased."""

from datetime import timedelta

from django.db.models import QuerySet
from django.utils import timezone

from annotation.exporting.models import Export
from annotation.models import Project

KEPT_FOR = timedelta(days=7)


def delete_exports(exports: QuerySet[Export]) -> None:
    for export in exports:
        export.file.delete(save=False)
        export.delete()


def delete_expired_exports() -> None:
    delete_exports(Export.objects.filter(created__lt=timezone.now() - KEPT_FOR))


def delete_all_exports(project: Project) -> None:
    """Any of them may hold a post that has been erased."""
    delete_exports(project.exports.all())
