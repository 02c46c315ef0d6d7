"""Temporary splits that keep a thread, and all copies of a text, on one side."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import ArrayLike

from annotation.core.errors import UserError
from models_app.ml.metrics import Ints


def linked_groups(*keys: Sequence[Hashable | None]) -> Ints:
    """A group number a post. Posts that share any key (a thread, a duplicate group) share a group; None links none."""
    parent = list(range(len(keys[0])))

    def root(row: int) -> int:
        while parent[row] != row:
            parent[row] = parent[parent[row]]
            row = parent[row]
        return row

    for column in keys:
        first_row: dict[Hashable, int] = {}
        for row, key in enumerate(column):
            if key is not None:
                parent[root(row)] = root(first_row.setdefault(key, row))
    return np.unique([root(row) for row in range(len(parent))], return_inverse=True)[1].astype(np.int64)


def grouped_folds(labels: ArrayLike, groups: ArrayLike, folds: int, seed: int = 0) -> Ints:
    """The fold of each post. Groups stay whole, and each class is spread as evenly as they allow."""
    group_of_post = np.unique(np.asarray(groups), return_inverse=True)[1]
    class_of_post = np.unique(np.asarray(labels), return_inverse=True)[1]
    group_count = int(group_of_post.max(initial=-1)) + 1
    if folds < 2:
        raise UserError("Cross-validation needs at least 2 folds.")
    if group_count < folds:
        raise UserError(
            f"{folds} folds need {folds} separate threads, but the labelled posts come from only {group_count}. "
            "Use fewer folds or label more threads."
        )
    counts = np.zeros((group_count, class_of_post.max() + 1))
    np.add.at(counts, (group_of_post, class_of_post), 1)
    shares = counts / counts.sum(axis=0)
    shuffled = np.random.default_rng(seed).permutation(group_count)
    filled, fold_of_group = np.zeros((folds, counts.shape[1])), np.empty(group_count, dtype=np.int64)
    # Large groups go first, each to the fold that has the least of what it brings.
    for place, group in enumerate(shuffled[np.argsort(-counts.sum(axis=1)[shuffled], kind="stable")]):
        fold = place if place < folds else int(np.argmin(filled @ shares[group]))
        fold_of_group[group] = fold
        filled[fold] += shares[group]
    return fold_of_group[group_of_post]
