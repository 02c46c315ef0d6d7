"""Reading a reply strictly: anything but exactly what was asked for is no label."""

import json
import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

THINKING = re.compile(r"\A\s*<think>.*?</think>", re.DOTALL)
BARE_CODE = re.compile(r"""[\s"'`*]*(0|[1-9][0-9]{0,8})[\s"'`*]*\.?[\s"'`*]*""")
BEFORE_LABEL = re.compile(r'"label"\s*:\s*\Z')
LEAST_COVERED = 0.5


class Unreadable(Exception):
    pass


def read_code(content: str, codes: Sequence[int]) -> int:
    """A reply that is one code and nothing more, but for quotation marks, bold type and a full stop."""
    text = THINKING.sub("", content).strip()
    match = BARE_CODE.fullmatch(text) if len(text) < 40 else None
    if not match:
        raise Unreadable("The reply is not a code alone.")
    if int(match[1]) not in codes:
        raise Unreadable(f"{match[1]} is not one of the codes.")
    return int(match[1])


def read_object(content: str) -> dict[str, Any]:
    """A reply that is one JSON object and nothing more, but for a code fence."""
    text = THINKING.sub("", content).strip()
    fenced = text.startswith("```") and text.endswith("```")
    try:
        data = json.loads(text.strip("`").removeprefix("json") if fenced else text, object_pairs_hook=_without_repeats)
    except (ValueError, RecursionError):
        data = None
    if not isinstance(data, dict):
        raise Unreadable("The reply is not one JSON object.")
    return data


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(dict(pairs)) < len(pairs):
        raise Unreadable("The reply answers the same question twice.")
    return dict(pairs)


def read_probabilities(token: Mapping[str, Any] | None, label: int, codes: Sequence[int]) -> list[float] | None:
    """Each code's share of the probability at the token that gave the label, if the endpoint told us enough.

    A code of two digits can span tokens, so that "1" might begin "12": such fields get no probabilities.
    """
    if max(codes) > 9 or not token or token["token"].strip() != str(label):
        return None
    mass = dict.fromkeys(map(str, codes), 0.0)
    for alternative in token["top_logprobs"]:
        if alternative["token"].strip() in mass and alternative["logprob"] is not None:
            mass[alternative["token"].strip()] += math.exp(min(alternative["logprob"], 0))
    total = sum(mass.values())
    return [share / total for share in mass.values()] if total >= LEAST_COVERED else None


def label_token(tokens: Sequence[dict[str, Any]]) -> dict[str, Any] | None:
    """The token that opens a bare reply, or that follows `"label":`."""
    before = ""
    for token in tokens:
        if token["token"].strip().isdigit() and (not before.strip() or BEFORE_LABEL.search(before)):
            digits = [other for other in token["top_logprobs"] or [] if other["token"].strip().isdigit()]
            return {"token": token["token"], "top_logprobs": digits}
        before += token["token"]
    return None
