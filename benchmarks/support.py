"""What the benchmarks share: a scratch home, a corpus of any size, a server and one way to print results."""

import argparse
import atexit
import csv
import os
import random
import shutil
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

WORKBENCH = [sys.executable, "-m", "workbench"]


def parser(description: str | None) -> argparse.ArgumentParser:
    options = argparse.ArgumentParser(description=description)
    options.add_argument("--shared", type=Path, required=True, help="the folder that holds data/ with the public sets")
    return options


def scratch_home() -> Path:
    """Sets Django up on an empty home, which child processes inherit. Call it before importing any model."""
    home = Path(tempfile.mkdtemp(prefix="workbench-benchmark-"))
    atexit.register(shutil.rmtree, home, ignore_errors=True)
    open_home(home)
    return home


def open_home(home: Path) -> None:
    import django

    os.environ.update(WORKBENCH_HOME=str(home), DJANGO_SETTINGS_MODULE="workbench.settings")
    django.setup()
    from workbench.database import migrate_if_needed

    migrate_if_needed()


def corpus(shared: Path, size: int) -> Iterator[str]:
    """Dutch posts: the real ones, then variants of them that are no copies."""
    with (shared / "data/imsypp-nl/IMSyPP_NL_evaluation.csv").open(encoding="utf-8") as file:
        texts = [row["doc"] for row in csv.DictReader(file)]
    words = [word for text in texts for word in text.split() if word.isalpha()]
    rng = random.Random(0)
    for index in range(size):
        text = texts[index % len(texts)]
        yield text if index < len(texts) else f"{text} {' '.join(rng.choices(words, k=2))} [{index}]"


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def wait_until_healthy(url: str, seconds: float = 90) -> None:
    deadline = time.monotonic() + seconds
    while time.monotonic() < deadline:
        with suppress(OSError), urllib.request.urlopen(f"{url}/healthz", timeout=10):
            return
        time.sleep(0.1)
    raise TimeoutError("The server did not start.")


@contextmanager
def server(*options: str) -> Iterator[str]:
    """`workbench serve` on a free port; yields its address."""
    port = free_port()
    with subprocess.Popen([*WORKBENCH, "serve", f"--port={port}", *options], stdout=subprocess.DEVNULL) as process:
        try:
            wait_until_healthy(url := f"http://127.0.0.1:{port}")
            yield url
        finally:
            process.terminate()


def session_cookie(username: str) -> dict[str, str]:
    """Signs an existing account in, without the cost of hashing a password."""
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client()
    client.force_login(User.objects.get(username=username), "django.contrib.auth.backends.ModelBackend")
    return {"sessionid": client.cookies["sessionid"].value}


def report(work: str, figure: float, unit: str, target: str = "") -> None:
    print(f"{work:<62} {figure:>10,.{1 if figure >= 10 else 2}f} {unit:<9} {target and 'target: '}{target}", flush=True)
