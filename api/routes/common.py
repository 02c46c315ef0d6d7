from typing import Any

from api.keys import KeyRequest
from api.schemas import Error

REFUSALS = (400, 401, 403, 404, 409, 413, 422, 429)


def replies(shape: Any, *more: int) -> dict[Any, Any]:
    """A route's statuses, for the schema."""
    return {200: shape, frozenset({*REFUSALS, *more}): Error}


def domain_of(request: KeyRequest, given: str | None) -> str:
    return request.auth.domain if given is None else given
