"""Turns several people's judgements of one post into its majority."""

from collections import Counter, defaultdict
from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field
from math import lcm
from typing import Any

from annotation.core.scheme import Scheme

# Who judged, and what `Scheme.values` makes of their answers; None is "not applicable".
Judgement = tuple[int, dict[str, Any] | None]


@dataclass
class Majority:
    values: dict[str, Any] = field(default_factory=dict)
    tied: list[str] = field(default_factory=list)
    disputed: bool = False


def majority(scheme: Scheme, judgements: Sequence[Judgement]) -> Majority:
    """Each person has one vote, shared among their rounds. The most frequent value wins; a tie has none."""
    rounds = Counter(person for person, _ in judgements)
    whole = lcm(*rounds.values())
    votes = [(whole // rounds[person], values) for person, values in judgements if values is not None]
    applicable, everyone = sum(weight for weight, _ in votes), whole * len(rounds)
    result = Majority(disputed=0 < applicable < everyone)
    if 2 * applicable < everyone or not votes:
        return result
    for coded in scheme.coded_fields:
        cast = [(weight, values[coded.name]) for weight, values in votes if coded.name in values]
        if not cast or (coded.when and 2 * sum(weight for weight, _ in cast) <= applicable):
            continue
        unanimous = all(value == cast[0][1] for _, value in cast)
        result.disputed |= not unanimous
        winner = cast[0][1] if unanimous else winning_set(cast) if coded.type == "multiple" else winning(cast)
        if winner is None or 2 * applicable == everyone:
            result.tied.append(coded.name)
        else:
            result.values[coded.name] = winner
    return result


def winning(cast: Sequence[tuple[int, Hashable]]) -> Any:
    totals: dict[Hashable, int] = defaultdict(int)
    for weight, value in cast:
        totals[value] += weight
    most = max(totals.values())
    leaders = [value for value, total in totals.items() if total == most]
    return leaders[0] if len(leaders) == 1 else None


def winning_set(cast: Sequence[tuple[int, list[int]]]) -> list[int] | None:
    """Multiple choice is voted on option by option."""
    options = sorted({code for _, codes in cast for code in codes})
    outcomes = {code: winning([(weight, code in codes) for weight, codes in cast]) for code in options}
    return None if None in outcomes.values() else [code for code, chosen in outcomes.items() if chosen]
