import numpy as np

from annotation.core.ratings import Ratings


def hate(posts, codes):
    """A character a post: 0, 1, or - for "not applicable"."""
    return {post: None if code == "-" else {"hate": int(code)} for post, code in zip(posts, codes, strict=False)}


def ratings_of(table, scale):
    """From a row a post and a column a rater, with None where there is no rating."""
    cells = [
        (post, rater, scale.values.index(value))
        for post, row in enumerate(table)
        for rater, value in enumerate(row)
        if value is not None
    ]
    return Ratings(*np.array(cells, dtype=np.int64).reshape(-1, 3).T, scale)
