"""The terms of the generator's loss, on pictures from -1 to 1."""

from collections.abc import Callable

import pytorch_msssim
import torch
from torch import Tensor
from torch.nn import functional

L1_WEIGHT = 100


def adversarial(logits: Tensor, *, real: bool) -> Tensor:
    return functional.binary_cross_entropy_with_logits(logits, torch.full_like(logits, real))


def _ssim(made: Tensor, target: Tensor) -> Tensor:
    # Six bands that overlap by the window's reach hold each window of 256 columns exactly once,
    # and a CPU filters six channels much faster than one.
    bands = [((p[:, 0] + 1) / 2).unfold(2, 51, 41).transpose(1, 2) for p in (made, target)]
    similarity: Tensor = pytorch_msssim.ssim(*bands, data_range=1)
    return similarity


def _sorted_gaps(made: Tensor, target: Tensor) -> Tensor:
    """The gaps between two pictures' sorted pixels. Their mean is the Wasserstein distance."""
    return (made.flatten(1).sort().values - target.flatten(1).sort().values).abs()


TERMS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "l1": lambda made, target: L1_WEIGHT * functional.l1_loss(made, target),
    "product": lambda made, target: 1 - (made * target).mean(),
    "ssim": lambda made, target: 1 - _ssim(made, target),
    "wasserstein": lambda made, target: _sorted_gaps(made, target).mean(),
    "wasserstein sum": lambda made, target: _sorted_gaps(made, target).sum(1).mean(),
    # The paper adds these two similarities to its loss, which rewards a poor likeness.
    "printed product": lambda made, target: (made * target).mean(),
    "printed ssim": _ssim,
}
