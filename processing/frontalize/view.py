"""An unwrapped iris, with all that a frontalizer may know about how it was seen."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from processing.encoding.normalize import STRIP_COLUMNS, Strip, unwrap
from processing.frontalize.optics.gaze import gaze_to_trace
from processing.frontalize.optics.grid import TracedGrid, usual_grid
from processing.geometry import Floats, Gaze, Image
from processing.samples import Eye
from processing.segmentation import Segmentation
from processing.segmentation.gaze import estimate_gaze

_MIRRORED_COLUMNS = (STRIP_COLUMNS // 2 - np.arange(STRIP_COLUMNS)) % STRIP_COLUMNS
_OTHER_EYE: dict[Eye | None, Eye] = {"left": "right", "right": "left"}
TRACED_RIGHT, TRACED_UP = "traced_right_deg", "traced_up_deg"  # names of a template's traits


@dataclass(frozen=True, eq=False)
class View:
    strip: Strip
    angle_deg: float
    eye: Eye | None
    # In half heights of the limbus: the pupil's offset to the right and downward, its half width
    # and half height, and the limbus's half width.
    shape: Floats
    is_estimated: bool = False  # the angle comes from the image, not from the table
    traced: Gaze | None = None  # the gaze that the strip was traced for, unless it is a plain one
    grid: TracedGrid | None = None  # where a traced strip lies in its image, while that is at hand

    @classmethod
    def of(
        cls, image: Image, found: Segmentation, angle_deg: float | None, eye: Eye | None
    ) -> Self:
        """The plain strip between the two ellipses. Without `angle_deg`, it is estimated."""
        return cls._holding(unwrap(image, found), found, angle_deg, eye)

    @classmethod
    def traced_from(
        cls, image: Image, found: Segmentation, angle_deg: float | None, eye: Eye | None
    ) -> Self:
        """As `of`, but an off-angle iris is unwrapped as it would look from the front."""
        gaze = gaze_to_trace(found, angle_deg, eye)
        if gaze is None:
            return cls.of(image, found, angle_deg, eye)
        grid = usual_grid(found, gaze, eye)
        view = cls._holding(grid.unwrap(image, found), found, angle_deg, eye)
        return replace(view, traced=gaze, grid=grid)

    @classmethod
    def _holding(
        cls, strip: Strip, found: Segmentation, angle_deg: float | None, eye: Eye | None
    ) -> Self:
        pupil, iris = found.pupil, found.iris
        sizes_px = (pupil.half_width_px, pupil.half_height_px, iris.half_width_px)
        shape = np.array([*(pupil.centre - iris.centre), *sizes_px]) / iris.half_height_px
        if angle_deg is None:
            return cls(strip, estimate_gaze(found).right_deg, eye, shape, is_estimated=True)
        return cls(strip, angle_deg, eye, shape)

    @property
    def traits(self) -> dict[str, float]:
        """What the view's template must keep for the search of a pair."""
        if self.traced is None:
            return {}
        return {TRACED_RIGHT: self.traced.right_deg, TRACED_UP: self.traced.up_deg}

    def mirrored(self) -> View:
        """As the other eye would look from the other side."""
        pixels, mask = self.strip.pixels, self.strip.mask
        return View(
            Strip(pixels[:, _MIRRORED_COLUMNS], mask[:, _MIRRORED_COLUMNS]),
            -self.angle_deg,
            _OTHER_EYE.get(self.eye),
            self.shape * [-1, 1, 1, 1, 1],
            self.is_estimated,
            self.traced and Gaze(-self.traced.right_deg, self.traced.up_deg),
        )
