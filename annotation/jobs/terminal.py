"""Progress on standard error."""

from collections.abc import Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeRemainingColumn

from annotation.core.progress import Reporter, Silent


class TerminalReporter(Silent):
    def __init__(self, bar: Progress) -> None:
        self.bar, self.task = bar, bar.add_task("")
        self.said = ""

    def progress(self, done: float, total: float, message: str = "") -> None:
        self.bar.update(self.task, completed=done, total=total or None, description=message)
        # A log file gets one line a step, not a bar.
        step = "".join(filter(str.isalpha, message))
        if not self.bar.console.is_terminal and step != self.said:
            self.said = step
            self.log(message)

    def log(self, text: str) -> None:
        self.bar.console.print("".join(c if c.isprintable() else " " for c in text), markup=False, highlight=False)


@contextmanager
def terminal_progress() -> Iterator[Reporter]:
    console = Console(stderr=True, soft_wrap=True, emoji=False)
    columns = (TextColumn("{task.description}", markup=False), BarColumn(), TaskProgressColumn(), TimeRemainingColumn())
    with Progress(
        *columns, console=console, transient=True, redirect_stdout=False, disable=not console.is_terminal
    ) as bar:
        yield TerminalReporter(bar)
