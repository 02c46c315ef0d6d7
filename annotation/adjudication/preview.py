"""What Dawid-Skene makes of one field, beside the majority."""

from copy import copy
from dataclasses import dataclass

import numpy as np

from annotation.adjudication.estimates import current_judgements, field_estimates, field_ratings
from annotation.agreement.loading import Question, name_order, rater_names
from annotation.agreement.post_sets import Count, PostSets
from annotation.core.agreement import Agreement
from annotation.core.chunks import chunked
from annotation.core.dawid_skene import fit
from annotation.labels import preview_labels
from annotation.models import Project


@dataclass(frozen=True)
class Habits:
    name: str
    shared: Count
    # For each option, the model's chance that this person chooses it when it is the true one.
    recall: list[float]


@dataclass(frozen=True)
class Preview:
    """Of the disputed posts that have all their judgements, and no decision or gold label."""

    confirmed: Count
    overturned: Count
    ties_settled: Count
    ties_left: Count
    people: list[Habits]


def preview(project: Project, question: Question) -> tuple[Preview, PostSets]:
    field, judgements = project.scheme.field(question.field), current_judgements(project)
    sets, ratings = PostSets(judgements.post_ids), field_ratings(judgements, field)
    estimates, people = field_estimates(judgements, field), Agreement(ratings, judgements.bootstrap)
    by_majority = copy(project)
    by_majority.aggregation = Project.Aggregation.MAJORITY
    outcomes: dict[str, list[int]] = {"confirmed": [], "overturned": [], "ties_settled": [], "ties_left": []}
    for ids in chunked(judgements.post_ids[people.disputed].tolist()):
        for pk, label in preview_labels(by_majority, project.scheme, ids).items():
            if field.name in label.tied:
                outcomes["ties_settled" if pk in estimates else "ties_left"].append(pk)
            elif field.name in label.values and field.name not in label.sources:
                majority = label.values[field.name]
                outcomes["confirmed" if estimates.get(pk, majority) == majority else "overturned"].append(pk)
    counts = {name: sets.add(np.searchsorted(judgements.post_ids, ids), name) for name, ids in outcomes.items()}

    habits = []
    if field.type != "multiple" and len(people.posts):
        names, shared = rater_names(project, judgements), ratings[np.isin(ratings.post, people.posts)]
        confusion = fit(ratings, len(names)).confusion
        for rater in np.unique(shared.rater).tolist():
            posts = sets.add(shared.post[shared.rater == rater], "shared", judgements.annotator_ids[rater])
            habits.append(Habits(names[rater], posts, confusion[rater].diagonal().tolist()))
    return Preview(**counts, people=sorted(habits, key=lambda person: name_order(person.name))), sets
