"""Texts' tokens laid end to end, with no padding."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import chain, groupby

import numpy as np
import torch

Tokens = Sequence[int]


class Batch:
    def __init__(self, texts: Sequence[Tokens], device: torch.device) -> None:
        self.device = device
        self.lengths = np.array([len(tokens) for tokens in texts])
        self.starts = self.lengths.cumsum() - self.lengths
        self.ids = self.tensor(np.fromiter(chain.from_iterable(texts), dtype=np.int64))
        self._owners = np.repeat(np.arange(len(texts)), self.lengths)
        self._positions = np.arange(len(self._owners)) - self.starts[self._owners]

    def tensor(self, values: np.ndarray) -> torch.Tensor:
        return torch.from_numpy(values).to(self.device, non_blocking=self.device.type == "cuda")

    @cached_property
    def positions(self) -> torch.Tensor:
        return self.tensor(self._positions)

    @cached_property
    def runs(self) -> list[tuple[int, int]]:
        """(texts, length) of each run of equally long texts."""
        return [(len(list(run)), length) for length, run in groupby(self.lengths.tolist())]

    @cached_property
    def mask(self) -> torch.Tensor:
        """Which places of the padded layout hold a token."""
        return self.tensor(np.arange(self.lengths.max()) < self.lengths[:, None])

    @cached_property
    def _places(self) -> torch.Tensor:
        return self.tensor(self._owners * self.lengths.max() + self._positions)

    def pad(self, flat: torch.Tensor, fill: int = 0) -> torch.Tensor:
        padded = flat.new_full((self.mask.numel(), *flat.shape[1:]), fill)
        return padded.index_copy(0, self._places, flat).unflatten(0, self.mask.shape)

    def unpad(self, padded: torch.Tensor) -> torch.Tensor:
        return padded.flatten(0, 1).index_select(0, self._places)

    def mean(self, flat: torch.Tensor) -> torch.Tensor:
        """Each text's mean over its tokens."""
        sums = torch.zeros(len(self.lengths), flat.shape[1], device=self.device)
        return sums.index_add_(0, self.tensor(self._owners), flat.float()) / self.tensor(self.lengths)[:, None]


def by_token_budget(lengths: Sequence[int], budget: int) -> Iterator[list[int]]:
    """Rows in batches of similar length, longest first so that a lack of memory shows at once."""
    order = np.argsort(-np.asarray(lengths), kind="stable").tolist()
    start = 0
    while start < len(order):
        size = max(1, budget // max(1, lengths[order[start]]))
        yield order[start : start + size]
        start += size


def shuffled_by_length(lengths: Sequence[int], size: int, rng: np.random.Generator) -> list[list[int]]:
    """An epoch's batches: random, but each of similar lengths."""
    order = rng.permutation(len(lengths)).tolist()
    batches = []
    for start in range(0, len(order), 50 * size):
        pool = sorted(order[start : start + 50 * size], key=lengths.__getitem__)
        batches += [pool[first : first + size] for first in range(0, len(pool), size)]
    return [batches[number] for number in rng.permutation(len(batches))]
