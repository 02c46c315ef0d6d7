"""Learned state as JSON and plain arrays, so that loading a model never unpickles anything."""

import dataclasses
import json
import os
import shutil
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T", bound=type)
_STORABLE: dict[str, type] = {}


def storable(cls: T) -> T:
    """Allow a dataclass in saved state. Only classes marked here can come back from a file."""
    _STORABLE[cls.__name__] = cls
    return cls


def write_state(folder: Path, state: dict[str, Any]) -> None:
    arrays: dict[str, Any] = {}

    def encode(value: Any) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        if isinstance(value, np.ndarray):
            arrays[f"a{len(arrays)}"] = value
            return {"$array": f"a{len(arrays) - 1}"}
        if not dataclasses.is_dataclass(value) or _STORABLE.get(type(value).__name__) is not type(value):
            raise TypeError(f"{type(value).__name__} is not storable")
        fields = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
        return {"$type": type(value).__name__, **fields}

    (folder / "state.json").write_text(json.dumps(state, default=encode), encoding="utf-8")
    np.savez(folder / "state.npz", allow_pickle=False, **arrays)


def read_state(folder: Path) -> dict[str, Any]:
    with np.load(folder / "state.npz", allow_pickle=False) as arrays:

        def decode(value: dict[str, Any]) -> Any:
            if "$array" in value:
                return arrays[value["$array"]]
            return _STORABLE[value.pop("$type")](**value) if "$type" in value else value

        return json.loads((folder / "state.json").read_text(encoding="utf-8"), object_hook=decode)


def read_report(folder: Path) -> dict[str, Any]:
    return read_state(folder)["report_"]


def link_tree(source: Path, destination: Path) -> None:
    """Give a folder a second home, by hard links where possible, so that weights take their space once."""

    def link(source_file: str, destination_file: str) -> None:
        try:
            os.link(source_file, destination_file)
        except OSError:
            shutil.copyfile(source_file, destination_file)

    shutil.copytree(source, destination, copy_function=link, dirs_exist_ok=True)
