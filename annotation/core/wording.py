"""Pieces of text that several features need."""

import re

from annotation.core.errors import UserError

INTERVALS = "Intervals are 95%, resampled by thread."


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def as_markdown(text: object) -> str:
    """Users' words as Markdown text on one line."""
    return re.sub(r"([\\`*_\[\]<>|#&])", r"\\\1", " ".join(str(text).split()))


def checked_name(name: str, what: str, longest: int = 200) -> str:
    """Without the spaces round it. `what` starts the message, as in "A run’s name"."""
    if not name.strip() or len(name) > longest or not name.isprintable():
        raise UserError(f"{what} needs 1 to {longest} printable characters.")
    return name.strip()
