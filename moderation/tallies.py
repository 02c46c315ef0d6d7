"""Keeps the dashboard's counts of screened posts equal to the posts that the project has."""

from collections import Counter
from collections.abc import Sequence

from annotation import sql
from annotation.models import Project
from moderation.models import ScoreTally, Screening
from moderation.setup import locked


def count(project: Project, post_ids: Sequence[int], step: int = 1) -> None:
    """Inside `locked`, for posts that have been screened."""
    screened = Screening.objects.filter(post__in=post_ids, day__isnull=False)
    posts, flags, table = Counter[tuple](), Counter[tuple](), ScoreTally._meta.db_table
    for day, run_number, score, flagged in screened.values_list("day", "run_number", "score", "flagged"):
        cell = (str(day), run_number, min(int(10 * (score or 0)), 9))
        posts[cell] += step
        flags[cell] += step * bool(flagged)
    sql.insert_rows(
        ScoreTally,
        ["project_id", "day", "run_number", "tenth", "posts", "flagged"],
        [(project.pk, *cell, posts[cell], flags[cell]) for cell in posts],
        "ON CONFLICT (project_id, day, run_number, tenth) DO UPDATE"
        f" SET posts = {table}.posts + excluded.posts, flagged = {table}.flagged + excluded.flagged",
    )


def uncount(project: Project, post_ids: Sequence[int]) -> None:
    if Screening.objects.filter(post__in=post_ids).exists():
        with locked(project):
            count(project, post_ids, -1)
            project.score_tallies.filter(posts=0).delete()
