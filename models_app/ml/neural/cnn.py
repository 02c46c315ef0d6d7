"""Convolutions over a frozen encoder's token states (de Vries 2024)."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from annotation.core.chunks import chunked
from models_app.ml.data import Context
from models_app.ml.neural.devices import best_device
from models_app.ml.neural.training import Loop, Schedule

WIDTHS = (2, 3, 4)


class ConvolutionHead(nn.Module):
    def __init__(self, hidden: int, n_classes: int, options: Mapping[str, Any]) -> None:
        super().__init__()
        self.convolutions = nn.ModuleList(nn.Conv1d(hidden, options["filters"], width) for width in WIDTHS)
        self.dropout = nn.Dropout(options["dropout"])
        self.output = nn.Linear(len(WIDTHS) * options["filters"], n_classes)
        self.to(best_device()).eval()

    def forward(self, states: Sequence[np.ndarray]) -> Tensor:
        device = self.output.weight.device
        padded = nn.utils.rnn.pad_sequence([torch.from_numpy(text) for text in states], batch_first=True)
        padded = functional.pad(padded.to(device).float().transpose(1, 2), (0, max(WIDTHS) - 1))
        # Only windows that start on a token count, so a text's result does not depend on its batch's padding.
        lengths = torch.tensor([len(text) for text in states], device=device)
        real = (torch.arange(max(map(len, states)), device=device) < lengths[:, None])[:, None]
        pooled = [(layer(padded)[..., : real.shape[2]].relu() * real).amax(2) for layer in self.convolutions]
        return self.output(self.dropout(torch.cat(pooled, dim=1)))

    def learn(self, states: list[np.ndarray], targets: np.ndarray, schedule: Schedule, context: Context) -> None:
        def loss(rows: Sequence[int]) -> Tensor:
            # The paper's loss: binary cross-entropy on the softmax's outputs.
            shares = self([states[row] for row in rows]).float().softmax(1).clamp(1e-7, 1 - 1e-7)
            wanted = torch.from_numpy(targets[rows]).to(shares)
            return -(wanted * shares.log() + (1 - wanted) * (1 - shares).log()).mean()

        Loop(self, loss, schedule, context).run(list(map(len, states)))

    @torch.no_grad()
    def logits(self, states: list[np.ndarray]) -> np.ndarray:
        parts = [self(some).cpu().numpy() for some in chunked(states, 32)]
        return np.concatenate([np.zeros((0, self.output.out_features)), *parts])
