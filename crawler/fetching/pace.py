"""When the next request to a host may go out."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime


class Stopped(Exception):
    """The crawl was told to stop while a request waited for its turn."""


class Pace:
    """Keeps `delay` seconds between one answer and the next request. Only without a delay do requests overlap."""

    def __init__(self, delay: float) -> None:
        self.delay = delay
        self._not_before = 0.0
        self._one_at_a_time = threading.Lock()
        self._stopped = threading.Event()

    @property
    def seconds_to_wait(self) -> float:
        return max(0.0, self._not_before - time.monotonic())

    def hold(self, seconds: float) -> None:
        self._not_before = max(self._not_before, time.monotonic() + seconds)

    def stop(self) -> None:
        self._stopped.set()

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self.delay:
            self._wait()
            yield
            return
        with self._one_at_a_time:
            self._wait()
            try:
                yield
            finally:
                self.hold(self.delay)

    def _wait(self) -> None:
        while not self._stopped.is_set():
            if not (seconds := self.seconds_to_wait):
                return
            self._stopped.wait(seconds)
        raise Stopped


def retry_after(header: str) -> float:
    """The seconds that a Retry-After header asks for, as a number or a date; 0 if it is absent or malformed."""
    if header.strip().isdecimal():
        return float(header)
    try:
        moment = parsedate_to_datetime(header)
    except (ValueError, OverflowError):
        return 0.0
    return max(0.0, (moment.replace(tzinfo=moment.tzinfo or UTC) - datetime.now(UTC)).total_seconds())
