"""What hides the iris: lids, lashes and glints."""

import math

import cv2
import numpy as np

from processing.geometry import Boundaries, Ellipse, Floats, Image, Lid, Mask
from processing.segmentation.networks import Outline
from processing.segmentation.window import VIEW_HEIGHT_PX

_LEAST_LID_COLUMNS = 16
_GLINT_SPREADS = 4.5
_LASH_LEVEL = 0.65  # of the iris's median
_PUPIL_EDGE = 0.04  # in iris radii: as dark as a lash, and would join every lash to every crypt


def fit_lids(outline: Outline, iris: Ellipse, image: Image) -> tuple[Lid | None, Lid | None]:
    """The upper and the lower lid across the iris, each None if it lies outside the picture."""
    seen = outline.window.ellipse_in_view(iris)
    is_open = outline.opening > 0
    columns = np.flatnonzero(is_open.any(axis=0))
    columns = columns[np.abs(columns - seen.cx) < 1.1 * seen.half_width_px]
    tops = is_open[:, columns].argmax(axis=0) - 0.5
    bottoms = VIEW_HEIGHT_PX - 0.5 - is_open[::-1, columns].argmax(axis=0)

    def fit(rows: Floats) -> Lid | None:
        x, y = outline.window.to_image(np.column_stack([columns, rows])).T
        edge_px = 1.5 * outline.window.scale
        real = (rows > 0) & (rows < VIEW_HEIGHT_PX - 1) & (y > edge_px) & (y < len(image) - edge_px)
        if real.sum() < _LEAST_LID_COLUMNS:
            return None
        return Lid.through(np.column_stack([x, y])[real])

    return fit(tops), fit(bottoms)


def within_lids(mask: Mask, upper: Lid | None, lower: Lid | None) -> Mask:
    """The mask, less what these lids cover."""
    rows, columns = np.arange(len(mask))[:, None], np.arange(mask.shape[1], dtype=float)
    if upper:
        mask = mask & (rows >= upper.y_at(columns))
    if lower:
        mask = mask & (rows <= lower.y_at(columns))
    return mask


def visible_iris(image: Image, known: Boundaries, outline: Outline) -> Mask:
    """The ring between the ellipses, where the network and the grey levels both call it iris."""
    pupil, iris = known.pupil, known.iris
    mask = np.zeros(image.shape, bool)
    box = iris.box(image)
    pixels = image[box]
    if not pixels.size:
        return mask
    top, left = box[0].start, box[1].start
    ring = iris.moved(-left, -top).fill(np.zeros(pixels.shape, np.uint8), 1)
    beside_pupil = pupil.grown(_PUPIL_EDGE * iris.radius_px).moved(-left, -top).fill(ring.copy(), 0)
    pupil.moved(-left, -top).fill(ring, 0)

    x, y = outline.window.to_view(np.array([left, top], float))
    step = 1 / outline.window.scale
    clear = cv2.warpAffine(
        _clear_but_for_given_lids(known, outline),
        np.array([[step, 0, x], [0, step, y]]),
        pixels.shape[::-1],
        flags=cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP,
        borderMode=cv2.BORDER_REPLICATE,
    )
    ring &= clear > 0
    ring[np.ptp(image[box[0], ::4], axis=1) == 0] = 0  # rows that the camera lost

    # The network sees too coarsely for the smallest glints.
    share_below = cv2.calcHist([pixels], [0], ring, [256], [0, 256]).ravel().cumsum()
    low, middle, high = np.searchsorted(share_below, share_below[-1] * np.array([0.16, 0.5, 0.84]))
    brightest = min(middle + max(_GLINT_SPREADS * (high - low) / 2, 0.6 * middle), 250)
    glints = cv2.dilate((pixels > int(brightest)).view(np.uint8), np.ones((3, 3), np.uint8))
    is_dark = cv2.blur(pixels, (3, 3)) < math.ceil(_LASH_LEVEL * middle)
    mask[box] = (ring > glints) & ~_lashes(is_dark, clear <= 0, beside_pupil > 0)
    return mask


def _lashes(is_dark: Mask, is_covered: Mask, ring: Mask) -> Mask:
    """Dark places that reach out from what the network masks in the upper half. Crypts do not."""
    is_root = is_covered & ring
    is_root[len(is_root) // 2 :] = False
    lashes = (is_dark | is_root) & ring
    count, strands = cv2.connectedComponents(lashes.view(np.uint8))
    places = np.flatnonzero(lashes)
    strand_at, has_root = strands.take(places).astype(np.intp), np.zeros(count, bool)
    has_root[strand_at[is_root.take(places)]] = True
    lashes.put(places, has_root[strand_at])
    return lashes


def _clear_but_for_given_lids(known: Boundaries, outline: Outline) -> Floats:
    """A given lid overrules the network's in its half of the eye, so that half is uncovered."""
    if not (known.upper_lid or known.lower_lid):
        return outline.clear
    rows = np.arange(VIEW_HEIGHT_PX)[:, None]
    is_upper = rows < np.average(rows[:, 0], weights=(outline.opening > 0).sum(axis=1) + 1e-6)
    is_given = np.where(is_upper, bool(known.upper_lid), bool(known.lower_lid))
    # The network's shadow of a lid reaches a little way into the opening.
    is_lid = cv2.dilate((outline.opening <= 0).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return np.where(is_given & is_lid, np.float32(5), outline.clear)
