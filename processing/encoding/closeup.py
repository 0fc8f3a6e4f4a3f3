"""The eye and what surrounds it, at a standard size, for the checks that look beyond the strip."""

from dataclasses import dataclass, replace
from typing import Self

import cv2
import numpy as np
from numpy.typing import NDArray

from processing.geometry import Ellipse, Floats, Image, Mask
from processing.segmentation import Segmentation

Singles = NDArray[np.float32]

WIDTH, HEIGHT, IRIS_RADIUS = 256, 192, 84  # in cells, before any halving
BLACK_LEVEL = 20  # added before a logarithm, so that noise in the dark does not dominate it


@dataclass(frozen=True)
class Closeup:
    """Square cells in the image's own rows and columns, centred on the iris."""

    levels: Singles  # mean grey level; 0 beyond the image
    on_iris: Singles  # the share of each cell that is visible iris
    left_px: int  # the first pixel of the first cell
    top_px: int
    cell_px: float
    image_shape: tuple[int, ...]

    @classmethod
    def of(cls, image: Image, found: Segmentation) -> Self:
        iris = found.iris
        quarter_px = max(round(iris.radius_px * WIDTH / IRIS_RADIUS / 4), 1)
        width_px, height_px = 4 * quarter_px, 3 * quarter_px
        left_px, top_px = round(iris.cx - width_px / 2), round(iris.cy - height_px / 2)

        def cut(picture: Image, interpolation: int) -> Singles:
            part = picture[
                max(top_px, 0) : top_px + height_px, max(left_px, 0) : left_px + width_px
            ]
            padded = np.zeros((height_px, width_px), np.uint8)
            padded[max(-top_px, 0) :, max(-left_px, 0) :][: len(part), : part.shape[1]] = part
            small = cv2.resize(padded, (WIDTH, HEIGHT), interpolation=interpolation)
            return small.astype(np.float32)

        # Below two pixels a cell, interpolating averages enough, and is much faster.
        averaging = cv2.INTER_AREA if width_px > 2 * WIDTH else cv2.INTER_LINEAR
        on_iris = cut(found.mask.astype(np.uint8), cv2.INTER_NEAREST_EXACT)
        return cls(cut(image, averaging), on_iris, left_px, top_px, width_px / WIDTH, image.shape)

    def halved(self) -> Self:
        levels, on_iris = (shrunk(each, 2) for each in (self.levels, self.on_iris))
        return replace(self, levels=levels, on_iris=on_iris, cell_px=2 * self.cell_px)

    def wholly_within(self, kept: Mask | None) -> Mask:
        """The cells that lie wholly within the image, and on its `kept` rows and columns."""

        def along(axis: int, first_px: int) -> Mask:
            size_px = self.image_shape[axis]
            is_kept = np.ones(size_px, bool) if kept is None else kept.any(axis=1 - axis)
            edges_px = np.rint(first_px + self.cell_px * np.arange(self.levels.shape[axis] + 1))
            kept_before = np.interp(edges_px, np.arange(size_px + 1), np.r_[0, is_kept.cumsum()])
            return np.asarray(np.diff(kept_before) == np.diff(edges_px))

        return np.asarray(along(0, self.top_px)[:, None] & along(1, self.left_px))

    def inside(self, ellipse: Ellipse, margin_cells: float) -> Mask:
        """The cells within an ellipse of the image, grown by a margin."""
        cx, cy = (ellipse.centre + 0.5 - [self.left_px, self.top_px]) / self.cell_px - 0.5
        rx, ry = ellipse.rx / self.cell_px, ellipse.ry / self.cell_px
        in_cells = Ellipse(cx, cy, rx, ry, ellipse.tilt_deg).grown(margin_cells)
        return in_cells.fill(np.zeros(self.levels.shape, np.uint8), 1) > 0


def shrunk(picture: Floats, by: int) -> Singles:
    small = cv2.resize(picture, None, fx=1 / by, fy=1 / by, interpolation=cv2.INTER_AREA)
    return np.asarray(small, np.float32)


def band(levels: Floats, region: Mask, finest: float, coarsest: float) -> Singles:
    """The detail between two Gaussian blurs, in cells. Nothing outside the region leaks in."""
    weight = region.astype(np.float32)
    fine, coarse = (blurred_within(levels, weight, sigma) for sigma in (finest, coarsest))
    return np.asarray((fine - coarse) * weight, np.float32)


def blurred_within(levels: Floats, weight: Floats, sigma: float) -> Floats:
    """A Gaussian blur of the places that have weight, which carries on smoothly past them."""
    size = (2 * round(2.5 * sigma) + 1,) * 2
    total, count = (cv2.GaussianBlur(each, size, sigma) for each in (levels * weight, weight))
    return np.asarray(total / (count + 1e-6))


def middle(values: Floats | Image, share: float = 0.5) -> float:
    """The median, or another quantile, without NumPy's slow interpolation. 0 of no values."""
    place = int(share * values.size)
    return float(np.partition(values, place)[place]) if values.size else 0.0
