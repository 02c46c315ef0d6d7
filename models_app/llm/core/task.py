"""A labelling task: how a post becomes a question, and a reply a label."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import orjson

from annotation.core.errors import UserError
from annotation.core.scheme import Field, Scheme
from models_app.llm.core.messages import Question, Reply
from models_app.llm.core.parsing import Unreadable, read_code, read_object, read_probabilities

LABEL, EXPLAINED, FORM = "label", "explained", "form"
MODES = {
    LABEL: "The label alone",
    EXPLAINED: "A rationale and the label",
    FORM: "Every field of the form, from which the rule derives the label",
}
LABELLED, UNASKED, FAILED = "labelled", "unasked", "failed"
OUTCOMES = {
    LABELLED: "Labelled",
    "refused": "Refused",
    "filtered": "Blocked by a content filter",
    "cut_off": "Cut off",
    "unreadable": "Not what was asked for",
    UNASKED: "The field does not apply",
    FAILED: "The call failed",
}
CODE_TOKENS, RATIONALE_TOKENS, FIELD_TOKENS = 16, 400, 20
POST_TAG = re.compile(r"<(?=[\s/]{0,9}post\b)", re.IGNORECASE)


@dataclass(frozen=True)
class Reading:
    outcome: str
    label: int | None = None
    answers: dict[str, Any] | None = None
    rationale: str = ""
    probabilities: list[float] | None = None  # in the order of the task's codes
    problem: str = ""


def delimited(text: str) -> str:
    """The post between tags that it cannot close by itself."""
    return f"<post>\n{POST_TAG.sub('&lt;', text)}\n</post>"


def form_fields(scheme: Scheme) -> list[Field]:
    return [field for field in scheme.form_fields if field.type != "text"]


@dataclass(frozen=True)
class Task:
    scheme: Scheme
    field: Field
    mode: str
    instructions: str
    examples: Sequence[tuple[str, dict[str, Any]]] = ()  # a post's text and its answers by field

    @cached_property
    def codes(self) -> list[int]:
        return sorted(self.field.codes)

    def question(self, text: str) -> Question:
        messages = [*self._preamble, {"role": "user", "content": delimited(text)}]
        tokens = CODE_TOKENS if self.mode == LABEL else RATIONALE_TOKENS + FIELD_TOKENS * len(self._asked)
        return Question(messages, tokens, self._response_format, wants_probabilities=self.mode != FORM)

    @property
    def likely_output_tokens(self) -> int:
        return 2 if self.mode == LABEL else 60 + 8 * len(self._asked)

    def read(self, reply: Reply) -> Reading:
        if reply.error:
            return Reading(FAILED, problem=reply.error)
        if reply.finish_reason == "content_filter":
            return Reading("filtered", problem=reply.refusal)
        if reply.refusal:
            return Reading("refused", problem=reply.refusal)
        if reply.finish_reason == "length":
            return Reading("cut_off", problem="The reply ran into its token limit.")
        try:
            return self._read_form(reply) if self.mode == FORM else self._read_label(reply)
        except Unreadable as error:
            return Reading("unreadable", problem=str(error))

    def _read_label(self, reply: Reply) -> Reading:
        data = {"label": read_code(reply.content, self.codes)} if self.mode == LABEL else read_object(reply.content)
        if not self.field.accepts(data.get("label")):
            raise Unreadable("The reply has no valid label.")
        probabilities = read_probabilities(reply.label_token, data["label"], self.codes)
        return Reading(LABELLED, data["label"], rationale=_rationale(data), probabilities=probabilities)

    def _read_form(self, reply: Reply) -> Reading:
        data = read_object(reply.content)
        try:
            # Only the form's fields are read: a label that the model adds by itself must not overrule the rule.
            answers = self.scheme.clean({name: data[name] for name in self._asked if data.get(name) is not None})
        except UserError:
            raise Unreadable("A field is missing, or has a code that is not among its options.") from None
        label = self.scheme.values(answers).get(self.field.name)
        return Reading(UNASKED if label is None else LABELLED, label, answers, _rationale(data))

    @cached_property
    def _asked(self) -> dict[str, Field]:
        return {field.name: field for field in form_fields(self.scheme)} if self.mode == FORM else {"label": self.field}

    @cached_property
    def _preamble(self) -> list[dict[str, str]]:
        messages = [{"role": "system", "content": self.instructions}]
        for text, answers in self.examples:
            shown = {name: answers.get(field.name) for name, field in self._asked.items()}
            reply = str(shown["label"]) if self.mode == LABEL else orjson.dumps(shown).decode()
            messages += [{"role": "user", "content": delimited(text)}, {"role": "assistant", "content": reply}]
        return messages

    @cached_property
    def _response_format(self) -> dict[str, Any] | None:
        if self.mode == LABEL:
            return None
        # The rationale comes first, so that the answers can follow from it.
        properties = {"rationale": {"type": "string"}} | {
            name: _schema(field, optional=self.mode == FORM and bool(field.when)) for name, field in self._asked.items()
        }
        schema = {"type": "object", "properties": properties, "required": [*properties], "additionalProperties": False}
        return {"type": "json_schema", "json_schema": {"name": "annotation", "strict": True, "schema": schema}}


def _schema(field: Field, optional: bool) -> dict[str, Any]:
    codes = [option.code for option in field.offered]
    if field.type == "multiple":
        return {"type": "array", "items": {"type": "integer", "enum": codes}}
    return {"type": ["integer", "null"], "enum": [*codes, None]} if optional else {"type": "integer", "enum": codes}


def _rationale(data: dict[str, Any]) -> str:
    rationale = data.get("rationale")
    return rationale if isinstance(rationale, str) else ""
