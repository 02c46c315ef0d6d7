"""Scoring and fine-tuning on a GPU, beside the stock `pipeline` and `Trainer` with bf16 and batching on.

Needs neither Django nor a download: the model is a BERT-base with random weights, and the posts are random words with
forum-like lengths.
"""

import argparse
import time
from collections.abc import Callable
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch
import transformers

from models_app.ml.data import Context, Examples, TrainingData
from models_app.ml.neural.classifier import Classifier
from models_app.ml.neural.devices import best_device, has_bf16
from models_app.ml.registry import get_recipe

BASE = {"vocab_size": 119_547}
TINY = {"vocab_size": 500, "hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2, "intermediate_size": 64}
SPECIAL = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]


def invent(folder: str, size: dict[str, Any], count: int) -> Examples:
    """Save a model in the folder, and return posts in its vocabulary: 44 tokens on average, with a long tail."""
    words = [f"w{number}" for number in range(size["vocab_size"] - len(SPECIAL))]
    vocabulary = {word: number for number, word in enumerate(SPECIAL + words)}
    transformers.BertTokenizer(vocab=vocabulary, model_max_length=256).save_pretrained(folder)
    transformers.BertForSequenceClassification(transformers.BertConfig(**size)).save_pretrained(folder)
    rng = np.random.default_rng(0)
    lengths = rng.lognormal(3.4, 0.85, count).clip(1, 254)
    texts = [" ".join(words[index] for index in rng.integers(len(words), size=int(length))) for length in lengths]
    return Examples.of(texts, rng.integers(2, size=count))


def rate(work: Callable[[Examples], Any], posts: Examples) -> float:
    def run(some: Examples) -> float:
        work(some)
        if best_device().type != "cpu":
            torch.accelerator.synchronize()
        return time.perf_counter()

    started = run(posts.take(range(len(posts) // 8)))
    return len(posts) / (run(posts) - started)


def show(work: str, stock: float, ours: float) -> None:
    print(f"{work}, posts a second: stock {stock:.0f}, ours {ours:.0f}: {ours / stock:.2f}× (target 2×)", flush=True)


def scoring(folder: str, posts: Examples) -> None:
    device = best_device()
    dtype = torch.bfloat16 if has_bf16(device) else torch.float32
    stock = transformers.pipeline("text-classification", folder, device=device, dtype=dtype, batch_size=128)
    ours = Classifier.trained(folder, 256)
    show("Score", rate(lambda some: stock(list(some.texts)), posts), rate(lambda some: ours.logits(some.texts), posts))
    few = list(posts.texts[:64])
    with torch.no_grad():
        exact = ours.model(**ours.tokenizer.stock(few, padding=True, return_tensors="pt").to(device)).logits.cpu()
    difference = (torch.from_numpy(ours.logits(few)).softmax(1) - exact.softmax(1)).abs().max()
    print(f"  {ours.scorer.precision}: largest difference from fp32 in a probability: {difference:.4f}")


def fine_tuning(folder: str, posts: Examples, batch_size: int) -> None:
    options = get_recipe("finetune").resolve({"epochs": 1, "batch_size": batch_size})
    ours = Classifier.untrained(folder, ["no", "yes"], options, 0)
    model = transformers.BertForSequenceClassification.from_pretrained(folder)
    settings = transformers.TrainingArguments(
        folder,
        per_device_train_batch_size=batch_size,
        num_train_epochs=1,
        bf16=has_bf16(best_device()),
        save_strategy="no",
        report_to="none",
    )

    def stock(some: Examples) -> None:
        tokens = ours.tokenizer.stock(list(some.texts))["input_ids"]
        rows = [{"input_ids": ids, "label": int(label)} for ids, label in zip(tokens, some.labels, strict=True)]
        transformers.Trainer(model, settings, train_dataset=rows, processing_class=ours.tokenizer.stock).train()

    def fine_tune(some: Examples) -> None:
        ours.fine_tune(TrainingData(["no", "yes"], some), options, Context())

    show(f"Fine-tune, batch {batch_size}", rate(stock, posts), rate(fine_tune, posts))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--tiny", action="store_true", help="a toy model, to try the benchmark without a GPU")
    tiny = parser.parse_args().tiny
    if best_device().type == "cpu" and not tiny:
        parser.error("there is no GPU here; --tiny tries the benchmark on the processor")
    print(torch.cuda.get_device_name() if torch.cuda.is_available() else best_device().type)
    with TemporaryDirectory() as folder:
        posts = invent(folder, TINY if tiny else BASE, 512 if tiny else 40_000)
        scoring(folder, posts)
        for batch_size in (16, 64):
            fine_tuning(folder, posts.take(range(len(posts) // 8)), batch_size)


if __name__ == "__main__":
    main()
