from typing import Any

from django.apps import AppConfig
from django.db.models.signals import post_migrate
from django.dispatch import receiver

from annotation import events
from annotation.browse import search


@receiver(post_migrate)
def install_index(sender: AppConfig, **kwargs: Any) -> None:
    if sender.label == "annotation":
        search.install_index()


@receiver(events.posts_added)
def index_posts(post_ids: list[int], **kwargs: Any) -> None:
    search.index_posts(post_ids)
