"""One small U-Net, used at two widths."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from processing.segmentation.window import VIEW_HEIGHT_PX, VIEW_WIDTH_PX

_GAZE_UNIT_DEG = 30.0


def _block(inputs: int, outputs: int, kernel: int = 3, stride: int = 1) -> nn.Sequential:
    convolution = nn.Conv2d(inputs, outputs, kernel, stride, (kernel - 1) // 2, bias=False)
    return nn.Sequential(convolution, nn.BatchNorm2d(outputs), nn.ReLU(inplace=True))


class _Residual(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.block = _block(width, width)

    def forward(self, features: Tensor) -> Tensor:
        return features + self.block.forward(features)  # type: ignore[no-any-return]


class EyeNet(nn.Module):
    """From grey levels to per-pixel logits and the gaze angle in degrees."""

    def __init__(self, widths: Sequence[int], maps: int) -> None:
        super().__init__()
        self.stem = _block(1, widths[0], kernel=6, stride=2)
        self.down = nn.ModuleList(
            nn.Sequential(_block(narrow, wide, stride=2), _Residual(wide))
            for narrow, wide in pairwise(widths)
        )
        self.middle = nn.Sequential(_Residual(widths[-1]), _Residual(widths[-1]))
        self.narrow = nn.ModuleList(_block(wide, narrow, 1) for narrow, wide in pairwise(widths))
        self.up = nn.ModuleList(_Residual(width) for width in widths[:-1])
        self.head = nn.Sequential(nn.Conv2d(widths[0], 4 * maps, 1), nn.PixelShuffle(2))
        cells = VIEW_WIDTH_PX * VIEW_HEIGHT_PX // 4 ** len(widths)
        self.gaze = nn.Sequential(
            _block(widths[-1], 16, 1),
            nn.Flatten(),
            nn.Linear(16 * cells, 48),
            nn.ReLU(),
            nn.Linear(48, 1),
        )

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        centred = views - views.mean((2, 3), keepdim=True)
        spread = torch.sqrt((centred * centred).mean((2, 3), keepdim=True) + 4)
        skips = [self.stem(centred / spread)]
        for stage in self.down:
            skips.append(stage(skips[-1]))
        features = self.middle(skips.pop())
        gaze_deg = _GAZE_UNIT_DEG * self.gaze(features)[:, 0]
        for level in reversed(range(len(skips))):
            doubled = functional.interpolate(self.narrow[level](features), scale_factor=2.0)
            features = self.up[level](doubled + skips[level])
        return self.head(features), gaze_deg


def finder() -> EyeNet:
    """Marks the iris in a whole picture."""
    return EyeNet((8, 16, 32, 48), maps=1)


def outliner() -> EyeNet:
    """Marks pupil, iris, eye opening and what is clear of lashes, in a view around the iris."""
    return EyeNet((16, 32, 48, 80), maps=4)
