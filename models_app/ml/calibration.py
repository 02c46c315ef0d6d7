"""From a model's raw scores to probabilities and a cut-off, fitted on posts that the model did not train on."""

from dataclasses import dataclass

import numpy as np
from scipy.optimize import brentq, minimize
from scipy.special import expit, log_softmax, logit, softmax

from models_app.ml.storage import storable

ABSENT = -1e4  # the score of a class that no training post had


@storable
@dataclass
class Calibration:
    """softmax(scale × scores + shift). With two classes this is Platt's scaling, with more a temperature."""

    scale: float
    shift: np.ndarray

    def __call__(self, scores: np.ndarray) -> np.ndarray:
        return softmax(self.scale * scores.astype(np.float64) + self.shift, axis=1)

    def with_mean(self, scores: np.ndarray, share: float) -> "Calibration":
        """Shifted so that these scores' mean probability of the positive class is `share`."""

        def shifted(amount: float) -> "Calibration":
            return Calibration(self.scale, self.shift + np.array([0, amount]))

        return shifted(brentq(lambda amount: shifted(amount)(scores)[:, 1].mean() - share, -1000, 1000))

    def estimate_share(self, scores: np.ndarray, calibrated_share: float) -> float:
        """The share of positives among posts from elsewhere, by expectation-maximisation (Saerens et al. 2002)."""
        odds = logit(self(scores)[:, 1].clip(1e-9, 1 - 1e-9)) - logit(calibrated_share)
        share = calibrated_share
        for _ in range(100):  # the slight pull keeps a weak model's estimate from sliding to 0 or 1
            share = 0.99 * expit(odds + logit(share)).mean() + 0.01 * calibrated_share
        return float(share)

    @classmethod
    def fit(cls, scores: np.ndarray, labels: np.ndarray) -> "Calibration":
        n_classes = scores.shape[1]
        usable = scores[np.arange(len(labels)), labels] > ABSENT / 2
        scores, labels = scores[usable].astype(np.float64), labels[usable]
        if len(set(labels.tolist())) < 2:
            return cls(1.0, np.zeros(n_classes))
        # Platt's softened targets keep the scale finite when the held-out posts are perfectly separated.
        doubt = (1 / (np.bincount(labels)[labels] + 2))[:, None]
        possible = scores > ABSENT / 2
        targets = np.eye(n_classes)[labels] * (1 - doubt) + doubt * possible / possible.sum(axis=1, keepdims=True)
        direction = np.array([0.0, 1.0]) if n_classes == 2 else np.zeros(n_classes)

        def loss(parameters: np.ndarray) -> tuple[float, np.ndarray]:
            logs = log_softmax(parameters[0] * scores + parameters[1] * direction, axis=1)
            errors = np.exp(logs) - targets
            return -(targets * logs).sum(), np.array([(errors * scores).sum(), (errors @ direction).sum()])

        scale, shift = minimize(loss, [1.0, 0.0], jac=True, method="L-BFGS-B", bounds=[(0.05, 100), (None, None)]).x
        return cls(float(scale), shift * direction)


def expected_f1_threshold(probabilities: np.ndarray) -> float:
    """The cut-off with the best F1 if the probabilities are right. Far steadier than the best observed one."""
    ranked = np.sort(probabilities)[::-1]
    f1 = 2 * ranked.cumsum() / (np.arange(1, len(ranked) + 1) + ranked.sum())
    return float(f1.max() / 2)  # Lipton et al. 2014: the optimal cut-off is half of the optimal F1
