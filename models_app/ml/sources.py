"""Where a pretrained model's files are: in a folder of the user's, or downloaded once from the Hugging Face hub."""

import hashlib
import os
from pathlib import Path

from annotation.core.errors import UserError
from models_app.ml.failures import clear_failures

WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")  # the latter are read as bare tensors, never run
VOCABULARIES = ("tokenizer.json", "vocab.*", "*.model")


def _has(folder: Path, patterns: tuple[str, ...]) -> bool:
    return any(any(folder.glob(pattern)) for pattern in patterns)


def _is_complete(folder: Path) -> bool:
    return (folder / "config.json").is_file() and _has(folder, WEIGHTS) and _has(folder, VOCABULARIES)


def locate(model: str) -> Path:
    """The model's folder. A model that is already here causes no network traffic."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        if folder.is_absolute() or model.startswith("."):
            raise UserError(f"There is no model folder at {model}.")
        folder = _from_hub(model)
    if not _is_complete(folder):
        raise UserError(f"{model} is not a transformers model: it needs config.json, a tokenizer and PyTorch weights.")
    return folder


def _from_hub(name: str) -> Path:
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import huggingface_hub as hub

    try:
        with clear_failures():
            config = hub.try_to_load_from_cache(name, "config.json")
            if isinstance(config, str) and _is_complete(Path(config).parent):
                return Path(config).parent
            folder = Path(hub.hf_hub_download(name, "config.json")).parent
            for patterns in (["*.json", "*.txt", "*.model", "*.codes"], *([weights] for weights in WEIGHTS)):
                if not _is_complete(folder):
                    hub.snapshot_download(name, allow_patterns=patterns)
            return folder
    except UserError:
        raise
    except Exception as error:  # the client raises its own errors, its HTTP library's and ValueError for a bad name
        raise UserError(
            f"The model {name} could not be downloaded ({str(error).strip().splitlines()[0][:200]}). Check its name "
            "and the connection, or give a folder that holds it. The ngram recipe needs no download."
        ) from error


def identity(model: str) -> str:
    """A hub name stands for itself. A folder is known by its contents, wherever it is moved."""
    folder = Path(model).expanduser()
    if not folder.is_dir():
        return model
    digest = hashlib.sha256()
    for path in sorted(path for pattern in (*WEIGHTS, *VOCABULARIES) for path in folder.glob(pattern)):
        size = path.stat().st_size
        with path.open("rb") as file:
            for offset in range(0, size, max(4096, size // 2000)):  # samples from every layer
                file.seek(offset)
                digest.update(file.read(4096))
    return f"folder-{digest.hexdigest()[:24]}"
