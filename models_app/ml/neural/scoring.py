"""Running a finished network as fast as the hardware allows."""

import logging
from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import AutoModel

from models_app.ml.neural import probes
from models_app.ml.neural.batches import Batch, Tokens, by_token_budget
from models_app.ml.neural.devices import ShrinkingBatches, scoring_precision, token_budget
from models_app.ml.neural.kernels import Int8Product, Product, fixed_product
from models_app.ml.neural.loading import Tokenizer, load_model
from models_app.ml.neural.packed import Network, PackedNetwork, PaddedNetwork, can_pack, joined, live_product

INT8_PARITY = 0.99  # the least cosine to fp32 on the check texts, below which a model stays in fp32
log = logging.getLogger(__name__)


class Scorer:
    """A model in evaluation mode, in the fastest number format that keeps its results."""

    def __init__(self, model: Any, tokenizer: Tokenizer, precision: str | None = None) -> None:
        self.model = model
        self.tokenizer = tokenizer
        self.precision = precision or scoring_precision(model.device)
        self.shrinking = ShrinkingBatches(log.warning)
        with torch.no_grad():
            self.network = self._build()

    def map(self, tokens: Sequence[Tokens], work: Callable[[Batch], Sequence[Tensor] | Tensor]) -> list[np.ndarray]:
        """`work`'s result for each text, in the texts' order."""
        device = self.model.device
        order: list[int] = []
        results: list[Sequence[Tensor] | Tensor] = []
        with torch.no_grad(), torch.autocast(device.type, torch.bfloat16, enabled=self.precision == "bf16"):
            for rows in by_token_budget(list(map(len, tokens)), token_budget(device)):
                order += rows
                results += self.shrinking.run([tokens[row] for row in rows], lambda some: work(Batch(some, device)))
        # Fetched only now, so that a GPU never waits for the next batch.
        values = [value for result in results for value in _to_numpy(result)]
        return [values[place] for place in np.argsort(order)]

    def logits(self, tokens: Sequence[Tokens]) -> np.ndarray:
        return np.array(self.map(tokens, self.network.class_logits)).reshape(len(tokens), self.model.config.num_labels)

    def _build(self) -> Network:
        if can_pack(self.model.config) and self.precision == "int8":
            network = self._quantised()
            if self._agrees_with_fp32(network):
                return network
        if self.precision == "int8":
            self.precision = "fp32"
        if not can_pack(self.model.config):
            return PaddedNetwork(self.model)
        dtype = torch.bfloat16 if self.precision == "bf16" else torch.float32
        return PackedNetwork(self.model, lambda linears: fixed_product(*(part.to(dtype) for part in joined(linears))))

    def _last_states(self, network: PackedNetwork, texts: Sequence[str]) -> Tensor:
        batch = Batch(self.tokenizer.encode(texts)[0], self.model.device)
        return network.states(batch, [len(network.layers)])[0]

    def _quantised(self) -> PackedNetwork:
        products: dict[nn.Linear, Product] = {}

        def calibrating(linears: Sequence[nn.Linear]) -> Product:
            def product(inputs: Tensor) -> Tensor:
                products[linears[0]] = Int8Product(*joined(linears), inputs)
                return live_product(linears)(inputs)

            return product

        self._last_states(PackedNetwork(self.model, calibrating), probes.CALIBRATION)
        return PackedNetwork(self.model, lambda linears: products[linears[0]])

    def _agrees_with_fp32(self, network: PackedNetwork) -> bool:
        exact = self._last_states(PackedNetwork(self.model), probes.CHECK)
        centre = exact.mean(0)  # what all tokens share would hide the error
        cosines = torch.cosine_similarity(self._last_states(network, probes.CHECK) - centre, exact - centre)
        return bool(cosines.mean() >= INT8_PARITY)


def _to_numpy(result: Sequence[Tensor] | Tensor) -> Sequence[np.ndarray] | np.ndarray:
    return result.float().cpu().numpy() if isinstance(result, Tensor) else [part.cpu().numpy() for part in result]


class Encoder(Scorer):
    """A frozen encoder, read at some depths, each a share of its layers."""

    def __init__(self, model: str, max_length: int, depths: Sequence[float], precision: str | None = None) -> None:
        super().__init__(load_model(AutoModel, model)[0], Tokenizer(model, max_length), precision)
        self.layers = [round(depth * self.model.config.num_hidden_layers) for depth in depths]
        self.parallelism = 1 if self.model.device.type == "cpu" else 32

    def pooled(self, tokens: Sequence[Tokens]) -> np.ndarray:
        def means(batch: Batch) -> Tensor:
            return torch.cat([batch.mean(states) for states in self.network.states(batch, self.layers)], dim=1)

        return np.array(self.map(tokens, means))

    def token_states(self, tokens: Sequence[Tokens]) -> list[np.ndarray]:
        """For each text, a float16 row per token from the deepest layer."""

        def split(batch: Batch) -> Sequence[Tensor]:
            return self.network.states(batch, self.layers[-1:])[0].half().split(batch.lengths.tolist())

        return self.map(tokens, split)


@lru_cache(maxsize=1)
def shared_encoder(model: str, version: str, max_length: int, depths: tuple[float, ...]) -> Encoder:
    """One loaded copy for all the folds and stages of a job. `version` tells a folder's old contents from its new."""
    return Encoder(model, max_length, depths)
