import stat
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from models_app.training.lifecycle import promote
from models_app.training.scoring import Scorer
from moderation.scorer.address import socket_path
from moderation.scorer.batching import Batcher, Request
from moderation.scorer.client import exchange
from moderation.scoring import score_texts
from moderation.setup import Unavailable, flagger
from tests.moderation.support import HARMLESS, HATEFUL, running_scorer
from tests.training.support import train


def test_it_scores_as_the_model_does_and_follows_a_promotion(scorer, moderated):
    texts = [HATEFUL, HARMLESS, ""]
    assert not scorer.models.warm
    for run in (moderated.runs.get(), train(moderated, recipe="ngram")):
        promote(run)
        scores = [verdict.score for verdict in score_texts(flagger(moderated), texts, "north")]
        assert scores == [predicted.score for predicted in Scorer(run).predict(texts, ["north"] * 3)]
        assert list(scorer.models.warm) == [run.artifact]


def test_only_the_owner_can_reach_it_even_in_a_deep_home(settings, tmp_path):
    settings.WORKBENCH_HOME = tmp_path / ("deep" * 30)
    settings.WORKBENCH_HOME.mkdir()
    with running_scorer():
        assert stat.S_IMODE(socket_path().stat().st_mode) == 0o600
        assert b"error" in exchange(b"no JSON\n")
    with pytest.raises(Unavailable, match="not running"):
        exchange(b"{}\n")


def test_requests_that_wait_share_one_call_and_get_their_own_rows():
    class Held:
        calls, entered, go = [], threading.Event(), threading.Event()

        def predict_proba(self, texts, domains):
            self.entered.set()
            self.go.wait()
            self.calls.append(len(texts))
            return np.array([[int(text)] for text in texts])

    batcher, model = Batcher(), Held()
    with ThreadPoolExecutor(6) as pool:
        asked = [pool.submit(batcher.ask, Request(model, ["0"], [""], False))]
        model.entered.wait()
        asked += [pool.submit(batcher.ask, Request(model, [str(n)] * n, [""] * n, False)) for n in range(1, 6)]
        while batcher.waiting.qsize() < 5:
            time.sleep(0.001)
        model.go.set()
    batcher.stop()
    assert model.calls == [1, 15]
    assert [answer.result()[0].ravel().tolist() for answer in asked] == [[0], *([n] * n for n in range(1, 6))]
