"""Sends a labelling's questions as batches and collects the replies. Every step is on record before the next."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from models_app.llm.answers import Ledger, batches_of_others
from models_app.llm.core import batches
from models_app.llm.core.client import Client, Transient, Unreachable
from models_app.llm.core.messages import Question
from models_app.llm.core.runner import OverBudget, Runner
from models_app.llm.models import SentBatch


def send(ledger: Ledger, runner: Runner, questions: Iterable[tuple[str, Question]]) -> bool:
    """Whether anything was sent. What the budget cannot cover at worst waits for the next round."""
    sent = False
    for keys, content in batches.files(affordable(runner, questions)):
        posts = {key: ledger.waiting[key] for key in keys}
        file_id = batches.upload(runner.client, content)
        start_or_withdraw(runner.client, ledger.labelling.batches.create(file_id=file_id, posts=posts))
        ledger.reporter.log(f"Sent a batch of {len(keys):,} requests.")
        sent = True
    ledger.waiting.clear()
    return sent


def affordable(runner: Runner, questions: Iterable[tuple[str, Question]]) -> Iterator[tuple[str, dict[str, Any]]]:
    budget, prices, reserved = runner.limits.budget, runner.limits.prices.in_batches(), runner.spent
    for index, (key, question) in enumerate(questions):
        reserved += prices.worst_case(question, runner.dialect)
        if budget is not None and reserved > budget:
            if not index:
                raise OverBudget(runner.spent, budget)
            return
        yield key, runner.dialect.body(runner.model, question)


def start(client: Client, sent: SentBatch) -> str:
    if not sent.batch_id:
        sent.batch_id = batches.start(client, sent.file_id)
        sent.save(update_fields=["batch_id"])
    return sent.batch_id


def start_or_withdraw(client: Client, sent: SentBatch) -> None:
    """A new batch that the endpoint refuses must not stay on record, or the run could never go on with live calls."""
    try:
        start(client, sent)
    except (Transient, Unreachable):
        raise  # it may have been made all the same
    except UserError:
        sent.delete()
        batches.remove_file(client, sent.file_id)
        raise


def collect(client: Client, ledger: Ledger) -> bool:
    """Stores the replies of the batches that have ended, and says whether all have."""
    labelling = ledger.labelling
    for sent in labelling.batches.order_by("pk").defer("posts"):
        try:
            batch = batches.ended(client, start(client, sent))
        except (Transient, Unreachable) as error:  # over a day of waiting, some check is bound to fail
            ledger.reporter.log(f"{error} The batches will be checked again.")
            return False
        if batch:
            ledger.waiting = dict(sent.posts)
            for replies in chunked(batches.replies(client, batch)):
                ledger.record(replies, labelling.limits.prices.in_batches())
            unanswered, ledger.waiting = ledger.waiting, {}
            sent.delete()
            batches.remove_files(client, batch)
            if unanswered:
                raise batches.why_unfinished(client, batch)
    return not labelling.batches.exists()


def awaited_elsewhere(client: Client, ledger: Ledger, post_ids: Sequence[int]) -> set[int]:
    """Those of the posts that another run's batch is still to answer. What an ended one has answered is stored.

    That run may have been stopped, so this one reads the batch itself. It leaves the clearing away to that run.
    """
    if not (others := list(batches_of_others(ledger.labelling))):
        return set()
    deque(ledger.questions(post_ids), maxlen=0)
    awaited: set[int] = set()
    for sent in others:
        if sent.posts.keys() & ledger.waiting.keys() and not read_anothers(client, ledger, sent):
            awaited.update(pk for key in sent.posts for pk in ledger.waiting.get(key, []))
    ledger.waiting.clear()
    return awaited


def read_anothers(client: Client, ledger: Ledger, sent: SentBatch) -> bool:
    """Whether the batch has ended and its replies are stored."""
    try:
        if batch := batches.ended(client, start(client, sent)):
            ledger.record(((key, reply) for key, reply in batches.replies(client, batch) if not reply.error), None)
        return batch is not None
    except UserError as error:
        # Its own run may have collected it and removed its files just now. The next check then finds the cache.
        if isinstance(error, Transient | Unreachable) or not SentBatch.objects.filter(pk=sent.pk).exists():
            return False
        raise
