"""A pipeline's steps. Each is kept under a digest of all that went into it, so a rerun skips the finished ones."""

import hashlib
import json
import shutil
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from filelock import FileLock, Timeout

from annotation.core.progress import Forwarding, Reporter
from models_app.ml.data import Context
from models_app.ml.estimator import MANIFEST, Estimator


class StepReporter(Forwarding):
    """Names the step in front of its messages and curves."""

    def __init__(self, reporter: Reporter, number: int, count: int, title: str) -> None:
        super().__init__(reporter)
        self.number = number
        self.heading = f"Step {number} of {count}: {title}"

    def progress(self, done: float, total: float, message: str = "") -> None:
        self.reporter.progress(done, total, f"{self.heading}. {message}".strip())

    def point(self, series: str, x: float, y: float) -> None:
        self.reporter.point(f"{series}, step {self.number}", x, y)


class Steps:
    def __init__(self, titles: Sequence[str], context: Context) -> None:
        self.titles = titles
        self.context = context
        self._scratch = None if context.cache else TemporaryDirectory()  # lives as long as this object
        self.folder = Path(self._scratch.name if self._scratch else str(context.cache)) / "steps"
        self.done: list[list[Any]] = []  # title, "trained" or "reused", seconds

    def run(self, inputs: Any, build: Callable[[Context], Estimator]) -> Path:
        """The next step's saved estimator. `inputs` is JSON that holds everything on which the result depends."""
        title = self.titles[len(self.done)]
        reporter = StepReporter(self.context.reporter, len(self.done) + 1, len(self.titles), title)
        folder = self.folder / hashlib.sha256(json.dumps([self.context.seed, inputs]).encode()).hexdigest()[:24]
        self.folder.mkdir(parents=True, exist_ok=True)
        started = time.monotonic()
        with FileLock(folder.with_suffix(".lock")):
            reused = (folder / MANIFEST).is_file()
            reporter.log(reporter.heading)
            if reused:
                reporter.log("Reused from an earlier run.")
            else:
                shutil.rmtree(folder, ignore_errors=True)  # what a crash left
                build(replace(self.context, reporter=reporter)).save(folder)
        self.done.append([title, "reused" if reused else "trained", round(time.monotonic() - started, 1)])
        return folder


def clear_steps(cache: Path) -> None:
    """Free the space of kept steps, while no pipeline is running. Runs hold their own links to what they need."""
    for folder in (cache / "steps").glob("*/"):
        try:
            with FileLock(folder.with_suffix(".lock"), timeout=0):
                shutil.rmtree(folder)
        except Timeout:
            continue
