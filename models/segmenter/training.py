"""Fit a network to examples, and export it for `processing`."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn import functional

from models.export import as_onnx
from models.segmenter.network import EyeNet
from processing.segmentation.window import VIEW_HEIGHT_PX, VIEW_WIDTH_PX

_BATCH = 16
_GAZE_LOSS_PER_DEG = 0.002


def fit(
    network: EyeNet, examples: NDArray[np.uint8], gazes_deg: NDArray[np.float32], steps: int
) -> Iterator[float]:
    """Train in place, yielding each step's loss. An example is a view, then its target maps."""
    network.to(memory_format=torch.channels_last).train()  # type: ignore[call-overload]
    kernels = [p for p in network.parameters() if p.ndim == 4 and p.shape[-1] == 3]
    others = [p for p in network.parameters() if all(p is not kernel for kernel in kernels)]
    adam = torch.optim.AdamW(others, weight_decay=0.01, fused=True)
    momenta = [torch.zeros_like(kernel) for kernel in kernels]
    for step in range(steps):
        pace = min((step + 1) / 50, 1.0, 1.6 * (1 - step / steps) + 0.01)
        adam.param_groups[0]["lr"] = 3e-3 * pace
        chosen = torch.randint(len(examples), (_BATCH,)).numpy()
        batch, gaze_deg = torch.from_numpy(examples[chosen]) / 255, torch.tensor(gazes_deg[chosen])
        if step % 2:
            batch, gaze_deg = batch.flip(3), -gaze_deg
        logits, estimate_deg = network(255 * _relit(batch[:, :1]))
        known = gaze_deg.isfinite()
        gaze_error_deg = (estimate_deg[known] - gaze_deg[known]).abs().sum() / _BATCH
        loss = _map_loss(logits, batch[:, 1:])
        network.zero_grad()
        (loss + _GAZE_LOSS_PER_DEG * gaze_error_deg).backward()
        adam.step()
        for kernel, momentum in zip(kernels, momenta, strict=True):
            _muon_step(kernel, momentum, 0.02 * pace)
        yield loss.item()


def _map_loss(logits: Tensor, targets: Tensor) -> Tensor:
    """Cross-entropy, and a squared Dice loss so that a small disc counts as much as a large one."""
    guesses = logits.sigmoid()
    sizes = (guesses.square() + targets.square()).sum((2, 3)) + 50
    dice = ((guesses - targets).square().sum((2, 3)) / sizes).mean()
    return functional.binary_cross_entropy_with_logits(logits, targets) + 0.5 * dice


def _relit(views: Tensor) -> Tensor:
    """Vary gamma, shading, clipping and noise, so that no example is seen twice alike."""
    each = (len(views), 1, 1, 1)
    shading = functional.interpolate(
        torch.randn(len(views), 1, 3, 4), views.shape[2:], mode="bilinear"
    )
    gain = torch.exp(0.2 * torch.randn(each) + 0.2 * torch.rand(each) * shading)
    noise = 0.02 * torch.rand(each) ** 2 * torch.randn_like(views)
    return (views ** torch.exp(0.3 * torch.randn(each)) * gain + noise).clamp(0, 1)


@torch.no_grad()
def _muon_step(kernel: Tensor, momentum: Tensor, rate: float) -> None:
    """Step along the orthogonalized momentum. torch's own Muon takes no convolution kernels."""
    assert kernel.grad is not None
    momentum.lerp_(kernel.grad, 0.1)
    direction = kernel.grad.lerp(momentum, 0.9).flatten(1)
    direction /= direction.norm() + 1e-12
    powers, axes = torch.linalg.eigh(direction @ direction.T)
    direction = (axes * (powers.clamp(min=0) + 1e-5).rsqrt()) @ axes.T @ direction
    kernel.mul_(1 - 0.02 * rate).sub_(direction.reshape(kernel.shape), alpha=rate)


def export(network: EyeNet, path: Path) -> None:
    view = torch.zeros(1, 1, VIEW_HEIGHT_PX, VIEW_WIDTH_PX)
    path.write_bytes(as_onnx(network, view, "view", ["logits", "gaze_deg"]))
