"""Folders in Django's default storage, which may be a disk or S3."""

from collections.abc import Iterator
from contextlib import suppress

from django.core.files.storage import default_storage


def project_folder(project_id: int) -> str:
    """Every stored file of a project lies below this, so that it goes when the project does."""
    return f"projects/{project_id}"


def derived_folder(project_id: int) -> str:
    """For files that can be worked out again. Backups leave them out."""
    return f"{project_folder(project_id)}/derived"


def is_derived(name: str) -> bool:
    return name.split("/")[2:3] == ["derived"]


def stored_files(folder: str = "") -> Iterator[str]:
    with suppress(FileNotFoundError):
        folders, files = default_storage.listdir(folder)
        prefix = f"{folder}/" if folder else ""
        yield from (prefix + name for name in files)
        for name in folders:
            yield from stored_files(prefix + name)


def delete_folder(folder: str) -> None:
    for name in list(stored_files(folder)):
        default_storage.delete(name)
