"""Reporters that pass on what they are told."""

from dataclasses import dataclass, field
from math import ceil, isfinite

from annotation.core.progress import Forwarding

KEPT_POINTS = 200


@dataclass
class Titled(Forwarding):
    """Says which fold or run a message or a curve belongs to."""

    title: str

    def progress(self, done: float, total: float, message: str = "") -> None:
        self.reporter.progress(done, total, message and f"{self.title}: {message}")

    def log(self, text: str) -> None:
        self.reporter.log(f"{self.title}: {text}")

    def point(self, series: str, x: float, y: float) -> None:
        self.reporter.point(f"{self.title}: {series}", x, y)


@dataclass
class Recording(Forwarding):
    """Keeps the curves, so that a run still has them when its job is gone."""

    series: dict[str, list[list[float]]] = field(default_factory=dict)

    def point(self, series: str, x: float, y: float) -> None:
        self.reporter.point(series, x, y)
        if isfinite(y):
            self.series.setdefault(series, []).append([float(x), round(float(y), 5)])

    def curves(self) -> dict[str, list[list[float]]]:
        return {name: points[:: ceil(len(points) / KEPT_POINTS)] for name, points in self.series.items()}
