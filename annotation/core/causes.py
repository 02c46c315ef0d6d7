"""Which fields make people disagree on a derived label."""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np

from annotation.core.bootstrap import Ints
from annotation.core.judgements import Judgements
from annotation.core.ratings import pairs_within
from annotation.core.rules import Rule
from annotation.core.scheme import Scheme


@dataclass(frozen=True)
class Causes:
    """Posts, as indices. Two people gave each of `disputed` different labels; the others are by field name."""

    disputed: Ints
    # Those two also differ on the field.
    differs: dict[str, Ints]
    # One of them would have had the other's label, had they given the other's answer to this field alone.
    decides: dict[str, Ints]


def rule_inputs(scheme: Scheme, rule: Rule) -> list[str]:
    """The fields that the rule reads, and those that decide whether these are asked."""
    names = rule.inputs
    for field in reversed(scheme.fields):
        if field.name in names:
            names |= set(field.when)
    return [field.name for field in scheme.fields if field.name in names]


def find_causes(scheme: Scheme, rule: Rule, judgements: Judgements) -> Causes:
    column = judgements.column(scheme.field(rule.name))
    rows = np.flatnonzero(judgements.first_round(column))
    first, second = (rows[side] for side in pairs_within(column.post[rows]))
    clash = column.value[first] != column.value[second]
    first, second = first[clash], second[clash]
    posts, width = column.post[first], len(judgements.forms)

    kinds, kind = np.unique(judgements.form[first] * width + judgements.form[second], return_inverse=True)
    pairs = [(judgements.forms[key // width], judgements.forms[key % width]) for key in kinds.tolist()]
    inputs = rule_inputs(scheme, rule)
    decisive = _decisive_fields(scheme, rule, pairs)

    def posts_where(holds: list[bool]) -> Ints:
        return np.unique(posts[np.array(holds, dtype=bool)[kind]])

    return Causes(
        disputed=np.unique(posts),
        differs={name: posts_where([a.get(name) != b.get(name) for a, b in pairs]) for name in inputs},
        decides={name: posts_where([name in names for names in decisive]) for name in inputs},
    )


def _decisive_fields(scheme: Scheme, rule: Rule, pairs: list[tuple[dict[str, Any], dict[str, Any]]]) -> list[set[str]]:
    inputs = rule_inputs(scheme, rule)

    def frozen(form: dict[str, Any]) -> tuple[Any, ...]:
        return tuple(tuple(answer) if isinstance(answer, list) else answer for answer in map(form.get, inputs))

    @cache
    def label(answers: tuple[Any, ...]) -> int | None:
        thawed = (list(answer) if isinstance(answer, tuple) else answer for answer in answers)
        return rule.verdict(*scheme.asked(dict(zip(inputs, thawed, strict=True)))).value

    def flips(own: tuple[Any, ...], other: tuple[Any, ...], at: int) -> bool:
        return own[at] != other[at] and {label(own), label((*own[:at], other[at], *own[at + 1 :]))} == {0, 1}

    return [
        {name for at, name in enumerate(inputs) if flips(a, b, at) or flips(b, a, at)}
        for a, b in ((frozen(one), frozen(other)) for one, other in pairs)
    ]
