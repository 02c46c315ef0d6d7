"""What goes to the model and what comes back, as plain values."""

import hashlib
import math
from dataclasses import dataclass, replace
from typing import Any

import orjson

REASONING_ALLOWANCE = 8000
BYTES_PER_TOKEN = 4
TOKENS_PER_MESSAGE = 8
CHAT_TEMPLATE_TOKENS = 100


@dataclass(frozen=True)
class Question:
    messages: list[dict[str, str]]
    answer_tokens: int
    response_format: dict[str, Any] | None = None
    wants_probabilities: bool = False

    def key(self, base_url: str, model: str) -> str:
        """The cache key: the same model, asked the same thing about the same text, is paid for once."""
        asked = [base_url.rstrip("/"), model, self.messages, self.response_format]
        return hashlib.sha256(orjson.dumps(asked)).hexdigest()

    @property
    def size(self) -> int:
        schema = len(orjson.dumps(self.response_format)) if self.response_format else 0
        return schema + sum(len(message["content"].encode()) for message in self.messages)

    @property
    def likely_tokens(self) -> int:
        return math.ceil(self.size / BYTES_PER_TOKEN) + TOKENS_PER_MESSAGE * len(self.messages)

    @property
    def most_tokens(self) -> int:
        """No tokeniser makes more than one token of a byte."""
        return self.size + TOKENS_PER_MESSAGE * len(self.messages) + CHAT_TEMPLATE_TOKENS


@dataclass(frozen=True)
class Reply:
    content: str = ""
    refusal: str = ""
    finish_reason: str = ""
    label_token: dict[str, Any] | None = None  # with its alternatives and their log-probabilities, where offered
    input_tokens: int = 0
    output_tokens: int = 0
    reasoned: bool = False
    error: str = ""  # the call failed, and the model said nothing


@dataclass(frozen=True)
class Dialect:
    """What one model accepts. Names of models change too fast to list, so it is learned from the endpoint's replies."""

    rejected: frozenset[str] = frozenset()
    reasons: bool = False

    def output_limit(self, question: Question) -> int:
        return question.answer_tokens + REASONING_ALLOWANCE * self.reasons

    def body(self, model: str, question: Question) -> dict[str, Any]:
        limit = "max_tokens" if "max_completion_tokens" in self.rejected else "max_completion_tokens"
        settings: dict[str, Any] = {"temperature": 0, "store": False}
        if question.wants_probabilities and "logprobs" not in self.rejected:
            settings |= {"logprobs": True, "top_logprobs": 5}
        if question.response_format:
            settings["response_format"] = question.response_format
        accepted = {name: value for name, value in settings.items() if name not in self.rejected}
        return {"model": model, "messages": question.messages, limit: self.output_limit(question), **accepted}

    def after_complaint(self, complaint: str) -> "Dialect":
        """This dialect without the settings that an error message names."""
        optional = ("max_completion_tokens", "temperature", "logprobs", "store")
        return replace(self, rejected=self.rejected | {name for name in optional if name in complaint})

    def after_reply(self, reply: Reply) -> "Dialect":
        """A reasoning model spends the token limit on thinking, and is cut off before it answers."""
        return replace(self, reasons=True) if reply.reasoned and reply.finish_reason == "length" else self

    def merged(self, other: "Dialect") -> "Dialect":
        return Dialect(self.rejected | other.rejected, self.reasons or other.reasons)


@dataclass(frozen=True)
class Prices:
    """For a million tokens, in the user's currency."""

    input: float = 0
    output: float = 0

    def cost(self, input_tokens: float, output_tokens: float) -> float:
        return (input_tokens * self.input + output_tokens * self.output) / 1e6

    def worst_case(self, question: Question, dialect: Dialect) -> float:
        return self.cost(question.most_tokens, dialect.output_limit(question))

    def in_batches(self) -> "Prices":
        return Prices(self.input / 2, self.output / 2)


@dataclass(frozen=True)
class Limits:
    concurrency: int = 32
    requests_per_minute: int | None = None
    tokens_per_minute: int | None = None
    prices: Prices = Prices()
    budget: float | None = None

    def interval(self, question: Question) -> float:
        """Seconds from this call's start to the next one's. Endpoints count the reply's limit as used."""
        tokens = question.likely_tokens + question.answer_tokens
        by_requests = 60 / self.requests_per_minute if self.requests_per_minute else 0
        return max(by_requests, 60 * tokens / self.tokens_per_minute if self.tokens_per_minute else 0)
