"""A forward pass for the BERT family that spends nothing on padding, on unused layers or on unread tokens.

It reads the weights of an ordinary transformers model, which stays the thing that is trained and saved.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional

from models_app.ml.neural.batches import Batch
from models_app.ml.neural.kernels import Product, dropped

FAMILY = ("bert", "roberta", "xlm-roberta", "camembert")
ProductMaker = Callable[[Sequence[nn.Linear]], Product]


def can_pack(config: Any) -> bool:
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in FAMILY and absolute and not config.is_decoder


def joined(linears: Sequence[nn.Linear]) -> tuple[Tensor, Tensor]:
    """The weight and bias of one layer that does the work of several side by side."""
    if len(linears) == 1:
        return linears[0].weight, linears[0].bias
    return torch.cat([linear.weight for linear in linears]), torch.cat([linear.bias for linear in linears])


def live_product(linears: Sequence[nn.Linear]) -> Product:
    return lambda inputs: functional.linear(inputs, *joined(linears))


def attend_by_runs(qkv: Tensor, batch: Batch, dropout: float) -> Tensor:
    """Equally long texts need no mask. Best on a processor, where small calls cost little."""
    outputs = []
    for shape, part in zip(batch.runs, qkv.split([count * length for count, length in batch.runs]), strict=True):
        query, key, value = part.unflatten(0, shape).permute(2, 0, 3, 1, 4)
        if dropout:  # for which torch has no fused kernel on a processor, and would go back to fp32
            attended = dropped((query * query.shape[-1] ** -0.5 @ key.mT).softmax(-1), dropout) @ value
        else:
            attended = functional.scaled_dot_product_attention(query, key, value)
        outputs.append(attended.transpose(1, 2).flatten(0, 1).flatten(1))
    return outputs[0] if len(outputs) == 1 else torch.cat(outputs)


def attend_padded(qkv: Tensor, batch: Batch, dropout: float) -> Tensor:
    """One call for the whole batch, padded for this step alone. Best on a GPU."""
    query, key, value = batch.pad(qkv).permute(2, 0, 3, 1, 4)
    attended = functional.scaled_dot_product_attention(query, key, value, batch.mask[:, None, None, :], dropout)
    return batch.unpad(attended.transpose(1, 2)).flatten(1)


@dataclass
class Layer:
    source: Any  # the transformers layer, for its norms, activation and dropout
    qkv: Product
    mix: Product
    up: Product
    down: Product

    @classmethod
    def of(cls, source: Any, make: ProductMaker) -> "Layer":
        own = source.attention.self
        parts = (source.attention.output, source.intermediate, source.output)
        return cls(source, make([own.query, own.key, own.value]), *(make([part.dense]) for part in parts))

    def __call__(self, hidden: Tensor, batch: Batch, keep: Tensor | None) -> Tensor:
        source, own = self.source, self.source.attention.self
        attend = attend_by_runs if batch.device.type == "cpu" else attend_padded
        qkv = self.qkv(hidden).unflatten(1, (3, own.num_attention_heads, -1))
        attended = attend(qkv, batch, own.dropout.p if own.training else 0.0)
        if keep is not None:
            attended, hidden = attended[keep], hidden[keep]
        hidden = _add_and_norm(source.attention.output, self.mix(attended), hidden)
        widened = source.intermediate.intermediate_act_fn(self.up(hidden))
        return _add_and_norm(source.output, self.down(widened), hidden)


def _add_and_norm(block: Any, update: Tensor, hidden: Tensor) -> Tensor:
    return block.LayerNorm(dropped(update, block.dropout.p * block.training) + hidden)


class PackedNetwork:
    def __init__(self, model: Any, make: ProductMaker = live_product) -> None:
        self.model = model
        self.layers = list(map(partial(Layer.of, make=make), model.base_model.encoder.layer))
        # RoBERTa and its kin count positions from after their padding id; starting at 0 would be silently wrong.
        self.first_position = 0 if model.config.model_type == "bert" else model.config.pad_token_id + 1

    def states(self, batch: Batch, layers: Sequence[int], keep: Tensor | None = None) -> list[Tensor]:
        """Every token's state after each of the layers (0 is the input). In the deepest, only the `keep` tokens'."""
        table = self.model.base_model.embeddings
        hidden = table.word_embeddings(batch.ids) + table.token_type_embeddings.weight[0]
        hidden = hidden + table.position_embeddings(batch.positions + self.first_position)
        hidden = table.dropout(table.LayerNorm(hidden))
        found = {0: hidden}
        for number, layer in enumerate(self.layers[: max(layers)], start=1):
            hidden = layer(hidden, batch, keep if number == max(layers) else None)
            if number in layers:
                found[number] = hidden
        return [found[number] for number in layers]

    def class_logits(self, batch: Batch) -> Tensor:
        first = self.states(batch, [len(self.layers)], batch.tensor(batch.starts))[0][:, None]
        if self.model.config.model_type == "bert":
            first = self.model.dropout(self.model.bert.pooler(first))
        return self.model.classifier(first)

    def word_logits(self, batch: Batch, places: Tensor) -> Tensor:
        head = self.model.cls if self.model.config.model_type == "bert" else self.model.lm_head
        return head(self.states(batch, [len(self.layers)], places)[0])


class PaddedNetwork:
    """The same three questions, put to any other encoder through its own forward pass."""

    def __init__(self, model: Any) -> None:
        self.model = model

    def _inputs(self, batch: Batch) -> dict[str, Tensor]:
        padding = self.model.config.pad_token_id or 0
        return {"input_ids": batch.pad(batch.ids, padding), "attention_mask": batch.mask.long()}

    def states(self, batch: Batch, layers: Sequence[int]) -> list[Tensor]:
        states = self.model.base_model(**self._inputs(batch), output_hidden_states=True).hidden_states
        return [batch.unpad(states[number]) for number in layers]

    def class_logits(self, batch: Batch) -> Tensor:
        return self.model(**self._inputs(batch)).logits

    def word_logits(self, batch: Batch, places: Tensor) -> Tensor:
        # The vocabulary layer can cost as much as the whole encoder, so it gets only the masked tokens.
        decoder = self.model.get_output_embeddings()
        with decoder.register_forward_pre_hook(lambda _, inputs: batch.unpad(inputs[0])[places]):
            logits = self.model(**self._inputs(batch)).logits
        return logits if logits.ndim == 2 else batch.unpad(logits)[places]


Network = PackedNetwork | PaddedNetwork


def live_network(model: Any) -> Network:
    """A network that follows the model's weights as they are trained."""
    return PackedNetwork(model) if can_pack(model.config) else PaddedNetwork(model)
