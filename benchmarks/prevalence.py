"""How often prevalence intervals cover the truth over 500 random samples, and their width against Wilson's."""

from pathlib import Path

import numpy as np
from scipy.stats import binomtest

from benchmarks import corpora
from benchmarks.support import parser, report
from models_app.ml.data import Context, TrainingData
from models_app.ml.prevalence import Frame, Sample, drawn_by_thread, estimate
from models_app.ml.registry import make_estimator

DRAWS = 500


def scores_across(source: corpora.Corpus, target: corpora.Corpus, recipe: str, cache: Path | None) -> np.ndarray:
    model = make_estimator(recipe, {}, Context(cache=cache))
    model.fit(TrainingData(source.classes, source.posts))
    return model.predict_proba(target.posts.texts, target.posts.domains)[:, 1]


def trial(title: str, labels: np.ndarray, scores: np.ndarray, size: int, threads: np.ndarray | None = None) -> None:
    """With `threads`, whole threads are drawn, and there is no target for the width."""
    rng, frame, truth = np.random.default_rng(0), Frame(len(labels), scores.mean()), labels.mean()
    covered, width, wilson = 0, 0.0, 0.0
    for _ in range(DRAWS):
        if threads is None:
            rows = units = rng.choice(len(labels), size, replace=False)
        else:
            rows = np.flatnonzero(np.isin(threads, rng.choice(threads.max() + 1, size, replace=False)))
            units = threads[rows] if drawn_by_thread(threads[rows], threads) else rows
        found = estimate(Sample(labels[rows].astype(float), scores[rows], np.ones(len(rows)), units), frame)
        assert found.low is not None and found.high is not None
        covered, width = covered + (found.low <= truth <= found.high), width + found.high - found.low
        wilson += np.ptp(binomtest(int(labels[rows].sum()), len(rows)).proportion_ci(method="wilson"))
    report(f"{title} (truth {truth:.1%}): coverage", 100 * covered / DRAWS, "%", "93")
    report("  mean width over Wilson's", width / wilson, "times", "1.1" if threads is None else "")


def main() -> None:
    options = parser(__doc__)
    options.add_argument("--recipe", default="ngram")
    options.add_argument("--cache", type=Path, help="a folder for embeddings, for --recipe embedding")
    options.add_argument("--labels", type=int, default=200, help="the size of each sample")
    given = options.parse_args()
    fox, stormfront = corpora.fox(given.shared), corpora.stormfront(given.shared)
    trial(
        "Stormfront to Fox", fox.posts.labels, scores_across(stormfront, fox, given.recipe, given.cache), given.labels
    )
    labels, scores = stormfront.posts.labels, scores_across(fox, stormfront, given.recipe, given.cache)
    trial("Fox to Stormfront", labels, scores, given.labels)
    harmless = np.flatnonzero(labels == 0)
    hate = np.random.default_rng(0).choice(np.flatnonzero(labels), round(len(harmless) / 49), replace=False)
    rare = np.concatenate([harmless, hate])
    trial("Fox to Stormfront, thinned", labels[rare], scores[rare], given.labels)
    threads = np.unique(np.asarray(stormfront.posts.groups), return_inverse=True)[1]
    trial("Fox to Stormfront, whole threads", labels, scores, given.labels // 2, threads)


if __name__ == "__main__":
    main()
