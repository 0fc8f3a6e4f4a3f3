"""Boundaries of an eye in image pixels: x to the right, y down, pixel centres on whole numbers."""

import math
from dataclasses import dataclass, replace
from typing import Any, Self

import cv2
import numpy as np
from numpy.typing import NDArray

Image = NDArray[np.uint8]  # grey, height x width
Mask = NDArray[np.bool_]  # true where valid
Floats = NDArray[np.floating]


@dataclass(frozen=True)
class Ellipse:
    """As OpenCV's ellipse, but with half axes: `rx` lies `tilt_deg` clockwise from horizontal."""

    cx: float
    cy: float
    rx: float
    ry: float
    tilt_deg: float = 0.0

    @classmethod
    def from_stretch(cls, centre: Floats, stretch: Floats) -> Self:
        """The ellipse that has this `centre` and `stretch`."""
        (wide, _), (shear, high) = stretch.tolist()
        mean, excess = (wide + high) / 2, math.hypot((high - wide) / 2, shear)
        tilt_deg = math.degrees(math.atan2(-2 * shear, high - wide)) / 2
        return cls(float(centre[0]), float(centre[1]), mean - excess, mean + excess, tilt_deg % 180)

    @property
    def centre(self) -> Floats:
        return np.array([self.cx, self.cy])

    @property
    def stretch(self) -> Floats:
        """The symmetric matrix that takes the unit circle to this ellipse without turning it."""
        cos, sin = math.cos(math.radians(self.tilt_deg)), math.sin(math.radians(self.tilt_deg))
        shear = (self.rx - self.ry) * cos * sin
        return np.array(
            [
                [self.rx * cos**2 + self.ry * sin**2, shear],
                [shear, self.rx * sin**2 + self.ry * cos**2],
            ]
        )

    @property
    def half_width_px(self) -> float:
        return math.hypot(*self.stretch[0])

    @property
    def half_height_px(self) -> float:
        return math.hypot(*self.stretch[1])

    @property
    def radius_px(self) -> float:
        """The longer half axis, which turning the eye leaves nearly unchanged."""
        return max(self.rx, self.ry)

    def box(self, image: Image, margin: float = 0.0) -> tuple[slice, slice]:
        """Index of the image's pixels around the ellipse, with a margin in half axes."""

        def span(middle: float, half_px: float, limit: int) -> slice:
            reach_px = half_px * (1 + margin) + 1
            low, high = (
                min(max(round(middle + end), 0), limit) for end in (-reach_px, reach_px + 1)
            )
            return slice(low, high)

        height, width = image.shape
        return span(self.cy, self.half_height_px, height), span(self.cx, self.half_width_px, width)

    def grown(self, by_px: float) -> Self:
        """With both half axes that much longer, or shorter if negative."""
        return replace(self, rx=max(self.rx + by_px, 0.1), ry=max(self.ry + by_px, 0.1))

    def moved(self, right_px: float, down_px: float) -> Self:
        return replace(self, cx=self.cx + right_px, cy=self.cy + down_px)

    def fill(self, canvas: Image, level: int) -> Image:
        """Paint the pixels whose centres lie inside, and return the canvas."""
        # OpenCV also paints the pixels that the outline merely touches.
        sixteenths = np.rint(self.grown(-0.45).outline(128) * 16).astype(np.int32)
        cv2.fillConvexPoly(canvas, sixteenths, level, shift=4)
        return canvas

    def outline(self, count: int) -> Floats:
        """`count` points (x, y) in equal parameter steps, anticlockwise from 3 o'clock.

        Equal steps undo a squeeze, and the start does not jump when the axes of a near-circle do.
        """
        turn = np.arange(count) * (2 * np.pi / count)
        on_circle = np.column_stack([np.cos(turn), -np.sin(turn)])
        return np.asarray(self.centre + on_circle @ self.stretch)

    def gap_px(self, other: Ellipse) -> float:
        """The mean distance between matching points of the two outlines."""
        return float(np.hypot(*(self.outline(32) - other.outline(32)).T).mean())

    def relative_radius(self, x: Floats, y: Floats) -> Floats:
        """0 at the centre, 1 on the outline."""
        cos, sin = math.cos(math.radians(self.tilt_deg)), math.sin(math.radians(self.tilt_deg))
        dx, dy = x - self.cx, y - self.cy
        along, across = (dx * cos + dy * sin) / self.rx, (dy * cos - dx * sin) / self.ry
        radius: Floats = np.sqrt(along * along + across * across)
        return radius


@dataclass(frozen=True)
class Lid:
    """The edge of an eyelid: y = a x² + b x + c."""

    a: float
    b: float
    c: float

    @classmethod
    def through(cls, points: Floats) -> Self:
        """The lid that best fits three or more points (x, y) with different x."""
        x, y = np.transpose(points)
        return cls(*np.polyfit(x, y, 2).tolist())

    def y_at(self, x: Floats) -> Floats:
        return (self.a * x + self.b) * x + self.c


@dataclass(frozen=True)
class Gaze:
    """Where the eye's optical axis points, as the camera sees it. Zero is straight at the camera.

    `right_deg` is the turn towards the image's right. It is signed like the table's angle, and
    differs from it by the eye's angle kappa. `up_deg` is the rise towards the image's top.
    """

    right_deg: float = 0.0
    up_deg: float = 0.0

    @classmethod
    def from_direction(cls, right: float, down: float) -> Self:
        """The gaze whose unit vector has these components in the image's plane."""
        towards = math.sqrt(max(1 - right * right - down * down, 0))
        up = math.atan2(-down, math.hypot(right, towards))
        return cls(math.degrees(math.atan2(right, towards)), math.degrees(up))

    @property
    def direction(self) -> Floats:
        """The optical axis as a unit vector: to the right, down, and towards the camera."""
        right, up = math.radians(self.right_deg), math.radians(self.up_deg)
        level = math.cos(up)
        return np.array([math.sin(right) * level, -math.sin(up), math.cos(right) * level])

    @property
    def off_axis_deg(self) -> float:
        """The whole angle between the optical axis and the camera. It is never negative."""
        return math.degrees(math.acos(self.direction[2]))


@dataclass(frozen=True)
class Boundaries:
    """Known boundaries, from a manifest or an operator. They replace the search for them.

    The mask and the lids are found automatically where they are not given. A given lid decides
    what that lid hides; lashes and glints are still found, unless a mask is given too.
    """

    pupil: Ellipse
    iris: Ellipse
    mask: Mask | None = None  # the image's size
    upper_lid: Lid | None = None
    lower_lid: Lid | None = None


def sample(picture: NDArray[Any], points: Floats) -> NDArray[Any]:
    """Bilinear values at a grid of points (rows x columns x 2); the border carries on outward."""
    grid = points.astype(np.float32, copy=False)
    return cv2.remap(picture, grid, None, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
