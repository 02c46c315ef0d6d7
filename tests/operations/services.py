"""Real servers on loopback, for the tests that stop and kill them."""

import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from benchmarks.support import WORKBENCH, free_port, wait_until_healthy
from tests.support import unavailable


def eventually(check, seconds=90):
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.05)
    return result


def listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def workbench(*arguments, **environment):
    """Runs the command line in a process of its own."""
    return subprocess.run(
        [*WORKBENCH, *map(str, arguments)], env=os.environ | environment, capture_output=True, text=True
    )


class Site:
    """`workbench serve`. Unless told otherwise it shares the test's database."""

    def __init__(self, *options, **environment):
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        command = [*WORKBENCH, "serve", f"--port={self.port}", "--processes=1", *options]
        self.process = subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True)

    def __enter__(self):
        wait_until_healthy(self.url)
        return self

    def __exit__(self, *error):
        self.process.terminate()
        self.process.communicate()

    def children(self, *words):
        found = []
        for child in psutil.Process(self.process.pid).children(recursive=True):
            with suppress(psutil.Error):
                if set(words) <= set(child.cmdline()):
                    found.append(child)
        return found


class Redis:
    def __init__(self):
        if not shutil.which("redis-server"):
            unavailable("redis-server is not installed")
        self.port = free_port()
        self.url = f"redis://127.0.0.1:{self.port}/0"
        self.start()

    def start(self):
        command = ["redis-server", "--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.process = subprocess.Popen(command, stdout=subprocess.DEVNULL)
        eventually(lambda: listening(self.port))

    def close(self):
        self.process.kill()
        self.process.wait()


class Postgres:
    def __init__(self, folder):
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl")) or [shutil.which("pg_ctl")]
        if not programs[-1]:
            unavailable("PostgreSQL is not installed")
        self.program, self.folder, self.port = programs[-1], folder, free_port()
        self.url = f"postgres://workbench@127.0.0.1:{self.port}/postgres"
        # PostgreSQL refuses to run as root.
        self.user = "postgres" if os.geteuid() == 0 else None
        if self.user:
            shutil.chown(folder, self.user)
        self.control("init", "-o", "--auth=trust --username=workbench --no-sync --encoding=UTF8 --locale=C.UTF-8")
        self.control("start", "-o", f"-p {self.port} -h 127.0.0.1 -k {folder}")

    def control(self, *arguments):
        command = [self.program, "-D", f"{self.folder}/data", "-l", f"{self.folder}/log", "--wait", *arguments]
        subprocess.run(command, user=self.user, cwd=self.folder, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def postgres():
    with tempfile.TemporaryDirectory() as folder:
        server = Postgres(folder)
        try:
            yield server
        finally:
            server.control("stop", "--mode=immediate")
