"""The job that labels posts. It can be started again at any point, and asks only what has no reply yet."""

import time
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from datetime import timedelta
from itertools import chain, islice
from typing import Any

from django.db.models import F
from django.utils import timezone

from annotation.core.errors import UserError
from annotation.core.progress import Reporter
from annotation.jobs.services import running_job
from models_app.llm import batching
from models_app.llm.answers import Ledger, coarse, publish_answers, usage
from models_app.llm.core.client import Client
from models_app.llm.core.messages import Question
from models_app.llm.core.runner import KeepsFailing, Runner
from models_app.llm.core.task import FAILED, LABELLED
from models_app.llm.endpoints import endpoint_for
from models_app.llm.models import Labelling
from models_app.llm.planning import HANDLER, estimate
from models_app.llm.prompts import check_examples, task_of
from models_app.llm.selection import Selection
from models_app.models import Prediction

FIRST_POLL, LONGEST_POLL = 1.0, 60.0
CHECK_AGAIN_AFTER = timedelta(minutes=2)


def label_posts(reporter: Reporter, *, labelling_id: int, wait: bool = False) -> dict[str, Any]:
    """With `wait`, stays until the endpoint has answered its batches; otherwise the workers come back for them."""
    labelling = take_turn(labelling_id)
    endpoint = endpoint_for(labelling.project)
    if endpoint.base_url != labelling.base_url:
        raise UserError(f"This run was started at {labelling.base_url}. Set that endpoint again, or start a new run.")
    check_examples(labelling.prompt)
    if not labelling.batches.exists():
        reporter.log(str(estimate(labelling)))
    with Client(endpoint) as client:
        work, pause = Work(labelling, client, reporter), FIRST_POLL
        while not work.advance():
            if not wait:
                Labelling.objects.filter(pk=labelling.pk).update(next_check=timezone.now() + CHECK_AGAIN_AFTER)
                summary = f"The posts are with {endpoint.host}, which can take a day. Their replies are collected here."
                return {"summary": summary, "url": labelling.get_absolute_url(), "link": "Open the run"}
            reporter.progress(work.ledger.done, work.ledger.total, "Waiting for the endpoint's batches")
            time.sleep(pause)
            pause = min(2 * pause, LONGEST_POLL)
    return finish(labelling, work)


def take_turn(labelling_id: int) -> Labelling:
    same = Labelling.objects.filter(pk=labelling_id)
    same.update(turn=F("turn") + 1, next_check=None, job=running_job(HANDLER, labelling_id=labelling_id))
    same.filter(batches__isnull=True).update(started=timezone.now())
    labelling = same.select_related("project", "prompt", "run").get()
    if not (labelling.run or labelling.is_trial or labelling.batches.exists()):
        raise UserError("The run has been deleted.")
    return labelling


class Work:
    def __init__(self, labelling: Labelling, client: Client, reporter: Reporter) -> None:
        self.labelling, self.client = labelling, client
        posts = Selection(**labelling.selection).posts(labelling.project, labelling.field)
        self.post_ids = list(posts.values_list("pk", flat=True))
        total, task = len(self.post_ids), task_of(labelling.prompt, labelling.field)
        self.ledger = Ledger(labelling, task, reporter, done=total - sum(map(len, self.unanswered())), total=total)

    def unanswered(self) -> tuple[list[int], list[int]]:
        """The posts never asked about, and those whose call failed before this start."""
        answers = self.labelling.answers
        asked = set(answers.values_list("post_id", flat=True))
        failed = set(
            answers.filter(outcome=FAILED, created__lt=self.labelling.started).values_list("post_id", flat=True)
        )
        return [pk for pk in self.post_ids if pk not in asked], [pk for pk in self.post_ids if pk in failed]

    def advance(self) -> bool:
        """Does all that can be done now, and says whether that was everything."""
        labelling = self.labelling
        self.give_way()
        if not batching.collect(self.client, self.ledger):
            return False
        if not (labelling.run or labelling.is_trial):
            raise UserError("The run has been deleted. Its batches’ replies are kept, and a new run gets them free.")
        awaited = batching.awaited_elsewhere(self.client, self.ledger, list(chain(*self.unanswered())))
        fresh, failed = self.unanswered()
        if awaited:  # failed calls wait too, or every check would repeat them
            fresh, failed = [pk for pk in fresh if pk not in awaited], []
        runner = Runner(self.client, labelling.model, labelling.limits, usage(labelling)["cost"])
        if labelling.use_batches:
            questions = self.ledger.questions(fresh + failed)
            # One live call finds what the model rejects, which a batch would only tell tomorrow.
            self.ask(runner, islice(questions, 1))
            return not batching.send(self.ledger, runner, questions) and not awaited
        self.ask(runner, self.ledger.questions(fresh))
        with suppress(KeepsFailing):  # posts that fail again and again must not keep the rest from being published
            self.ask(runner, self.ledger.questions(failed))
        return not awaited

    def ask(self, runner: Runner, questions: Iterable[tuple[str, Question]]) -> None:
        for replies in runner.replies(questions):
            self.ledger.record(replies, runner.limits.prices)
            self.give_way()

    def give_way(self) -> None:
        mine = Labelling.objects.filter(pk=self.labelling.pk, turn=self.labelling.turn, run=self.labelling.run_id)
        if not mine.exists():
            raise UserError("The run has been deleted, or started again elsewhere, where it goes on.")


def finish(labelling: Labelling, work: Work) -> dict[str, Any]:
    outcome_of = dict(labelling.answers.values_list("post_id", "outcome"))
    outcomes = Counter(outcome_of[pk] for pk in work.post_ids if pk in outcome_of)
    counts = Counter(map(coarse, outcomes.elements()))
    if counts[FAILED] == counts.total():
        problems = labelling.answers.filter(outcome=FAILED).order_by("-created").values_list("problem", flat=True)
        raise UserError(f"No post got a reply. {problems.first() or ''}".strip())
    if run := labelling.run:
        publish_answers(labelling, run)
    spent = usage(labelling)
    return {
        "run": run and run.name,
        **{outcome: counts[outcome] for outcome in Prediction.Outcome.values},
        "outcomes": dict(outcomes),
        **spent,
        "cost": None if labelling.input_price is None else spent["cost"],
        "summary": f"{labelling.model} labelled {counts[LABELLED]:,} of {counts.total():,} posts.",
        "url": labelling.get_absolute_url(),
        "link": "See the replies",
    }
