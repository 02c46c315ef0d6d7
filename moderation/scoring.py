"""Scores passing texts with the project's models. Nothing is stored."""

from collections.abc import Sequence
from dataclasses import dataclass

from annotation.models import Project
from annotation.predictions import Predicted
from models_app.models import Run
from models_app.training.scoring import Scorer
from moderation.scorer.client import RemoteModel
from moderation.setup import Flagger, threat_model


@dataclass(frozen=True)
class Verdict:
    score: float
    flagged: bool


def predict(run: Run, texts: Sequence[str], domain: str) -> list[Predicted]:
    return Scorer(run, RemoteModel(run)).predict(texts, [domain] * len(texts))


def score_texts(model: Flagger, texts: Sequence[str], domain: str) -> list[Verdict]:
    scores = [predicted.score or 0.0 for predicted in predict(model.run, texts, domain)]
    return [Verdict(score, score >= model.threshold) for score in scores]


def score_threats(project: Project, texts: Sequence[str], domain: str) -> list[Verdict] | None:
    """None where the project has no model of threats."""
    if not (found := threat_model(project)):
        return None
    run, code = found
    return [
        Verdict(p.probabilities[run.classes.index(code)] if p.probabilities else p.score or 0.0, p.label == code)
        for p in predict(run, texts, domain)
    ]
