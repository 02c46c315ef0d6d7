"""What an estimator is given: labelled posts, a way to read unlabelled ones, and a place to work."""

from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from annotation.core.chunks import round_robin
from annotation.core.progress import Reporter, Silent

# (domain, limit) -> at most `limit` texts of that domain: the same random sample each time, with no test post.
UnlabelledReader = Callable[[str, int], list[str]]


@dataclass(frozen=True)
class Examples:
    """Labelled posts. `labels` are indices into the classes; `soft` holds each post's share of votes per class."""

    ids: Sequence[Any]
    texts: Sequence[str]
    domains: Sequence[str]
    groups: Sequence[Hashable]  # posts of one thread or duplicate group stay together in inner folds
    labels: np.ndarray
    soft: np.ndarray | None = None

    @classmethod
    def of(cls, texts: Sequence[str], labels: Sequence[int] | np.ndarray, domain: str = "") -> "Examples":
        """Unrelated posts from one domain."""
        numbers = list(range(len(texts)))
        return cls(numbers, list(texts), [domain] * len(texts), numbers, np.asarray(labels, dtype=np.int64))

    def __len__(self) -> int:
        return len(self.texts)

    def take(self, rows: Sequence[int] | np.ndarray) -> "Examples":
        rows = np.asarray(rows, dtype=np.int64)
        return Examples(
            [self.ids[row] for row in rows],
            [self.texts[row] for row in rows],
            [self.domains[row] for row in rows],
            [self.groups[row] for row in rows],
            self.labels[rows],
            None if self.soft is None else self.soft[rows],
        )

    def contents(self) -> list[Any]:
        """All that training reads, as JSON."""
        soft = None if self.soft is None else self.soft.tolist()
        return [list(self.texts), list(self.domains), list(map(str, self.groups)), self.labels.tolist(), soft]

    def targets(self, n_classes: int) -> np.ndarray:
        """A distribution over the classes for each post: its votes where known, else its label."""
        return np.eye(n_classes, dtype=np.float32)[self.labels] if self.soft is None else self.soft.astype(np.float32)


def no_unlabelled(domain: str, limit: int) -> list[str]:
    return []


@dataclass(frozen=True)
class TrainingData:
    classes: Sequence[str]  # names in the order of predict_proba's columns; of two, the second is the positive one
    train: Examples
    validation: Examples = field(default_factory=lambda: Examples.of([], []))
    unlabelled: UnlabelledReader = no_unlabelled
    domains: Sequence[str] = ()  # every domain that the model will score, labelled or not
    target_domain: str | None = None  # the domain that the model is meant for, when the labels come from others
    base: Path | None = None  # the saved folder of the run that this one builds on
    codes: Sequence[Any] = ()  # the classes' option codes, where they are not simply 0, 1, 2...

    def class_index(self, name: str) -> int | None:
        """The class that a user means by its name or its option code."""
        for known in (self.codes or range(len(self.classes)), self.classes):
            spellings = [str(spelling).casefold() for spelling in known]
            if name.strip().casefold() in spellings:
                return spellings.index(name.strip().casefold())
        return None

    def contents(self) -> list[Any]:
        return [list(self.classes), self.train.contents(), self.validation.contents()]

    @property
    def source_domains(self) -> list[str]:
        return sorted(set(self.train.domains)) or sorted(self.domains)

    def sample_unlabelled(self, domains: Sequence[str], limit: int) -> list[tuple[str, str]]:
        """At most `limit` (text, domain) pairs, shared as evenly between the domains as their sizes allow."""
        samples = [[(text, domain) for text in self.unlabelled(domain, limit)] for domain in domains]
        return list(round_robin(samples))[:limit]

    def read_unlabelled(self, domains: Sequence[str], limit: int) -> list[str]:
        return [text for text, _ in self.sample_unlabelled(domains, limit)]


@dataclass(frozen=True)
class Context:
    reporter: Reporter = field(default_factory=Silent)
    cache: Path | None = None  # embeddings and finished pipeline steps; None keeps nothing
    seed: int = 0
