"""Each fast path against plain transformers in fp32."""

import numpy as np
import pytest
import torch
from transformers import AutoModel, AutoModelForMaskedLM, AutoModelForSequenceClassification

from models_app.ml.data import Context
from models_app.ml.neural import packed, scoring, training
from models_app.ml.neural.batches import Batch, by_token_budget, shuffled_by_length
from models_app.ml.neural.devices import ShrinkingBatches, has_onednn
from models_app.ml.neural.kernels import dropped
from models_app.ml.neural.loading import Tokenizer, load_model
from models_app.ml.neural.scoring import Encoder, Scorer
from models_app.ml.registry import make_estimator
from tests.ml_support import QUICK_TUNING, easy_data, easy_posts, make_tiny_encoder

CPU = torch.device("cpu")
TEXTS = [*easy_posts(12).texts, "", "the river " * 80]
PRECISIONS = [("fp32", 1e-5), ("bf16", 0.02)] + [("int8", 0.02)] * has_onednn(CPU)


@pytest.fixture(scope="module", params=[*packed.FAMILY, "distilbert"])
def folder(request, tmp_path_factory):
    return make_tiny_encoder(tmp_path_factory.mktemp(request.param), request.param)


def inputs(folder):
    tokenizer = Tokenizer(folder, 512)
    stock = tokenizer.stock(TEXTS, padding=True, truncation=True, return_tensors="pt", return_token_type_ids=False)
    return tokenizer, tokenizer.encode(TEXTS)[0], stock


@pytest.mark.parametrize(("precision", "tolerance"), PRECISIONS)
def test_scores_match(folder, precision, tolerance):
    torch.manual_seed(0)
    model, _ = load_model(AutoModelForSequenceClassification, folder)
    tokenizer, tokens, stock = inputs(folder)
    scorer = Scorer(model, tokenizer, precision)
    assert scorer.precision == precision or not packed.can_pack(model.config)
    np.testing.assert_allclose(scorer.logits(tokens), model(**stock).logits.detach(), atol=tolerance)


@pytest.mark.parametrize(("precision", "tolerance"), PRECISIONS)
def test_embeddings_match_at_each_depth(folder, precision, tolerance):
    _, tokens, stock = inputs(folder)
    states = load_model(AutoModel, folder)[0](**stock, output_hidden_states=True).hidden_states
    mask = stock["attention_mask"][..., None]
    expected = torch.cat([(layer * mask).sum(1) / mask.sum(1) for layer in states[1:]], dim=1).detach()
    np.testing.assert_allclose(Encoder(folder, 512, (0.5, 1), precision).pooled(tokens), expected, atol=2 * tolerance)


@pytest.mark.parametrize("attention", [packed.attend_by_runs, packed.attend_padded])
def test_masked_word_gradients_match(folder, attention, monkeypatch):
    monkeypatch.setattr(packed, "attend_by_runs", attention)
    model, _ = load_model(AutoModelForMaskedLM, folder)
    _, tokens, stock = inputs(folder)
    batch, places = Batch(tokens, CPU), torch.tensor([1, 9, 30])
    ours = packed.live_network(model).word_logits(batch, places)
    theirs = batch.unpad(model(**stock).logits)[places]
    weights = list(model.parameters())
    gradients = [torch.autograd.grad(logits.logsumexp(1).sum(), weights) for logits in (ours, theirs)]
    torch.testing.assert_close(ours, theirs, atol=1e-5, rtol=1e-4)
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-3)


@pytest.mark.parametrize("rate", [0.1, 0.5, 0.9])
def test_dropout_drops_its_share_everywhere_and_keeps_the_mean(rate):
    torch.manual_seed(0)
    values = dropped(torch.ones(50_001, 4, dtype=torch.bfloat16), rate).float()
    np.testing.assert_allclose((values == 0).float().mean(0), rate, atol=0.01)
    assert values.mean().item() == pytest.approx(1, abs=0.02)


def test_attention_with_dropout_matches_where_nothing_is_dropped():
    torch.manual_seed(0)
    batch, qkv = Batch([[1] * 5, [1] * 5, [1] * 3], CPU), torch.randn(13, 3, 2, 8)
    torch.testing.assert_close(packed.attend_by_runs(qkv, batch, 1e-30), packed.attend_padded(qkv, batch, 0.0))


def test_a_model_that_int8_would_spoil_stays_in_fp32(tiny_encoder, monkeypatch):
    monkeypatch.setattr(scoring, "INT8_PARITY", 1.1)
    assert Encoder(tiny_encoder, 64, (1,), "int8" if has_onednn(CPU) else "fp32").precision == "fp32"


def test_training_in_bf16_learns_what_fp32_does(tiny_encoder, monkeypatch):
    def scores(bf16):
        monkeypatch.setattr(training, "has_bf16", lambda device: bf16)
        estimator = make_estimator("finetune", {"model": tiny_encoder, **QUICK_TUNING, "best_epoch": False})
        return estimator.fit(easy_data()).predict_proba(TEXTS[:12])

    np.testing.assert_allclose(scores(True), scores(False), atol=0.1)


def test_running_out_of_gpu_memory_changes_the_pieces_but_not_the_result(monkeypatch):
    monkeypatch.setattr(training, "has_bf16", lambda device: False)

    def train(fits):
        torch.manual_seed(0)
        model, features = torch.nn.Linear(4, 1), torch.randn(16, 4)

        def loss(rows):
            if len(rows) > fits or (len(rows) > 2 and 15 in rows and fits < 16):  # can also fail in a later piece
                raise torch.OutOfMemoryError("CUDA out of memory")
            return model(features[rows]).square().mean()

        loop = training.Loop(model, loss, training.Schedule(3, 16, 0.1), Context())
        loop.run([1] * 16)
        return model.weight, loop.shrinking.pieces

    (whole, pieces), (shrunk, more_pieces) = train(16), train(8)
    assert (pieces, more_pieces) == (1, 8)
    torch.testing.assert_close(shrunk, whole)


def test_one_post_that_does_not_fit_is_an_error():
    def work(batch):
        raise torch.OutOfMemoryError("CUDA out of memory")

    with pytest.raises(torch.OutOfMemoryError):
        ShrinkingBatches(print).run([1, 2, 3], work)


def test_batches_hold_every_row_once():
    lengths = np.random.default_rng(0).integers(1, 300, 1000).tolist()
    scoring_batches = list(by_token_budget(lengths, 256))
    for batches in (scoring_batches, shuffled_by_length(lengths, 16, np.random.default_rng(0))):
        assert sorted(row for rows in batches for row in rows) == list(range(1000))
    assert all(len(rows) == 1 or sum(lengths[row] for row in rows) <= 256 for rows in scoring_batches)
