import os
import signal
import socket
import sys
import time
from argparse import ArgumentParser
from contextlib import suppress
from typing import Any

from django.conf import settings

from annotation.commands import WorkbenchCommand
from annotation.core.errors import UserError
from annotation.people.links import first_admin_path
from workbench.processes import ProcessGroup

WORKBENCH = [sys.executable, "-m", "workbench"]


class Command(WorkbenchCommand):
    help = "Runs the web server and the workers until Ctrl-C."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("--host", default="127.0.0.1")
        parser.add_argument("--port", type=int, default=8000)
        parser.add_argument("--processes", type=int, default=min(4, os.cpu_count() or 1), help="web processes")
        parser.add_argument("--no-workers", action="store_true", help="only the web server; workers run elsewhere")

    def result(self, **options: Any) -> None:
        host, port = options["host"], options["port"]
        address = free_address(host, port)
        commands = [web_server(address, port, options["processes"]), [*WORKBENCH, "scorer"]]
        if not options["no_workers"]:
            commands += [[*WORKBENCH, "worker", queue] for queue in settings.JOB_QUEUES]
        for stop in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
            signal.signal(stop, signal.default_int_handler)
        group = ProcessGroup(commands)
        try:
            self.announce(
                settings.PUBLIC_URL or f"http://{host if host in settings.ALLOWED_HOSTS else 'localhost'}:{port}"
            )
            with suppress(KeyboardInterrupt):
                while True:
                    time.sleep(1)
                    group.restart_ended()
        finally:
            signal.signal(signal.SIGINT, signal.SIG_IGN)
            group.stop()

    def announce(self, url: str) -> None:
        self.stdout.write(
            f"The workbench is at {url}/ and keeps its data in {settings.WORKBENCH_HOME}. Ctrl-C stops it."
        )
        if path := first_admin_path():
            self.stdout.write(f"Create the first admin with this one-time link:\n  {url}{path}")
        self.stdout.flush()


def free_address(host: str, port: int) -> str:
    try:
        with socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET) as probe:
            return str(probe.getsockname()[0])
    except (OSError, OverflowError) as error:
        raise UserError(f"Cannot listen on {host}:{port}: {error}. Choose another with --host or --port.") from None


def web_server(address: str, port: int, processes: int) -> list[str]:
    return [
        *(sys.executable, "-m", "granian", "workbench.wsgi:application", "--interface=wsgi", "--no-ws"),
        *(
            f"--host={address}",
            f"--port={port}",
            f"--workers={processes}",
            "--blocking-threads=8",
            "--backpressure=256",
        ),
        *("--respawn-failed-workers", "--workers-kill-timeout=2", "--log-level=error"),
    ]
