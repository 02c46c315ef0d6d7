import signal
from contextlib import suppress
from typing import Any

from filelock import FileLock

from annotation.commands import WorkbenchCommand
from moderation.scorer.address import socket_path
from moderation.scorer.server import Server


class Command(WorkbenchCommand):
    help = "Keeps models warm, and scores for the web server on this machine. `serve` starts it."

    def result(self, **options: Any) -> None:
        signal.signal(signal.SIGTERM, signal.default_int_handler)
        # A second scorer on the same home waits here, and takes over when the first stops.
        with suppress(KeyboardInterrupt), FileLock(socket_path().with_suffix(".lock")), Server() as server:
            server.serve_forever()
