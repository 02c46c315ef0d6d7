"""The one training loop: AdamW, a linear schedule, bf16 where the hardware has it, and batches of similar length."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol

import numpy as np
import torch
from torch import Tensor, nn

from annotation.core.errors import UserError
from models_app.ml.data import Context
from models_app.ml.neural.batches import shuffled_by_length
from models_app.ml.neural.devices import ShrinkingBatches, has_bf16

CURVE_POINTS = 200
Loss = Callable[[Sequence[int]], Tensor]  # the mean loss of the examples in some rows


@dataclass(frozen=True)
class Schedule:
    epochs: int
    batch_size: int
    learning_rate: float
    weight_decay: float = 0.0
    warmup: float = 0.0
    decay: bool = True
    series: str = "loss"

    @classmethod
    def of(cls, options: Mapping[str, Any], **more: Any) -> "Schedule":
        return cls(**{field.name: options[field.name] for field in fields(cls) if field.name in options} | more)

    def rate(self, step: int, steps: int) -> float:
        rising = math.ceil(self.warmup * steps)
        if step < rising:
            return self.learning_rate * (step + 1) / rising
        return self.learning_rate * ((steps - step) / (steps - rising) if self.decay else 1)


def freeze(model: Any, words: bool, layers: int = 0) -> None:
    """Leave the word table, or everything below a layer, as it is. Frozen parts cost no gradient and no update."""
    model.requires_grad_(True)
    model.get_input_embeddings().requires_grad_(not words)
    if layers:
        count = model.config.num_hidden_layers
        if layers > count:
            raise UserError(f"This model has {count} layers, so {layers} cannot be frozen.")
        for name, module in model.base_model.named_modules():
            if name == "embeddings":
                module.requires_grad_(False)
            elif isinstance(module, nn.ModuleList) and len(module) == count:
                module[:layers].requires_grad_(False)


class Team(Protocol):
    """Processes that each take a share of every batch, as accelerate's Accelerator describes them."""

    process_index: int
    num_processes: int

    def reduce(self, tensor: Tensor, reduction: str) -> Tensor: ...


class Loop:
    def __init__(
        self, model: nn.Module, loss: Loss, schedule: Schedule, context: Context, team: Team | None = None
    ) -> None:
        self.team = team
        self.model, self.loss, self.schedule, self.context = model, loss, schedule, context
        self.parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
        self.device = self.parameters[0].device
        self.shrinking = ShrinkingBatches(context.reporter.log)
        groups = [
            {"params": [weight for weight in self.parameters if weight.ndim > 1]},
            {"params": [bias for bias in self.parameters if bias.ndim <= 1], "weight_decay": 0.0},
        ]
        self.optimizer = torch.optim.AdamW(groups, weight_decay=schedule.weight_decay, fused=True)

    def run(self, lengths: Sequence[int], judge: Callable[[], float] | None = None) -> list[float]:
        """Train on examples of these lengths. With a judge, end on its best epoch and return its scores."""
        schedule, reporter = self.schedule, self.context.reporter
        rng = np.random.default_rng(self.context.seed)
        steps = schedule.epochs * math.ceil(len(lengths) / schedule.batch_size)
        step, recent = 0, []
        scores: list[float] = []
        best: list[Tensor] = []
        for epoch in range(1, schedule.epochs + 1):
            self.model.train()
            for rows in shuffled_by_length(lengths, schedule.batch_size, rng):
                reporter.progress(step, steps, f"Epoch {epoch} of {schedule.epochs}")
                recent.append(self.step(rows, schedule.rate(step, steps)))
                step += 1
                if step % math.ceil(steps / CURVE_POINTS) == 0 or step == steps:
                    self._report_loss(step, recent)
            self.model.eval()
            if judge:
                scores.append(judge())
                reporter.log(f"Epoch {epoch}: {scores[-1]:.3f} on the validation posts.")
                if scores[-1] == max(scores):
                    best = (
                        [] if epoch == schedule.epochs else [p.detach().to("cpu", copy=True) for p in self.parameters]
                    )
        for parameter, value in zip(self.parameters, best, strict=False):
            parameter.data.copy_(value)
        return scores

    def step(self, rows: list[int], rate: float) -> Tensor:
        def backward(some: Sequence[int]) -> Tensor:
            with torch.autocast(self.device.type, torch.bfloat16, enabled=has_bf16(self.device)):
                loss = self.loss(some) * (len(some) / len(rows))
            loss.backward()
            return loss.detach()

        own = rows[self.team.process_index :: self.team.num_processes] if self.team else rows
        losses = self.shrinking.run(own, backward, reset=self.optimizer.zero_grad) if own else []
        total = sum(losses, torch.zeros((), device=self.device))
        if self.team:
            total = self._add_up(self.team, total)
        nn.utils.clip_grad_norm_(self.parameters, 1.0, foreach=self.device.type != "mps")
        for group in self.optimizer.param_groups:
            group["lr"] = rate
        self.optimizer.step()
        self.optimizer.zero_grad()
        return total

    def _add_up(self, team: Team, loss: Tensor) -> Tensor:
        """Sum gradients and loss over the team in one exchange, however many pieces each member worked in."""
        parts = [torch.zeros_like(weight) if weight.grad is None else weight.grad for weight in self.parameters]
        summed = team.reduce(torch.cat([*map(torch.flatten, parts), loss[None]]), "sum")
        for weight, gradient in zip(self.parameters, summed[:-1].split([part.numel() for part in parts]), strict=True):
            weight.grad = gradient.view_as(weight)
        return summed[-1].clone()

    def _report_loss(self, step: int, recent: list[Tensor]) -> None:
        mean = torch.stack(recent).mean().item()
        recent.clear()
        if not math.isfinite(mean):
            raise UserError("Training diverged: the loss is no longer a number. Choose a lower learning rate.")
        self.context.reporter.point(self.schedule.series, step, mean)
