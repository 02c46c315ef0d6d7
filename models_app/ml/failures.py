"""The machine's limits, told in words that say what to do."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager

from annotation.core.errors import UserError

_DISK_FULL = ("no space left on device", "disk is full", "disk quota exceeded")
_OUT_OF_MEMORY = ("out of memory", "can't allocate memory", "cannot allocate memory", "bad_alloc")


@contextmanager
def clear_failures() -> Iterator[None]:
    """Turn a full disk or exhausted memory into a UserError. Each library has its own exception for them."""
    try:
        yield
    except UserError:
        raise
    except Exception as error:
        message = str(error).lower()
        if getattr(error, "errno", None) == errno.ENOSPC or any(sign in message for sign in _DISK_FULL):
            raise UserError(
                "The disk is full. Delete runs that you no longer need and try again; earlier runs are intact."
            ) from error
        if isinstance(error, MemoryError) or any(sign in message for sign in _OUT_OF_MEMORY):
            raise UserError(
                "There is too little memory for this model. Choose a smaller model, batch size or length limit; "
                "earlier runs are intact."
            ) from error
        raise
