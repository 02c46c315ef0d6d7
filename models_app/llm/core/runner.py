"""Many calls at once, within the rate limits and the budget.

A thread makes one HTTP call and nothing else. Every decision is taken in the caller's thread, so nothing needs a lock.
"""

import time
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from queue import Empty, SimpleQueue
from threading import Thread

from annotation.core.errors import UserError
from models_app.llm.core.client import Client, EndpointError, RateLimited, Rejected, Transient, Unreachable
from models_app.llm.core.messages import Dialect, Limits, Question, Reply

ATTEMPTS = 4
RATE_LIMITED_ATTEMPTS = 10
FIRST_BACKOFF = 0.5
LONGEST_WAIT = 120.0
HEARTBEAT = 1.0  # the caller gets a turn this often, to report progress or be cancelled
FAILURES_IN_A_ROW = 10
FILTERED = ("content_filter", "content_policy", "invalid_prompt")


class OverBudget(UserError):
    def __init__(self, spent: float, budget: float) -> None:
        super().__init__(
            f"The run stopped at its budget: {spent:.4g} of {budget:g} is spent, and another call might pass it. "
            "It goes on from here with a larger budget."
        )


class KeepsFailing(EndpointError):
    pass


@dataclass
class _Call:
    key: str
    question: Question
    dialect: Dialect = Dialect()
    attempts: int = 0
    window: float = 1
    reserved: float = 0
    input_tokens: int = 0  # paid for in earlier attempts
    output_tokens: int = 0


class Runner:
    def __init__(self, client: Client, model: str, limits: Limits, spent: float = 0) -> None:
        self.client, self.model, self.limits, self.spent = client, model, limits, spent
        self.dialect = Dialect()
        self._window = 1.0  # the first call goes alone: it finds a wrong key or a rejected setting for all the rest
        self._opened = False
        self._next_start = 0.0

    def replies(self, questions: Iterable[tuple[str, Question]]) -> Iterator[list[tuple[str, Reply]]]:
        """Yield replies as they come. No call starts until the caller has stored them, so a kill loses few.

        When the run must stop, the calls in flight are still awaited and yielded before the reason is raised.
        """
        self._fresh = (_Call(key, question) for key, question in questions)
        self._waiting: deque[_Call] = deque()
        self._done: SimpleQueue[tuple[_Call, Reply | Exception]] = SimpleQueue()
        self._flying, self._reserved, self._failures = 0, 0.0, 0
        self._stop: Exception | None = None
        while self._start_calls():
            yield [(call.key, reply) for call, result in self._arrivals() if (reply := self._settle(call, result))]
        if self._stop:
            raise self._stop

    def _start_calls(self) -> bool:
        """Start what may start now, and say whether there is anything left to wait for."""
        while not self._stop and self._flying < int(self._window) and (call := self._peek()):
            call.dialect, call.window = self.dialect, self._window
            call.reserved = self.limits.prices.worst_case(call.question, self.dialect)
            budget = self.limits.budget
            if budget is not None and self.spent + self._reserved + call.reserved > budget:
                self._stop = None if self._flying else OverBudget(self.spent, budget)
                break
            if time.monotonic() < self._next_start:
                return True
            self._next_start = time.monotonic() + self.limits.interval(call.question)
            self._flying += 1
            self._reserved += call.reserved
            Thread(target=self._call, args=(self._waiting.popleft(),), daemon=True).start()
        return self._flying > 0

    def _peek(self) -> _Call | None:
        if not self._waiting and (call := next(self._fresh, None)):
            self._waiting.append(call)
        return self._waiting[0] if self._waiting else None

    def _call(self, call: _Call) -> None:
        try:
            self._done.put((call, self.client.ask(call.dialect.body(self.model, call.question))))
        except Exception as error:
            self._done.put((call, error))

    def _arrivals(self) -> list[tuple[_Call, Reply | Exception]]:
        pause = self._next_start - time.monotonic()
        may_start = self._waiting and not self._stop and self._flying < int(self._window)
        try:
            first = self._done.get(timeout=min(max(pause, 0.005), HEARTBEAT) if may_start else HEARTBEAT)
        except Empty:
            return []
        return [first, *(self._done.get() for _ in range(self._done.qsize()))]

    def _settle(self, call: _Call, result: Reply | Exception) -> Reply | None:
        """The final reply to a call, or None when it is to be asked again or the run stops."""
        self._flying -= 1
        self._reserved -= call.reserved
        match result:
            case Reply():
                return self._answered(call, result)
            case Rejected():
                return self._rejected(call, str(result))
            case RateLimited():
                self._slow_down(call, result)
            case Transient() | Unreachable() if call.attempts + 1 < ATTEMPTS:
                self._retry(call, FIRST_BACKOFF * 2**call.attempts)
            case Transient():
                return self._failed(str(result))
            case _:
                self._stop = result
        return None

    def _answered(self, call: _Call, reply: Reply) -> Reply | None:
        self.spent += self.limits.prices.cost(reply.input_tokens, reply.output_tokens)
        call.input_tokens += reply.input_tokens
        call.output_tokens += reply.output_tokens
        if self._learned(call, call.dialect.after_reply(reply)):
            return None
        self._failures = 0
        self._widen()
        return replace(reply, input_tokens=call.input_tokens, output_tokens=call.output_tokens)

    def _rejected(self, call: _Call, complaint: str) -> Reply | None:
        if any(code in complaint for code in FILTERED):
            return Reply(refusal=complaint, finish_reason="content_filter")
        if "context" in complaint:  # too long for the model: the fault is this post's, not the endpoint's
            return Reply(error=complaint)
        return None if self._learned(call, call.dialect.after_complaint(complaint)) else self._failed(complaint)

    def _learned(self, call: _Call, dialect: Dialect) -> bool:
        if dialect == call.dialect:
            return False
        self.dialect = self.dialect.merged(dialect)
        self._waiting.appendleft(call)
        return True

    def _slow_down(self, call: _Call, error: RateLimited) -> None:
        if call.window <= self._window:  # the calls of one burst all report the same excess
            self._window = max(1, self._window / 2)
        wait = min(FIRST_BACKOFF * 2**call.attempts, 60) if error.wait is None else error.wait
        if wait > LONGEST_WAIT or call.attempts + 1 >= RATE_LIMITED_ATTEMPTS:
            self._stop = EndpointError(f"The rate limit does not lift. {error}")
        else:
            self._retry(call, wait)

    def _retry(self, call: _Call, wait: float) -> None:
        call.attempts += 1
        self._next_start = max(self._next_start, time.monotonic() + wait)
        self._waiting.append(call)

    def _failed(self, complaint: str) -> Reply:
        self._failures += 1
        self._widen()
        if self._failures >= FAILURES_IN_A_ROW:
            self._stop = KeepsFailing(f"{FAILURES_IN_A_ROW} calls in a row failed. {complaint}")
        return Reply(error=complaint)

    def _widen(self) -> None:
        """Open fully after the first call; after a rate limit, by one call for each round of calls."""
        wider = self._window + 1 / self._window if self._opened else self.limits.concurrency
        self._window, self._opened = min(wider, self.limits.concurrency), True
