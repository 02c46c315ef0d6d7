"""Models and tokenizers from a folder or the hub. Code that comes with a model is never run."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
import transformers

from annotation.core.chunks import chunked
from annotation.core.errors import UserError
from models_app.ml.failures import clear_failures
from models_app.ml.neural.devices import best_device
from models_app.ml.sources import locate

transformers.logging.set_verbosity_error()
transformers.logging.disable_progress_bar()


def _load(auto_class: Any, model: str, **settings: Any) -> Any:
    folder = locate(model)
    try:
        with clear_failures():
            return auto_class.from_pretrained(folder, trust_remote_code=False, local_files_only=True, **settings)
    except UserError:
        raise
    except Exception as error:  # each file format's reader has its own
        if "trust_remote_code" in str(error):
            raise UserError(f"{model} needs code of its own, which is never run here. Choose another model.") from error
        raise UserError(f"{model} could not be loaded: {str(error).strip().splitlines()[0][:300]}") from error


def load_config(model: str, **changes: Any) -> Any:
    config = _load(transformers.AutoConfig, model)
    if config.is_encoder_decoder:
        raise UserError(f"{model} is a text generator. Choose an encoder, such as a BERT or RoBERTa model.")
    config.update(changes)
    return config


def load_model(auto_class: Any, model: str, config: Any = None, new_head: bool = False) -> tuple[Any, list[str]]:
    """The model in fp32 on the best device, and the names of the weights that its files lacked."""
    network, found = _load(
        auto_class,
        model,
        config=config or load_config(model),
        dtype=torch.float32,
        weights_only=True,
        ignore_mismatched_sizes=new_head,
        output_loading_info=True,
    )
    if any(".layer." in name or "word_embeddings" in name for name in found["missing_keys"]):
        raise UserError(f"The weights of {model} do not fit its config.json: part of the encoder would be random.")
    return network.to(best_device()).eval(), sorted(found["missing_keys"])


def tokenizer_json(model: str) -> str:
    """A model's tokenizer in the form that the `tokenizers` library reads by itself. It cuts nothing short."""
    backend = Tokenizer(model, 512).stock.backend_tokenizer
    backend.no_truncation()
    backend.no_padding()
    return backend.to_str()


def word_table(model: str) -> np.ndarray:
    return load_model(transformers.AutoModel, model)[0].get_input_embeddings().weight.detach().cpu().numpy().copy()


class Tokenizer:
    def __init__(self, model: str, max_length: int) -> None:
        self.stock = _load(transformers.AutoTokenizer, model)
        config = load_config(model)
        # The position table is the real limit: some tokenizers state a wrong one. RoBERTa's kin reserve two rows.
        reserved = 0 if config.model_type in ("bert", "distilbert") else 2
        self.max_length = min(max_length, getattr(config, "max_position_embeddings", max_length + 2) - reserved)
        self.stock.model_max_length = self.max_length

    def encode(self, texts: Sequence[str]) -> tuple[list[list[int]], list[bool]]:
        """Each text's token ids, and whether it was cut short."""
        tokens = [ids for some in chunked(texts) for ids in self._ids(some, self.max_length + 1)]
        truncated = [len(ids) > self.max_length for ids in tokens]
        long = [row for row, cut in enumerate(truncated) if cut]
        for row, ids in zip(long, self._ids([texts[row] for row in long], self.max_length), strict=True):
            tokens[row] = ids
        return tokens, truncated

    def count_truncated(self, texts: Sequence[str]) -> int:
        return sum(self.encode(texts)[1])

    def _ids(self, texts: list[str], limit: int) -> list[list[int]]:
        if not texts:
            return []
        # "[SEP]" or "<pad>" typed in a post is text, not an instruction to the model.
        encoded = self.stock(
            texts, truncation=True, max_length=limit, split_special_tokens=True, return_attention_mask=False
        )
        return [ids or [self.stock.unk_token_id or 0] for ids in encoded["input_ids"]]
