"""What a run says of each labelled post, as arrays. Labels change all day, but a run's answers need reading once."""

from typing import Any

import numpy as np
from django.db.models import FilteredRelation, Q, QuerySet, TextField
from django.db.models.functions import Cast, Length
from numpy.typing import NDArray

from annotation.core.bootstrap import Ints
from annotation.core.chunks import chunked
from annotation.core.splits import cluster_key, hash64
from annotation.models import Post
from models_app.comparison.models import RunSheet
from models_app.judging.evidence import given_code, unseen_rows
from models_app.models import Prediction, Run

# An answer is an option code, or one of these.
SEEN, UNSCORED, REFUSED, FAILED, NOT_A_CLASS, RULED_OUT = -1, -2, -3, -4, -5, -6
WITHOUT_LABEL: dict[str | None, int] = {
    None: UNSCORED,
    Prediction.Outcome.REFUSED: REFUSED,
    Prediction.Outcome.NOT_ASKED: RULED_OUT,
}
ROW = np.dtype([("post", "<i8"), ("thread", "<i8"), ("answer", "<i2"), ("out_of_fold", "?")])
WORTH_STORING = 500

Sheet = NDArray[np.void]


def sheet(run: Run, post_ids: Ints) -> Sheet:
    """A row for each of the posts, which come in order of id."""
    stored = current(run).values_list("rows", flat=True).first()
    rows = np.frombuffer(stored or b"", ROW)
    missing = post_ids[~np.isin(post_ids, rows["post"])]
    if len(missing):
        rows = np.concatenate([rows, read(run, missing.tolist())])
        rows = rows[np.argsort(rows["post"], kind="stable")]
    if len(missing) >= WORTH_STORING:
        fresh = RunSheet(run=run, stamp=run.predictions_changed, rows=rows.tobytes())
        RunSheet.objects.bulk_create(
            [fresh], update_conflicts=True, unique_fields=["run"], update_fields=["stamp", "rows"]
        )
    return rows if len(rows) == len(post_ids) else rows[np.searchsorted(rows["post"], post_ids)]


def current(run: Run) -> QuerySet[RunSheet]:
    return RunSheet.objects.filter(run=run, stamp=run.predictions_changed)


def stored_rows(run: Run) -> int:
    return (current(run).values_list(Length("rows"), flat=True).first() or 0) // ROW.itemsize


def read(run: Run, post_ids: list[int]) -> Sheet:
    posts = Post.objects.annotate(said=FilteredRelation("predictions", condition=Q(predictions__run=run)))
    said: list[Any] = ["said__out_of_fold", "said__label", Cast("said__probabilities", TextField())]
    said += ["said__score", "said__outcome"]
    rows = np.zeros(len(post_ids), ROW)
    rows["post"], rows["answer"] = post_ids, UNSCORED
    order = np.array(post_ids)
    copies: dict[int, int | None] = {}
    for ids in chunked(post_ids):
        found = list(posts.filter(pk__in=ids).values_list("pk", "domain", "thread", "duplicate_group", *said))
        copies.update((row[0], row[3]) for row in found)
        packed = [(row[0], _number(cluster_key(*row[:4])), _answer(run, *row[5:]), bool(row[4])) for row in found]
        rows[np.searchsorted(order, [row[0] for row in found])] = packed
    unseen = unseen_rows(run, post_ids, [copies.get(pk) for pk in post_ids])
    rows["answer"][~(unseen | rows["out_of_fold"])] = SEEN
    return rows


def _answer(run: Run, label: int | None, shares: str | None, score: float | None, outcome: str) -> int:
    code = given_code(run, label, shares, score, outcome)
    return WITHOUT_LABEL.get(outcome, FAILED) if code is None else code


def _number(key: str) -> int:
    return hash64(key.encode())


def prepare(run: Run) -> None:
    """Called where the run is published, so that the first visitor does not wait."""
    sheet(run, np.array(run.project.labels.order_by("post_id").values_list("post_id", flat=True), dtype=np.int64))
