"""Where a network runs and in which number format, chosen by what the hardware can do."""

from collections.abc import Callable, Sequence
from typing import TypeVar

import torch

T = TypeVar("T")
R = TypeVar("R")


def best_device() -> torch.device:
    if torch.cuda.is_available():
        return torch.device("cuda")
    return torch.device("mps" if torch.backends.mps.is_available() else "cpu")


def has_bf16(device: torch.device) -> bool:
    """Emulated bf16 is slower than fp32, so only native support counts."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


def has_onednn(device: torch.device) -> bool:
    """Whether oneDNN's x86 kernels apply. They beat torch's default ones, and they include int8."""
    return device.type == "cpu" and torch.backends.mkldnn.is_available() and torch.cpu._is_avx2_supported()


def scoring_precision(device: torch.device) -> str:
    if has_bf16(device):
        return "bf16"
    return "int8" if has_onednn(device) else "fp32"


def token_budget(device: torch.device) -> int:
    """Tokens a scoring batch: a processor wants its activations in cache, a GPU wants to be full."""
    return {"cpu": 512 * min(torch.get_num_threads(), 8), "mps": 8192, "cuda": 65536}[device.type]


class ShrinkingBatches:
    """Runs work on a batch in pieces, and halves the pieces for good whenever the GPU runs out of memory."""

    def __init__(self, on_shrink: Callable[[str], None]) -> None:
        self.on_shrink = on_shrink
        self.pieces = 1

    def run(
        self, batch: Sequence[T], work: Callable[[Sequence[T]], R], reset: Callable[[], None] | None = None
    ) -> list[R]:
        """`reset` undoes the pieces that were done before a failure, such as their gradients."""
        while True:
            size = -(-len(batch) // self.pieces)
            try:
                return [work(batch[start : start + size]) for start in range(0, len(batch), size)]
            except torch.OutOfMemoryError:
                if size == 1:
                    raise
            # Outside the handler, whose traceback would keep the failed attempt's tensors alive.
            if reset:
                reset()
            torch.cuda.empty_cache()
            self.pieces *= 2
            self.on_shrink(f"The GPU ran out of memory. Going on with each batch in {self.pieces} pieces.")
