"""Several judgements of one post, side by side."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from annotation.core.rules import Answers
from annotation.core.scheme import Field, Scheme


@dataclass(frozen=True)
class Opinion:
    """Everybody who gave the same answers. `values` is None for "not applicable"."""

    names: list[str]
    values: dict[str, Any] | None


@dataclass(frozen=True)
class Row:
    field: Field
    # One an opinion; None where it has no answer.
    answers: list[Any]
    differs: bool


def opinions(scheme: Scheme, judgements: Iterable[tuple[str, Answers | None]]) -> list[Opinion]:
    found: list[Opinion] = []
    for name, answers in judgements:
        values = None if answers is None else scheme.values(answers)
        same = next((opinion for opinion in found if opinion.values == values), None)
        if same:
            same.names.append(name)
        else:
            found.append(Opinion([name], values))
    return found


def side_by_side(scheme: Scheme, given: list[Opinion]) -> list[Row]:
    """The fields that somebody answered, derived ones first. A missing answer differs from nothing."""
    rows = []
    for field in sorted(scheme.by_name.values(), key=lambda field: not scheme.is_derived(field.name)):
        answers = [(opinion.values or {}).get(field.name) for opinion in given]
        if present := [answer for answer in answers if answer is not None]:
            rows.append(Row(field, answers, field.type != "text" and any(answer != present[0] for answer in present)))
    return rows


def common_ground(scheme: Scheme, rows: list[Row]) -> dict[str, Any]:
    """Where a decision starts: the answers that all share, and None for those that need a choice.

    Filling in each field's majority instead could give a derived label that nobody gave.
    """
    shared = {row.field.name: next(a for a in row.answers if a is not None) for row in rows if not row.differs}
    return {field.name: shared.get(field.name) for field in scheme.form_fields}
