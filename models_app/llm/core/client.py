"""One call through the `openai` package, with each way that it can go wrong sorted by what to do next.

Importing `openai` takes a second, so web processes import this module only when they call out.
"""

import math
import os
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import openai
import orjson
from pydantic import BaseModel, Field

from annotation.core.errors import UserError
from models_app.llm.core.endpoint import Endpoint
from models_app.llm.core.messages import BYTES_PER_TOKEN, Reply
from models_app.llm.core.parsing import label_token

TIMEOUT = 180.0
LONGEST_ERROR = 400


class EndpointError(UserError):
    """No other post would fare better, so the run stops."""


class Unreachable(EndpointError):
    """Worth another try before the run stops."""


class Rejected(UserError):
    """The endpoint will not take this request as it is."""


class Transient(UserError):
    """The same request may work in a moment."""


class RateLimited(Transient):
    def __init__(self, message: str, wait: float | None) -> None:
        super().__init__(message)
        self.wait = wait


class _Message(BaseModel):
    content: str | None = None
    refusal: str | None = None
    reasoning_content: str | None = None
    reasoning: str | None = None


class _Alternative(BaseModel):
    token: str
    logprob: float | None = None


class _Token(_Alternative):
    top_logprobs: list[_Alternative] | None = None


class _Logprobs(BaseModel):
    content: list[_Token] | None = None


class _Choice(BaseModel):
    message: _Message
    finish_reason: str | None = None
    logprobs: _Logprobs | None = None


class _Usage(BaseModel):
    prompt_tokens: int = Field(default=0, ge=0, lt=10**8)
    completion_tokens: int = Field(default=0, ge=0, lt=10**8)
    completion_tokens_details: dict[str, Any] | None = None


class _Completion(BaseModel):
    """The package builds its own reply objects without checking them, which would let a web page pass as a reply."""

    choices: list[_Choice] = Field(min_length=1)
    usage: _Usage | None = None


class Client:
    def __init__(self, endpoint: Endpoint, timeout: float = TIMEOUT) -> None:
        self.endpoint = endpoint
        key = endpoint.key or "none"  # given no key, the package would send the one in the environment
        self.api = openai.OpenAI(
            base_url=endpoint.base_url,
            api_key=key,
            timeout=openai.Timeout(timeout, connect=10),
            max_retries=0,  # the runner retries: it knows the budget, and makes all its calls wait together
            default_headers=None if endpoint.operators else _without_operators_headers(key),
            http_client=openai.DefaultHttpxClient(follow_redirects=False),  # posts go to the named host only
        )

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *exception: object) -> None:
        self.api.close()

    def models(self) -> list[str]:
        with self.explained():
            response = self.api.models.with_raw_response.list()
        try:
            return sorted(self.endpoint.clean(str(model["id"])) for model in orjson.loads(response.content)["data"])
        except (ValueError, KeyError, TypeError):
            raise EndpointError(self._not_an_api()) from None

    def ask(self, body: dict[str, Any]) -> Reply:
        with self.explained():
            # As `extra_body`, the request skips the package's slow walk over its type hints.
            response = self.api.chat.completions.with_raw_response.create(model="", messages=[], extra_body=body)
        return self.read(response.content, sent=len(orjson.dumps(body["messages"])))

    def read(self, payload: bytes, sent: int = 0) -> Reply:
        """The reply in a response's body. Where the endpoint counts no tokens, they are estimated, for the budget."""
        try:
            completion = _Completion.model_validate_json(payload)
        except ValueError:
            raise Transient(self._not_an_api()) from None
        choice, usage = completion.choices[0], completion.usage or _Usage()
        message, content = choice.message, choice.message.content or ""
        tokens = choice.logprobs.content if choice.logprobs else None
        thought = (usage.completion_tokens_details or {}).get("reasoning_tokens")
        return Reply(
            content=self.endpoint.clean(content),
            refusal=self.endpoint.clean(message.refusal or ""),
            finish_reason=self.endpoint.clean(choice.finish_reason or "")[:40],
            label_token=label_token([token.model_dump() for token in tokens or []]),
            input_tokens=usage.prompt_tokens or math.ceil(sent / BYTES_PER_TOKEN),
            output_tokens=usage.completion_tokens or math.ceil(len(content.encode()) / BYTES_PER_TOKEN),
            reasoned=bool(thought or message.reasoning_content or message.reasoning or content.startswith("<think>")),
        )

    @contextmanager
    def explained(self) -> Iterator[None]:
        """Turn the package's errors into ours. Theirs are not chained, since they can quote the key."""
        host = self.endpoint.host
        try:
            yield
        except openai.APITimeoutError:
            raise Transient(f"{host} did not answer in time.") from None
        except openai.APIConnectionError:
            raise Unreachable(f"{host} cannot be reached. Check the address, and that the server is up.") from None
        except openai.APIStatusError as error:
            raise self._sorted(error) from None

    def _sorted(self, error: openai.APIStatusError) -> UserError:
        host, status = self.endpoint.host, error.status_code
        said = f"{host} answered {status}. {self.complaint(error.body)}".strip()
        if status == 401:
            return EndpointError(f"{host} did not accept the API key.")
        if "insufficient_quota" in (error.code, error.type) or status == 402:
            return EndpointError(f"The account at {host} is out of credit.")
        if status == 429:
            return RateLimited(said, _seconds(error.response.headers.get("retry-after", "")))
        if status in (408, 409) or status >= 500:
            return Transient(said)
        if status in (400, 413, 422) or error.param:
            return Rejected(said)
        return EndpointError(said)

    def complaint(self, body: object) -> str:
        """The message in an error's body. Anything but JSON is some other program's page, and is not repeated."""
        if not isinstance(body, dict):
            return ""
        parts = [body.get("message") or body.get("detail"), *(f"({body[n]})" for n in ("code", "param") if body.get(n))]
        return self.endpoint.clean(" ".join(str(part) for part in parts if part))[:LONGEST_ERROR]

    def _not_an_api(self) -> str:
        return f"{self.endpoint.host} did not answer like an OpenAI-compatible API. Most addresses end in /v1."


def _without_operators_headers(key: str) -> dict[str, Any]:
    custom = [line.partition(":")[0].strip() for line in os.environ.get("OPENAI_CUSTOM_HEADERS", "").splitlines()]
    names = [name for name in ("OpenAI-Organization", "OpenAI-Project", *custom) if name.lower() != "authorization"]
    return dict.fromkeys(names, openai.Omit()) | {"Authorization": f"Bearer {key}"}


def _seconds(header: str) -> float | None:
    try:
        return max(0.0, float(header))
    except ValueError:
        return None
