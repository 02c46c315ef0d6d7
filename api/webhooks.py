"""Tells forums of decisions. Requests are signed as the Standard Webhooks specification says."""

import hmac
import logging
import secrets
import threading
from base64 import b64decode, b64encode
from collections.abc import Sequence
from datetime import timedelta

import orjson
from django.conf import settings
from django.db import connection
from django.db.models import Exists, OuterRef, QuerySet
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.models import Project
from annotation.posts import storable
from api.events import as_events, told
from api.models import Delivery, Webhook
from crawler.fetching.client import PRODUCT, GuardedClient
from moderation.models import Entry

State = Delivery.State
SECRET_PREFIX = "whsec_"
# The pauses between attempts: about three days in all.
RETRY_AFTER = [timedelta(seconds=s) for s in (10, 60, 300, 1800, 7200, 18_000, 36_000, 86_400, 86_400)]
PATIENCE = 10
# A sender that dies leaves its delivery to another after this long.
CLAIM = timedelta(minutes=2)
senders: dict[int, threading.Thread] = {}


def new_secret() -> str:
    return SECRET_PREFIX + b64encode(secrets.token_bytes(32)).decode()


def signature(secret: str, message_id: str, timestamp: str, body: bytes) -> str:
    key = b64decode(secret.removeprefix(SECRET_PREFIX))
    return "v1," + b64encode(hmac.digest(key, f"{message_id}.{timestamp}.".encode() + body, "sha256")).decode()


def queue_events(project: Project, entries: Sequence[Entry]) -> None:
    ids = [entry.pk for entry in entries if entry.kind in (Entry.Kind.DECIDED, Entry.Kind.UNDONE)]
    if ids and (webhooks := list(project.webhooks.all())):
        rows = list(told(project).filter(pk__in=ids).order_by("pk"))
        Delivery.objects.bulk_create(
            Delivery(
                webhook=webhook, post=entry.case.post if entry.case else None, payload=event.model_dump(mode="json")
            )
            for entry, event in zip(rows, as_events(rows), strict=True)
            for webhook in webhooks
            if webhook.domain in ("", event.post.domain)
        )


def due() -> QuerySet[Delivery]:
    return Delivery.objects.filter(state=State.WAITING, due__lte=timezone.now(), webhook__paused=False)


def guarded_client() -> GuardedClient:
    agent = f"{PRODUCT}/1 (webhook)"
    return GuardedClient(allow_private=settings.ALLOW_PRIVATE_ADDRESSES, user_agent=agent, seconds=PATIENCE)


def send_due(webhook_id: int) -> None:
    """A post's events go out in order, so that a late retry never brings back a decision that was undone."""
    before = Delivery.objects.filter(post=OuterRef("post"), webhook=webhook_id, pk__lt=OuterRef("pk"))
    in_turn = ~Exists(before.filter(state=State.WAITING))
    with guarded_client() as client:
        while (
            delivery := due()
            .filter(in_turn, webhook=webhook_id)
            .select_related("webhook")
            .order_by("due", "pk")
            .first()
        ):
            same = Delivery.objects.filter(pk=delivery.pk, state=State.WAITING, due=delivery.due)
            if same.update(due=timezone.now() + CLAIM):
                attempt(client, delivery, RETRY_AFTER)


def attempt(client: GuardedClient, delivery: Delivery, retries: Sequence[timedelta]) -> str:
    now, body = timezone.now(), orjson.dumps(delivery.payload)
    message_id, timestamp = f"msg_{delivery.uuid.hex}", str(int(now.timestamp()))
    headers = {
        "Content-Type": "application/json",
        "webhook-id": message_id,
        "webhook-timestamp": timestamp,
        "webhook-signature": signature(delivery.webhook.secret, message_id, timestamp, body),
    }
    try:
        status = client.request("POST", delivery.webhook.url, content=body, headers=headers, max_bytes=1000).status
        outcome = f"HTTP {status}" + ": redirects are not followed" * (300 <= status < 400)
    except UserError as error:
        status, outcome = 0, storable(str(error))
    if 200 <= status < 300:
        delivery.state = State.DELIVERED
    elif len(delivery.attempts) < len(retries):
        delivery.due = now + retries[len(delivery.attempts)]
    else:
        delivery.state = State.FAILED
    delivery.attempts.append({"time": f"{now:%Y-%m-%d %H:%M:%S}", "outcome": outcome})
    Delivery.objects.filter(pk=delivery.pk).update(state=delivery.state, due=delivery.due, attempts=delivery.attempts)
    return outcome


def start_senders() -> None:
    """A thread for each webhook with work, so that a slow forum holds up neither other forums nor other chores."""
    for webhook_id in due().values_list("webhook", flat=True).distinct():
        if webhook_id not in senders or not senders[webhook_id].is_alive():
            senders[webhook_id] = threading.Thread(target=send_in_thread, args=[webhook_id], daemon=True)
            senders[webhook_id].start()


def send_in_thread(webhook_id: int) -> None:
    try:
        send_due(webhook_id)
    except Exception:
        logging.exception("Webhook %s could not be sent", webhook_id)
    finally:
        connection.close()


def send_test(webhook: Webhook) -> tuple[bool, str]:
    """One attempt, at once."""
    payload = {"type": "test", "time": timezone.now().isoformat()}
    delivery = webhook.deliveries.create(payload=payload, state=State.FAILED)
    with guarded_client() as client:
        outcome = attempt(client, delivery, retries=[])
    return delivery.state == State.DELIVERED, outcome


def resend(webhook: Webhook) -> int:
    """Tries waiting and failed events again now, but for failed ones that a later event has overtaken."""
    events = webhook.deliveries.exclude(post=None)
    later = events.filter(post=OuterRef("post"), pk__gt=OuterRef("pk"))
    revived = events.filter(~Exists(later), state=State.FAILED).values("pk")
    Delivery.objects.filter(pk__in=revived).update(state=State.WAITING)
    return events.filter(state=State.WAITING).update(due=timezone.now())
