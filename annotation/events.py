"""What lower layers tell higher ones.

A feature's hooks.py names its receivers by dotted path, so that a command imports only those that it needs.
"""

from inspect import signature
from typing import Any

from django.dispatch import Signal
from django.utils.module_loading import import_string

# project, post_ids: sent inside the transaction that added the posts.
posts_added = Signal()
# origin, post_ids: a file, a crawl or the API brought posts that the project had already.
posts_seen_again = Signal()
# project, post_ids: sent before posts are deleted for good, for whatever holds their text outside the database.
posts_erased = Signal()
# project, fields: the names of the fields whose labels a new scheme version has changed.
labels_redefined = Signal()
# project, run: the run's predictions are complete.
run_published = Signal()
# project, run: the active model is another one, or none.
active_run_changed = Signal()

RECEIVERS: list[str] = []
PERIODIC: list[str] = []


def on(signal: Signal, path: str) -> None:
    """Calls the function at `path` with those of the event's arguments that it names."""

    def receive(**event: Any) -> None:
        function = import_string(path)
        function(**{name: event[name] for name in signature(function).parameters if name in event})

    RECEIVERS.append(path)
    signal.connect(receive, weak=False)


def periodic(path: str) -> None:
    """Has the workers call it every few seconds. It must be quick, and safe to run on several hosts at once."""
    PERIODIC.append(path)
