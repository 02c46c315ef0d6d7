"""`python -m tests.fuzzing TARGET FOLDER FIRST LAST` reads the damaged inputs with those seeds, under caps.

A reader may refuse an input with a `UserError`. Anything else ends the process, and leaves the input in FOLDER.
"""

import os
import random
import resource
import signal
import sys
from contextlib import suppress
from pathlib import Path

import django

from annotation.core.errors import UserError

PROCESSOR_SECONDS_AN_INPUT = 10
MEMORY_BYTES = 2 * 2**30


def fuzz(name, folder, seeds):
    from tests.fuzzing.targets import TARGETS

    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    accepted = 0
    for seed in seeds:
        file_name, content, read = TARGETS[name](random.Random(seed))
        (path := folder / f"{seed}-{file_name}").write_bytes(content)
        # With no handler, the signal kills the process even inside a library's native code.
        signal.setitimer(signal.ITIMER_PROF, PROCESSOR_SECONDS_AN_INPUT)
        with suppress(UserError):
            read(path)
            accepted += 1
        path.unlink()
    return accepted


if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "tests.settings"
    django.setup()
    name, folder, first, last = sys.argv[1:]
    print(fuzz(name, Path(folder), range(int(first), int(last))))
