"""How a web process uses a model without loading it."""

import socket

import numpy as np
import orjson

from annotation.core.chunks import chunked
from models_app.ml.estimator import Estimator
from models_app.models import Run
from models_app.training.artifacts import context
from models_app.training.dataset import model_codes
from models_app.training.plan import Plan
from models_app.training.scoring import Scorer
from moderation.scorer.address import address
from moderation.scorer.batching import MAX_BATCH
from moderation.setup import Unavailable

# Long enough for the first request, which loads the model.
PATIENCE = 60
# Highlighting scores dozens of variants of a post. In small portions, it lets a forum's requests in between.
BACKGROUND_PORTION = 3


class RemoteModel(Estimator):
    def __init__(self, run: Run, portion: int = MAX_BATCH, *, counting: bool = False) -> None:
        super().__init__(Plan.of(run).method, {}, context(run))
        self.artifact, self.portion, self.counting = run.artifact, portion, counting
        # Only their number matters here, and their names would cost each request a query.
        self.classes_ = [str(code) for code in model_codes(run)]
        self.truncated = 0

    def _predict_proba(self, texts: list[str], domains: list[str]) -> np.ndarray:
        rows, self.truncated = [], 0
        for some, theirs in zip(chunked(texts, self.portion), chunked(domains, self.portion), strict=True):
            asked = {"artifact": self.artifact, "texts": some, "domains": theirs, "count_truncated": self.counting}
            reply = orjson.loads(exchange(orjson.dumps(asked, option=orjson.OPT_APPEND_NEWLINE)))
            if "error" in reply:
                raise Unavailable(f"The scorer could not use the model. {reply['error']}")
            rows += reply["probabilities"]
            self.truncated += reply["truncated"]
        return np.array(rows)

    def count_truncated(self, texts: object) -> int:
        """Of the texts just scored."""
        return self.truncated


def exchange(line: bytes) -> bytes:
    try:
        with socket.socket(socket.AF_UNIX) as connection, address() as name:
            connection.settimeout(PATIENCE)
            connection.connect(name)
            connection.sendall(line)
            with connection.makefile("rb") as stream:
                reply = stream.readline()
    except TimeoutError:
        raise Unavailable(f"The scorer gave no answer in {PATIENCE} seconds. It may be loading the model.") from None
    except OSError:
        reply = b""
    if not reply.endswith(b"\n"):
        raise Unavailable("The scorer is not running. `workbench serve` starts it, and so does `workbench scorer`.")
    return reply


def warm_scorer(run: Run) -> Scorer:
    """For stored posts."""
    return Scorer(run, RemoteModel(run, counting=True))
