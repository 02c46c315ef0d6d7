"""What this app may know of runs and predictions, which `models_app` owns.

Rows are also reachable from a post, for filters and ordering: `predictions__run_id`, `__label`, `__score`.
"""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Protocol, cast

from django.conf import settings

from annotation.models import Project


@dataclass(frozen=True, slots=True)
class Predicted:
    post_id: int
    # None is no answer: `outcome` says why.
    label: int | None
    # The probability of code 1 for a binary field, else of `label`. None where the run gives only labels.
    score: float | None = None
    # In the order of the run's classes; only for fields with more than two.
    probabilities: list[float] | None = None
    outcome: str = "labelled"


@dataclass(frozen=True)
class RunInfo:
    id: int
    name: str
    kind: str
    field: str


class PredictionStore(Protocol):
    def published_runs(self, project: Project) -> list[RunInfo]:
        """Newest first."""

    def read_predictions(self, run_id: int, post_ids: Sequence[int]) -> dict[int, Predicted]: ...

    def import_run(self, project: Project, name: str, field: str, rows: Iterable[Predicted], origin: str) -> RunInfo:
        """Adds outside predictions to the imported run `name`, and publishes it."""

    def delete_imported_runs(self, project: Project, origin: str) -> None: ...

    def suggestion(self, project: Project, post_id: int) -> dict[str, int] | None:
        """The active model's {field: code} for a post."""


def store() -> PredictionStore:
    return cast(PredictionStore, import_module(settings.PREDICTION_STORE))
