"""The rule engine. Rules are data; an answer that is missing makes a rule undecided, never false."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

Name = Annotated[str, StringConstraints(pattern=r"^[a-z][a-z0-9]*(_[a-z0-9]+)*$", max_length=60)]
Caption = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=200, pattern=r"^[^\x00]*$")]
Prose = Annotated[str, StringConstraints(max_length=20_000, pattern=r"^[^\x00]*$")]
Code = Annotated[int, Field(ge=0, le=9999)]

# Holds when every field that it names has one of the codes listed for it.
Condition = dict[str, Annotated[list[Code], Field(min_length=1)]]
# By field name: a code, a list of codes (multiple choice) or free text.
Answers = Mapping[str, Any]


class Data(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Clause(Data):
    label: Caption
    when: Condition = Field(min_length=1)


@dataclass(frozen=True)
class Verdict:
    value: int | None
    clause: Clause | None = None


class Rule(Data):
    """Gives 1 when a clause of `any` holds and none of `unless` does, else 0."""

    name: Name
    label: Caption
    guidance: Prose = ""
    no: Caption = "no"
    yes: Caption = "yes"
    any: list[Clause] = Field(min_length=1, max_length=200)
    unless: list[Clause] = Field(default=[], max_length=200)

    @property
    def inputs(self) -> set[str]:
        """The names of the fields that it reads."""
        return {name for clause in (*self.any, *self.unless) for name in clause.when}

    def verdict(self, answers: Answers, unasked: Collection[str] = ()) -> Verdict:
        reason, reason_unknown = first_holding(self.any, answers, unasked)
        if not reason and not reason_unknown:
            return Verdict(0)
        exception, exception_unknown = first_holding(self.unless, answers, unasked)
        if exception:
            return Verdict(0, exception)
        return Verdict(1, reason) if reason and not exception_unknown else Verdict(None)


def holds(condition: Condition, answers: Answers, unasked: Collection[str] = ()) -> bool | None:
    """None when a missing answer could still decide it. `unasked` fields are known to have no answer."""
    outcome: bool | None = True
    for name, codes in condition.items():
        answer = answers.get(name)
        if answer is None:
            if name in unasked:
                return False
            outcome = None
        elif set(codes).isdisjoint(answer if isinstance(answer, list) else [answer]):
            return False
    return outcome


def first_holding(clauses: Iterable[Clause], answers: Answers, unasked: Collection[str]) -> tuple[Clause | None, bool]:
    """The first clause that holds; failing that, whether one still might."""
    unknown = False
    for clause in clauses:
        outcome = holds(clause.when, answers, unasked)
        if outcome:
            return clause, False
        unknown |= outcome is None
    return None, unknown
