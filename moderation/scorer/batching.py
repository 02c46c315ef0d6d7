"""Scores all waiting requests in one call of the model."""

from concurrent.futures import Future
from dataclasses import dataclass, field
from queue import SimpleQueue
from threading import Thread

import numpy as np

from models_app.ml.estimator import Estimator

MAX_BATCH = 128


@dataclass
class Request:
    model: Estimator
    texts: list[str]
    domains: list[str]
    count_truncated: bool
    answer: Future[tuple[np.ndarray, int]] = field(default_factory=Future)


class Batcher:
    """The one thread that runs models. A lone request never waits for company: batches form while it is busy."""

    def __init__(self) -> None:
        self.waiting: SimpleQueue[Request | None] = SimpleQueue()
        Thread(target=self.work, daemon=True).start()

    def ask(self, request: Request) -> tuple[np.ndarray, int]:
        """The probabilities, and the number of texts that were cut short if that was asked for."""
        self.waiting.put(request)
        return request.answer.result()

    def stop(self) -> None:
        self.waiting.put(None)

    def work(self) -> None:
        while first := self.waiting.get():
            batch = [first]
            while not self.waiting.empty() and sum(len(request.texts) for request in batch) < MAX_BATCH:
                if not (following := self.waiting.get()):
                    self.stop()
                    break
                batch.append(following)
            for model in {request.model for request in batch}:
                answer([request for request in batch if request.model is model])


def answer(requests: list[Request]) -> None:
    model = requests[0].model
    try:
        texts = [text for request in requests for text in request.texts]
        table = model.predict_proba(texts, [domain for request in requests for domain in request.domains])
        truncated = [model.count_truncated(request.texts) if request.count_truncated else 0 for request in requests]
    except Exception as error:
        for request in requests:
            request.answer.set_exception(error)
        return
    parts = np.split(table, np.cumsum([len(request.texts) for request in requests])[:-1])
    for request, part, count in zip(requests, parts, truncated, strict=True):
        request.answer.set_result((part, count))
