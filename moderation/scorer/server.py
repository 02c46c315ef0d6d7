"""The warm scorer. A request is one line of JSON that names a run and its texts, and so is the reply."""

import logging
import time
from contextlib import suppress
from dataclasses import dataclass, replace
from socketserver import StreamRequestHandler, ThreadingUnixStreamServer
from threading import Lock
from typing import Any

import orjson
from django.db import connection

from annotation.core.errors import UserError
from annotation.failures import explain
from models_app.ml.estimator import Estimator
from models_app.models import Run
from models_app.training.artifacts import load_model
from moderation.scorer.address import address, socket_path
from moderation.scorer.batching import Batcher, Request

MAX_MODELS = 8
IDLE_SECONDS = 3600


@dataclass
class Warm:
    model: Estimator
    # The project and the field. A newer model for both takes this one's place.
    role: tuple[int, str]
    active: bool
    used: float


class Models:
    """The loaded models, by the name of their files."""

    def __init__(self) -> None:
        self.warm: dict[str, Warm] = {}
        self.loading = Lock()

    def get(self, artifact: str) -> Estimator:
        if not (found := self.warm.get(artifact)):
            with self.loading:
                found = self.warm.get(artifact) or self.load(artifact)
        found.used = time.monotonic()
        return found.model

    def load(self, artifact: str) -> Warm:
        try:
            run = Run.objects.filter(artifact=artifact).select_related("training").first()
            if not run:
                raise UserError("The model has been deleted.")
            model = load_model(run)
        finally:
            connection.close()
        # Passing texts leave no embeddings on the disk.
        model.context = replace(model.context, cache=None)
        model.predict_proba(["The first call loads the weights."])
        loaded = Warm(model, (run.project_id, run.field), run.active, time.monotonic())
        others = [(name, warm) for name, warm in self.warm.items() if warm.role != loaded.role]
        others.sort(key=lambda pair: (pair[1].active and pair[1].used > loaded.used - IDLE_SECONDS, pair[1].used))
        self.warm = dict([*others[1 - MAX_MODELS :], (artifact, loaded)])
        return loaded


class Handler(StreamRequestHandler):
    server: "Server"

    def handle(self) -> None:
        # The caller may have given up waiting.
        with suppress(ConnectionError):
            if line := self.rfile.readline():
                self.wfile.write(orjson.dumps(self.reply(line), option=orjson.OPT_APPEND_NEWLINE))

    def reply(self, line: bytes) -> dict[str, Any]:
        try:
            asked = orjson.loads(line)
            model = self.server.models.get(asked["artifact"])
            request = Request(model, asked["texts"], asked["domains"], asked["count_truncated"])
            table, truncated = self.server.batcher.ask(request)
        except Exception as error:
            if not isinstance(error, UserError):
                logging.exception("Scoring failed")
            return {"error": explain(error)}
        return {"probabilities": table.tolist(), "truncated": truncated}


class Server(ThreadingUnixStreamServer):
    daemon_threads = True
    request_queue_size = 512

    def __init__(self) -> None:
        self.models, self.batcher = Models(), Batcher()
        socket_path().unlink(missing_ok=True)
        with address() as name:
            super().__init__(name, Handler)

    def server_bind(self) -> None:
        super().server_bind()
        socket_path().chmod(0o600)

    def server_close(self) -> None:
        super().server_close()
        self.batcher.stop()
        socket_path().unlink(missing_ok=True)
