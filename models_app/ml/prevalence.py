"""Prediction-powered prevalence: a model's scores on every post, corrected by people's labels on a random sample.

The estimate is PPI++ (Angelopoulos, Duchi and Zrnic), which survey statistics knows as the regression estimator.
Its interval is Korn and Graubard's: Clopper-Pearson at the effective sample size, which keeps its coverage
for rare classes, where the usual normal interval collapses.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import special

TAIL = 0.025
MIN_UNITS = 5
ANSWERED = 0.9  # the rest of a stretch may still be with an annotator
# The model's gain in precision counts half when the rarer class has this many labels: fewer say little about it.
GAIN_HALF_TRUST = 10


@dataclass(frozen=True)
class Sample:
    """Posts drawn at random from a frame. Every array has one entry a post."""

    # 1 or 0; a tie's share of the votes; or NaN for "not applicable", which stays out of the denominator.
    labels: np.ndarray
    scores: np.ndarray
    weights: np.ndarray  # proportional to the inverse of the inclusion probability
    units: np.ndarray  # what was drawn: a number a post, or the thread where threads were drawn


@dataclass(frozen=True)
class Frame:
    """The posts that the sample stands for, and those beside them whose labels are simply known."""

    size: int
    mean_score: float
    known: int = 0
    known_positives: float = 0


@dataclass(frozen=True)
class Estimate:
    value: float | None
    low: float | None = None
    high: float | None = None
    reason: str = ""
    effective_size: float = 0.0  # a simple random sample of this size, with no model, would be as precise


def estimate(sample: Sample, frame: Frame) -> Estimate:
    """The share of positives with its 95% interval. The interval allows for every open label going either way."""
    is_open = (sample.labels > 0) & (sample.labels < 1)
    if not is_open.any():
        return _estimate_settled(sample, frame)
    lowest, highest = (
        _estimate_settled(replace(sample, labels=np.where(is_open, outcome, sample.labels)), frame)
        for outcome in (0.0, 1.0)
    )
    if lowest.value is None or highest.value is None:
        return lowest
    leaning = float(np.average(sample.labels[is_open], weights=sample.weights[is_open]))
    return replace(lowest, value=lowest.value + leaning * (highest.value - lowest.value), high=highest.high)


def _estimate_settled(sample: Sample, frame: Frame) -> Estimate:
    applicable = ~np.isnan(sample.labels)
    if len(sample.labels) == frame.size:
        return _census(int(np.nansum(sample.labels)) + frame.known_positives, int(applicable.sum()) + frame.known)
    units = len(np.unique(sample.units[applicable]))
    if units < MIN_UNITS:
        drawn = "posts" if units == applicable.sum() else "threads"
        return Estimate(None, reason=f"An estimate needs {MIN_UNITS} {drawn} drawn at random; there are {units}.")
    share, size = _share_and_effective_size(sample, frame)
    unknown = frame.size * np.average(applicable, weights=sample.weights)
    value, low, high = (
        float((unknown * part + frame.known_positives) / (unknown + frame.known))
        for part in (share, *clopper_pearson(share * size, size))
    )
    return Estimate(value, low, high, effective_size=size)


def _census(positives: float, total: int) -> Estimate:
    if not total:
        return Estimate(None, reason="The field applies to none of these posts.")
    return Estimate(positives / total, positives / total, positives / total, effective_size=total)


def _share_and_effective_size(sample: Sample, frame: Frame) -> tuple[float, float]:
    sums = _sums_by_unit(sample)
    total = sums.sum(axis=1, keepdims=True)
    units = sums.shape[1]
    labelled = int((~np.isnan(sample.labels)).sum())
    positives = int(np.nansum(sample.labels))
    rarer = min(positives, labelled - positives)
    plain_share = float(_share(total, frame.mean_score, use_scores=False)[0])
    size = float(total[1, 0] ** 2 / (sums[1] ** 2).sum())  # Kish's size, as if the posts of a unit were all alike
    share = plain_share
    if rarer:
        # The jackknife refits the slope without each unit in turn, so a slope that is mere luck earns nothing.
        plain, powered = (
            float(np.var(_share(total - sums, frame.mean_score, use_scores=use)) * (units - 1)) for use in (False, True)
        )
        trust = rarer / (rarer + GAIN_HALF_TRUST)
        share += trust * (float(_share(total, frame.mean_score, use_scores=True)[0]) - plain_share)
        variance = max(plain + trust * (powered - plain), 1e-12)
        # Units of one class only, or light positives, can make the variance look smaller than any design allows.
        most = _kish_size(sample) * max(plain / variance, 1.0)
        size = min(plain_share * (1 - plain_share) / variance, most)
    few_units = (special.stdtrit(max(labelled - 1, 1), 1 - TAIL) / special.stdtrit(units - 1, 1 - TAIL)) ** 2
    unsampled = 1 - len(sample.labels) * sample.weights.min() / sample.weights.mean() / frame.size
    return share, float(size * min(few_units, 1.0) / unsampled)


def _kish_size(sample: Sample) -> float:
    weights = sample.weights[~np.isnan(sample.labels)]
    return float(weights.sum() ** 2 / (weights**2).sum())


def _sums_by_unit(sample: Sample) -> np.ndarray:
    """Shape (6, units): weighted sums of 1, applicable, label, score, score squared and label times score."""
    _, unit = np.unique(sample.units, return_inverse=True)
    labels, scores = np.nan_to_num(sample.labels), sample.scores.astype(np.float64)
    terms = (1.0, ~np.isnan(sample.labels), labels, scores, scores**2, labels * scores)
    return np.stack([np.bincount(unit, sample.weights * term) for term in terms])


def _share(sums: np.ndarray, mean_score: float, *, use_scores: bool) -> np.ndarray:
    applicable, label, score, score_squared, product = sums[1:] / sums[0]
    if use_scores:
        slope = (product - label * score) / np.maximum(score_squared - score**2, 1e-9)
        label = label + np.clip(slope, 0, 1) * (mean_score - score)
    return np.clip(label / applicable, 0, 1)


def clopper_pearson(positives: float, size: float) -> tuple[float, float]:
    low = special.betaincinv(positives, size - positives + 1, TAIL) if positives > 0 else 0.0
    high = special.betaincinv(positives + 1, size - positives, 1 - TAIL) if positives < size else 1.0
    return float(low), float(high)


def drawn_by_thread(sample_threads: np.ndarray, frame_threads: np.ndarray) -> bool:
    """Whether a sample has far more pairs of posts from one thread than posts drawn one by one would have.

    Posts drawn one by one are independent draws however alike a thread's posts are; whole threads are not.
    """

    def pairs(threads: np.ndarray) -> float:
        counts = np.unique(threads, return_counts=True)[1].astype(np.float64)
        return float((counts * (counts - 1)).sum() / 2)

    drawn, size = len(sample_threads), len(frame_threads)
    if drawn < 2:
        return False
    expected = pairs(frame_threads) * drawn * (drawn - 1) / (size * (size - 1))
    return pairs(sample_threads) > 1.2 * expected + 5 * expected**0.5 + 2


def answered_stretch(answered: np.ndarray) -> int:
    """How far annotators have come through posts in random order: that stretch is a sample, later labels are not."""
    complete = answered & (np.cumsum(answered) >= ANSWERED * np.arange(1, len(answered) + 1))
    return int(np.flatnonzero(complete)[-1]) + 1 if complete.any() else 0


def sample_size(margin: float, share: float, population: int) -> int:
    """The fewest random posts whose interval is at most 2 * `margin` wide at this share, with no help from a model."""
    low, high = min(MIN_UNITS, population), population
    while low < high:
        middle = (low + high) // 2
        size = middle / (1 - middle / population)
        bottom, top = clopper_pearson(share * size, size)
        low, high = (low, middle) if top - bottom <= 2 * margin else (middle + 1, high)
    return low
