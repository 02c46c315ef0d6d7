import json
from typing import Any

from django.http import HttpRequest
from ninja import NinjaAPI, Swagger
from ninja.parser import Parser

from annotation.posts import storable
from api import errors
from api.routes import cases, jobs, scoring

DESCRIPTION = """Connects a forum to a project. The model only flags: people decide.

Send a project’s key as `Authorization: Bearer KEY`. An admin makes keys and webhooks under “Flags and API”."""


class StorableJson(Parser):
    def parse_body(self, request: HttpRequest) -> Any:
        return cleaned(json.loads(request.body))


def cleaned(value: Any) -> Any:
    """Forums do send NUL and halves of emoji, which no database takes."""
    if isinstance(value, dict):
        return {storable(name): cleaned(item) for name, item in value.items()}
    if isinstance(value, list):
        return [cleaned(item) for item in value]
    return storable(value) if isinstance(value, str) else value


api = NinjaAPI(
    title="Hate Speech Workbench API",
    version="1",
    description=DESCRIPTION,
    urls_namespace="api",
    parser=StorableJson(),
    # The validator is a badge that another site draws.
    docs=Swagger({"validatorUrl": None, "defaultModelsExpandDepth": -1}),
)
for module in (cases, scoring, jobs):
    api.add_router("/v1", module.router)
for kind in errors.HANDLED:
    api.exception_handler(kind)(errors.respond)
