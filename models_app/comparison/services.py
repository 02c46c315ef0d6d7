"""Two runs against people's labels: which posts count, and the three-way table over those."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from typing import Any
from urllib.parse import urlencode

import numpy as np
from django.db.models import QuerySet
from django.urls import reverse

from annotation.core.bootstrap import Ints
from annotation.core.scheme import Field
from annotation.models import Project
from models_app.comparison.core.three_way import ThreeWay
from models_app.comparison.lineup import REASONS, TIED, Filters, Lineup, line_up, shared_field
from models_app.ml.metrics import METRICS
from models_app.models import Run
from models_app.predictions import published


@dataclass(frozen=True)
class Group:
    """Posts that one count stands for."""

    title: str
    post_ids: Ints


@dataclass(frozen=True)
class Comparison:
    project: Project
    a: Run
    b: Run
    filters: Filters
    field: Field
    table: ThreeWay
    post_ids: Ints
    out_of_fold: int
    left_out: dict[str, Group]
    # What A and B say of the open ties.
    on_ties: tuple[Ints, Ints]

    @property
    def names(self) -> list[str]:
        return [self.field.name_of(code) for code in sorted(self.field.codes)]

    @cached_property
    def tie_ranges(self) -> list[tuple[float, float] | None]:
        return self.table.tie_ranges(*self.on_ties) if len(self.on_ties[0]) and self.table.n else [None, None]

    @property
    def query(self) -> str:
        given = {"a": self.a.pk, "b": self.b.pk, "domain": self.filters.domain, "split": self.filters.split}
        return urlencode({name: value for name, value in given.items() if value})

    def url(self, group: str = "") -> str:
        address = reverse("compare_posts" if group else "compare", args=[self.project.pk])
        return f"{address}?{self.query}{group and f'&group={group}'}"

    def cell(self, row: int, column: int) -> Ints:
        return self.post_ids[(self.table.truth == row) & (self.table.columns == column)]

    def to_json(self) -> dict[str, Any]:
        table, runs = self.table, {}
        for run, figures, ties in zip((self.a, self.b), table.figures, self.tie_ranges, strict=True):
            shown = {name: figures[name] for name in ("f1", "precision", "recall", "macro_f1", "accuracy")}
            reasons = dict.fromkeys(figure.reason for figure in shown.values() if figure.reason)
            runs[run.name] = {name: figure.value for name, figure in shown.items()} | {
                "ci": {name: figure.ci for name, figure in shown.items()},
                "tie_range": ties,
                "reason": " ".join(reasons) or None,
            }
        return {
            "field": self.field.name,
            "classes": sorted(self.field.codes),
            "n": table.n,
            "matrix": table.matrix.tolist(),
            "runs": runs,
            "f1_diff_metric": table.headline,
            "f1_diff": table.difference.value,
            "f1_diff_ci": table.difference.ci,
            "mcnemar_p": table.mcnemar_p,
            "reason": table.difference.reason,
            "out_of_fold": self.out_of_fold,
            "left_out": {group.title: len(group.post_ids) for group in self.left_out.values()},
        }

    @property
    def metric_title(self) -> str:
        return METRICS[self.table.headline].title.replace("Macro", "macro")


def compare(project: Project, a: Run, b: Run, filters: Filters | None = None) -> Comparison:
    """Over the labelled posts that both runs answered and neither trained on, unless out of fold."""
    tallies = tuple(project.tallies.order_by("pk").values_list("pk", "posts"))
    stamps = (project.labels_stamp, project.scheme_version_id, tallies)
    runs = tuple((run.name, run.stale, run.predictions_changed) for run in (a, b))
    return _compared(project, a, b, filters or Filters(), (stamps, runs))


@lru_cache(maxsize=8)
def _compared(project: Project, a: Run, b: Run, filters: Filters, stamps: object) -> Comparison:
    return from_lineup(project, a, b, filters, line_up(project, a, b, filters))


def from_lineup(project: Project, a: Run, b: Run, filters: Filters, lineup: Lineup) -> Comparison:
    field = shared_field(project.scheme, a, b)
    post_ids, truth, first, second = lineup.post_ids, lineup.truth, lineup.first, lineup.second
    left_out, kept = {}, np.ones(len(post_ids), dtype=bool)
    for reason, wording in REASONS.items():
        for side, run, answers in (("a", a, first), ("b", b, second)):
            if (out := kept & (answers == reason)).any():
                left_out[f"{side}{reason}"], kept = Group(wording.format(run.name), post_ids[out]), kept & ~out
    tied, kept = kept & (truth == TIED), kept & (truth != TIED)
    if tied.any():
        left_out["ties"] = Group("The annotators are tied, and nobody has adjudicated", post_ids[tied])
    # Numbered by their first post, threads get the same resamples as on a run's own page.
    _, first_post, thread = np.unique(lineup.threads[kept], return_index=True, return_inverse=True)
    table = ThreeWay(truth[kept], first[kept], second[kept], first_post[thread], len(field.codes))
    out_of_fold = int((kept & lineup.out_of_fold).sum())
    on_ties = (first[tied], second[tied])
    return Comparison(project, a, b, filters, field, table, post_ids[kept], out_of_fold, left_out, on_ties)


def comparable(project: Project) -> QuerySet[Run]:
    return published(project).filter(predictions_changed__isnull=False).defer("metrics", "report")


def default_pair(project: Project, a: Run | None = None, b: Run | None = None) -> tuple[Run, Run] | None:
    """Fills in what is not given: the active or newest model against the newest LLM, else any two of one field."""
    runs = list(comparable(project))
    firsts = [a] if a else sorted(runs, key=lambda run: (not run.active, run.kind == Run.Kind.LLM))
    seconds = [b] if b else sorted(runs, key=lambda run: (run.kind != Run.Kind.LLM, run.kind == Run.Kind.MODEL))
    pairs = ((first, second) for first in firsts for second in seconds)
    return next((pair for pair in pairs if pair[0] != pair[1] and pair[0].field == pair[1].field), None)
