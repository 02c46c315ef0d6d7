"""Backups: a zip laid out like a home, with the database and the stored files."""

import shutil
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import filterfalse
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import IO, Any
from zipfile import ZIP_DEFLATED, BadZipFile, ZipFile

from django.conf import settings
from django.contrib.auth.models import User
from django.core.files import File
from django.core.files.storage import default_storage

from annotation.core.errors import UserError
from annotation.jobs.services import fail_silent_jobs
from annotation.models import Job, Post, Project
from annotation.storage import is_derived, stored_files
from workbench.backup.snapshots import bring_up_to_date, load_snapshot, take_snapshot

DATABASE, FILES = "workbench.sqlite3", "files/"


@contextmanager
def scratch() -> Iterator[Path]:
    """In the home, since the system's temporary folder is often too small for a database."""
    with TemporaryDirectory(dir=settings.WORKBENCH_HOME, prefix="scratch-") as folder:
        yield Path(folder)


def write_backup(target: IO[bytes]) -> dict[str, Any]:
    files = 0
    with scratch() as folder, ZipFile(target, "w", ZIP_DEFLATED, compresslevel=1) as archive:
        take_snapshot(folder / DATABASE)
        archive.write(folder / DATABASE, DATABASE)
        # A file is stored before any row names it, so all that the snapshot needs is there, unless deleted since.
        for name in filterfalse(is_derived, stored_files()):
            with (
                suppress(FileNotFoundError),
                default_storage.open(name) as file,
                archive.open(FILES + name, "w", force_zip64=True) as copy,
            ):
                shutil.copyfileobj(file, copy)
                files += 1
    return {"projects": Project.objects.count(), "files": files}


def holds_data(besides: User | None = None) -> bool:
    return Project.objects.exists() or User.objects.exclude(pk__in=[besides.pk] if besides else []).exists()


def restore_backup(source: IO[bytes]) -> dict[str, Any]:
    """Replaces everything. The whole backup is unpacked and checked before anything is touched."""
    fail_silent_jobs()
    if Job.objects.filter(state=Job.State.RUNNING).exists():
        raise UserError("A job is running. Stop the workbench, or cancel the job, before you restore.")
    with scratch() as folder:
        unpack(source, folder)
        names = {path.relative_to(folder / FILES).as_posix() for path in (folder / FILES).rglob("*") if path.is_file()}
        for name in names:
            default_storage.delete(name)
            with (folder / FILES / name).open("rb") as file:
                default_storage.save(name, File(file))
        load_snapshot(folder / DATABASE)
    for name in set(stored_files()) - names:
        default_storage.delete(name)
    # Caches are keyed by ids, which now mean other things.
    shutil.rmtree(settings.CACHE_FOLDER, ignore_errors=True)
    return {"projects": Project.objects.count(), "posts": Post.objects.count(), "files": len(names)}


def unpack(source: IO[bytes], folder: Path) -> None:
    try:
        with ZipFile(source) as archive:
            archive.getinfo(DATABASE)
            if sum(member.file_size for member in archive.infolist()) > shutil.disk_usage(folder).free / 2:
                raise UserError("There is not enough free disk space to unpack and restore this backup.")
            archive.extractall(folder)
        bring_up_to_date(folder / DATABASE)
    except (BadZipFile, KeyError, EOFError, zlib.error, sqlite3.DatabaseError):
        raise UserError("That file is not a workbench backup, or it is damaged. Nothing was changed.") from None
