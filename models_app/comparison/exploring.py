"""The posts behind a count: everyone's answers to each, and the words that set them apart."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from annotation.browse.details import answers_text, judge_name, label_cell
from annotation.browse.filters import PostFilter
from annotation.browse.listing import prediction_text
from annotation.core.bootstrap import Ints
from annotation.core.chunks import chunked
from annotation.core.scheme import Field, Scheme
from annotation.display.tables import Cell, Table
from annotation.labels import votes_on
from annotation.models import Post
from annotation.predictions import RunInfo
from models_app.comparison import causes
from models_app.comparison.core.words import over_represented
from models_app.comparison.services import Comparison, Group
from models_app.llm.reading import Shown, shown_for
from models_app.models import Run
from models_app.predictions import read_predictions
from models_app.training.explaining import Piece, highlights

POSTS_A_SIDE = 1500
GOLDEN_RATIO = np.uint64(0x9E3779B97F4A7C15)


@dataclass(frozen=True)
class Said:
    """One run's part of a card."""

    run: Run
    text: str
    pieces: list[Piece] | None
    reply: Shown | None


@dataclass(frozen=True)
class Card:
    post: Post
    label: str
    people: list[tuple[str, str]]
    runs: list[Said]
    causes: set[str]


def shuffled(post_ids: Ints) -> Ints:
    """In an order that looks random, and that other posts' coming and going does not disturb."""
    mixed = post_ids.astype(np.uint64) * GOLDEN_RATIO
    return post_ids[np.argsort((mixed ^ (mixed >> np.uint64(31))) * GOLDEN_RATIO)]


def listed(comparison: Comparison, group: Group, cause: str = "") -> Ints:
    post_ids = group.post_ids
    if cause:
        tagged = causes.tags(comparison.a, comparison.b).filter(cause=cause).values_list("post_id", flat=True)
        post_ids = post_ids[np.isin(post_ids, list(tagged))]
    return shuffled(post_ids)


def cards(comparison: Comparison, post_ids: list[int]) -> list[Card]:
    project, field = comparison.project, comparison.field
    posts = Post.objects.select_related("label").in_bulk(post_ids)
    people = defaultdict(list)
    for vote in votes_on(post_ids).select_related("annotator").order_by("pk"):
        people[vote.post_id].append((judge_name(vote), vote_text(project.scheme, field, vote.answers)))
    runs = [said_by(comparison, run, list(posts.values())) for run in (comparison.a, comparison.b)]
    labels = {pk: label_cell(field, getattr(post, "label", None)).text for pk, post in posts.items()}
    tagged = causes.causes_of(comparison.a, comparison.b, post_ids)
    return [
        Card(posts[pk], labels[pk], people[pk], [said[pk] for said in runs], tagged[pk])
        for pk in post_ids
        if pk in posts
    ]


def vote_text(scheme: Scheme, field: Field, answers: dict[str, Any] | None) -> str:
    """The person's answer for the field, then whatever else they marked."""
    if answers is None:
        return answers_text(scheme, None)
    value = scheme.values(answers).get(field.name)
    marked = {
        name: given for name, given in answers.items() if name != field.name and given != scheme.defaults.get(name)
    }
    return ". ".join(
        ["no answer" if value is None else field.name_of(value), *[answers_text(scheme, marked)] * bool(marked)]
    )


def said_by(comparison: Comparison, run: Run, posts: Sequence[Post]) -> dict[int, Said]:
    ids, scheme = [post.pk for post in posts], comparison.project.scheme
    predicted, pieces, replies = read_predictions(run.pk, ids), highlights(run, posts), shown_for(run, ids)
    info = RunInfo(run.pk, run.name, run.kind, run.field)
    texts = {pk: prediction_text(scheme, info, prediction) for pk, prediction in predicted.items()}
    return {pk: Said(run, texts.get(pk, "not scored"), pieces.get(pk), replies.get(pk)) for pk in ids}


def words_table(comparison: Comparison, group: Group) -> Table:
    rest = comparison.post_ids[~np.isin(comparison.post_ids, group.post_ids)]
    inside, outside = (texts(shuffled(ids)[:POSTS_A_SIDE].tolist()) for ids in (group.post_ids, rest))
    rows = [
        [
            Cell(found.word, PostFilter(q=found.word).url(comparison.project)),
            found.inside,
            Cell(found.inside / len(inside), spec=".1%"),
            Cell(found.outside / len(outside), spec=".1%"),
            Cell(found.g2, spec=".1f"),
        ]
        for found in over_represented(inside, outside)
    ]
    note = (
        f"{len(inside):,} of these posts against {len(outside):,} of the comparison’s others, by the log-likelihood "
        "ratio G². Many words are tested, so take them as leads: some stand out by chance."
    )
    return Table("Over-represented words", ["Word", "Posts", "Here", "Others", "G²"], rows, note)


def texts(post_ids: list[int]) -> list[str]:
    return [
        text for ids in chunked(post_ids) for text in Post.objects.filter(pk__in=ids).values_list("text", flat=True)
    ]
