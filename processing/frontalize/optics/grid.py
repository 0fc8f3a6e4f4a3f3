"""Where the points of a frontal view's strip lie in an off-angle image.

The grid is anchored on the pupil, whose edge is found exactly. The limbus is no part of the iris:
it lies in front of it, and hides its outer part on the camera's side. So it gives the scale, and
counts for less as the eye turns further.
"""

import cmath
import functools
import math
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from processing.encoding.normalize import STRIP_COLUMNS, STRIP_ROWS, Strip, strip_at
from processing.frontalize.optics.eye_model import Dome, Places, traced_rays
from processing.geometry import Ellipse, Floats, Gaze, Image, Mask
from processing.samples import Eye
from processing.segmentation import Segmentation

RINGS, SPOKES = 17, 64
AROUND = np.exp(-2j * np.pi * np.arange(SPOKES) / SPOKES)  # anticlockwise from 3 o'clock
OUTWARD = np.linspace(0, 1, RINGS)[:, None]
_SPOKES_A_COLUMN, _RINGS_A_ROW = SPOKES / STRIP_COLUMNS, (RINGS - 1) / STRIP_ROWS

LIMBUS_HALF_HEIGHT_MM = 5.7
USUAL_LIMBUS = np.diag([1.03, 1.0])  # a little wider than it is high
_LIMBUS_FACTOR = 1.05  # the bulge of the cornea makes it look rounder than a tilted ring
_LIMBUS_LEAD = 0.06  # how far it seems to lie in front of the pupil, in its own half heights
_HALF_TRUST_DEG = 45  # the turn at which its outline counts as much as the usual one
# Of its centre to the right of the pupil's, in half heights: a pupil lies a little toward the nose.
_USUAL_OFFSET: dict[Eye | None, float] = {"left": 0.03, "right": -0.03, None: 0.0}


@dataclass(frozen=True, eq=False)
class TracedGrid:
    """Rings from the pupil's edge to the limbus, by spokes, in pixels of the off-angle image."""

    points: Places
    visible: Mask  # false where no ray from the camera reaches the iris
    frontal_pupil_px: float  # the pupil's radius, as a frontal camera would see it
    limbus: Ellipse  # as `frontal_limbus` gives it

    def sources(self, flow: Floats | None = None) -> NDArray[np.float32]:
        """For each pixel of a strip, three values: the image's x and y, and 1 if a ray reaches.

        `flow` moves each pixel's source on by so many columns and rows.
        """
        spokes, rings = _strip_places()
        if flow is not None:
            spokes, rings = spokes + flow[0] * _SPOKES_A_COLUMN, rings + flow[1] * _RINGS_A_ROW
            rings = rings.clip(0, RINGS - 1)
        values = np.stack([self.points.real, self.points.imag, self.visible], 2, dtype=np.float32)
        return around_ring(values, spokes, rings)

    def unwrap(self, image: Image, found: Segmentation) -> Strip:
        x, y, visible = cv2.split(self.sources())
        strip = strip_at(image, found, np.asarray(cv2.merge([x, y]), np.float32))
        return Strip(strip.pixels, strip.mask & (visible > 0.5))


def around_ring(plane: Floats, columns: Floats, rows: Floats) -> NDArray[np.float32]:
    """Bilinear values of a plane whose columns close into a ring."""
    made = cv2.remap(plane, columns, rows, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP)
    return np.asarray(made, np.float32)


@functools.cache
def _strip_places() -> tuple[Floats, Floats]:
    """The spoke and the ring of every pixel of a strip."""
    rows, columns = np.indices((STRIP_ROWS, STRIP_COLUMNS), np.float32)
    return columns * _SPOKES_A_COLUMN, (rows + 0.5) * _RINGS_A_ROW


def resampled(field: Floats, size: tuple[int, int]) -> Floats:
    """A field of rings x spokes, as a strip of (columns, rows) pixels."""
    rows, columns = np.indices(size[::-1], np.float32) + np.float32(0.5)
    spokes, rings = columns * (SPOKES / size[0]), rows * ((RINGS - 1) / size[1])
    return around_ring(field.astype(np.float32), spokes, rings)


def usual_grid(found: Segmentation, gaze: Gaze, eye: Eye | None) -> TracedGrid:
    """For one image alone, which cannot tell the eye's own dome."""
    return trace(found.pupil, frontal_limbus(found.pupil, found.iris, gaze, eye), gaze, Dome())


def frontal_limbus(pupil: Ellipse, iris: Ellipse, gaze: Gaze, eye: Eye | None) -> Ellipse:
    """The limbus as a frontal camera would see it, with the pupil's centre as origin."""
    turn, heading = _turn_and_heading(gaze)
    to_gaze = np.array([[heading.real, heading.imag], [-heading.imag, heading.real]])
    trust = 1 / (1 + (math.tan(turn) / math.tan(math.radians(_HALF_TRUST_DEG))) ** 2)

    seen = to_gaze @ iris.stretch
    size_px = math.hypot(*seen[1]) / math.hypot(*(to_gaze @ USUAL_LIMBUS)[1])
    unsqueezed = to_gaze.T @ (seen / [[math.cos(turn / _LIMBUS_FACTOR)], [1]])
    stretch = trust * _square_root(unsqueezed @ unsqueezed.T) + (1 - trust) * size_px * USUAL_LIMBUS

    along_px, across_px = to_gaze @ (iris.centre - pupil.centre)
    along_px = (along_px - _LIMBUS_LEAD * size_px * math.sin(turn)) / math.cos(turn)
    along_px = trust * along_px + (1 - trust) * size_px * _USUAL_OFFSET[eye] * heading.real
    return Ellipse.from_stretch(to_gaze.T @ [along_px, across_px], stretch)


def trace(pupil: Ellipse, limbus: Ellipse, gaze: Gaze, dome: Dome) -> TracedGrid:
    """`pupil` is as the image shows it, and `limbus` as `frontal_limbus` gives it."""
    turn, heading = _turn_and_heading(gaze)
    px_per_mm = limbus.half_height_px / LIMBUS_HALF_HEIGHT_MM
    outer_mm = _outline(limbus) / px_per_mm

    def seen(pupil_mm: float, outward: Floats) -> tuple[Places, Mask]:
        frontal = pupil_mm * AROUND * (1 - outward) + outer_mm * outward
        places, visible = traced_rays(np.asarray(frontal / heading), turn, dome, pupil_mm)
        return places * (heading * px_per_mm), visible

    # Turning also magnifies the pupil a little, so correct the first guess at its size.
    across = np.array([-heading.imag, heading.real])
    across_px = math.hypot(*(pupil.stretch @ across))
    guess_mm = across_px / px_per_mm
    traced_px = math.hypot(*(_ellipse_of(seen(guess_mm, OUTWARD[:1])[0][0]).stretch @ across))
    pupil_mm = guess_mm * across_px / traced_px
    places, visible = seen(pupil_mm, OUTWARD)

    # What the traced edge still misses is the pupil's own ovality, which fades toward the limbus.
    edge = _ellipse_of(places[0])
    shift = complex(pupil.cx - edge.cx, pupil.cy - edge.cy)
    missed = _outline(pupil) - _outline(edge) - shift
    points = places + shift + missed * (1 - OUTWARD)
    return TracedGrid(points, visible, pupil_mm * px_per_mm, limbus)


def _turn_and_heading(gaze: Gaze) -> tuple[float, complex]:
    """The angle from the camera in radians, and its direction in the image."""
    right, down, _ = gaze.direction
    return math.radians(gaze.off_axis_deg), cmath.rect(1, math.atan2(down, right))


def _outline(ellipse: Ellipse) -> Places:
    across, down = np.array([1, 1j]) @ ellipse.stretch
    return np.asarray(complex(ellipse.cx, ellipse.cy) + across * AROUND.real + down * AROUND.imag)


def _ellipse_of(ring: Places) -> Ellipse:
    """With the ring's own centre of area and spread. Seen through the cornea, it is egg-shaped."""
    moments = cv2.moments(np.column_stack([ring.real, ring.imag]).astype(np.float32))
    spread = np.array([[moments["mu20"], moments["mu11"]], [moments["mu11"], moments["mu02"]]])
    centre = np.array([moments["m10"], moments["m01"]]) / moments["m00"]
    return Ellipse.from_stretch(centre, _square_root(4 * spread / moments["m00"]))


def _square_root(matrix: Floats) -> Floats:
    """Of a symmetric 2x2 matrix."""
    root = math.sqrt(max(matrix[0, 0] * matrix[1, 1] - matrix[0, 1] ** 2, 0))
    return np.asarray((matrix + root * np.eye(2)) / math.sqrt(matrix.trace() + 2 * root))
