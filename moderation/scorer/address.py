"""Where the scorer listens: a socket in the home, which only the home's owner can open."""

import os
import socket
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

MAX_ADDRESS_BYTES = 100


def socket_path() -> Path:
    """Hosts and containers may share a home, and each has its own scorer."""
    return Path(settings.WORKBENCH_HOME, f"scorer-{zlib.crc32(socket.gethostname().encode()):08x}.sock")


@contextmanager
def address() -> Iterator[str]:
    """A socket's address must be short, so a home with a long path is named by a descriptor."""
    path = socket_path()
    if len(bytes(path)) <= MAX_ADDRESS_BYTES:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
