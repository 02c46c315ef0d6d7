"""Masked-language-model training on a domain's own posts (Gururangan et al. 2020)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForMaskedLM

from annotation.core.errors import UserError
from models_app.ml.data import Context
from models_app.ml.neural.batches import Batch, Tokens, by_token_budget
from models_app.ml.neural.devices import token_budget
from models_app.ml.neural.loading import Tokenizer, load_model
from models_app.ml.neural.packed import live_network
from models_app.ml.neural.training import Loop, Schedule, freeze

MIN_POSTS = 20
HELD_OUT = 1 / 11  # Gren's 10,000 beside 100,000


class LanguageModel:
    def __init__(self, source: str, max_length: int, seed: int) -> None:
        torch.manual_seed(seed)
        self.model, self.missing = load_model(AutoModelForMaskedLM, source)
        self.tokenizer = Tokenizer(source, max_length)
        self.network = live_network(self.model)
        self.special = self.tokenizer.stock.all_special_ids

    def adapt(self, texts: Sequence[str], options: Mapping[str, Any], context: Context) -> tuple[float, float]:
        """Train on most of the texts. Returns the perplexity of the others, before and after."""
        special = set(self.special)
        tokens = [ids for ids in self.tokenizer.encode(texts)[0] if not special.issuperset(ids)]
        if len(tokens) < MIN_POSTS:
            raise UserError(f"Adaptation needs at least {MIN_POSTS} posts of the domain, and found {len(tokens)}.")
        rng = np.random.default_rng(context.seed)
        tokens = [tokens[row] for row in rng.permutation(len(tokens))]
        split = round(len(tokens) * HELD_OUT)
        held_out, train, share = tokens[:split], tokens[split:], options["masking"]
        freeze(self.model, options["freeze_words"])
        before = self.perplexity(held_out, share)

        def loss(rows: Sequence[int]) -> Tensor:
            return self.losses([train[row] for row in rows], share, rng).mean()

        Loop(self.model, loss, Schedule.of(options, series="language loss"), context).run(list(map(len, train)))
        return before, self.perplexity(held_out, share)

    @torch.no_grad()
    def perplexity(self, tokens: Sequence[Tokens], share: float) -> float:
        rng = np.random.default_rng(0)  # the same masks before and after
        batches = by_token_budget(list(map(len, tokens)), min(token_budget(self.model.device), 8192))
        return (
            torch.cat([self.losses([tokens[row] for row in rows], share, rng) for rows in batches]).mean().exp().item()
        )

    def losses(self, tokens: Sequence[Tokens], share: float, rng: np.random.Generator) -> Tensor:
        """Of the chosen tokens, 80% are hidden, 10% swapped at random and 10% left. All of them are guessed."""
        batch = Batch(tokens, self.model.device)
        ids = np.concatenate(tokens)
        candidates = np.flatnonzero(~np.isin(ids, self.special))
        places = np.sort(rng.choice(candidates, max(1, rng.binomial(len(candidates), share)), replace=False))
        answers, fate = ids[places], rng.random(len(places))
        swaps = rng.integers(len(self.tokenizer.stock), size=len(places))
        ids[places] = np.select([fate < 0.8, fate < 0.9], [self.tokenizer.stock.mask_token_id, swaps], answers)
        batch.ids = batch.tensor(ids)
        logits = self.network.word_logits(batch, batch.tensor(places))
        return functional.cross_entropy(logits, batch.tensor(answers), reduction="none")


def copy_encoder(source: Any, destination: Any) -> None:
    """Move the encoder's weights between two models with different heads. BERT's pooler counts as head."""
    destination.base_model.load_state_dict(source.base_model.state_dict(), strict=False)
