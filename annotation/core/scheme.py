"""A scheme: the fields that people answer and the rules that derive further fields from them."""

from functools import cached_property
from string import ascii_lowercase
from typing import Annotated, Any, Literal

import pydantic

from annotation.core.errors import UserError
from annotation.core.rules import Answers, Caption, Code, Condition, Data, Name, Prose, Rule, Verdict, holds

MAX_NOTE_LENGTH = 2000
Level = Literal["nominal", "ordinal", "interval", "ratio"]


class Option(Data):
    code: Code
    label: Caption
    guidance: Prose = ""
    aliases: list[Caption] = []
    retired: bool = False
    merged_into: Code | None = None


class Field(Data):
    name: Name
    label: Caption
    type: Literal["single", "ordinal", "multiple", "text"] = "single"
    options: list[Option] = pydantic.Field(default=[], max_length=100)
    key: Annotated[str, pydantic.StringConstraints(pattern="^[a-z]?$")] = ""
    default: Code | None = None
    when: Condition = {}
    guidance: Prose = ""
    examples: list[Prose] = []
    retired: bool = False

    @property
    def level(self) -> Level:
        return "ordinal" if self.type == "ordinal" else "nominal"

    @cached_property
    def codes(self) -> list[int]:
        """The codes that a value can have, in order: retired options stay, merged ones do not."""
        return [option.code for option in self.options if option.merged_into is None]

    @cached_property
    def offered(self) -> list[Option]:
        return [option for option in self.options if not option.retired and option.merged_into is None]

    @cached_property
    def merges(self) -> dict[int, int]:
        return {option.code: option.merged_into for option in self.options if option.merged_into is not None}

    @property
    def is_binary(self) -> bool:
        return self.type != "multiple" and sorted(self.codes) == [0, 1]

    def current(self, answer: Any) -> Any:
        """A stored answer in today's codes."""
        if isinstance(answer, list):
            return sorted({self.merges.get(code, code) for code in answer})
        return self.merges.get(answer, answer)

    def name_of(self, value: Any) -> str:
        if isinstance(value, list):
            return ", ".join(map(self.name_of, value)) or "none"
        return next((option.label for option in self.options if option.code == value), str(value))

    def accepts(self, answer: Any) -> bool:
        if self.type == "text":
            return isinstance(answer, str) and len(answer) <= MAX_NOTE_LENGTH and answer.isprintable()
        if isinstance(answer, list) != (self.type == "multiple"):
            return False
        chosen = answer if isinstance(answer, list) else [answer]
        return all(type(code) is int and code in self.codes for code in chosen)


class Scheme(Data):
    """Build one with `scheme_format.parse_scheme`, which also checks that its parts fit together."""

    title: Caption
    guidance: Prose = ""
    context: bool = False
    fields: list[Field] = pydantic.Field(min_length=1, max_length=100)
    rules: list[Rule] = pydantic.Field(default=[], max_length=20)

    @cached_property
    def by_name(self) -> dict[str, Field]:
        """Every field; a rule appears as a binary field."""
        derived = [
            Field(
                name=rule.name,
                label=rule.label,
                guidance=rule.guidance,
                options=[Option(code=0, label=rule.no), Option(code=1, label=rule.yes)],
            )
            for rule in self.rules
        ]
        return {field.name: field for field in [*self.fields, *derived]}

    @cached_property
    def coded_fields(self) -> list[Field]:
        """All that can have a label: every field but free text, derived ones last."""
        return [field for field in self.by_name.values() if field.type != "text"]

    @cached_property
    def form_fields(self) -> list[Field]:
        return [field for field in self.fields if not field.retired]

    @cached_property
    def main_field(self) -> Field:
        """The field that pages lead with: `hate`, else the first rule, else the first coded field."""
        name = self.rules[0].name if self.rules else self.coded_fields[0].name
        return self.by_name.get("hate") or self.by_name[name]

    @cached_property
    def main_first(self) -> list[Field]:
        """The coded fields, as pages and forms list them."""
        return sorted(self.coded_fields, key=lambda field: field is not self.main_field)

    @cached_property
    def predictable_fields(self) -> list[Field]:
        """Those in use that have one option a post, the main one first."""
        return [field for field in self.main_first if field.type != "multiple" and not field.retired]

    @cached_property
    def keys(self) -> dict[str, str]:
        """Each form field's letter: its own, or a free one while the alphabet lasts."""
        keys = {field.name: field.key for field in self.form_fields}
        for name in [name for name, key in keys.items() if not key]:
            free = (c for c in name + ascii_lowercase if c in ascii_lowercase and c not in keys.values())
            keys[name] = next(free, "")
        return keys

    @cached_property
    def defaults(self) -> dict[str, Any]:
        return {
            field.name: [] if field.type == "multiple" else field.default
            for field in self.form_fields
            if field.default is not None or field.type == "multiple"
        }

    def field(self, name: str) -> Field:
        if name not in self.by_name:
            raise UserError(f"The scheme has no field “{name}”. Its fields are: {', '.join(self.by_name)}.")
        return self.by_name[name]

    def is_derived(self, name: str) -> bool:
        return any(rule.name == name for rule in self.rules)

    def asked(self, answers: Answers) -> tuple[dict[str, Any], set[str]]:
        """The answers in today's codes, and the fields whose condition rules them out."""
        kept: dict[str, Any] = {}
        unasked: set[str] = set()
        for field in self.fields:
            if field.when and holds(field.when, kept, unasked) is False:
                unasked.add(field.name)
            elif (answer := answers.get(field.name)) is not None:
                kept[field.name] = field.current(answer)
        return kept, unasked

    def verdicts(self, answers: Answers) -> dict[str, Verdict]:
        kept, unasked = self.asked(answers)
        return {rule.name: rule.verdict(kept, unasked) for rule in self.rules}

    def values(self, answers: Answers) -> dict[str, Any]:
        """What one person's answers say about each field, derived ones included. Unknown values are left out.

        A derived field that was answered directly, as imported labels often are, keeps that answer.
        """
        values, unasked = self.asked(answers)
        for rule in self.rules:
            value = answers.get(rule.name)
            if value is None:
                value = rule.verdict(values, unasked).value
            if value is not None:
                values[rule.name] = value
        return values

    def clean(self, answers: Answers) -> dict[str, Any]:
        """A submitted form, checked: every field that was asked has a valid answer, and no other has one."""
        fields = {field.name: field for field in self.fields}
        for name, answer in answers.items():
            if name not in fields or not fields[name].accepts(answer):
                raise UserError(f"That is no valid answer to “{name}”. Reload the page: the form may have changed.")
        kept, unasked = self.asked(answers)
        for field in self.form_fields:
            if field.name not in kept and field.name not in unasked and field.type != "text":
                raise UserError(f"“{field.label}” needs an answer.")
        return {name: answer for name, answer in kept.items() if answer != ""}
