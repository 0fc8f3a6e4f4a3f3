"""Unwrap the ring between two ellipses into a strip."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from processing.geometry import Floats, Image, Mask, sample
from processing.segmentation import Segmentation

STRIP_ROWS = 64
STRIP_COLUMNS = 512
_OUTWARD = ((np.arange(STRIP_ROWS, dtype=np.float32) + 0.5) / STRIP_ROWS)[:, None, None]
_Box = tuple[slice, slice]


@dataclass(frozen=True)
class Strip:
    """Row 0 is the pupil's edge. Column 0 is 3 o'clock, and columns run anticlockwise."""

    pixels: NDArray[np.float32]  # grey levels
    mask: Mask


def unwrap(image: Image, segmentation: Segmentation) -> Strip:
    """Sample the iris along straight lines from the pupil's ellipse to the limbus's."""
    box, corner = _box_and_corner(image, segmentation)
    inner, outer = (
        (ellipse.outline(STRIP_COLUMNS) - corner).astype(np.float32)
        for ellipse in (segmentation.pupil, segmentation.iris)
    )
    return _sampled(image, segmentation, box, inner + (outer - inner) * _OUTWARD)


def strip_at(image: Image, segmentation: Segmentation, points: Floats) -> Strip:
    """Sample at rows x columns x (x, y) points. Those off the iris or the image are masked."""
    box, corner = _box_and_corner(image, segmentation)
    # NumPy broadcasts slowly along an axis as short as (x, y).
    in_box = points.astype(np.float32, copy=False) - np.tile(corner, (points.shape[1], 1))
    return _sampled(image, segmentation, box, in_box)


def _box_and_corner(image: Image, segmentation: Segmentation) -> tuple[_Box, NDArray[np.float32]]:
    box = segmentation.iris.box(image, margin=0.02)
    return box, np.array([box[1].start, box[0].start], np.float32)


def _sampled(image: Image, segmentation: Segmentation, box: _Box, points: Floats) -> Strip:
    pixels = image[box].astype(np.float32)
    # A large iris has more pixels than the strip: average them, or their noise is all kept.
    spacing_px = segmentation.iris.radius_px / 110
    if spacing_px > 1.2:
        cv2.GaussianBlur(pixels, (0, 0), 0.45 * spacing_px, pixels)
    mask = cv2.remap(segmentation.mask[box].astype(np.uint8), points, None, cv2.INTER_NEAREST)
    return Strip(sample(pixels, points), mask.astype(bool))
