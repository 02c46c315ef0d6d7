"""Every post of a project or domain as arrays: where it belongs, what a run says of it, and what people say."""

from collections.abc import Hashable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import orjson

from annotation import sql
from annotation.core.chunks import chunked
from annotation.core.scheme import Field, Scheme
from annotation.core.splits import TEST
from annotation.labels import gather
from annotation.models import Project
from models_app.models import Run
from models_app.training.scoring import GATED_OUT

CHUNK = 50_000
# "+ 0" keeps SQLite's planner on the primary key. With a LIMIT in place of the range of ids, PostgreSQL sorts the
# whole table for every chunk.
POSTS = """
    SELECT p.id, p.domain, p.subforum, SUBSTR(CAST(p.time AS TEXT), 1, 7), p.thread, p.split, p.lottery,
           r.label, r.score, r.probabilities, r.outcome, r.out_of_fold
    FROM annotation_post p LEFT JOIN models_app_prediction r ON r.post_id = p.id AND r.run_id = %(run)s
    WHERE p.project_id + 0 = %(project)s AND p.id >= %(start)s AND p.id < %(end)s {} ORDER BY p.id
"""
NO_ANSWER, NO_OPTION = -2, -1
# A tie with "not applicable" leans wholly to the one answer given, but a share of 1 would count as settled.
STILL_OPEN = 1 - 1e-6


class Numbering(dict[Hashable, int]):
    def __missing__(self, key: Hashable) -> int:
        return self.setdefault(key, len(self))


@dataclass(frozen=True)
class Population:
    """One entry a post, in order of id. Options are columns: all of the field's, or only "yes" of a binary one."""

    ids: np.ndarray
    domain: np.ndarray
    subforum: np.ndarray
    month: np.ndarray
    thread: np.ndarray
    is_test: np.ndarray
    lottery: np.ndarray
    # The run's code, NO_OPTION where a cascade or an LLM finds that the field is not asked, or NO_ANSWER.
    predicted: np.ndarray
    scores: np.ndarray
    attempted: np.ndarray
    out_of_fold: np.ndarray
    # What the numbers in `domain`, `subforum` and `month` stand for.
    names: dict[str, list[Any]]

    def __len__(self) -> int:
        return len(self.ids)

    def locate(self, post_ids: Any) -> tuple[np.ndarray, np.ndarray]:
        """The rows of those posts that are here, and a mask of which they are."""
        wanted = np.fromiter(post_ids, dtype=np.int64)
        rows = np.searchsorted(self.ids, wanted).clip(max=len(self) - 1)
        here = self.ids[rows] == wanted
        return rows[here], here

    def mask(self, post_ids: Any) -> np.ndarray:
        found = np.zeros(len(self), dtype=bool)
        found[self.locate(post_ids)[0]] = True
        return found


def options_of(field: Field) -> list[int]:
    return [1] if field.is_binary else sorted(field.codes)


def read_population(run: Run, domain: str | None) -> Population:
    field = run.project.scheme.field(run.field)
    numbers = {name: Numbering() for name in ("domain", "subforum", "month")}
    parts = [as_arrays(run, field, rows, numbers) for rows in post_rows(run, domain)]
    columns: list[Any] = [np.concatenate(column) for column in zip(*parts, strict=True)]
    return Population(*columns + [{name: list(numbering) for name, numbering in numbers.items()}])


def post_rows(run: Run, domain: str | None) -> Iterator[list[tuple[Any, ...]]]:
    query = POSTS.format("" if domain is None else "AND p.domain = %(domain)s")
    params = {"run": run.pk, "project": run.project_id, "domain": domain}
    ids = run.project.posts.order_by("pk").values_list("pk", flat=True)
    for start in range(ids[0], ids.reverse()[0] + 1, CHUNK):
        if rows := sql.rows(query, params | {"start": start, "end": start + CHUNK}):
            yield rows


def as_arrays(run: Run, field: Field, rows: list[Any], numbers: dict[str, Numbering]) -> list[np.ndarray]:
    ids, domains, subforums, months, threads, splits, lottery, *answers, out_of_fold = zip(*rows, strict=True)
    labels, scores, probabilities, outcomes = answers
    predicted = np.array(
        [
            NO_OPTION if outcome == GATED_OUT else NO_ANSWER if label is None else field.current(label)
            for label, outcome in zip(labels, outcomes, strict=True)
        ],
        dtype=np.int16,
    )
    return [
        np.array(ids, dtype=np.int64),
        np.array([numbers["domain"][name] for name in domains], dtype=np.int32),
        np.array([numbers["subforum"][key] for key in zip(domains, subforums, strict=True)], dtype=np.int32),
        np.array([numbers["month"][month] for month in months], dtype=np.int32),
        np.array([hash((d, t)) if t else pk for pk, d, t in zip(ids, domains, threads, strict=True)], dtype=np.int64),
        np.array(splits) == TEST,
        np.array(lottery),
        predicted,
        option_scores(run, field, predicted, scores, probabilities),
        np.array([outcome is not None for outcome in outcomes]),
        np.array(out_of_fold, dtype=bool),
    ]


def option_scores(run: Run, field: Field, predicted: np.ndarray, scores: Any, probabilities: Any) -> np.ndarray:
    """The run's probability of each option, or 1 and 0 where it gives only a label. With no answer, 0."""
    options = options_of(field)
    table = (predicted[:, None] == options).astype(np.float32)
    if field.is_binary and run.classes == [0, 1]:
        given = np.array(scores, dtype=np.float32)
        table[:, 0] = np.where(np.isnan(given), table[:, 0], given)
    elif rows := [row for row, text in enumerate(probabilities) if text]:
        merge = np.array([[field.current(code) == option for option in options] for code in run.classes])
        table[rows] = np.array([orjson.loads(probabilities[row]) for row in rows]) @ merge
    table[predicted < 0] = 0
    return table


@dataclass(frozen=True)
class Labels:
    """People's word on each post of a population."""

    judged: np.ndarray
    tied: np.ndarray
    # (posts, options), as `ml.prevalence.Sample.labels`; 0 where a post is not judged.
    values: np.ndarray


def read_labels(project: Project, field: Field, population: Population) -> Labels:
    scheme, options, size = project.scheme, options_of(field), len(population)
    labels = Labels(np.zeros(size, bool), np.zeros(size, bool), np.zeros((size, len(options)), np.float32))
    stored = sql.rows('SELECT post_id, "values", tied FROM annotation_label WHERE project_id = %s', [project.pk])
    rows, here = population.locate(row[0] for row in stored)
    alike: dict[tuple[str, str], list[int]] = {}
    for row, index in zip(rows.tolist(), np.flatnonzero(here).tolist(), strict=True):
        alike.setdefault(stored[index][1:], []).append(row)
    for texts, same in alike.items():
        values, tied = map(orjson.loads, texts)
        if is_settled(scheme, field, values):
            labels.judged[same], labels.values[same] = True, [values.get(field.name) == code for code in options]
        elif {field.name, *field.when} & set(tied):
            labels.judged[same] = labels.tied[same] = True
        elif not values and not tied:
            labels.judged[same], labels.values[same] = True, np.nan
    for some in chunked(np.flatnonzero(labels.tied).tolist()):
        evidence = gather(scheme, population.ids[some].tolist())
        for row in some:
            cast = evidence[int(population.ids[row])].votes
            votes = [values.get(field.name) for _, values in cast if values is not None]
            labels.values[row] = [min(votes.count(code) / len(votes), STILL_OPEN) for code in options]
    return labels


def is_settled(scheme: Scheme, field: Field, values: dict[str, Any]) -> bool:
    """A post whose type rules out a target is settled too: it has none of the targets."""
    return field.name in values or field.name in scheme.asked(values)[1]
