"""How often alpha's 95% interval covers a known alpha: python -m benchmarks.agreement_coverage"""

import numpy as np

from annotation.core.agreement import Agreement
from annotation.core.bootstrap import Bootstrap
from annotation.core.ratings import BINARY, Ratings

# A rater gives the post's true label with this probability, and otherwise guesses at the prevalence.
CARE = 0.8
TRUE_ALPHA = CARE**2


def coverage(posts: int, trials: int, prevalence: float = 0.3, thread_size: int = 1) -> tuple[float, float]:
    """The share of intervals that cover, and their mean width. A thread's posts share their true label."""
    random = np.random.default_rng(0)
    thread, post = np.arange(posts) // thread_size, np.repeat(np.arange(posts), 2)
    bootstrap = Bootstrap(thread)
    intervals = []
    for _ in range(trials):
        truth = (random.random(posts) < prevalence)[thread[post]]
        value = np.where(random.random(len(post)) < CARE, truth, random.random(len(post)) < prevalence)
        ratings = Ratings(post, np.arange(len(post)) % 2, value.astype(np.int64), BINARY)
        if interval := Agreement(ratings, bootstrap).alpha.ci:
            intervals.append(interval)
    low, high = np.array(intervals).T
    return float(((low <= TRUE_ALPHA) & (high >= TRUE_ALPHA)).mean()), float((high - low).mean())


if __name__ == "__main__":
    print("posts  a thread  prevalence  covered (target 95%)  width")
    for case in [
        (50, 0.3, 1),
        (200, 0.3, 1),
        (800, 0.3, 1),
        (3200, 0.3, 1),
        (200, 0.05, 1),
        (800, 0.05, 1),
        (800, 0.3, 10),
        (800, 0.3, 40),
    ]:
        posts, prevalence, size = case
        covered, width = coverage(posts, 1000, prevalence, size)
        print(f"{posts:5}  {size:8}  {prevalence:10.0%}  {covered:20.1%}  {width:5.3f}")
