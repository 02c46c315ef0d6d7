"""The two feature spaces of the autoBOT search that are more than counted terms: keywords and topics."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from scipy import sparse

from models_app.ml.linear import unit_rows
from models_app.ml.ngrams import Space, words_of
from models_app.ml.storage import storable

KEYWORDS = 256
TOPICS = 64


def keyword_space(texts: Sequence[str]) -> Space:
    """The words that are most central, by PageRank, in the graph of which word follows which."""
    documents = [[word for word in words_of(text) if len(word) > 3] for text in texts]
    posts = Counter(word for words in documents for word in dict.fromkeys(words))
    number = {word: place for place, word in enumerate(posts)}
    edges = np.array([(number[a], number[b]) for words in documents for a, b in pairwise(words)], int).reshape(-1, 2)
    graph = sparse.csr_matrix((np.ones(len(edges)), edges.T), shape=(len(number), len(number)))
    graph = graph + graph.T
    degrees, rank = np.maximum(np.asarray(graph.sum(axis=1)).ravel(), 1), np.ones(len(number))
    for _ in range(30):
        rank = 0.15 + 0.85 * (graph @ (rank / degrees))
    # Function words are central too. In any language, they are the ones found in very many posts.
    rank *= np.array(list(posts.values())) <= max(5, len(texts) / 50)
    words = list(posts)
    keywords = [words[place] for place in np.argsort(-rank, kind="stable")[:KEYWORDS]]
    return Space.ngrams("word", 1, 1).fit([" ".join(keywords)])


@storable
@dataclass
class Topics:
    """A post's likeness to each cluster of the training posts."""

    words: Space
    centres: np.ndarray  # (words, topics)

    @classmethod
    def fit(cls, texts: Sequence[str], seed: int) -> "Topics":
        from sklearn.cluster import MiniBatchKMeans

        words = Space.ngrams("word", 1, 1).fit(texts, max_terms=5000)
        clusters = MiniBatchKMeans(min(TOPICS, len(texts) // 10 + 1), random_state=seed).fit(words.transform(texts))
        return cls(words, unit_rows(clusters.cluster_centers_).T.astype(np.float32))

    def transform(self, texts: Sequence[str]) -> np.ndarray:
        return unit_rows(self.words.transform(texts) @ self.centres)

    def name_columns(self, columns: Sequence[int], texts: Sequence[str]) -> list[str]:
        telling = (self.centres - self.centres.mean(axis=1, keepdims=True))[:-1]  # the last column is no word
        return [
            " ".join(self.words.name_columns(np.argsort(-telling[:, topic])[:3].tolist(), texts)) for topic in columns
        ]
