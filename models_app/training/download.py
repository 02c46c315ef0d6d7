"""What can be downloaded of a run: its labels, and a zip of its model with a card."""

import csv
import io
import json
import zipfile
from collections.abc import Iterator
from itertools import chain
from typing import Any

from django.core.files.storage import default_storage
from django.template.loader import render_to_string

from annotation.core.chunks import chunked
from annotation.core.spreadsheet import guard
from annotation.core.wording import as_markdown
from models_app.judging import sentences
from models_app.judging.evaluation import TITLES
from models_app.models import Run
from models_app.training.dataset import class_names
from models_app.training.plan import Plan
from models_app.training.record import seen_table


def seen_csv(run: Run) -> Iterator[str]:
    """The exact labels, without the posts' text."""
    rows = run.seen_labels.order_by("post_id").values_list(
        "post__domain", "post__external_id", "code", "role", "source"
    )
    for chunk in chunked(chain([("domain", "id", run.field, "role", "source")], rows.iterator())):
        out = io.StringIO()
        csv.writer(out).writerows([guard(cell) if isinstance(cell, str) else cell for cell in row] for row in chunk)
        yield out.getvalue()


def model_card(run: Run) -> str:
    plan, test = Plan.of(run), run.metrics.get("test")
    seen = seen_table(run)
    texts = {
        "name": run.name,
        "project": run.project.name,
        "field": run.scheme_version.scheme.field(run.field).label,
        "recipe": f"{plan.method.title}. {plan.method.description}",
        "classes": ", ".join(f"{index}: {name}" for index, name in enumerate(class_names(run))),
        "domains": ", ".join(plan.domains) or "all",
        "verdict": " ".join([sentences.verdict(test), *sentences.cautions(test)]) if test else "",
    }
    context = {
        **{key: as_markdown(text) for key, text in texts.items()},
        "run": run,
        "classifies": plan.method.classifies,
        "in_transformers": plan.method.provides_base,
        "figures": [(TITLES[name], f"{sentences.figure_of(test, name):.3f}") for name in sentences.shown_metrics(test)]
        if test
        else [],
        "seen": [[as_markdown(cell) for cell in row] for row in seen.rows],
        "notes": [as_markdown(note) for note in sentences.run_notes(run)],
        "settings": json.dumps(
            {"seed": run.seed, **run.config, "versions": run.versions}, indent=2, ensure_ascii=False
        ),
    }
    return render_to_string("training/model_card.md", context)


class Outbox(io.RawIOBase):
    """A file that hands over what was written to it, so that an archive streams without being held."""

    def __init__(self) -> None:
        self.parts: list[bytes] = []

    def write(self, data: Any) -> int:
        self.parts.append(bytes(data))
        return len(data)

    def take(self) -> bytes:
        data, self.parts = b"".join(self.parts), []
        return data


def archive(run: Run) -> Iterator[bytes]:
    """A zip of the model's files, its card and its labels. Weights hardly compress, so nothing is deflated."""
    outbox = Outbox()
    with zipfile.ZipFile(outbox, "w") as zipped:
        zipped.writestr("README.md", model_card(run))
        zipped.writestr("labels.csv", "".join(seen_csv(run)))
        for name in run.training.files:
            with (
                default_storage.open(f"{run.artifact}/{name}") as source,
                zipped.open(name, "w", force_zip64=True) as target,
            ):
                for block in source.chunks(2**20):
                    target.write(block)
                    yield outbox.take()
    yield outbox.take()
