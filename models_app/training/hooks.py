from collections.abc import Iterable
from typing import Any

from django.dispatch import receiver

from annotation import events
from annotation.models import Project
from models_app.training import lifecycle


@receiver(events.labels_redefined)
def mark_stale(project: Project, fields: Iterable[str], **_: Any) -> None:
    lifecycle.mark_stale(project, fields)
