"""Scoring, embedding, fine-tuning and adaptation on a processor, beside the stock and the tuned fp32 ways.

Every way gets the same Dutch posts: whole batches, evenly spaced through the corpus sorted by length, so that a short
run has the corpus's lengths and the tuned way has as little padding as it would on the whole corpus.
"""

import argparse
import random
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from transformers import AutoModelForMaskedLM, AutoModelForSequenceClassification, DataCollatorForLanguageModeling

from annotation.core.chunks import chunked
from benchmarks import corpora
from models_app.ml.catalogue.common import MULTILINGUAL_BERT
from models_app.ml.data import Context
from models_app.ml.neural.adaptation import LanguageModel
from models_app.ml.neural.batches import Batch
from models_app.ml.neural.classifier import Classifier
from models_app.ml.neural.devices import best_device, has_bf16
from models_app.ml.neural.loading import Tokenizer, load_model
from models_app.ml.neural.packed import live_network
from models_app.ml.neural.scoring import Encoder
from models_app.ml.neural.training import Loop, Schedule, freeze
from models_app.ml.sources import locate

MINILM = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
LENGTH = 256
Batches = list[list[str]]


def sample(texts: list[str], tokenizer: Tokenizer, size: int, count: int) -> tuple[Batches, Batches]:
    """Batches of similar length, and the same posts in random batches."""
    lengths = dict(zip(texts, map(len, tokenizer.encode(texts)[0]), strict=True))
    batches = list(chunked(sorted(texts, key=lengths.__getitem__), size))
    grouped = [batches[int((number + 0.5) * len(batches) / count)] for number in range(count)]
    posts = [text for batch in grouped for text in batch]
    return grouped, list(chunked(random.Random(0).sample(posts, len(posts)), size))


def rate(work: Callable[[list[str]], Any], batches: Batches) -> float:
    """Posts a second, after a warm-up. One thread is timed by processor time, which a busy machine disturbs less."""
    clock = time.process_time if torch.get_num_threads() == 1 else time.perf_counter
    work(batches[0][:2])
    started = clock()
    for batch in batches:
        work(batch)
    return sum(map(len, batches)) / (clock() - started)


def show(work: str, rates: dict[str, float], against: str, target: str) -> None:
    print(f"{work}, posts a second: " + ", ".join(f"{way} {value:.1f}" for way, value in rates.items()))
    for way in (way for way in rates if way.startswith("ours")):
        print(f"  {way}: {rates[way] / rates[against]:.2f}× {against} (target {target})", flush=True)


def padded(tokenizer: Tokenizer, texts: list[str]) -> Any:
    return tokenizer.stock(texts, padding=True, truncation=True, return_tensors="pt")


def scoring(texts: list[str], scale: int) -> None:
    ours = Classifier.untrained(MULTILINGUAL_BERT, corpora.HATE, {"dropout": 0.1, "max_length": LENGTH}, 0)
    grouped, shuffled = sample(texts, ours.tokenizer, 16, 8 * scale)

    @torch.inference_mode()
    def stock(batch: list[str]) -> Any:
        return ours.model(**padded(ours.tokenizer, batch)).logits.softmax(1)[:, 1].numpy()

    rates = {"stock": rate(stock, [a + b for a, b in chunked(shuffled, 2)]), "tuned fp32": rate(stock, grouped)}
    rates[f"ours ({ours.scorer.precision})"] = rate(ours.logits, [sum(shuffled, [])])
    show("Score, multilingual BERT", rates, "tuned fp32", "3.5×")
    scores = torch.from_numpy(ours.logits(shuffled[0])).softmax(1)[:, 1].numpy()
    print(f"  largest difference from fp32 in a probability: {np.abs(scores - stock(shuffled[0])).max():.4f}")


def embedding(texts: list[str], scale: int) -> None:
    from sentence_transformers import SentenceTransformer

    stock = SentenceTransformer(MINILM, device="cpu")
    ours = Encoder(str(locate(MINILM)), 128, (1.0,))  # the stock length limit
    posts = sum(sample(texts, ours.tokenizer, 32, 16 * scale)[1], [])

    def embed(batch: list[str]) -> np.ndarray:
        return ours.pooled(ours.tokenizer.encode(batch)[0])

    rates = {"stock": rate(stock.encode, [posts]), f"ours ({ours.precision})": rate(embed, [posts])}
    show("Embed, multilingual MiniLM-L12", rates, "stock", "3.5×")
    cosines = torch.cosine_similarity(torch.from_numpy(embed(posts[:64])), torch.as_tensor(stock.encode(posts[:64])))
    print(f"  cosine to fp32: mean {cosines.mean():.4f}, least {cosines.min():.4f}")


def stock_training(auto_class: Any, inputs: Callable[[list[str]], Any], ways: dict[str, Batches]) -> dict[str, float]:
    """The step of the stock Trainer: clipping and fused AdamW over every weight."""
    model = load_model(auto_class, MULTILINGUAL_BERT)[0].train()
    optimizer = torch.optim.AdamW(model.parameters(), 2e-5, fused=True)

    def step(batch: list[str]) -> None:
        model(**inputs(batch)).loss.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()

    return {way: rate(step, batches) for way, batches in ways.items()}


def our_training(model: Any, tokenizer: Tokenizer, loss: Callable, batches: Batches, frozen_layers: int = 0) -> float:
    freeze(model.train(), words=True, layers=frozen_layers)
    tokens: list[list[int]] = []
    loop = Loop(model, lambda rows: loss([tokens[row] for row in rows]), Schedule(1, 16, 2e-5), Context())

    def step(batch: list[str]) -> None:
        tokens[:] = tokenizer.encode(batch)[0]
        loop.step(list(range(len(batch))), 2e-5)

    return rate(step, batches)


def fine_tuning(texts: list[str], scale: int) -> None:
    ours = Classifier.untrained(MULTILINGUAL_BERT, corpora.HATE, {"dropout": 0.1, "max_length": LENGTH}, 0)
    grouped, shuffled = sample(texts, ours.tokenizer, 16, 3 * scale)
    network = live_network(ours.model)

    def inputs(batch: list[str]) -> dict[str, Any]:
        return {**padded(ours.tokenizer, batch), "labels": torch.arange(len(batch)) % 2}

    def loss(tokens: list[list[int]]) -> torch.Tensor:
        logits = network.class_logits(Batch(tokens, ours.model.device))
        return torch.nn.functional.cross_entropy(logits, torch.arange(len(tokens)) % 2)

    rates = stock_training(AutoModelForSequenceClassification, inputs, {"stock": shuffled, "tuned fp32": grouped})
    rates["ours"] = our_training(ours.model, ours.tokenizer, loss, grouped)
    rates["ours with freeze_layers=8"] = our_training(ours.model, ours.tokenizer, loss, grouped, 8)
    show("Fine-tune, multilingual BERT, batch 16", rates, "tuned fp32", "3×")


def adaptation(texts: list[str], scale: int) -> None:
    ours, rng = LanguageModel(MULTILINGUAL_BERT, LENGTH, 0), np.random.default_rng(0)
    grouped, shuffled = sample(texts, ours.tokenizer, 12, 2 * scale)
    collate = DataCollatorForLanguageModeling(ours.tokenizer.stock)

    def inputs(batch: list[str]) -> Any:
        return collate([ours.tokenizer.stock(text, truncation=True) for text in batch])

    rates = stock_training(AutoModelForMaskedLM, inputs, {"stock": shuffled, "tuned fp32": grouped})
    rates["ours"] = our_training(ours.model, ours.tokenizer, lambda some: ours.losses(some, 0.15, rng).mean(), grouped)
    show("Adapt, multilingual BERT, batch 12", rates, "tuned fp32", "none")


def main() -> None:
    parts = {part.__name__: part for part in (scoring, embedding, fine_tuning, adaptation)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--shared", type=Path, required=True)
    parser.add_argument("--only", choices=parts, action="append")
    parser.add_argument("--scale", type=int, default=1, help="multiplies the number of posts")
    arguments = parser.parse_args()
    if best_device().type != "cpu":
        parser.error("this times the processor: set CUDA_VISIBLE_DEVICES= or run benchmarks.gpu")
    print(f"{torch.get_num_threads()} threads, {'with' if has_bf16(best_device()) else 'no'} bf16")
    for name in arguments.only or parts:
        parts[name](list(corpora.imsypp(arguments.shared).posts.texts), arguments.scale)


if __name__ == "__main__":
    main()
