"""Turn a simulated eye into what the finder and the outliner learn from."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import expit

from processing.geometry import Ellipse, Image, Mask
from processing.segmentation.window import VIEW_HEIGHT_PX, VIEW_WIDTH_PX, Window

_ROWS, _COLUMNS = np.indices((VIEW_HEIGHT_PX, VIEW_WIDTH_PX), np.float32)
_LEAST_VISIBLE_SHARE = 0.12  # with less of the iris showing, the right answer is "no eye"


@dataclass(frozen=True)
class LabelledEye:
    image: Image
    pupil: Ellipse
    iris: Ellipse
    opening: Mask  # between the lids
    visible: Mask  # iris that nothing hides
    gaze_deg: float = float("nan")  # positive when the eye faces the image's right

    @property
    def is_open(self) -> bool:
        ring_px = np.pi * (self.iris.rx * self.iris.ry - self.pupil.rx * self.pupil.ry)
        return bool(np.count_nonzero(self.visible) > _LEAST_VISIBLE_SHARE * ring_px)


def finder_example(eye: LabelledEye) -> NDArray[np.uint8]:
    """The whole picture, then the disc of its iris."""
    window = Window.whole(eye.image)
    return np.stack([window.network_input(eye.image), _disc(eye, eye.iris, window)])


def outliner_example(eye: LabelledEye, rng: np.random.Generator) -> NDArray[np.uint8]:
    """A view placed as roughly as the finder places it, then pupil, iris, opening and clear."""
    radius_px = eye.iris.radius_px
    cx, cy = eye.iris.centre + rng.normal(0, 0.09 * radius_px, 2)
    window = Window.around(cx, cy, radius_px * rng.lognormal(0, 0.09))
    # Clear is all of the opening but what hides the iris: the iris's own edges are the discs' job.
    beside_iris = eye.opening.astype(np.uint8)
    eye.iris.grown(-1.5).fill(beside_iris, 0)
    in_pupil = eye.pupil.grown(1.5).fill(np.zeros_like(beside_iris), 1)
    clear = eye.visible | ((beside_iris | in_pupil) & eye.opening)
    masks = [window.view(mask * np.uint8(255), 0) for mask in (eye.opening, clear)]
    discs = [_disc(eye, ellipse, window) for ellipse in (eye.pupil, eye.iris)]
    return np.stack([window.network_input(eye.image), *discs, *masks])


def _disc(eye: LabelledEye, ellipse: Ellipse, window: Window) -> Image:
    """Whole even beneath the lids, with a soft edge that teaches sub-pixel position."""
    seen = window.ellipse_in_view(ellipse)
    inside_px = (1 - seen.relative_radius(_COLUMNS, _ROWS)) * np.sqrt(seen.rx * seen.ry)
    return np.asarray(np.rint(255 * eye.is_open * expit(inside_px / 0.6)), np.uint8)
