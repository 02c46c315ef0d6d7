"""Turns labelled posts into what an estimator takes."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from itertools import islice

import numpy as np

from annotation.core.chunks import chunked
from annotation.labels import gather
from annotation.models import Label, Project
from annotation.posts import trainable
from models_app.ml.data import Examples
from models_app.ml.folds import linked_groups
from models_app.ml.metrics import Ints
from models_app.models import Run
from models_app.training.labelled import HUMAN, NOT_ASKED, Labelled
from models_app.training.plan import Plan

LARGEST_CHAIN = 0.2


def model_codes(run: Run) -> list[int]:
    """The code of each of the estimator's classes."""
    return [NOT_ASKED, *run.classes] if Plan.of(run).gated else list(run.classes)


def class_names(run: Run) -> list[str]:
    coded = run.scheme_version.scheme.field(run.field)
    return ["not asked" if code == NOT_ASKED else coded.name_of(code) for code in model_codes(run)]


def groups_of(rows: Sequence[Labelled]) -> Ints:
    """Threads that share a copied text form one group, unless stock phrases chain too much of a forum together."""
    threads = [(row.domain, row.thread) if row.thread else None for row in rows]
    linked = linked_groups(threads, [row.copies for row in rows])
    if np.bincount(linked).max(initial=0) <= LARGEST_CHAIN * len(rows):
        return linked
    return linked_groups([thread or row.copies for thread, row in zip(threads, rows, strict=True)])


def examples(run: Run, rows: Sequence[Labelled]) -> Examples:
    index = {code: place for place, code in enumerate(model_codes(run))}
    labels = np.array([index[row.code] for row in rows], dtype=np.int64)  # type: ignore[index]
    votes = vote_shares(run, {row.id for row in rows if row.source == HUMAN and row.code != NOT_ASKED})
    soft = np.eye(len(index), dtype=np.float32)[labels]
    for place, row in enumerate(rows):
        shares = [votes.get(row.id, {}).get(code, 0) for code in index]
        # A refit on the labels that a run once saw ignores votes that have since overturned one.
        if shares[labels[place]] == max(shares) > 0:
            soft[place] = np.divide(shares, sum(shares))
    ids, texts, domains = [row.id for row in rows], [row.text for row in rows], [row.domain for row in rows]
    return Examples(ids, texts, domains, groups_of(rows).tolist(), labels, soft if votes else None)


def vote_shares(run: Run, post_ids: set[int]) -> dict[int, dict[int, float]]:
    """Each code's votes on the posts whose label is a split majority. A person's rounds share one vote."""
    disputed = Label.objects.filter(project_id=run.project_id, disputed=True).values_list("post_id", "sources")
    shares: dict[int, dict[int, float]] = {}
    for ids in chunked(pk for pk, sources in disputed if pk in post_ids and run.field not in sources):
        for pk, evidence in gather(run.project.scheme, ids).items():
            rounds, cast = Counter(person for person, _ in evidence.votes), shares.setdefault(pk, {})
            for person, values in evidence.votes:
                if values and run.field in values:
                    cast[values[run.field]] = cast.get(values[run.field], 0) + 1 / rounds[person]
    return shares


@dataclass
class Unlabelled:
    """An estimator's way to posts without their labels: a random sample of the training split."""

    project: Project
    # A fold's test posts. Their threads and copies stay out too.
    withheld: Sequence[Labelled] = ()
    # The one domain whose every post may be read, as cross-validation allows for a domain that it only tests on.
    open_domain: str | None = None
    # How many posts of each domain were handed out.
    read: dict[str, int] = field(default_factory=dict)

    def __call__(self, domain: str, limit: int) -> list[str]:
        is_open = domain == self.open_domain
        withheld = () if is_open else self.withheld
        ids, copies = {row.id for row in withheld}, {row.copies for row in withheld} - {None}
        threads = {row.thread for row in withheld if row.domain == domain} - {""}
        posts = (self.project.posts.all() if is_open else trainable(self.project)).filter(domain=domain)
        rows = posts.order_by("lottery").values_list("pk", "thread", "duplicate_group", "text").iterator()
        allowed = (text for pk, thread, group, text in rows if not (pk in ids or thread in threads or group in copies))
        texts = list(islice(allowed, limit))
        self.read[domain] = max(self.read.get(domain, 0), len(texts))
        return texts

    def note(self, domain: str | None) -> list[str]:
        """What a reader of the figures must know about the test domain's text."""
        if domain is None or not (count := self.read.get(domain)):
            return []
        which = "the posts that it is judged on among them" if domain == self.open_domain else "none of them test posts"
        return [f"It read the text of {count:,} posts of the test domain “{domain}” without their labels, {which}."]
