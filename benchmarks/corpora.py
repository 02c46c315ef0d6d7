"""The public labelled corpora, as the model benchmarks read them. Needs no Django."""

import csv
import json
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from models_app.ml.data import Examples

HATE = ["no", "yes"]


@dataclass(frozen=True)
class Corpus:
    name: str
    classes: list[str]
    posts: Examples


def _corpus(name: str, classes: list[str], texts: list[str], labels: list, threads: list | None = None) -> Corpus:
    rows = list(range(len(texts)))
    return Corpus(name, classes, Examples(rows, texts, [name] * len(texts), threads or rows, np.array(labels, int)))


def _rows(path: Path) -> list[dict[str, str]]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file))


def fox(shared: Path) -> Corpus:
    with (shared / "data/fox/comments.jsonl").open(encoding="utf-8") as file:
        rows = [json.loads(line) for line in file]
    return _corpus("fox", HATE, *([row[column] for row in rows] for column in ("text", "label", "title")))


def stormfront(shared: Path) -> Corpus:
    rows = _rows(shared / "data/stormfront/sentences.csv")
    labels = [row["label"] == "hate" for row in rows]
    return _corpus("stormfront", HATE, [row["text"] for row in rows], labels, [row["post_id"] for row in rows])


def imsypp(shared: Path) -> Corpus:
    rows = _rows(shared / "data/imsypp-nl/IMSyPP_NL_evaluation.csv")
    return _corpus("imsypp-nl", HATE, [row["doc"] for row in rows], [row["type"][0] in "23" for row in rows])


def imsypp_targets(shared: Path, with_harmless: bool = False) -> Corpus:
    rows = _rows(shared / "data/imsypp-nl/IMSyPP_NL_evaluation.csv")
    answers = [(row["doc"], row["target"] if row["type"][0] in "23" else "0. none") for row in rows]
    answers = [(text, target) for text, target in answers if target and (with_harmless or target != "0. none")]
    targets = sorted({target for _, target in answers}, key=lambda target: int(target.split(".")[0]))
    names = [target.split(". ")[1] for target in targets]
    return _corpus("imsypp-nl", names, [text for text, _ in answers], [targets.index(target) for _, target in answers])


def edos(shared: Path) -> dict[str, Corpus]:
    """By the official split: train, dev and test."""
    rows = _rows(shared / "data/edos/edos_labelled_aggregated.csv")
    parts = {split: [row for row in rows if row["split"] == split] for split in ("train", "dev", "test")}
    return {
        split: _corpus("edos", HATE, [row["text"] for row in part], [row["label_sexist"] == "sexist" for row in part])
        for split, part in parts.items()
    }
