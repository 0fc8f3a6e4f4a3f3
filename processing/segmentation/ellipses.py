"""Ellipses from a network's maps, and their fine adjustment on the image itself."""

import cv2
import numpy as np

from processing.geometry import Ellipse, Floats, Image, Mask, sample
from processing.segmentation.networks import Outline
from processing.segmentation.window import Window

_RAYS = 96
_STEPS = np.linspace(-1, 1, 25)
_TURN = np.arange(_RAYS) * (2 * np.pi / _RAYS)
_OUTWARD = np.column_stack([np.cos(_TURN), -np.sin(_TURN)])  # as `Ellipse.outline` runs
# How far each ray's end moves with the centre's x and y and the stretch's xx, yy and xy.
_RAY_GROWTH = np.column_stack([_OUTWARD, _OUTWARD**2, 2 * _OUTWARD.prod(axis=1)])
_PRIOR_WEIGHT = 0.01  # of the network's ellipse, which decides where no edge can be seen


def ellipses_of(logits: Floats, window: Window, most: int = 1) -> list[Ellipse]:
    """The ellipses with the moments of a map's surest blobs, surest first, in image pixels."""
    is_marked = logits > 0
    _, blobs = cv2.connectedComponents(is_marked.view(np.uint8))
    inside = 0.5 + 0.5 * np.tanh(logits)
    sureness = np.bincount(blobs[is_marked].astype(np.intp), logits[is_marked])[1:]
    found = (_ellipse_of(inside, blobs == 1 + n, window) for n in np.argsort(-sureness)[:most])
    return [ellipse for ellipse in found if ellipse]


def _ellipse_of(inside: Floats, blob: Mask, window: Window) -> Ellipse | None:
    near = cv2.dilate(blob.view(np.uint8), np.ones((5, 5), np.uint8))
    moments = cv2.moments(inside * near)
    area = moments["m00"]
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    variances, axes = np.linalg.eigh(spread / area)
    if variances[0] <= 0:
        return None
    radii = np.sqrt(variances)
    radii *= np.sqrt(area / np.pi / radii.prod())  # a soft edge widens the spread, not the area
    centre = window.to_image(np.array([moments["m10"], moments["m01"]]) / area)
    return Ellipse.from_stretch(centre, window.scale * (axes * radii) @ axes.T)


def snap_to_edge(image: Image, rough: Ellipse, outline: Outline, reach_px: float) -> Ellipse:
    """Move an ellipse onto the nearby edge from dark to bright, wherever nothing hides it."""
    on_rough = rough.outline(_RAYS)
    rays = on_rough[:, None] + _OUTWARD[:, None] * (reach_px * _STEPS)[:, None]
    levels = cv2.GaussianBlur(sample(image, rays).astype(np.float32), (7, 1), 1.5)
    rise = np.maximum(np.diff(levels, axis=1), 0) ** 4 + 1e-6
    offsets_px = rise @ (_STEPS[1:] + _STEPS[:-1]) * (reach_px / 2) / rise.sum(axis=1)

    is_clear = sample(outline.clear, outline.window.to_view(on_rough)[None])[0] > 0
    is_clear &= (rays > 0).all(axis=(1, 2)) & (rays < image.shape[::-1]).all(axis=(1, 2))
    if not is_clear.any():
        return rough
    # A glint or a lash makes a step much larger or smaller than the pupil's own.
    contrast = levels[:, -4:].mean(axis=1) - levels[:, :4].mean(axis=1)
    usual = np.median(contrast[is_clear])
    trust = is_clear & (contrast > 0.4 * usual) & (np.ptp(levels, axis=1) < 2 * usual)

    change = np.zeros(5)
    for tolerance_px in reach_px * np.array([1, 0.4, 0.25]):
        misfit = (offsets_px - _RAY_GROWTH @ change) / tolerance_px
        weights = trust / (1 + misfit**2)
        normal = _RAY_GROWTH.T * (weights + _PRIOR_WEIGHT) @ _RAY_GROWTH
        change = np.linalg.solve(normal, _RAY_GROWTH.T @ (weights * offsets_px))
    x, y, xx, yy, xy = change
    return Ellipse.from_stretch(rough.centre + (x, y), rough.stretch + [[xx, xy], [xy, yy]])  # noqa: RUF005
