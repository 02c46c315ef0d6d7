"""How long work tells whoever is watching where it stands."""

from dataclasses import dataclass
from typing import Protocol


class Reporter(Protocol):
    def progress(self, done: float, total: float, message: str = "") -> None:
        """Cheap enough to call for every batch. A total of 0 means that it is unknown."""

    def log(self, text: str) -> None: ...

    def point(self, series: str, x: float, y: float) -> None:
        """Add a point to a live curve, such as the training loss."""


class Silent:
    """The reporter for work that nobody watches."""

    def progress(self, done: float, total: float, message: str = "") -> None:
        pass

    def log(self, text: str) -> None:
        pass

    def point(self, series: str, x: float, y: float) -> None:
        pass


@dataclass
class Forwarding:
    """Passes everything on. A subclass changes or keeps some of it."""

    reporter: Reporter

    def progress(self, done: float, total: float, message: str = "") -> None:
        self.reporter.progress(done, total, message)

    def log(self, text: str) -> None:
        self.reporter.log(text)

    def point(self, series: str, x: float, y: float) -> None:
        self.reporter.point(series, x, y)
