"""The append-only log of everything that happens to cases."""

from collections.abc import Iterator, Sequence

from annotation.core.chunks import chunked
from annotation.exporting.writers import Batch
from annotation.models import Project
from moderation.events import recorded
from moderation.models import Entry

ERASED = "[erased]"
# Name in an export: (where it is read from, its type)
COLUMNS: dict[str, tuple[str, type]] = {
    "entry": ("pk", int),
    "time": ("created", str),
    "case": ("case_id", int),
    "domain": ("case__post__domain", str),
    "post": ("case__post__external_id", str),
    "event": ("kind", str),
    "by": ("actor", str),
    "action": ("action", str),
    "policy": ("policy", str),
    "reason": ("reason", str),
    "label": ("label", int),
    "note": ("note", str),
    "reply": ("reply", str),
}
LOG_COLUMNS = {name: kind for name, (_, kind) in COLUMNS.items()}


def record(project: Project, entries: Sequence[Entry]) -> None:
    Entry.objects.bulk_create(entries, batch_size=500)
    recorded.send(Entry, project=project, entries=entries)


def erase_words(post_ids: Sequence[int]) -> None:
    """The one change to the log: notes and replies can quote a post, so they go when it is erased."""
    entries = Entry.objects.filter(case__post_id__in=post_ids)
    entries.exclude(note="").update(note=ERASED)
    entries.exclude(reply="").update(reply=ERASED)


def log_batches(project: Project) -> Iterator[Batch]:
    rows = project.case_log.order_by("pk").values_list(*(source for source, _ in COLUMNS.values()))
    for chunk in chunked(rows.iterator()):
        yield list(zip(*((pk, time.isoformat(), *rest) for pk, time, *rest in chunk), strict=True))
