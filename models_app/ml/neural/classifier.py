"""A transformer with a classification head: fine-tuning it, scoring with it and saving it for plain transformers."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional
from transformers import AutoModelForSequenceClassification

from annotation.core.errors import UserError
from models_app.ml.calibration import Calibration
from models_app.ml.data import Context, TrainingData
from models_app.ml.linear import selection_score
from models_app.ml.neural.batches import Batch
from models_app.ml.neural.devices import has_bf16
from models_app.ml.neural.loading import Tokenizer, load_config, load_model
from models_app.ml.neural.packed import live_network
from models_app.ml.neural.scoring import Scorer
from models_app.ml.neural.training import Loop, Schedule, Team, freeze

DROPOUTS = ("hidden_dropout_prob", "attention_probs_dropout_prob", "dropout", "attention_dropout")


class Classifier:
    def __init__(self, model: Any, tokenizer: Tokenizer) -> None:
        self.model = model
        self.tokenizer = tokenizer

    @classmethod
    def trained(cls, source: str, max_length: int) -> "Classifier":
        model, missing = load_model(AutoModelForSequenceClassification, source)
        if missing:
            raise UserError(f"{source} has no trained classification head. Fine-tune it, or choose a classifier.")
        return cls(model, Tokenizer(source, max_length))

    @classmethod
    def untrained(cls, source: str, classes: Sequence[str], options: Mapping[str, Any], seed: int) -> "Classifier":
        names = dict(enumerate(classes))
        config = load_config(source, id2label=names, label2id={name: index for index, name in names.items()})
        config.update({name: options["dropout"] for name in DROPOUTS if hasattr(config, name)})
        config.problem_type = "single_label_classification"
        torch.manual_seed(seed)
        model, _ = load_model(AutoModelForSequenceClassification, source, config, new_head=True)
        return cls(model, Tokenizer(source, options["max_length"]))

    def fine_tune(
        self, data: TrainingData, options: Mapping[str, Any], context: Context, team: Team | None = None
    ) -> list[float]:
        """Train and calibrate. Returns each epoch's validation score, when the best epoch is to be kept."""
        tokens, held_out = (self.tokenizer.encode(part.texts)[0] for part in (data.train, data.validation))
        targets = data.train.targets(len(data.classes))
        freeze(self.model, options["freeze_words"], options["freeze_layers"])
        network = live_network(self.model)
        validations: list[np.ndarray] = []

        def loss(rows: Sequence[int]) -> Tensor:
            batch = Batch([tokens[row] for row in rows], self.model.device)
            return functional.cross_entropy(network.class_logits(batch), batch.tensor(targets[rows]))

        def judge() -> float:
            scorer = Scorer(self.model, self.tokenizer, "bf16" if has_bf16(self.model.device) else "fp32")
            validations.append(scorer.logits(held_out))
            return selection_score(validations[-1], data.validation.labels)

        can_judge = len(set(data.validation.labels.tolist())) > 1
        loop = Loop(self.model, loss, Schedule.of(options), context, team)
        scores = loop.run(list(map(len, tokens)), judge if can_judge and options["best_epoch"] else None)
        if can_judge:
            kept = kept_epoch(scores or [judge()])
            self._absorb(Calibration.fit(validations[kept - 1], data.validation.labels))
        return scores

    def logits(self, texts: Sequence[str]) -> np.ndarray:
        return self.scorer.logits(self.tokenizer.encode(texts)[0])

    @cached_property
    def scorer(self) -> Scorer:
        return Scorer(self.model, self.tokenizer)

    def save(self, folder: Path) -> None:
        self.model.save_pretrained(folder)
        self.tokenizer.stock.save_pretrained(folder)

    @torch.no_grad()
    def _absorb(self, calibration: Calibration) -> None:
        """Fold the calibration into the last layer, so that plain transformers gives the same probabilities."""
        last = [module for module in self.model.modules() if isinstance(module, nn.Linear)][-1]
        last.weight.mul_(calibration.scale)
        if last.bias is not None:
            last.bias.mul_(calibration.scale).add_(torch.from_numpy(calibration.shift).to(last.bias))


def kept_epoch(scores: Sequence[float]) -> int:
    """The last of the best, counted from 1."""
    return len(scores) - int(np.argmax(scores[::-1]))
