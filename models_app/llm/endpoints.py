"""Which endpoint a project talks to. Each key stays with the address that it was given for."""

import os

from django.conf import settings
from django.contrib.auth.models import User

from annotation.core.errors import UserError
from annotation.models import Project
from models_app.llm.core.endpoint import OPENAI_URL, Endpoint, check_key, check_url, reaches_only_public
from models_app.llm.models import LlmEndpoint

NO_ENDPOINT = (
    "No LLM endpoint is set. Set OPENAI_API_KEY for OpenAI, or OPENAI_BASE_URL for a compatible server; "
    "an admin can also set one for the project in the LLM lab."
)


def own_settings(project: Project) -> LlmEndpoint:
    return LlmEndpoint.objects.filter(project=project).first() or LlmEndpoint(project=project)


def configured(project: Project) -> Endpoint | None:
    own = own_settings(project)
    if own.base_url:
        return Endpoint(own.base_url, own.key)
    url, key = (os.environ.get(name, "").strip() for name in ("OPENAI_BASE_URL", "OPENAI_API_KEY"))
    return Endpoint(url.rstrip("/") or OPENAI_URL, key, operators=True) if url or key else None


def endpoint_for(project: Project) -> Endpoint:
    endpoint = configured(project)
    if not endpoint:
        raise UserError(NO_ENDPOINT)
    check(endpoint, may_be_private=endpoint.operators or own_settings(project).may_be_private)
    return endpoint


def check(endpoint: Endpoint, *, may_be_private: bool) -> None:
    check_url(endpoint.base_url)
    check_key(endpoint.key)
    if not (may_be_private or settings.ALLOW_PRIVATE_ADDRESSES or reaches_only_public(endpoint.base_url)):
        raise UserError(
            f"{endpoint.host} is a private or loopback address. A site admin can set such an endpoint, "
            "or the operator can allow them with WORKBENCH_ALLOW_PRIVATE_ADDRESSES=1."
        )


def save_settings(project: Project, *, base_url: str, key: str, model: str, user: User) -> LlmEndpoint:
    """An empty key keeps the stored one, unless the address changes: it was not meant for the new host."""
    own, base_url = own_settings(project), base_url.rstrip("/")
    if key and not base_url:
        raise UserError(f"Give the address that this key is for. OpenAI's is {OPENAI_URL}.")
    if base_url != own.base_url:
        own.base_url, own.key, own.may_be_private = base_url, "", False
    own.key, own.model = key or own.key, model
    own.may_be_private |= user.is_superuser
    if base_url:
        check(Endpoint(base_url, own.key), may_be_private=own.may_be_private)
    own.save()
    return own


def usual_model(project: Project) -> str:
    latest = project.labellings.exclude(base_url="").order_by("-pk").values_list("model", flat=True)
    return own_settings(project).model or latest.first() or ""


def host(project: Project) -> str:
    """Where posts would go, for pages: they get no `Endpoint`, and so no key."""
    endpoint = configured(project)
    return endpoint.host if endpoint else ""
