"""Exports. Pages and the API call `count_rows` and `start_export`; the command writes with `export_to`."""

import shutil
import tempfile
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import IO, Any

from django.contrib.auth.models import User
from django.core.files import File
from django.db import transaction
from django.utils import timezone
from django.utils.text import slugify

from annotation.browse.finding import count_posts
from annotation.browse.forms import describe, read_filter
from annotation.core.errors import UserError
from annotation.core.garbage import rare_collections
from annotation.core.progress import Reporter
from annotation.exporting import hub
from annotation.exporting.downloads import begin_download
from annotation.exporting.models import Export
from annotation.exporting.sheets import SHEETS, PostSheet, PredictionSheet
from annotation.exporting.writers import FORMATS, Batch
from annotation.importing.raters import rater_pseudonym
from annotation.jobs.services import start_job
from annotation.models import Project

HUB = "huggingface"


@dataclass(frozen=True)
class Order:
    kind: str = "labels"
    format: str = "csv"
    # A `PostFilter` as a query string.
    filter: str = ""
    real_names: bool = False
    # For predictions: the names of the runs; none means all.
    runs: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        if self.kind not in SHEETS or self.format not in (*FORMATS, HUB):
            raise UserError(f"Export one of {', '.join(SHEETS)}, as one of {', '.join(FORMATS)} or {HUB}.")
        if self.format == HUB and self.kind != "labels":
            raise UserError("A Hugging Face folder holds labels: export those, or choose another format.")
        if self.runs and self.kind != "predictions":
            raise UserError("Runs are chosen only for an export of predictions.")


def _sheet(project: Project, order: Order) -> PostSheet:
    sheet = SHEETS[order.kind](project, read_filter(project, order.filter).posts(project), real_names=order.real_names)
    if order.runs and isinstance(sheet, PredictionSheet):
        sheet.only(order.runs)
    return sheet


def _selection(project: Project, order: Order) -> str:
    """The filter in words. A data card is published, so an annotator appears by their pseudonym."""
    chosen = read_filter(project, order.filter)
    words = describe(project, replace(chosen, annotator=None))
    if chosen.annotator is None:
        return words
    name = project.annotators.get(pk=chosen.annotator).name
    return f"{words}; Annotator: {name if order.real_names else rater_pseudonym(project, name)}"


def count_rows(project: Project, order: Order) -> int:
    sheet = _sheet(project, order)
    if order.format == HUB:
        return sum(posts.count() for posts in hub.shared_posts(project, sheet.posts).values())
    return count_posts(project, order.filter) if order.kind in ("posts", "labels") else sheet.count()


@rare_collections()
def write_export(project: Project, order: Order, file: IO[bytes], reporter: Reporter) -> int:
    """Streams the rows into `file` and returns their number. A Hugging Face folder is written as a zip archive."""
    if order.format == HUB:
        with tempfile.TemporaryDirectory() as scratch:
            rows = _write_folder(project, order, folder := Path(scratch) / "set", reporter)
            with Path(shutil.make_archive(str(folder), "zip", folder)).open("rb") as archive:
                shutil.copyfileobj(archive, file)
        return rows
    sheet, format, rows = _sheet(project, order), FORMATS[order.format], 0
    if format.max_rows and (count := sheet.count()) > format.max_rows:
        raise UserError(
            f"{format.title} holds {format.max_rows:,} rows, not {count:,}. Filter, or choose another format."
        )

    def counted(batch: Batch) -> Batch:
        nonlocal rows
        rows += len(batch[0])
        return batch

    format.write(file, sheet.columns(), map(counted, sheet.batches(reporter)))
    return rows


def _write_folder(project: Project, order: Order, folder: Path, reporter: Reporter) -> int:
    return hub.write_folder(project, _sheet(project, order).posts, _selection(project, order), folder, reporter)


def export_to(project: Project, order: Order, path: Path, reporter: Reporter) -> int:
    """Writes beside `path` first, so that a failure leaves an earlier file as it was."""
    as_folder = order.format == HUB and path.suffix.lower() != ".zip"
    if not path.parent.is_dir():
        raise UserError(f"There is no folder “{path.parent}” to write into.")
    if path.is_dir() and (not as_folder or any(path.iterdir())):
        raise UserError(f"“{path}” is a folder that is in the way. Give a new name.")
    if path.exists() and not (path.is_dir() if as_folder else path.is_file()):
        raise UserError(f"“{path}” exists and cannot be replaced. Give a new name.")
    with tempfile.TemporaryDirectory(dir=path.parent) as scratch:
        draft = Path(scratch) / "draft"
        if as_folder:
            rows = _write_folder(project, order, draft, reporter)
        else:
            with draft.open("wb") as file:
                rows = write_export(project, order, file, reporter)
        draft.replace(path.resolve())
    return rows


@transaction.atomic
def start_export(project: Project, order: Order, user: User | None = None) -> Export:
    _sheet(project, order)
    stem = f"{slugify(project.name) or 'project'}-{order.kind}-{timezone.now():%Y-%m-%d}"
    name = f"{stem}.{'zip' if order.format == HUB else order.format}"
    export = project.exports.create(
        order=asdict(order), file_name=name, selection=_selection(project, order), created_by=user
    )
    title = f"Export {order.kind}"
    export.job = start_job(project, f"{__name__}.run_export", {"export_id": export.pk}, title=title, user=user)
    export.save(update_fields=["job"])
    return export


def run_export(reporter: Reporter, *, export_id: int) -> dict[str, Any]:
    gone = UserError("This export has expired, or posts were erased meanwhile. Start a new one.")
    export = Export.objects.filter(pk=export_id).first()
    if not export:
        raise gone
    order = Order(**export.order)
    with tempfile.TemporaryFile() as file:
        begin_download(file, order.format)
        rows = write_export(export.project, order, file, reporter)
        size = file.tell()
        export.file.save(export.file_name, File(file), save=False)
    if not Export.objects.filter(pk=export_id).update(file=export.file.name, rows=rows, size=size):
        export.file.delete(save=False)
        raise gone
    return {"summary": f"Exported {rows:,} rows.", "url": export.get_absolute_url(), "link": "Get the file"}
