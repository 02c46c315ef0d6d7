"""What lower layers tell higher ones. A receiver lives in a hooks.py and only calls a service."""

from collections.abc import Callable

from django.dispatch import Signal

# project, post_ids: sent inside the transaction that added the posts.
posts_added = Signal()
# project, post_ids: sent before posts are deleted for good, for whatever holds their text outside the database.
posts_erased = Signal()
# project, fields: the names of the fields whose labels a new scheme version has changed.
labels_redefined = Signal()
# project, run: the run's predictions are complete.
run_published = Signal()

PERIODIC: list[Callable[[], object]] = []


def periodic(function: Callable[[], object]) -> Callable[[], object]:
    """Has the workers call this every few seconds. It must be quick, and safe to run on several hosts at once."""
    PERIODIC.append(function)
    return function
