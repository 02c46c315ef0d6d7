"""Puts the demo's posts and sample answers together from material.toml, the same every time."""

import random
import tomllib
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from itertools import product
from pathlib import Path
from typing import Any

from annotation.core.scheme import Scheme
from annotation.posts import NewPost

THREAD_TITLES = ["Thoughts on {}", "News about {}", "Still waiting on {}"]
FIRST_THREAD = datetime(2026, 1, 5, 8, tzinfo=UTC)


@dataclass(frozen=True)
class Invented:
    post: NewPost
    # Its entry in material.toml: the intended answers, and whether people or an LLM tend to misread it.
    kind: dict[str, Any]
    # How a careful reader would answer. On a borderline post that depends on more than its words.
    answers: dict[str, int]


def invent_posts(rng: random.Random) -> list[Invented]:
    material = tomllib.loads(Path(__file__).with_name("material.toml").read_text(encoding="utf-8"))
    kinds, asides = material["kinds"], material["asides"]
    invented: dict[str, Invented] = {}
    for forum in material["forums"]:
        for number, (title, topic) in enumerate(product(THREAD_TITLES, forum["topics"])):
            time = FIRST_THREAD + timedelta(hours=30 * number)
            replies = rng.choices(kinds, [kind["weight"] for kind in kinds], k=rng.randint(3, 6))
            for position, kind in enumerate([kinds[0], *replies] if number % 3 == 0 else replies):
                remark = rng.choice(kind["remarks"]).format(
                    topic=topic, group=rng.choice(forum["groups"]), faith=rng.choice(forum["faiths"])
                )
                parts = [rng.choice([*asides["before"], *[""] * 12]), remark, rng.choice([*asides["after"], *[""] * 6])]
                time += timedelta(minutes=rng.randint(3, 240))
                post = NewPost(
                    external_id=f"{number}-{position}",
                    text=" ".join(filter(None, parts)),
                    domain=forum["domain"],
                    subforum=forum["subforums"][number % 2],
                    thread=title.format(topic),
                    position=position,
                    time=time,
                    author=str(rng.randrange(40)),
                    meta={"kind": kind["name"]},
                )
                invented.setdefault(post.text, Invented(post, kind, reading(rng, kind, kind["answers"], 0.5)))
    return list(invented.values())


def reading(rng: random.Random, kind: dict[str, Any], answers: dict[str, int], strictness: float) -> dict[str, int]:
    """A borderline post is sometimes read more harshly, or more mildly, than `answers`."""
    if not kind.get("borderline") or rng.random() > 0.4:
        return answers
    if rng.random() < strictness:
        return answers | {"hatred": 1, "sarcasm_irony": min(answers.get("sarcasm_irony", 0), 1)}
    return answers | {"hatred": 0, "aggressiveness": min(answers.get("aggressiveness", 0), 1)}


def sample_answers(rng: random.Random, scheme: Scheme, invented: Invented, strictness: float) -> dict[str, Any]:
    """The answers as an imperfect reader would give them."""
    kind = invented.kind
    answers = scheme.defaults | reading(rng, kind, invented.answers, strictness)
    for name in [name for name in kind["answers"] if rng.random() < 0.06]:
        answers[name] = rng.choice(scheme.field(name).codes)
    if rng.random() < 0.04:
        answers[rng.choice(["aggressiveness", "sarcasm_irony", "us_vs_them"])] = 1
    return answers


def sample_llm_reply(rng: random.Random, scheme: Scheme, kind: dict[str, Any]) -> tuple[int, str]:
    """An LLM's typical mistakes: it blames people for what they quote, and misses hate that is stated as fact."""
    truth = scheme.values(scheme.defaults | kind["answers"])["hate"]
    if kind.get("misleads"):
        return (1 - truth, kind["rationale"]) if rng.random() < 0.7 else (truth, "Read as a whole, not word by word.")
    if kind.get("borderline") and rng.random() < 0.3:
        return 1 - truth, "A close call between a harsh opinion and an attack on a group."
    return truth, kind["rationale"]
