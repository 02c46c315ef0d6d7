from typing import Any

from django.dispatch import receiver

from annotation.events import periodic, posts_erased
from annotation.exporting.retention import delete_expired_exports, delete_exports
from annotation.models import Project

periodic(delete_expired_exports)


@receiver(posts_erased)
def delete_exports_of_erased_posts(project: Project, **_: Any) -> None:
    delete_exports(project.exports.all())
