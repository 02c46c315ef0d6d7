"""Which labels may stand for other posts, and with what weight.

Only posts that chance chose qualify: the queue's random share, random and stratified batches, and imported labels
that someone has declared random. Each source reaches a post at some rate, and a sampled post weighs one over the
sum of those rates.
"""

from dataclasses import dataclass

import numpy as np

from annotation.models import Batch, Skip, Slot
from annotation.sampling.services import frame_of
from models_app.ml.prevalence import answered_stretch, drawn_by_thread
from models_app.models import Run
from models_app.prevalence.population import Labels, Population

DECLARED = "declared"
# Up to this share of in-sample scores cannot move the mean score by enough to matter.
HARMLESS_IN_SAMPLE = 0.01


@dataclass(frozen=True)
class Source:
    """Rows of one domain in the random order of their drawing, as far as annotators have come."""

    batch: Batch
    rows: np.ndarray
    # The rows of the domain that it could have drawn, and the chance that each had of being among `rows`.
    frame: np.ndarray
    rates: np.ndarray
    # The run learnt from labels that this source gave, up to this place in `rows`.
    spent: int


@dataclass(frozen=True)
class Design:
    """One entry a post."""

    # How many sources drew it, and at what rate they reach posts like it.
    hits: np.ndarray
    rates: np.ndarray
    # The run learnt its label, so it counts as itself and stands for no other post.
    known: np.ndarray
    # Its thread was drawn, not the post alone.
    by_thread: np.ndarray
    # In its domain, the run's scores of its own training posts would flatter the correction.
    in_sample: np.ndarray
    batches: set[str]


def find_design(run: Run, population: Population, labels: Labels) -> Design:
    size = len(population)
    known, by_thread, in_sample = np.zeros((3, size), bool)
    design = Design(np.zeros(size, np.int16), np.zeros(size), known, by_thread, in_sample, set())
    seen = population.mask(run.seen_labels.values_list("post_id", flat=True)) & labels.judged
    skipped = population.mask(Skip.objects.filter(annotator__project=run.project).values_list("post_id", flat=True))
    sources = find_sources(run, population, labels.judged, labels.judged | skipped, seen)
    for domain in range(len(population.names["domain"])):
        add_domain(design, population, inside := population.domain == domain, sources.get(domain, []), seen)
        # Annotators may skip one domain far more than another, so its answered posts stand for its unanswered ones.
        if (drawn := inside & (design.hits > 0)).any():
            design.rates[inside] *= labels.judged[drawn].mean()
    return design


def add_domain(
    design: Design, population: Population, inside: np.ndarray, sources: list[Source], seen: np.ndarray
) -> None:
    """Once a run has trained on a sample, two things are left of it, and the larger serves.

    What was drawn later stands for the posts that the run has not seen. Its test posts stand for all posts, since
    threads fall into the test split by chance.
    """
    later = [source.rows[source.spent :][~seen[source.rows[source.spent :]]] for source in sources]
    tests = [source.rows[population.is_test[source.rows] & ~seen[source.rows]] for source in sources]
    use_tests = sum(map(len, tests)) > sum(map(len, later))
    for source, rows in zip(sources, tests if use_tests else later, strict=True):
        kept = population.is_test[inside].mean() if use_tests else 1 - source.spent / max(len(source.rows), 1)
        design.hits[rows] += 1
        design.rates[source.frame] += kept * source.rates
        if len(rows):
            design.batches.add(source.batch.name)
        if source.batch.method == DECLARED and drawn_by_thread(
            population.thread[rows], population.thread[source.frame]
        ):
            design.by_thread[inside] = True
    if use_tests:
        design.by_thread[inside] = True
        design.in_sample[inside] = (seen & ~population.out_of_fold)[inside].mean() > HARMLESS_IN_SAMPLE
    else:
        design.known[inside] = seen[inside]


def find_sources(
    run: Run, population: Population, judged: np.ndarray, answered: np.ndarray, seen: np.ndarray
) -> dict[int, list[Source]]:
    """By domain."""
    sources: dict[int, list[Source]] = {}
    slotted = population.mask(run.project.slots.filter(state=Slot.State.DONE).values_list("post_id", flat=True))
    for batch in run.project.batches.order_by("pk"):
        if batch.method != Batch.POOL and frame_of(batch) is None:
            continue
        learnt = seen & population.mask(batch.slots.values_list("post_id", flat=True))
        # Labels with no slot were imported, perhaps because this batch asked for them.
        if batch.method == DECLARED or (batch.method != Batch.POOL and batch.created < run.created):
            learnt |= seen & ~slotted
        parts = pool_parts(batch, population, judged, answered) if batch.method == Batch.POOL else None
        for domain, (rows, frame, rates) in (parts or batch_parts(batch, population, answered)).items():
            spent = int(np.flatnonzero(learnt[rows])[-1]) + 1 if learnt[rows].any() else 0
            # Imported labels came all at once, so none of them is later than the run.
            spent = len(rows) if spent and not slotted[rows].any() else spent
            sources.setdefault(domain, []).append(Source(batch, rows, frame, rates, spent))
    return sources


Parts = dict[int, tuple[np.ndarray, np.ndarray, np.ndarray]]


def pool_parts(batch: Batch, population: Population, judged: np.ndarray, answered: np.ndarray) -> Parts:
    """The random share goes by lottery number. Labelled posts that it passes over are in its stretch all the same."""
    its_work = population.mask(batch.draws.values_list("post_id", flat=True)) | ~judged
    parts = {}
    for domain in range(len(population.names["domain"])):
        frame = np.flatnonzero(population.domain == domain)
        order = frame[np.argsort(population.lottery[frame], kind="stable")]
        work = order[its_work[order]]
        reached = answered_stretch(answered[work])
        cutoff = population.lottery[work[reached]] if reached < len(work) else 1.0
        # Where it has answered nothing, a few imported labels before the cut-off are no sample.
        rows = order[population.lottery[order] < cutoff] if reached else order[:0]
        parts[domain] = rows, frame, np.full(len(frame), cutoff if reached or not judged[frame].any() else 0.0)
    return parts


def batch_parts(batch: Batch, population: Population, answered: np.ndarray) -> Parts:
    draws = list(batch.draws.order_by("position").values_list("post_id", "probability"))
    rows, here = population.locate(pk for pk, _ in draws)
    reached, eligible = answered_stretch(answered[rows]), frame_of(batch)
    if not reached or eligible is None:
        return {}
    chances = np.array([probability for _, probability in draws])[here] * reached / len(rows)
    # A stratified batch draws from every stratum, and the other kinds give all posts one chance.
    strata = population.subforum if batch.parameters.get("strata", "domain") != "domain" else population.domain
    of_stratum = np.full(strata.max() + 1, chances[0])
    of_stratum[strata[rows]] = chances
    in_frame, rows = population.mask(eligible.values_list("pk", flat=True).iterator(50_000)), rows[:reached]
    frames = {
        domain: np.flatnonzero(in_frame & (population.domain == domain))
        for domain in np.unique(population.domain[in_frame]).tolist()
    }
    return {
        domain: (rows[population.domain[rows] == domain], frame, of_stratum[strata[frame]])
        for domain, frame in frames.items()
    }
