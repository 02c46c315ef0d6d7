"""Every process loads this module, so it imports NumPy's users only when an event comes."""

from collections.abc import Iterable
from typing import Any

from django.dispatch import receiver

from annotation import events
from annotation.models import Project


@receiver(events.labels_redefined)
def mark_stale(project: Project, fields: Iterable[str], **_: Any) -> None:
    from models_app.training import lifecycle

    lifecycle.mark_stale(project, fields)


@receiver(events.posts_erased)
def remember_erased(post_ids: list[int], **_: Any) -> None:
    from models_app.training import lifecycle

    lifecycle.remember_erased(post_ids)
