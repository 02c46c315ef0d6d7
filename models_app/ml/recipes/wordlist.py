import re
from collections import Counter
from functools import cached_property

import numpy as np

from annotation.core.errors import UserError
from models_app.ml.data import TrainingData
from models_app.ml.estimator import Estimator
from models_app.ml.ngrams import needle, normalise, spaced, words_of

SAMPLE = 5000


class Wordlist(Estimator):
    """Counts the listed words and phrases in a post. Its scores rank posts, but are not probabilities."""

    terms_: list[tuple[str, int]]  # and the class that each speaks for
    otherwise_: int

    def _fit(self, data: TrainingData) -> None:
        lines = [line.strip() for line in self.options["words"].lstrip("\ufeff").splitlines()]
        self.terms_ = list(dict.fromkeys(self._parse(line, data) for line in lines if line.strip("* ")))
        self.otherwise_ = self._class(self.options["otherwise"], data) if self.options["otherwise"] else 0
        self.threshold_ = 0.5 if len(data.classes) == 2 else None
        texts = data.read_unlabelled(data.source_domains, SAMPLE)
        hits = Counter(term for text in texts for term in set(self._matches(text)))
        rows = [[self.terms_[term][0], count] for term, count in hits.most_common(30)]
        self.add_table(f"Commonest listed terms in a sample of {len(texts):,} posts", ["Term", "Posts"], rows)
        self.note(f"Terms in the list: {len(self.terms_):,}. Found in the sample: {len(hits):,}.")

    def _parse(self, line: str, data: TrainingData) -> tuple[str, int]:
        term, *rest = re.split(r"\s*[,;\t]\s*", line, maxsplit=1)
        option = rest[0] if rest else ""
        if not term.strip("* ") or not (option or len(data.classes) == 2):
            raise UserError(f"Write each line of the word list as 'term, option'. This one is not: {line!r}.")
        return normalise(term), self._class(option, data) if option else 1

    def _class(self, name: str, data: TrainingData) -> int:
        index = data.class_index(name)
        if index is None:
            raise UserError(f"{name!r} is not one of {', '.join(data.classes)}. The word list takes one term a line.")
        return index

    @cached_property
    def _index(self) -> tuple[dict[str, list[tuple[list[str], int]]], list[tuple[str, int]]]:
        """Plain terms by their first word, and starred ones as the text that must occur."""
        plain: dict[str, list[tuple[list[str], int]]] = {}
        starred = []
        for number, (term, _) in enumerate(self.terms_):
            words = words_of(term.strip("*"))
            if term.strip("*") == term:
                plain.setdefault(words[0], []).append((words, number))
            else:
                starred.append((needle(term), number))
        return plain, starred

    def _matches(self, text: str) -> list[int]:
        plain, starred = self._index
        words = words_of(text)
        line = spaced(words)
        return [
            number
            for place, word in enumerate(words)
            for phrase, number in plain.get(word, ())
            if words[place : place + len(phrase)] == phrase
        ] + [number for wanted, number in starred for _ in range(line.count(wanted))]

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        votes = np.zeros((len(texts), len(self.classes_)))
        votes[:, self.otherwise_] = 0.5  # one hit outweighs it
        for row, text in enumerate(texts):
            for term in self._matches(text):
                votes[row, self.terms_[term][1]] += 1
        return votes / votes.sum(axis=1, keepdims=True)
