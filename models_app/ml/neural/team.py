"""Fine-tuning on several GPUs: a process for each, joined by accelerate, while this one passes on their progress."""

import os
import sys
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from torch import multiprocessing

from annotation.core.errors import UserError
from annotation.core.progress import Silent
from models_app.ml.data import Context, TrainingData, no_unlabelled
from models_app.ml.failures import clear_failures
from models_app.ml.neural.classifier import Classifier
from models_app.ml.sources import locate

POSTS_A_GPU = 8  # with fewer, exchanging gradients takes longer than the work


def team_size(options: Mapping[str, Any]) -> int:
    return min(torch.cuda.device_count(), options["gpus"] or options["batch_size"] // POSTS_A_GPU)


@dataclass
class Relay:
    """A reporter whose calls reach the starting process."""

    messages: Any

    def progress(self, done: float, total: float, message: str = "") -> None:
        self.messages.put(("progress", done, total, message))

    def log(self, text: str) -> None:
        self.messages.put(("log", text))

    def point(self, series: str, x: float, y: float) -> None:
        self.messages.put(("point", series, x, y))


@dataclass
class Member:
    size: int
    source: str
    data: TrainingData
    options: dict[str, Any]
    seed: int
    folder: Path
    messages: Any

    def __call__(self, rank: int) -> None:
        try:
            with clear_failures():
                self._train(rank, self._join(rank))
        except UserError as error:
            self.messages.put(("refused", str(error)))

    def _join(self, rank: int) -> Any:
        from accelerate import Accelerator

        os.environ.update(RANK=str(rank), LOCAL_RANK=str(rank), WORLD_SIZE=str(self.size), MASTER_ADDR="127.0.0.1")
        if sys.platform == "linux":  # the team is on one machine, so it listens on no other interface
            os.environ.update(GLOO_SOCKET_IFNAME="lo", NCCL_SOCKET_IFNAME="lo")
        backend = "nccl" if torch.cuda.is_available() else "gloo"
        torch.distributed.init_process_group(backend, (self.folder / "team").as_uri(), world_size=self.size, rank=rank)
        return Accelerator(cpu=backend == "gloo")

    def _train(self, rank: int, team: Any) -> None:
        classifier = Classifier.untrained(self.source, self.data.classes, self.options, self.seed)
        torch.manual_seed(self.seed + rank)  # the same start, and then dropout of its own
        context = Context(Silent() if rank else Relay(self.messages), seed=self.seed)
        scores = classifier.fine_tune(self.data, self.options, context, team)
        if rank == 0:
            classifier.save(self.folder / "model")
            self.messages.put(("scores", scores))
        team.end_training()


def fine_tune(
    size: int, source: str, data: TrainingData, options: dict[str, Any], context: Context
) -> tuple[Classifier, list[float]]:
    """What Classifier.fine_tune makes and returns, from `size` processes."""
    messages, scores, finished = multiprocessing.get_context("spawn").SimpleQueue(), [], False
    with TemporaryDirectory() as folder:
        data = replace(data, unlabelled=no_unlabelled)  # it reads the database, and cannot be sent
        member = Member(size, str(locate(source)), data, options, context.seed, Path(folder), messages)
        running = multiprocessing.start_processes(member, nprocs=size, join=False, daemon=True)
        try:
            while not finished:
                finished = running.join(timeout=0.2)
                while not messages.empty():
                    kind, *arguments = messages.get()
                    if kind == "refused":
                        raise UserError(*arguments)
                    if kind == "scores":
                        scores = arguments[0]
                    else:
                        getattr(context.reporter, kind)(*arguments)
        finally:
            for process in running.processes:
                process.kill()
        return Classifier.trained(str(Path(folder) / "model"), options["max_length"]), scores
