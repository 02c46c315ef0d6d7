"""Imports a file. Pages and the API call `receive` and `start_import`; the command calls `import_here`."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import FileSystemStorage
from django.db import transaction

from annotation import sql
from annotation.core.errors import UserError
from annotation.core.garbage import rare_collections
from annotation.core.progress import Reporter, Silent
from annotation.importing import limits
from annotation.importing.loading import Loader
from annotation.importing.mapping import Mapping
from annotation.importing.models import Import
from annotation.importing.plan import make_plan
from annotation.importing.reading import open_table
from annotation.importing.staging import Stage, UnknownLabels
from annotation.importing.undoing import revert, take_turn
from annotation.jobs.running import run_here
from annotation.jobs.services import running_job, start_job
from annotation.models import Job, Project
from annotation.posts import storable

HANDLER = f"{__name__}.run_import"
# What a command and the API report, in this order.
COUNTS = ("created", "existing", "annotations", "empty")
State = Import.State


def receive(project: Project, file: File, user: User | None = None) -> Import:
    """Keeps an uploaded file until it is imported."""
    limits.check_size(file.size, limits.FILE_BYTES, "The file")
    name = storable(Path(file.name or "upload").name)
    return project.imports.create(file_name=name, size=file.size, upload=file, created_by=user)


@transaction.atomic
def start_import(record: Import, mapping: Mapping, user: User | None = None) -> Job:
    """The job's result holds COUNTS."""
    if not record.upload or not record.move(State.CHECKING, State.DRAFT):
        raise UserError("This file is being imported, or has been.")
    record.mapping = mapping.model_dump()
    record.job = start_job(record.project, HANDLER, {"import_id": record.pk}, title=f"Import {record}", user=user)
    record.save(update_fields=["mapping", "job"])
    return record.job


def import_here(project: Project, path: Path, mapping: Mapping) -> dict[str, Any]:
    """Imports a file on this machine, in this process."""
    if not path.is_file():
        raise UserError(f"“{path}” is not a file.")
    record = project.imports.create(
        file_name=storable(path.name), size=path.stat().st_size, mapping=mapping.model_dump()
    )
    return run_here(project, HANDLER, {"import_id": record.pk, "path": str(path.resolve())}, title=f"Import {record}")


def discard(record: Import) -> None:
    if not Import.objects.filter(pk=record.pk, state=State.DRAFT).delete()[0]:
        raise UserError("Only a file that is not imported can be discarded.")
    record.upload.delete(save=False)


@contextmanager
def local_copy(record: Import) -> Iterator[Path]:
    if isinstance(record.upload.storage, FileSystemStorage):
        yield Path(record.upload.path)
        return
    with tempfile.NamedTemporaryFile() as copy, record.upload.open("rb") as stored:
        shutil.copyfileobj(stored, copy)
        copy.flush()
        yield Path(copy.name)


def run_import(reporter: Reporter, *, import_id: int, path: str = "") -> dict[str, Any]:
    record = Import.objects.filter(pk=import_id).select_related("project").first()
    if not record or record.state not in (State.DRAFT, State.CHECKING, State.WRITING):
        raise UserError("This file has been imported or discarded since, or is being cleared away.")
    record.job = running_job(HANDLER, import_id=import_id)
    record.save(update_fields=["job"])
    record.move(State.CHECKING, State.DRAFT)
    try:
        if path:
            _import(record, Path(path), reporter)
        else:
            with local_copy(record) as copy:
                _import(record, copy, reporter)
    except BaseException as error:
        if record.state == State.WRITING:
            revert(record, Silent())
        record.state, record.unknown = State.DRAFT, error.values if isinstance(error, UnknownLabels) else {}
        record.save(update_fields=["state", "unknown"])
        raise
    # Making an address loads every page's code, which a command has no use for.
    link = {} if path else {"url": record.get_absolute_url(), "link": "See the import"}
    return record.counts | {"summary": summary(record)} | link


@rare_collections()
def _import(record: Import, path: Path, reporter: Reporter) -> None:
    if record.state == State.WRITING:
        revert(record, reporter)
    mapping = Mapping.model_validate(record.mapping)
    with tempfile.TemporaryFile() as spool:
        with open_table(path, record.file_name, mapping.read_options()) as table:
            stage = Stage(table, make_plan(mapping, table, record.project.scheme), spool)
            stage.fill(reporter)
        take_turn(record, reporter)
        loader = Loader(record, stage, reporter)
        loader.check()
        loader.load()
    sql.refresh_statistics()
    posts = len(np.unique(loader.post_ids))
    counts = {"existing": posts - loader.counts["created"], "empty": len(stage.empty_rows)}
    record.counts = dict.fromkeys(COUNTS, 0) | loader.counts | counts
    record.notes = [storable(note) for note in _notes(record, loader, posts)]
    for note in record.notes:
        reporter.log(note)
    record.mapping, record.state = stage.plan.mapping.model_dump(), State.DONE
    record.preview, record.unknown, upload, record.upload = None, {}, record.upload, ""
    record.save()
    if upload:
        upload.storage.delete(upload.name)


def _notes(record: Import, loader: Loader, posts: int) -> Iterator[str]:
    """What the user should know about how the file was read."""
    stage, plan, project = loader.stage, loader.stage.plan, record.project
    yield f"Read as: {stage.table.format}."
    yield from stage.table.notes
    if empty := stage.empty_rows:
        listed = ", ".join(map(str, empty[:10])) + ", …" * (len(empty) > 10)
        yield f"Left out for having no text: {stage.table.unit.lower()} {listed}."
    if raters := plan.labels("rater"):
        yield f"Annotators: {', '.join(rater.column for rater in raters[:40])}."
    if plan.metadata:
        yield f"Kept as metadata: {', '.join(plan.metadata[:40])}."
    if example := stage.reader.times.first_undecided:
        yield f"Dates such as {example} are read as {stage.date_order}, like the column's others."
    if erased := len(stage) - len(loader.post_ids):
        yield f"Rows by erased authors, left out: {erased:,}."
    if plan.row_per_post and (repeats := len(loader.post_ids) - posts):
        yield f"Rows that repeat the id and text of an earlier row: {repeats:,}."
    if repeated := int((stage.rounds > 1).sum()):
        hint = "" if stage.has_ids else " Without ids, rows with the same text are taken as one post."
        yield f"Judgements that repeat a person's earlier one of the post, kept as later rounds: {repeated:,}.{hint}"
    if leaks := loader.counts["leaks"]:
        yield (
            f"Warning: the file's split parts {leaks:,} of its posts from their thread or from a copy, which "
            "can flatter a model. Copies of test posts are left out of training."
        )
    if loader.counts["annotations"]:
        waiting = project.annotations.filter(origin=record.origin, post__label=None).values("post").distinct().count()
        if waiting:
            yield f"Posts with no label yet, since the project wants {project.overlap} judgements of each: {waiting:,}."


def summary(record: Import) -> str:
    words = {
        "created": "new posts",
        "existing": "posts already in the project",
        "annotations": "annotations",
        "gold": "gold labels",
        "skips": "skips",
        "described": "posts given more metadata",
        "predictions": "predictions",
        "empty": "rows without text left out",
    }
    parts = [f"{record.counts[name]:,} {words[name]}" for name in words if name == "created" or record.counts.get(name)]
    return f"{record}: {', '.join(parts)}."
