"""Labels from outside annotation, such as moderators' decisions, that a training can include.

They only ever label training posts, and a person's label for the same post wins.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from annotation.models import Project


@dataclass(frozen=True)
class LabelSource:
    name: str  # at most 30 characters: it is stored with each label that a run saw
    title: str
    # (project, field name) -> {post id: code}
    labels: Callable[[Project, str], Mapping[int, int]]


SOURCES: dict[str, LabelSource] = {}


def register(source: LabelSource) -> None:
    """Call from a feature's hooks.py."""
    SOURCES[source.name] = source
