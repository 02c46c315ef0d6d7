"""A small genetic search over vectors of non-negative weights."""

import time
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models_app.ml.data import Context

POPULATION = 10
MUTATION = 0.5  # the spread of a weight's change, on a log scale


@dataclass(frozen=True)
class Evolved:
    weights: np.ndarray
    history: list[float]  # the best fitness after each generation
    out_of_time: bool


def evolve(
    fitness: Callable[[np.ndarray], float], size: int, generations: int, seconds: float, context: Context
) -> Evolved:
    """Tournaments, uniform crossover and mutation; the best always survive. Equal weights are the first candidate."""
    rng, started = np.random.default_rng(context.seed), time.monotonic()
    children = [np.ones(size), *np.exp(rng.normal(0, 2 * MUTATION, (POPULATION - 1, size)))]
    ranked: list[tuple[float, np.ndarray]] = []
    history: list[float] = []
    for generation in range(generations):
        for child in children:
            spent = (time.monotonic() - started) / seconds
            if ranked and spent >= 1:
                return Evolved(ranked[0][1], history, True)
            context.reporter.progress(max(generation / generations, spent), 1, f"Generation {generation + 1}")
            weights = child / np.linalg.norm(child)
            ranked = sorted([*ranked, (fitness(weights), weights)], key=lambda pair: -pair[0])[:POPULATION]
        history.append(ranked[0][0])
        context.reporter.point("fitness", generation + 1, history[-1])
        children = [_child([weights for _, weights in ranked], rng) for _ in range(POPULATION)]
    return Evolved(ranked[0][1], history, False)


def _child(ranked: list[np.ndarray], rng: np.random.Generator) -> np.ndarray:
    mother, father = (ranked[rng.integers(len(ranked), size=2).min()] for _ in range(2))
    mixed = np.where(rng.random(len(mother)) < 0.5, mother, father)
    return mixed * np.exp(rng.normal(0, MUTATION, len(mixed)) * (rng.random(len(mixed)) < 0.5))
