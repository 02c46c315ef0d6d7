"""A trained model's files, in Django's default storage. `Run.artifact` names them only once they are all there."""

import shutil
from pathlib import Path
from tempfile import TemporaryDirectory

from django.conf import settings
from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from annotation.core.errors import UserError
from annotation.core.progress import Reporter, Silent
from annotation.storage import delete_folder, project_folder
from models_app.ml.data import Context
from models_app.ml.estimator import Estimator
from models_app.ml.failures import clear_failures
from models_app.ml.registry import load_estimator
from models_app.models import Run
from models_app.training.models import Training


def context(run: Run, reporter: Reporter | None = None) -> Context:
    return Context(reporter or Silent(), settings.CACHE_FOLDER, run.seed)


def storage_name(run: Run) -> str:
    return f"{project_folder(run.project_id)}/runs/{run.training.token.hex}"


def is_local() -> bool:
    return isinstance(default_storage, FileSystemStorage)


def local_folder(name: str) -> Path:
    """The files themselves where the storage is a folder, else this machine's copy of them."""
    return Path(default_storage.path(name)) if is_local() else settings.CACHE_FOLDER / name


def store(run: Run, estimator: Estimator) -> None:
    """Sets `run.artifact`, for the caller to save. A failure leaves no files behind."""
    name = storage_name(run)
    folder = local_folder(name)
    delete_files(name)
    drop_stale_copies()
    try:
        with clear_failures():
            estimator.save(folder)
            paths = sorted(path for path in folder.rglob("*") if path.is_file())
            files = {path.relative_to(folder).as_posix(): path.stat().st_size for path in paths}
            for relative in [] if is_local() else files:
                with (folder / relative).open("rb") as file:
                    default_storage.save(f"{name}/{relative}", File(file))
    except Exception:
        delete_files(name)
        raise
    run.artifact, run.training.files = name, files
    run.training.save(update_fields=["files"])


def delete_files(name: str) -> None:
    delete_folder(name)
    shutil.rmtree(local_folder(name), ignore_errors=True)


def require_files(run: Run) -> None:
    if not run.artifact:
        raise UserError(f"“{run.name}” has no model: it holds only predictions.")
    if not all(default_storage.exists(f"{run.artifact}/{name}") for name in run.training.files):
        raise UserError(f"The model files of “{run.name}” are missing from the storage. Restore them or train again.")


def model_folder(run: Run) -> Path:
    """The model's files on this machine."""
    require_files(run)
    folder = local_folder(run.artifact)
    if not folder.is_dir():
        with clear_failures():
            fetch(run, folder)
    return folder


def drop_stale_copies() -> None:
    """Deleting a run reaches only one machine's copy of its files."""
    copies = list(settings.CACHE_FOLDER.glob(f"projects/*/runs/{'?' * 32}"))
    known = {token.hex for token in Training.objects.values_list("token", flat=True)}
    for copy in copies:
        if copy.name not in known:
            shutil.rmtree(copy, ignore_errors=True)


def fetch(run: Run, folder: Path) -> None:
    drop_stale_copies()
    folder.parent.mkdir(parents=True, exist_ok=True)
    with TemporaryDirectory(dir=folder.parent) as scratch:
        copy = Path(scratch, "copy")
        for name in run.training.files:
            (copy / name).parent.mkdir(parents=True, exist_ok=True)
            with default_storage.open(f"{run.artifact}/{name}") as source, (copy / name).open("wb") as target:
                shutil.copyfileobj(source, target)
        try:
            copy.rename(folder)
        except OSError:
            # Another worker on this machine may have been quicker.
            if not folder.is_dir():
                raise


def load_model(run: Run, reporter: Reporter | None = None) -> Estimator:
    """May import torch: for jobs and commands, never for a web process."""
    return load_estimator(model_folder(run), context(run, reporter))
