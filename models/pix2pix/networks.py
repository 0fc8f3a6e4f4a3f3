"""The U-Net and the patch discriminator of Isola et al. (2017), at any width.

Batch norm over a batch of one is instance norm, which gives the same answer every time.
"""

from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from processing.encoding.normalize import STRIP_COLUMNS, STRIP_ROWS
from processing.frontalize.pix2pix.approaches import Approach
from processing.frontalize.pix2pix.canvas import FLOW_SIZE

_FLOW_REACH = 8.0  # strip pixels for an output of 1, at the unit angle
_FLOW_CELL = 4
_VOTES = 6
_HARMONICS, _DEGREE = 4, 3  # of the field around the ring, and from pupil to limbus


def _norm(channels: int, wanted: bool) -> nn.Module:
    return nn.GroupNorm(channels, channels) if wanted else nn.Identity()


def _initialize(network: nn.Module) -> None:
    for layer in network.modules():
        if isinstance(layer, nn.Conv2d | nn.ConvTranspose2d):
            nn.init.normal_(layer.weight, std=0.02)


def _projection(basis: Tensor) -> nn.Buffer:
    orthonormal = torch.linalg.qr(basis).Q
    return nn.Buffer(orthonormal @ orthonormal.T, persistent=False)


class UNet(nn.Module):
    def __init__(self, planes: int, outputs: int, width: int, levels: int, *, plain: bool) -> None:
        """A `plain` one has no dropout and no norm, which would erase planes that are constant."""
        super().__init__()
        widths = [planes, *(width * min(2**level, 8) for level in range(levels))]
        self.down, self.up = nn.ModuleList(), nn.ModuleList()
        for level in range(levels):
            outermost, innermost = level == 0, level == levels - 1
            outer, inner = widths[level : level + 2]
            normed = not (plain or outermost or innermost)
            self.down.append(
                nn.Sequential(
                    nn.Identity() if outermost else nn.LeakyReLU(0.2),
                    nn.Conv2d(outer, inner, 4, 2, 1, bias=not normed),
                    _norm(inner, normed),
                )
            )
            normed, outer = not (plain or outermost), outputs if outermost else outer
            joined = inner if innermost else 2 * inner
            self.up.append(
                nn.Sequential(
                    nn.ReLU(),
                    nn.ConvTranspose2d(joined, outer, 4, 2, 1, bias=not normed),
                    _norm(outer, normed),
                    nn.Dropout(0.5) if normed and level >= levels - 3 else nn.Identity(),
                )
            )

    def forward(self, planes: Tensor) -> Tensor:
        skips = []
        for down in self.down:
            skips.append(planes := down(planes))
        for level in reversed(range(len(self.up))):
            planes = self.up[level](planes)
            if level:
                planes = torch.cat([skips[level - 1], planes], 1)
        return planes


class PixelGenerator(nn.Module):
    """The paper's generator, which paints every pixel of a 256x256 picture afresh."""

    def __init__(self, planes: int, width: int) -> None:
        super().__init__()
        self.unet = UNet(planes, 1, width, levels=8, plain=False)
        _initialize(self)

    def forward(self, planes: Tensor) -> Tensor:
        return torch.tanh(self.unet(planes))

    def likeness(self, planes: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        """The frontal picture, and where it shows iris."""
        return self(planes), visible


class FlowGenerator(nn.Module):
    """A generator that says where each pixel comes from, and so cannot make up any texture."""

    def __init__(self, planes: int, width: int, outputs: int = 2) -> None:
        super().__init__()
        self.unet = UNet(planes, outputs, width, levels=4, plain=True)
        # A field that is free to be rough learns to paint, by shuffling pixels.
        columns, rows = (size // _FLOW_CELL for size in FLOW_SIZE)
        turn = (
            torch.arange(columns)[:, None] * (2 * torch.pi / columns) * torch.arange(_HARMONICS + 1)
        )
        self.around = _projection(torch.cat([turn.cos(), turn[:, 1:].sin()], 1))
        self.outward = _projection(
            torch.linspace(-1, 1, rows)[:, None] ** torch.arange(_DEGREE + 1)
        )

    def forward(self, planes: Tensor) -> Tensor:
        """A coarse field, as `canvas.moved` takes it."""
        angle = planes[:, 1:2, :1, :1]
        coarse = functional.avg_pool2d(self.unet(planes), _FLOW_CELL)
        return self.outward @ coarse @ self.around * (_FLOW_REACH * angle)

    def likeness(self, planes: Tensor, visible: Tensor) -> tuple[Tensor, Tensor]:
        rows, columns = planes.shape[2:]
        across, outward = functional.interpolate(
            self(planes), (rows, columns), mode="bilinear"
        ).unbind(1)
        x = (torch.arange(columns, device=planes.device) + 0.5) / columns + across / STRIP_COLUMNS
        y = (torch.arange(rows, device=planes.device)[:, None] + 0.5) / rows + outward / STRIP_ROWS
        # Three turns side by side, so that the ring has no seam.
        source = torch.cat([planes[:, :1], visible], 1).repeat(1, 1, 1, 3)
        grid = torch.stack([(2 * x - 1) / 3, 2 * y - 1], -1)
        picture, seen = functional.grid_sample(source, grid, align_corners=False).split(1, 1)
        return picture, (seen > 0.99).float()


class ResidualGenerator(FlowGenerator):
    """A flow generator for strips that optics has corrected. It also estimates the iris's bow."""

    def __init__(self, planes: int, width: int) -> None:
        super().__init__(planes - 1, width, outputs=2 + _VOTES)
        self.bow = nn.Sequential(nn.Linear(_VOTES + planes - 1, 16), nn.Tanh(), nn.Linear(16, 1))

    def forward(self, planes: Tensor) -> Tensor:
        """The field, from the streaks' lean alone. Without the picture it cannot learn an iris."""
        angle, shown = planes[:, 1:2, :1, :1], functional.avg_pool2d(planes[:, 1:], 2)
        made = self.unet(shown)
        votes = torch.cat([made[:, 2:], shown], 1).mean((2, 3))
        bow_field = functional.avg_pool2d(shown[:, 1:3], _FLOW_CELL // 2)
        coarse = functional.avg_pool2d(made[:, :2], _FLOW_CELL // 2)
        rest = self.outward @ coarse @ self.around * angle
        return cast(Tensor, rest + _FLOW_REACH * self.bow(4 * votes)[..., None, None] * bow_field)


Generator = PixelGenerator | FlowGenerator


def make_generator(approach: Approach, planes: int, width: int) -> Generator:
    if approach.traced:
        return ResidualGenerator(planes, width)
    return (FlowGenerator if approach.output == "flow" else PixelGenerator)(planes, width)


class PatchDiscriminator(nn.Module):
    """A logit for each 70x70 patch: is this the true frontal picture for this input?"""

    def __init__(self, planes: int, width: int) -> None:
        super().__init__()
        self.layers = nn.Sequential()
        channels = planes + 1
        for level, stride in enumerate((2, 2, 2, 1)):
            wider = width * 2**level
            convolution = nn.Conv2d(channels, wider, 4, stride, 1, bias=level == 0)
            self.layers += nn.Sequential(convolution, _norm(wider, level > 0), nn.LeakyReLU(0.2))
            channels = wider
        self.layers.append(nn.Conv2d(channels, 1, 4, 1, 1))
        _initialize(self)

    def forward(self, planes: Tensor, picture: Tensor) -> Tensor:
        logits: Tensor = self.layers(torch.cat([planes, picture], 1))
        return logits
