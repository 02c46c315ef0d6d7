import errno

from django.db import InterfaceError, OperationalError

from annotation.core.errors import UserError


def explain(error: BaseException) -> str:
    """One clear sentence for whatever ended a command or a job."""
    detail = next(iter(str(error).splitlines()), "")
    if isinstance(error, UserError):
        return str(error)
    if isinstance(error, MemoryError):
        return "The machine ran out of memory. What was saved before is intact."
    if getattr(error, "errno", None) == errno.ENOSPC or "disk is full" in detail:
        return "The disk is full. What was saved before is intact: free some space and try again."
    if isinstance(error, OSError) and error.filename:
        return f"{error.strerror}: {error.filename}"
    if isinstance(error, OperationalError | InterfaceError):
        return f"The database cannot be used: {detail}"
    return (
        f"Something unexpected went wrong ({type(error).__name__}: {detail}). See errors.log in the workbench's home."
    )
