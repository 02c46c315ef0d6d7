"""Scores texts that are not stored, in our own format and in OpenAI's."""

from typing import Annotated, Any, Literal
from uuid import uuid4

from ninja import Router
from pydantic import BaseModel, Field

from api.keys import ApiKey, KeyRequest
from api.models import Scope
from api.routes.common import domain_of, replies
from api.schemas import MAX_BATCH, Domain, Name, Strict, Text
from moderation.scoring import Verdict, score_texts, score_threats
from moderation.setup import flagger

router = Router(auth=ApiKey(Scope.SCORE), tags=["Scoring"])

OPENAI_CATEGORIES = [
    *("harassment", "harassment/threatening", "hate", "hate/threatening", "illicit", "illicit/violent", "self-harm"),
    *("self-harm/instructions", "self-harm/intent", "sexual", "sexual/minors", "violence", "violence/graphic"),
]
Texts = Annotated[list[Text], Field(min_length=1, max_length=MAX_BATCH)]


class ScoreIn(Strict):
    texts: Texts
    domain: Domain = None


class ScoreOut(BaseModel):
    model: str
    threshold: float
    results: list[Verdict]


class TextPart(BaseModel):
    type: Literal["text"]
    text: Text


class ModerationIn(BaseModel):
    input: Text | Texts | Annotated[list[TextPart], Field(min_length=1, max_length=MAX_BATCH)]
    model: Name | None = Field(None, description="Ignored: the project’s active model scores.")
    domain: Domain = None

    def texts(self) -> list[str]:
        """A list of parts is one message, and gets one result."""
        if isinstance(self.input, str):
            return [self.input]
        parts = [part.text for part in self.input if isinstance(part, TextPart)]
        return ["\n".join(parts)] if parts else [str(text) for text in self.input]


class Moderation(BaseModel):
    flagged: bool
    categories: dict[str, bool]
    category_scores: dict[str, float]
    category_applied_input_types: dict[str, list[str]] = Field(description="Empty where a category is not assessed.")


class ModerationOut(BaseModel):
    id: str
    model: str
    results: list[Moderation]


@router.post("/score", response=replies(ScoreOut, 503))
def score(request: KeyRequest, body: ScoreIn) -> Any:
    """Scores texts with the active model. Nothing is stored and no case opens. Scope: `score`."""
    model = flagger(request.auth.project)
    results = score_texts(model, body.texts, domain_of(request, body.domain))
    return ScoreOut(model=model.run.name, threshold=model.threshold, results=results)


@router.post("/moderations", response=replies(ModerationOut, 503), summary="Score, in OpenAI’s moderation format")
def moderations(request: KeyRequest, body: ModerationIn) -> Any:
    """Assesses `hate`, and `violence` and `hate/threatening` if the project has a model of threats. Scope: `score`."""
    project, texts, domain = request.auth.project, body.texts(), domain_of(request, body.domain)
    model = flagger(project)
    hate, threats = score_texts(model, texts, domain), score_threats(project, texts, domain)
    results = [as_moderation(verdict, threats[index] if threats else None) for index, verdict in enumerate(hate)]
    return ModerationOut(id=f"modr-{uuid4().hex}", model=model.run.name, results=results)


def as_moderation(hate: Verdict, threat: Verdict | None) -> Moderation:
    assessed = {"hate": hate}
    if threat:
        both = Verdict(min(hate.score, threat.score), hate.flagged and threat.flagged)
        assessed |= {"violence": threat, "hate/threatening": both}
    verdicts = dict.fromkeys(OPENAI_CATEGORIES, Verdict(0.0, False)) | assessed
    return Moderation(
        flagged=any(verdict.flagged for verdict in assessed.values()),
        categories={name: verdict.flagged for name, verdict in verdicts.items()},
        category_scores={name: verdict.score for name, verdict in verdicts.items()},
        category_applied_input_types={name: ["text"] * (name in assessed) for name in verdicts},
    )
