from collections.abc import Sequence
from typing import Any

from django.dispatch import receiver

from annotation.events import periodic
from annotation.models import Project
from moderation.log import recorded
from moderation.models import Entry

# `api.webhooks` brings an HTTP client, which most commands have no use for, so it is imported when it is needed.


@periodic
def send_webhooks() -> None:
    from api.webhooks import start_senders

    start_senders()


@receiver(recorded)
def tell_forums(project: Project, entries: Sequence[Entry], **_: Any) -> None:
    from api.webhooks import queue_events

    queue_events(project, entries)
