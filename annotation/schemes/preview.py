"""What saving a draft would do to the labels, prevalence and agreement. It stores nothing."""

from collections import defaultdict
from copy import copy
from typing import Any

import numpy as np

from annotation.agreement.loading import load_judgements
from annotation.agreement.post_sets import PostSets
from annotation.core.agreement import Agreement
from annotation.core.bootstrap import Bootstrap, Figure
from annotation.core.chunks import chunked
from annotation.core.garbage import rare_collections
from annotation.core.judgements import marked_codes
from annotation.core.scheme import Field, Scheme
from annotation.core.scheme_format import parse_scheme
from annotation.core.splits import CLUSTER_COLUMNS, cluster_key
from annotation.labels import Settled, judged_post_ids, preview_labels, votes
from annotation.models import Post, Project
from annotation.schemes.changes import affected

NO_LABEL, TIED = "no label", "tied"
# A code, a tuple of codes, NO_LABEL or TIED.
Outcome = Any


@rare_collections()
def preview(project: Project, *, draft: dict[str, Any], version: str) -> dict[str, Any]:
    """`version` is the saved scheme that the draft is compared with."""
    old, new = project.scheme_versions.get(pk=version).scheme, parse_scheme(draft)
    names, post_ids = affected(old, new), judged_post_ids(project)
    before, after = (outcomes(project, scheme, names, post_ids) for scheme in (old, new))
    alphas = [alpha_by_field(project, scheme, names) for scheme in (old, new)]
    sets, bootstrap = PostSets(np.array(post_ids, dtype=np.int64)), Bootstrap(threads_of(post_ids))
    fields = [
        {
            "name": name,
            "flips": flips(old.by_name.get(name), new.field(name), before[name], after[name], sets),
            "counted": [new.field(name).name_of(code) for code in marked_codes(new.field(name))],
            "prevalence": [prevalence(new.field(name), found[name], bootstrap).to_json() for found in (before, after)],
            "alpha": [found[name].to_json() for found in alphas],
        }
        for name in names
    ]
    return {"fields": fields, "judged": len(post_ids), "posts": sets.packed()}


def outcomes(project: Project, scheme: Scheme, names: list[str], post_ids: list[int]) -> dict[str, list[Outcome]]:
    # Dawid-Skene's estimates are fitted again only after saving, so both sides use the majority.
    by_majority = copy(project)
    by_majority.aggregation = Project.Aggregation.MAJORITY
    found: dict[str, list[Outcome]] = {name: [] for name in names}
    for ids in chunked(post_ids):
        labels = preview_labels(by_majority, scheme, ids)
        for name in names:
            found[name] += [outcome(labels.get(pk), name) for pk in ids]
    return found


def outcome(label: Settled | None, name: str) -> Outcome:
    if label and name in label.values:
        value = label.values[name]
        return tuple(value) if isinstance(value, list) else value
    return TIED if label and name in label.tied else NO_LABEL


def flips(old: Field | None, new: Field, before: list[Outcome], after: list[Outcome], sets: PostSets) -> list[Any]:
    """[from, to, posts, the key of their set], most frequent first."""

    def text(field: Field, value: Outcome) -> str:
        return value if isinstance(value, str) else field.name_of(list(value) if isinstance(value, tuple) else value)

    moved = defaultdict(list)
    for index, pair in enumerate(zip(before, after, strict=True)):
        if pair[0] != pair[1]:
            moved[pair].append(index)
    found = []
    for number, (pair, posts) in enumerate(sorted(moved.items(), key=lambda item: -len(item[1]))):
        count = sets.add(np.array(posts), new.name, number)
        found.append([text(old or new, pair[0]), text(new, pair[1]), count.n, count.key])
    return found


def prevalence(field: Field, found: list[Outcome], bootstrap: Bootstrap) -> Figure:
    marked = set(marked_codes(field))
    rows = [index for index, value in enumerate(found) if not isinstance(value, str)]
    values = [not marked.isdisjoint(found[row] if isinstance(found[row], tuple) else [found[row]]) for row in rows]
    return bootstrap.mean(values, "No post has this label.", np.array(rows, dtype=np.int64))


def alpha_by_field(project: Project, scheme: Scheme, names: list[str]) -> dict[str, Figure]:
    judgements = load_judgements(votes(project), scheme)
    return {
        name: Agreement(judgements.between_people(judgements.column(scheme.field(name))), judgements.bootstrap).alpha
        if name in scheme.by_name
        else Figure.undefined("The rule is new.")
        for name in names
    }


def threads_of(post_ids: list[int]) -> list[str]:
    rows = (row for ids in chunked(post_ids) for row in Post.objects.filter(pk__in=ids).values_list(*CLUSTER_COLUMNS))
    keys = {row[0]: cluster_key(*row) for row in rows}
    return [keys.get(pk, "") for pk in post_ids]
