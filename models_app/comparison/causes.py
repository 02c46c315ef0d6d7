"""Researchers' tags for why people and runs differ, and their counts."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from urllib.parse import urlencode

import numpy as np
from django.contrib.auth.models import User
from django.db.models import QuerySet

from annotation.core.wording import checked_name
from annotation.display.tables import Cell, Table
from annotation.models import Post, Project
from models_app.comparison.models import CauseTag
from models_app.comparison.services import Comparison
from models_app.comparison.tables import cell_key, find_group
from models_app.models import Run

LABEL_ERROR = "label error"
BUILT_IN = ("trigger word", "quotation", "sarcasm", "stated as fact", LABEL_ERROR)
LONGEST = 40


def tags(a: Run, b: Run) -> QuerySet[CauseTag]:
    return CauseTag.objects.filter(first=min(a.pk, b.pk), second=max(a.pk, b.pk))


def known_causes(project: Project) -> list[str]:
    used = CauseTag.objects.filter(second__project=project).values_list("cause", flat=True).distinct()
    return [*BUILT_IN, *sorted(set(used) - set(BUILT_IN))]


def set_cause(a: Run, b: Run, post: Post, cause: str, *, present: bool, user: User) -> None:
    cause = checked_name(" ".join(cause.lower().split()), "A cause", LONGEST)
    if present:
        pair = {"first_id": min(a.pk, b.pk), "second_id": max(a.pk, b.pk)}
        CauseTag.objects.get_or_create(**pair, post=post, cause=cause, defaults={"created_by": user})
    else:
        tags(a, b).filter(post=post, cause=cause).delete()


def causes_of(a: Run, b: Run, post_ids: Sequence[int]) -> dict[int, set[str]]:
    found = defaultdict(set)
    for post_id, cause in tags(a, b).filter(post_id__in=post_ids).values_list("post_id", "cause"):
        found[post_id].add(cause)
    return found


def counts_table(comparison: Comparison) -> Table:
    """A row for each cell that has tagged posts. A post counts in the cell where it is today."""
    table, tagged = comparison.table, list(tags(comparison.a, comparison.b).values_list("post_id", "cause"))
    shown = np.flatnonzero(np.isin(comparison.post_ids, [post_id for post_id, _ in tagged]))
    cell_of = {int(comparison.post_ids[i]): (int(table.truth[i]), int(table.columns[i])) for i in shown}
    counts = Counter((cell_of[post_id], cause) for post_id, cause in tagged if post_id in cell_of)
    causes = [cause for cause in known_causes(comparison.project) if any(cause == used for _, used in counts)]
    rows = []
    for cell, posts in sorted(Counter(cell_of.values()).items()):
        group, url = find_group(comparison, cell_key(*cell)), comparison.url(cell_key(*cell))
        links = [
            Cell(n := counts[cell, cause], f"{url}&{urlencode({'cause': cause})}" if n else "") for cause in causes
        ]
        rows.append([group.title, Cell(len(group.post_ids), url), posts, *links])
    note = "A post can have several causes. A cell lists its posts in random order, so its first few are a fair sample."
    return Table("Causes", ["Cell", "Posts", "Tagged", *causes], rows, note)
