"""How much of a field there is: overall and by domain, subforum and time, beside the run's raw count."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.core.bootstrap import Figure
from annotation.core.errors import UserError
from annotation.core.scheme import Field
from annotation.domains import check_domain, domains
from annotation.models import Project
from models_app.ml.prevalence import Estimate, Frame, Sample, estimate
from models_app.models import Run
from models_app.predictions import published
from models_app.prevalence.design import Design, find_design
from models_app.prevalence.population import NO_ANSWER, Labels, Population, options_of, read_labels, read_population

MAX_SUBFORUMS = 40
MAX_MONTHS = 36
# Scores help only if they are there for sampled and other posts alike.
SCORED_ENOUGH = 0.99
# Up to this share of posts may lack a label in a census (the interval allows for them), or a chance in a sample.
NEGLIGIBLE = 0.02
NO_SAMPLE = "No post here was both drawn at random and labelled, outside the run’s training posts."
NO_CHANCE = (
    "Some of these posts had no chance of being drawn: they arrived later, or lie in a domain with no labelled sample."
)


def check_scope(project: Project, domain: str | None) -> None:
    if not domains(project):
        raise UserError(f"“{project.name}” has no posts.")
    if domain is not None:
        check_domain(project, domain)


@dataclass(frozen=True)
class Study:
    field: Field
    population: Population
    labels: Labels
    design: Design
    sampled: np.ndarray
    covered: np.ndarray
    # Where the run's scores take part.
    powered: np.ndarray


def measure(project: Project, *, run_id: int, domain: str | None = None) -> dict[str, Any]:
    check_scope(project, domain)
    run = project.runs.get(pk=run_id)
    study = prepare(run, domain)
    population, design = study.population, study.design
    return {
        "options": [{"code": code, "name": study.field.name_of(code)} for code in options_of(study.field)],
        "all": group_figures(study, np.arange(len(population))),
        "groups": {
            kind: [{"key": key, **group_figures(study, rows)} for key, rows in groups]
            for kind, groups in breakdowns(population).items()
        },
        "batches": sorted(design.batches),
        "missing": int(((design.hits > 0) & ~study.labels.judged).sum()),
        "known": int(design.known.sum()),
        "partly_scored": not bool((study.powered | design.in_sample).all()),
        "in_sample": bool(design.in_sample.any()),
        "by_thread": bool(design.by_thread.any()),
    }


def prepare(run: Run, domain: str | None) -> Study:
    field, population = run.project.scheme.field(run.field), read_population(run, domain)
    labels = read_labels(run.project, field, population)
    design = find_design(run, population, labels)
    sampled = (design.hits > 0) & labels.judged
    by_domain = np.bincount(population.domain, population.attempted) / np.bincount(population.domain)
    powered = (by_domain >= SCORED_ENOUGH)[population.domain] & ~design.in_sample
    # A small domain can be missed by chance. One that the sources hardly reach has been left out.
    has_sample = np.bincount(population.domain, sampled)[population.domain] > 0
    usual = np.median(design.rates[sampled]) if sampled.any() else 1.0
    covered = (design.rates > 0) & (has_sample | (design.rates >= usual / 2))
    return Study(field, population, labels, design, sampled & covered, covered, powered)


def breakdowns(population: Population) -> dict[str, list[tuple[Any, np.ndarray]]]:
    """Only those that split the posts. A key is a domain, [domain, subforum], a month or year, or None for undated."""
    months = population.names["month"]
    periods = months if len(months) <= MAX_MONTHS else [month and month[:4] for month in months]
    distinct = list(dict.fromkeys(periods))
    period = np.array([distinct.index(each) for each in periods])[population.month]
    subforums = grouped(population.subforum, population.names["subforum"])
    found = {
        "domain": sorted(grouped(population.domain, population.names["domain"]), key=lambda group: group[0]),
        "subforum": sorted(subforums, key=lambda group: (-len(group[1]), group[0]))[:MAX_SUBFORUMS],
        "time": sorted(grouped(period, distinct), key=lambda group: group[0] or "undated"),
    }
    if len(subforums) == len(found["domain"]):
        del found["subforum"]
    return {kind: groups for kind, groups in found.items() if len(groups) > 1}


def grouped(numbers: np.ndarray, keys: list[Any]) -> list[tuple[Any, np.ndarray]]:
    rows = np.split(np.argsort(numbers, kind="stable"), np.cumsum(np.bincount(numbers))[:-1])
    return list(zip(keys, rows, strict=True))


def group_figures(study: Study, rows: np.ndarray) -> dict[str, Any]:
    predicted, judged = study.population.predicted[rows], study.labels.judged[rows]
    answered, is_census = int((predicted != NO_ANSWER).sum()), bool((~judged).mean() <= NEGLIGIBLE)
    used = rows[judged] if is_census else rows[study.sampled[rows]]
    estimates = census(study, rows) if is_census else from_sample(study, rows)
    flagged = [int((predicted == code).sum()) for code in options_of(study.field)]
    return {
        "posts": len(rows),
        "answered": answered,
        "flagged": flagged,
        "counted": [count / answered if answered else None for count in flagged],
        "census": is_census,
        "labels": len(used),
        "ties": int(study.labels.tied[used].sum()),
        "estimates": [as_figure(each, len(used)).to_json() for each in estimates],
    }


def as_figure(found: Estimate, labels: int) -> Figure:
    if found.value is None or found.low is None or found.high is None:
        return Figure.undefined(found.reason, labels)
    return Figure(found.value, labels, (found.low, found.high))


def census(study: Study, rows: np.ndarray) -> list[Estimate]:
    """The few posts with no label are open, and lean as the others do."""
    judged, values = study.labels.judged[rows], study.labels.values[rows].astype(float)
    leaning = np.nan_to_num(values[judged]).mean(axis=0).clip(1e-9, 1 - 1e-9)
    values[~judged] = leaning
    nothing, ones = np.zeros(len(rows)), np.ones(len(rows))
    return [estimate(Sample(column, nothing, ones, rows), Frame(len(rows), 0.0)) for column in values.T]


def from_sample(study: Study, rows: np.ndarray) -> list[Estimate]:
    population, design, options = study.population, study.design, len(options_of(study.field))
    frame, known = rows[~design.known[rows]], rows[design.known[rows]]
    drawn = frame[study.sampled[frame]]
    if not len(drawn) or (~study.covered[frame]).sum() > NEGLIGIBLE * len(frame):
        return [Estimate(None, reason=NO_CHANCE if len(drawn) else NO_SAMPLE)] * options
    mean_scores = population.scores[frame[study.powered[frame]]].sum(axis=0, dtype=float) / len(frame)
    scores = population.scores[drawn] * study.powered[drawn, None]
    weights = design.hits[drawn] / design.rates[drawn]
    units = np.where(design.by_thread[drawn], population.thread[drawn], population.ids[drawn])
    labels, known_labels = study.labels.values[drawn].astype(float), study.labels.values[known].astype(float)
    applicable, positives = int((~np.isnan(known_labels[:, 0])).sum()), np.nansum(known_labels, axis=0)
    return [
        estimate(
            Sample(labels[:, option], scores[:, option], weights, units),
            Frame(len(frame), mean_scores[option], applicable, positives[option]),
        )
        for option in range(options)
    ]


def stamp(run: Run) -> list[Any]:
    """What the figures depend on besides labels and posts."""
    return [run.created, run.predictions_changed, list(run.project.batches.order_by("pk").values_list("pk", "name"))]


def default_run(project: Project, field: str = "") -> Run | None:
    """The active model, else the newest run that scored the pool, else the newest run."""
    runs = published(project).filter(field__in=[field] if field else list(project.scheme.by_name))
    return runs.filter(active=True).first() or runs.exclude(training__covers_pool=False).first() or runs.first()
