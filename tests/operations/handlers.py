"""Job handlers for the tests of the job machinery."""

import os
import time
from pathlib import Path

from annotation.core.errors import UserError


def wait_for_file(reporter, *, path):
    reporter.progress(0, 1, str(os.getpid()))
    while not Path(path).exists():
        time.sleep(0.05)
        reporter.point("loss", 1, 0.5)
        reporter.progress(0, 1)
    return {"summary": "The file is there."}


def refuse(reporter):
    raise UserError("Not like this.")


def fill_the_disk(reporter):
    Path("/dev/full").write_text("x")
