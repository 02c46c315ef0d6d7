"""Makes and checks API keys. Their limits are counted in the database, so they hold across processes and hosts."""

import secrets
import time
from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from hashlib import sha256
from typing import Any

from django.contrib.auth.models import User
from django.db import transaction
from django.http import HttpRequest
from django.utils import timezone
from ninja.security import HttpBearer

from annotation import sql
from annotation.models import Job, Project
from api.errors import Refused
from api.models import Key, Scope

PREFIX = "hsw_"
COUNT_REQUEST = (
    "UPDATE api_key SET used = CASE WHEN minute >= %(now)s THEN used + 1 ELSE 1 END,"
    " minute = CASE WHEN minute > %(now)s THEN minute ELSE %(now)s END"
    " WHERE id = %(id)s AND (minute < %(now)s OR used < per_minute)"
)


class KeyRequest(HttpRequest):
    """The type of a request inside a route."""

    auth: Key


def digest(text: str) -> str:
    """A key is 256 random bits, so a slow hash would add nothing."""
    return sha256(text.encode()).hexdigest()


def create_key(project: Project, *, name: str, scopes: Sequence[str], user: User | None = None, **limits: Any) -> str:
    secret = PREFIX + secrets.token_urlsafe(32)
    project.api_keys.create(
        name=name, scopes=list(scopes), start=secret[:10], digest=digest(secret), created_by=user, **limits
    )
    return secret


def revoke(key: Key) -> None:
    Key.objects.filter(pk=key.pk, revoked=None).update(revoked=timezone.now())


def last_used(key: Key) -> datetime | None:
    return datetime.fromtimestamp(60 * key.minute, UTC) if key.minute else None


def count_request(key: Key) -> None:
    minute, second = divmod(int(time.time()), 60)
    is_spent = key.minute == minute and key.used >= key.per_minute
    if is_spent or not sql.execute(COUNT_REQUEST, {"id": key.pk, "now": minute}):
        message = f"This key may make {key.per_minute:,} requests a minute."
        raise Refused(429, "rate_limit_exceeded", message, {"Retry-After": str(60 - second)})


class ApiKey(HttpBearer):
    """Lets in a key that has any of the scopes."""

    def __init__(self, *scopes: Scope) -> None:
        super().__init__()
        self.scopes = scopes

    def authenticate(self, request: HttpRequest, token: str) -> Key | None:
        try:
            key = Key.objects.select_related("project").get(digest=digest(token.strip()), revoked=None)
        except Key.DoesNotExist:
            return None
        count_request(key)
        if not set(key.scopes) & set(self.scopes):
            raise Refused(403, "missing_scope", f"This needs a key with the scope {' or '.join(self.scopes)}.")
        return key


def start_once(key: Key, token: str | None, request: str, start: Callable[[], Job]) -> Job:
    """A repeated request with the same token gets the job that the first one started."""
    if not token:
        return start()
    with transaction.atomic():
        sql.lock(key)
        if not (receipt := key.receipts.filter(token=token).first()):
            receipt = key.receipts.create(token=token, request=digest(request), job=start())
    if receipt.request != digest(request):
        raise Refused(409, "conflict", "This Idempotency-Key was used for another request.")
    return receipt.job
