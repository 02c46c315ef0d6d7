"""Lines two runs up with people's labels, post by post."""

from base64 import b64decode, b64encode
from dataclasses import dataclass
from io import BytesIO
from typing import Any

import numpy as np
from django.db.models import Aggregate, F, TextField
from numpy.typing import NDArray

from annotation.core.bootstrap import Ints
from annotation.core.errors import UserError
from annotation.core.scheme import Field, Scheme
from annotation.domains import UNNAMED
from annotation.labels import label_code, tied_posts
from annotation.models import Project
from models_app.comparison import sheets
from models_app.models import Run

CODES = 10_000  # option codes lie below this
TIED = -1
REASONS = {
    sheets.SEEN: "“{}” trained or was tuned on them, or on a copy",
    sheets.UNSCORED: "“{}” has not scored them",
    sheets.REFUSED: "“{}” refused, or gave no readable label",
    sheets.FAILED: "The call to “{}” failed",
    sheets.NOT_A_CLASS: "The answer of “{}” is no option of this field",
    sheets.RULED_OUT: "The other answers of “{}” rule the field out",
}


@dataclass(frozen=True)
class Filters:
    """Empty means all."""

    domain: str = ""
    split: str = ""

    def where(self, prefix: str = "") -> dict[str, str]:
        given = {"domain": self.domain, "split": self.split}
        return {prefix + name: "" if value == UNNAMED else value for name, value in given.items() if value}


@dataclass(frozen=True)
class Lineup:
    """An entry for each labelled or tied post, in order of id."""

    post_ids: Ints
    # Class indices. Below zero, `truth` is TIED and a run's answer is one of the REASONS.
    truth: Ints
    first: Ints
    second: Ints
    threads: Ints
    out_of_fold: NDArray[np.bool_]

    def packed(self) -> str:
        np.savez_compressed(file := BytesIO(), **vars(self))
        return b64encode(file.getvalue()).decode()

    @classmethod
    def unpacked(cls, text: str) -> "Lineup":
        return cls(**np.load(BytesIO(b64decode(text))))


def line_up(project: Project, a: Run, b: Run, filters: Filters) -> Lineup:
    field = shared_field(project.scheme, a, b)
    post_ids, truth = human_labels(project, field, filters)
    rows_a, rows_b = sheets.sheet(a, post_ids), sheets.sheet(b, post_ids)
    first = class_indices(project.scheme, a, field)[rows_a["answer"]]
    second = class_indices(project.scheme, b, field)[rows_b["answer"]]
    return Lineup(post_ids, truth, first, second, rows_a["thread"], rows_a["out_of_fold"] | rows_b["out_of_fold"])


class Joined(Aggregate):
    """A column of numbers as one text. Building 100,000 rows in Python costs as much as finding them."""

    function = "GROUP_CONCAT"
    output_field = TextField()

    def as_postgresql(self, compiler: Any, connection: Any, **extra: Any) -> Any:
        return self.as_sql(compiler, connection, template="STRING_AGG((%(expressions)s)::text, ',')", **extra)


def human_labels(project: Project, field: Field, filters: Filters) -> tuple[Ints, Ints]:
    """The ids of the labelled and the tied posts, in order, and their class indices."""
    labels = project.labels.filter(**filters.where("post__"))
    packed = labels.aggregate(all=Joined(F("post_id") * CODES + label_code(field.name, "values")))["all"]
    post_ids, codes = np.divmod(np.fromstring(packed or "", dtype=np.int64, sep=","), CODES)
    ties = np.array(
        tied_posts(project, field.name).filter(**filters.where()).values_list("pk", flat=True), dtype=np.int64
    )
    known = np.isin(codes, field.codes)  # labels in older codes are about to be worked out again
    truth = np.concatenate([np.searchsorted(sorted(field.codes), codes[known]), np.full(len(ties), TIED)])
    post_ids, rows = np.unique(np.concatenate([post_ids[known], ties]), return_index=True)
    return post_ids, truth[rows]


def meaning(scheme: Scheme, run: Run, field: Field) -> dict[int, int]:
    """What each of the run's codes says about `field`: itself, or what a rule makes of it."""
    values = {code: scheme.values({run.field: code}).get(field.name) for code in run.classes}
    return {code: value for code, value in values.items() if value in field.codes}


def class_indices(scheme: Scheme, run: Run, field: Field) -> Ints:
    """Indexed by a sheet's answer: the class, or the reason why there is none. Reasons index from the end."""
    table = np.full(CODES + len(REASONS), sheets.NOT_A_CLASS)
    table[list(REASONS)] = list(REASONS)
    for code, value in meaning(scheme, run, field).items():
        table[code] = sorted(field.codes).index(value)
    return table


def shared_field(scheme: Scheme, a: Run, b: Run) -> Field:
    """The runs' field; or one run's, if a rule derives it from the other's alone, as `hate` from IMSyPP's `type`."""
    if a == b:
        raise UserError("Choose two different runs.")
    for own, other in ((a, b), (b, a)):
        field = scheme.field(own.field)
        if other.field == own.field or len(meaning(scheme, other, field)) == len(other.classes):
            return field
    raise UserError(f"“{a.name}” predicts {a.field} and “{b.name}” predicts {b.field}. Choose two runs of one field.")
