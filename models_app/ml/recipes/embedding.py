"""The default recipe: a linear head on frozen embeddings and character n-grams, helped by a prior."""

from collections.abc import Sequence

import numpy as np
from scipy import sparse

from models_app.ml import anchors
from models_app.ml.calibration import ABSENT, Calibration, expected_f1_threshold
from models_app.ml.data import Examples, TrainingData
from models_app.ml.embedder import unit_layers
from models_app.ml.linear import has_enough_validation
from models_app.ml.ngrams import Space, char_space
from models_app.ml.recipes.pretrained_base import OnEmbeddings
from models_app.ml.ridge import Features, Head, class_scores, fit_head

SAMPLE = 1000  # unlabelled posts that show where a domain lies, and how its scores are spread
ALL_SAMPLES = 4000
CENTRE_DOUBT = 20  # posts' worth of pull towards the common centre, for domains with few posts
CHARACTERS = 0.7  # the n-grams' length beside the embedding's 1
# (ridge penalties, weights of the prior). Inner folds choose among these, but cannot speak for another domain.
SAME_DOMAIN = ((3.0, 1.5), (0.7, 0.25, 0.0))
OTHER_DOMAIN = ((10.0,), (1.0,))
ENOUGH_TARGET = 3  # posts of each of two classes, before the target domain gets a head of its own


class Embedding(OnEmbeddings):
    centres_: dict[str, np.ndarray]
    common_centre_: np.ndarray
    characters_: Space | None
    directions_: np.ndarray
    heads_: list[Head]  # each one's outputs are the next one's prior
    absent_: np.ndarray
    calibration_: Calibration

    def _fit(self, data: TrainingData) -> None:
        self._choose_source(data)
        vectors = self._embed(data.train.texts, progress=True)
        samples = self._find_centres(data, vectors)
        n_classes = len(data.classes)
        self.directions_ = (
            anchors.hostility(self._embed) if n_classes == 2 else anchors.class_names(self._embed, data.classes)
        )
        self.absent_ = np.bincount(data.train.labels, minlength=n_classes) == 0
        self.context.reporter.progress(0, 0, "Fitting the head")
        source, own = self._split(data)
        self.characters_ = char_space().fit(data.train.take(own).texts, max_terms=100_000) if len(own) else None
        features, prior = self._features(data.train.texts, data.train.domains, vectors)
        self.heads_ = []
        if len(source):  # spelling does not travel between domains, so this head sees only the embeddings
            plain = Features(features.dense, sparse.csr_matrix(features.sparse.shape, dtype=np.float32))
            judged, outputs = self._add_head(plain, prior, data, source, OTHER_DOMAIN)
            prior = self.heads_[0].outputs(features, prior)
        if len(own):
            judged, outputs = self._add_head(features, prior, data, own, SAME_DOMAIN)
        self._calibrate(data, judged, outputs)
        if n_classes == 2:
            self._choose_threshold(data, samples, judged)

    def _split(self, data: TrainingData) -> tuple[np.ndarray, np.ndarray]:
        """The rows from other domains, which only make a prior, and the rows from where the model will be used."""
        rows, labels = np.arange(len(data.train)), data.train.labels
        at_home = np.array([domain == data.target_domain for domain in data.train.domains])
        if data.target_domain is None or len(set(labels[~at_home].tolist())) < 2:
            return rows[:0], rows
        if (np.bincount(labels[at_home]) >= ENOUGH_TARGET).sum() < 2:
            return rows, rows[:0]
        self.note(f"The other domains' labels served as a prior for the {at_home.sum():,} of {data.target_domain}.")
        return rows[~at_home], rows[at_home]

    def _find_centres(self, data: TrainingData, vectors: np.ndarray) -> dict[str, list[str]]:
        """Each domain is centred on itself, which removes its house style. Returns the samples that were read."""
        domains = sorted({*data.domains, *data.train.domains, *filter(None, [data.target_domain])})
        samples = {domain: data.unlabelled(domain, min(SAMPLE, ALL_SAMPLES // len(domains))) for domain in domains}
        self.common_centre_, self.centres_ = vectors.mean(axis=0), {}
        for domain, texts in samples.items():
            # Labelled posts may have been picked for being hateful, so a random sample is the better guide.
            labelled = np.array([own == domain for own in data.train.domains])
            known = self._embed(texts, progress=True) if texts else vectors[labelled]
            total = known.sum(axis=0) + CENTRE_DOUBT * self.common_centre_
            self.centres_[domain] = total / (len(known) + CENTRE_DOUBT)
        return samples

    def _add_head(
        self, features: Features, prior: np.ndarray, data: TrainingData, rows: np.ndarray, settings: tuple
    ) -> tuple[Examples, np.ndarray]:
        posts = data.train.take(rows)
        head, outputs = fit_head(features.take(rows), prior[rows], posts, len(data.classes), settings, self.context)
        self.heads_.append(head)
        return posts, outputs

    def _calibrate(self, data: TrainingData, judged: Examples, outputs: np.ndarray) -> None:
        """On the last head's out-of-fold outputs, and on the validation posts of its domains."""
        domains = set(judged.domains)
        held = data.validation.take([row for row, domain in enumerate(data.validation.domains) if domain in domains])
        self._embed(held.texts if self.context.cache else [], progress=True)
        scores = [self._scores(outputs), *([self._scores(self._outputs(held.texts, held.domains))] if held else [])]
        self.calibration_ = Calibration.fit(np.concatenate(scores), np.concatenate([judged.labels, held.labels]))
        self.note(f"Calibrated on {len(judged) + len(held):,} posts, each scored by a head that did not train on it.")

    def _choose_threshold(self, data: TrainingData, samples: dict[str, list[str]], judged: Examples) -> None:
        target = data.target_domain
        if target is None and has_enough_validation(data):
            return
        pool = [(text, domain) for domain in ([target] if target else set(judged.domains)) for text in samples[domain]]
        texts, domains = zip(*sorted(pool or zip(judged.texts, judged.domains, strict=True)), strict=True)
        scores = self._scores(self._outputs(texts, domains))
        if target is not None and target not in judged.domains:
            share = self.options["prevalence"] or self.calibration_.estimate_share(scores, judged.labels.mean())
            self.calibration_ = self.calibration_.with_mean(scores, share)
            self.note(
                f"Scores and threshold assume that {share:.0%} of {target} is positive. Without labels from there "
                "that is a guess: label a random sample before you quote a rate."
            )
        self.threshold_ = expected_f1_threshold(self.calibration_(scores)[:, 1])

    def _embed(self, texts: Sequence[str], progress: bool = False) -> np.ndarray:
        return self.embedder.embed(texts, self.context, progress)

    def _features(
        self, texts: Sequence[str], domains: Sequence[str], vectors: np.ndarray
    ) -> tuple[Features, np.ndarray]:
        number = {domain: place for place, domain in enumerate(self.centres_)}
        places = np.array([number.get(domain, len(number)) for domain in domains])
        centred = unit_layers(vectors - np.array([*self.centres_.values(), self.common_centre_])[places])
        # Centring hides that one domain has more hate than another, so each has an intercept to learn it.
        intercepts = sparse.eye(len(number) + 1, len(number), format="csr", dtype=np.float32)[places]
        blocks = [intercepts * np.float32(len(number) > 1)]
        if self.characters_:
            blocks.append(self.characters_.transform(texts) * np.float32(CHARACTERS))
        # The prior is not centred by domain: it is the one sign of how hostile a domain with no labels is.
        prior = unit_layers(vectors - self.common_centre_) @ self.directions_
        return Features(centred, sparse.hstack(blocks, format="csr")), prior

    def _outputs(self, texts: Sequence[str], domains: Sequence[str]) -> np.ndarray:
        features, outputs = self._features(texts, domains, self._embed(texts))
        for head in self.heads_:
            outputs = head.outputs(features, outputs)
        return outputs

    def _scores(self, outputs: np.ndarray) -> np.ndarray:
        return np.where(self.absent_, ABSENT, class_scores(outputs))

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        return self.calibration_(self._scores(self._outputs(texts, domains)))
