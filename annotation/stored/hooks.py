from typing import Any

from django.dispatch import receiver

from annotation import events
from annotation.models import Project
from annotation.stored import services


@receiver(events.posts_erased)
def forget_erased(project: Project, **_: Any) -> None:
    services.forget(project)
