"""The matrix products of an encoder, and its dropout, which take nearly all of its time."""

from collections.abc import Callable

import torch
from torch import Tensor
from torch.nn import functional

from models_app.ml.neural.devices import has_onednn

Product = Callable[[Tensor], Tensor]


def fixed_product(weight: Tensor, bias: Tensor) -> Product:
    """A linear layer whose weights no longer change, so that they can be laid out once for the kernel."""
    if has_onednn(weight.device) and (weight.dtype == torch.float32 or torch.ops.mkldnn._is_mkldnn_bf16_supported()):
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, 1024)
        return lambda inputs: torch.ops.mkldnn._linear_pointwise(inputs.to(bias.dtype), packed, bias, "none", [], "")
    return lambda inputs: functional.linear(inputs, weight, bias)


def dropped(values: Tensor, rate: float) -> Tensor:
    """Dropout. A processor draws random numbers slowly and on one thread, so each draw here decides four values."""
    if not rate or values.device.type != "cpu":
        return functional.dropout(values, rate)
    draws = torch.empty(-(-values.numel() // 4), dtype=torch.int64).random_(-(2**63), None)
    kept = draws.view(torch.int16)[: values.numel()].view(values.shape) >= int((rate - 0.5) * 2**16)
    return values * kept.view(torch.uint8).to(values.dtype) * (1 / (1 - rate))


class Int8Product:
    """A linear layer in 8-bit integers, calibrated on a sample of its inputs.

    Encoders have a few channels and tokens with huge values, which wreck plain int8. So each channel is centred and
    its scale shared with the weights (SmoothQuant, Xiao et al. 2023), and each token gets a range of its own. That
    also keeps a text's result independent of the rest of its batch.
    """

    def __init__(self, weight: Tensor, bias: Tensor, sample: Tensor) -> None:
        centre = sample.mean(0)
        spread = (sample - centre).square().mean(0).sqrt()
        spread = spread + spread.mean()  # the sample is small: trust no channel to stay quiet
        scale = (spread / weight.square().mean(0).sqrt()).sqrt().nan_to_num(1, 1).clamp(min=1e-6)
        self.gain, self.offset = 1 / scale, -centre / scale
        smoothed = weight * scale
        # Without VNNI the processor adds pairs of products in 16 bits, which 8-bit weights would overflow.
        levels = 127 if torch.cpu._is_vnni_supported() else 63
        self.steps = smoothed.abs().amax(1).clamp(min=1e-12) / levels
        integers = smoothed.div_(self.steps[:, None]).round_()
        # What each output gains from a token's lowest value and from the constant 1.
        self.corrections = torch.stack([integers.sum(1) * self.steps, bias + weight @ centre])
        self.packed = torch.ops.onednn.qlinear_prepack(integers.to(torch.int8), [1024, weight.shape[1]])
        self.zeros = torch.zeros(len(weight), dtype=torch.int64)

    def __call__(self, inputs: Tensor) -> Tensor:
        inputs = torch.addcmul(self.offset, inputs, self.gain)
        low = inputs.amin(1, keepdim=True)
        step = (inputs.amax(1, keepdim=True) - low).clamp_(min=1e-12) / 255
        integers = torch.addcmul(0.5 - low / step, inputs, 1 / step, out=inputs).to(torch.uint8)
        outputs = torch.ops.onednn.qlinear_pointwise(
            integers, 1.0, 0, self.packed, self.steps, self.zeros, None, 1.0, 0, torch.float32, "none", [], ""
        )
        return outputs.mul_(step).addmm_(torch.cat([low, torch.ones_like(low)], dim=1), self.corrections)
