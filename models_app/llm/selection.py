"""Which posts go to the model."""

from dataclasses import dataclass
from typing import Any

from django.db.models import QuerySet, Sum

from annotation.core.errors import UserError
from annotation.core.splits import TEST, TRAIN, VALIDATION
from annotation.labels import labelled_posts
from annotation.models import Post, Project
from annotation.posts import trainable
from models_app.llm.models import Prompt
from models_app.llm.prompts import CANDIDATES, class_by_class

ALL = "all"
SPLIT_CHOICES = {TEST: "Test", VALIDATION: "Validation", TRAIN: "Training", ALL: "All posts"}
TRIAL_POSTS = 20


@dataclass(frozen=True)
class Selection:
    split: str = TEST
    domain: str | None = None
    labelled_only: bool = False
    limit: int | None = None
    post_ids: list[int] | None = None

    def __post_init__(self) -> None:
        if self.limit is not None and not 0 < self.limit < 2**31:
            raise UserError("The limit must be a positive number of posts.")

    def posts(self, project: Project, field: str) -> QuerySet[Post]:
        """In lottery order, so that any first few are a random sample."""
        return self._matching(project, field).order_by("lottery", "pk")[: self.limit]

    def count(self, project: Project, field: str) -> int:
        if self.labelled_only or self.post_ids is not None:
            total = self._matching(project, field).count()
        else:
            total = project.tallies.filter(**self._where).aggregate(posts=Sum("posts"))["posts"] or 0
        return min(total, self.limit or total)

    def _matching(self, project: Project, field: str) -> QuerySet[Post]:
        posts = project.posts.filter(**self._where)
        if self.labelled_only:
            posts = labelled_posts(project, field) & posts
        return posts if self.post_ids is None else posts.filter(pk__in=self.post_ids)

    @property
    def _where(self) -> dict[str, str]:
        where = {"split": None if self.split == ALL else self.split, "domain": self.domain}
        return {name: value for name, value in where.items() if value is not None}

    def __str__(self) -> str:
        if self.post_ids is not None:
            return f"{len(self.post_ids)} training posts"
        kind = "" if self.split == ALL else SPLIT_CHOICES[self.split].lower()
        words = [f"up to {self.limit:,}" if self.limit else "all", "labelled" * self.labelled_only, kind, "posts"]
        return " ".join(filter(None, [*words, self.domain and f"from {self.domain}"]))


def trial_selection(project: Project, prompt: Prompt, field: str) -> Selection:
    """Training posts, labelled ones first and a class at a time. Trying prompts is tuning, so none is a test post."""
    posts = trainable(project).exclude(pk__in=prompt.examples.values("post_id")).order_by("lottery")
    labelled: QuerySet[Any] = labelled_posts(project, field) & posts
    ids = class_by_class(labelled.values_list("code", "pk")[:CANDIDATES])[:TRIAL_POSTS]
    ids += posts.exclude(pk__in=ids).values_list("pk", flat=True)[: TRIAL_POSTS - len(ids)]
    return Selection(split=TRAIN, post_ids=ids)
