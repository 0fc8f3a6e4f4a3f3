"""Flat paintings of eyes, far more varied in look than any one camera's pictures.

The rig's 3-D simulator has true optics and one style. These have rough optics and every style
(close-ups, head-mounted cameras, burnt-out skin, heavy lashes), so that a network trained on both
carries over to real images. Lengths are in iris radii unless a name says otherwise.
"""

from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from models.segmenter.examples import LabelledEye
from processing.geometry import Ellipse, Image

Layer = NDArray[Any]
_WIDTH_PX, _HEIGHT_PX = 288, 216
_ROWS, _COLUMNS = np.indices((_HEIGHT_PX, _WIDTH_PX), np.float32)


def paint_eye(rng: np.random.Generator, iris_radius_px: float) -> LabelledEye:
    return _Painting(rng, iris_radius_px).finish()


def paint_clutter(rng: np.random.Generator) -> LabelledEye:
    """Clouds, shapes and writing, with no eye among them."""
    ground = rng.uniform(0, 255) + rng.uniform(0, 70) * _clouds(rng, 2 ** rng.uniform(0, 6))
    canvas = np.clip(ground, 0, 255).astype(np.uint8)
    for _ in range(rng.integers(0, 14)):
        x, y, size, other = (int(n) for n in rng.integers(3, (_WIDTH_PX, _HEIGHT_PX, 90, 90)))
        level, thickness = rng.uniform(0, 255), int(rng.choice([-1, -1, 2]))
        match rng.integers(4):
            case 0:
                cv2.circle(canvas, (x, y), size, level, thickness)
            case 1:
                cv2.ellipse(canvas, (x, y), (size, other), level, 0, 360, level, thickness)
            case 2:
                cv2.rectangle(canvas, (x, y), (x + size, y + other), level, thickness)
            case _:
                cv2.putText(canvas, f"{rng.integers(10**6)}oQ", (x, y), 0, size / 30, level, 2)
    nothing, nowhere = np.zeros(canvas.shape, bool), Ellipse(144, 108, 60, 60)
    return LabelledEye(_photograph(rng, canvas), Ellipse(144, 108, 9, 9), nowhere, nothing, nothing)


def _clouds(rng: np.random.Generator, grain_px: float, tall: float = 1.0) -> Layer:
    shape = (int(_HEIGHT_PX / grain_px / tall) + 2, int(_WIDTH_PX / grain_px) + 2)
    noise = rng.standard_normal(shape, np.float32)
    return cv2.resize(noise, (_WIDTH_PX, _HEIGHT_PX), interpolation=cv2.INTER_CUBIC)


def _step(distance: Layer, width: float) -> Layer:
    """0 where `distance` is well below zero, 1 where it is well above."""
    return np.asarray(0.5 + 0.5 * np.tanh(distance / width), np.float32)


def _photograph(rng: np.random.Generator, scene: Layer) -> Image:
    """Add what a lamp, a lens and a sensor do."""
    lit: Layer = scene * np.exp(rng.uniform(0, 0.3) * _clouds(rng, rng.uniform(90, 300)))
    blur_px = rng.choice([0.4, 0.6, 1.0, 1.6, 3.0]) * rng.uniform(0.7, 1)
    lit = np.asarray(cv2.GaussianBlur(lit, (0, 0), blur_px), np.float32)
    if rng.random() < 0.35:
        lit += rng.uniform(0.3, 1.5) * (lit - cv2.GaussianBlur(lit, (0, 0), 1.5))
    lit += rng.uniform(0, 5) * _clouds(rng, rng.uniform(1.2, 2.5))
    return np.asarray(np.clip(lit, 0, 255), np.uint8)


class _Painting:
    def __init__(self, rng: np.random.Generator, radius_px: float) -> None:
        self.rng, self.radius_px = rng, float(radius_px)
        between = self.between = rng.uniform
        tilt = np.radians(between(0, 15) if rng.random() < 0.45 else between(10, 62))
        heading = rng.choice([0, np.pi]) + rng.normal(0, 0.1 if rng.random() < 0.55 else 0.7)
        toward = np.array([np.cos(heading), np.sin(heading)])
        self.turned = np.sin(tilt) * toward
        self.gaze_deg = float(np.copysign(np.degrees(tilt), toward[0]))

        def squeezed(by: float, width: float, height: float) -> Layer:
            squeeze = np.eye(2) - (1 - by) * np.outer(toward, toward)
            shape = squeeze @ np.diag([width, height])
            return np.asarray((shape + shape.T) / 2)

        middle_px = np.array([_WIDTH_PX, _HEIGHT_PX]) / 2
        room_px = np.maximum(middle_px - radius_px * between(0.2, 1.3), 12)
        centre = middle_px + room_px * between(-1, 1, 2)
        limbus = squeezed(np.cos(tilt), 1, between(0.93, 1.01))
        self.iris = Ellipse.from_stretch(centre, radius_px * limbus)
        dilation = rng.triangular(0.15, 0.4, 0.76)
        offset = rng.normal(0, 0.03, 2) + self.turned * between(-0.08, 0.16)
        pupil = squeezed(np.cos(tilt / between(1, 1.2)), *rng.normal(1, 0.025, 2))
        self.pupil = Ellipse.from_stretch(
            centre + radius_px * limbus @ offset, radius_px * dilation * pupil
        )

        roll = rng.normal(0, 0.12)
        self.to_pixels = radius_px * np.array(
            [[np.cos(roll), -np.sin(roll)], [np.sin(roll), np.cos(roll)]]
        )
        back = np.linalg.inv(self.to_pixels).astype(np.float32)
        dx, dy = _COLUMNS - self.iris.cx, _ROWS - self.iris.cy
        self.x, self.y = back[0, 0] * dx + back[0, 1] * dy, back[1, 0] * dx + back[1, 1] * dy

        self.middle = float(-self.turned[0] * between(0, 1.5) + rng.normal(0, 0.25))
        self.half_width = max(between(1.6, 2.7), abs(self.middle) + between(0.7, 1.3))
        self.corner_y, self.skew = between(0, 0.5), between(-0.3, 0.3)
        self.lower_y = between(0.55, 1.3)
        self.upper_y = -rng.triangular(0.05, 0.8, 1.35)
        if rng.random() < 0.06:  # a blink
            self.upper_y = self.lower_y - between(-0.1, 0.5)

        self.sclera_level = between(110, 250) if rng.random() < 0.75 else between(230, 360)
        self.iris_level = min(self.sclera_level * between(0.25, 0.88), 200)
        self.skin_level = self.sclera_level * between(0.55, 1.25)
        self.dark_level = self.iris_level * between(0, 0.62) * rng.random()

    def lid(self, x: Layer, apex_y: float) -> Layer:
        along = (x - self.middle) / self.half_width
        arch = np.maximum(1 - along * along * (1 + self.skew * np.clip(along, -1, 1)), -0.6)
        return np.asarray(self.corner_y + (apex_y - self.corner_y) * arch)

    def clouds(self, grain: float, tall: float = 1.0) -> Layer:
        return _clouds(self.rng, max(grain * self.radius_px, 1.3), tall)

    def finish(self) -> LabelledEye:
        rng, between = self.rng, self.between
        below_upper = self.y - self.lid(self.x, self.upper_y)
        above_lower = self.lid(self.x, self.lower_y) - self.y
        depth = np.minimum(below_upper, above_lower)
        depth = np.minimum(depth, 1.15 * self.half_width - np.abs(self.x - self.middle))
        opening = _step(depth, between(0.008, 0.035))
        in_pupil = self.pupil.relative_radius(_COLUMNS, _ROWS)
        in_iris = self.iris.relative_radius(_COLUMNS, _ROWS)

        ball = self.eyeball(in_pupil, in_iris)
        ball *= 1 - between(0, 0.6) * _step(between(0, 0.2) - below_upper, between(0.05, 0.3))
        scene = ball * opening + self.skin(below_upper, above_lower) * (1 - opening)
        for edge in (below_upper, above_lower):  # the wet line where a lid meets the eye
            if rng.random() < 0.5:
                line = np.exp(-np.square(edge / between(0.01, 0.04))) * (depth > -0.1)
                scene *= 1 - between(-0.2, 0.7) * line * (1.2 - np.minimum(in_iris, 1.2) ** 4 / 2.5)

        glints = self.glints()
        scene += glints * between(150, 500)
        lashes = self.lashes()
        scene += (self.iris_level * between(0, 0.6) * rng.random() - scene) * lashes
        if rng.random() < 0.12:  # the nose, or the far side of the face falling away
            side = (
                self.x * np.sign(self.turned[0]) - between(0.3, 1.6) + between(-0.3, 0.3) * self.y
            )
            cover = _step(side, between(0.02, 0.15))
            scene += (self.skin_level * between(0.05, 1.2) - scene) * cover
            opening *= 1 - cover

        is_open = opening > 0.5
        visible = is_open & (in_iris < 1) & (in_pupil > 1) & (lashes < 0.3) & (glints < 0.2)
        image = _photograph(rng, scene)
        return LabelledEye(image, self.pupil, self.iris, is_open, visible, self.gaze_deg)

    def eyeball(self, in_pupil: Layer, in_iris: Layer) -> Layer:
        rng, between = self.rng, self.between
        beyond_pupil = (in_pupil - 1) * self.pupil.radius_px / self.radius_px
        outward = np.clip(beyond_pupil / np.maximum(beyond_pupil + 1 - in_iris, 0.05), 0, 1)
        turn = np.arctan2(_ROWS - self.pupil.cy, _COLUMNS - self.pupil.cx) / (2 * np.pi) + 0.5

        def fibres(around: int, across: int) -> Layer:
            noise = rng.standard_normal((across + 1, around), np.float32)
            return cv2.remap(
                noise, turn * around, outward * across, cv2.INTER_LINEAR, None, cv2.BORDER_WRAP
            )

        grain = fibres(int(between(90, 260)), int(between(2, 9))) + 0.7 * fibres(30, 5)
        crypts = np.maximum(
            fibres(int(between(30, 90)), int(between(5, 14))) - between(0.6, 1.6), 0
        )
        fade = 1 - between(0, 0.95) * outward
        texture = between(0.02, 0.22) * grain - between(0, 0.9) * crypts
        rings = np.interp(outward, np.linspace(0, 1, 7), rng.normal(0, between(0.02, 0.14), 7))
        rim = between(-0.1, 0.45) * _step(in_iris - between(0.8, 0.97), between(0.04, 0.15))
        iris = self.iris_level * np.exp(texture * fade + rings.astype(np.float32) - rim)

        from_middle = np.square((self.x - self.middle * rng.random()) / self.half_width)
        sclera = self.sclera_level * np.exp(
            between(0, 0.05) * self.clouds(0.25)
            - between(0, 0.8) * np.minimum(from_middle, 1.5)
            - between(0, 0.5) * float(self.turned[0]) * np.clip(self.x, -2, 2)
        )
        sclera = np.maximum(sclera, self.iris_level * between(0.7, 1.1))
        if rng.random() < 0.15:  # the edge of a contact lens
            sclera *= 1 - between(-0.1, 0.2) * np.exp(
                -np.square((in_iris - between(1.1, 1.3)) * 60)
            )
        ball = iris + (sclera - iris) * _step(in_iris - 1, between(0.015, 0.11))
        ragged = beyond_pupil + between(0, 0.008) * fibres(40, 1)
        return np.asarray(ball + (self.dark_level - ball) * _step(-ragged, between(0.004, 0.02)))

    def skin(self, below_upper: Layer, above_lower: Layer) -> Layer:
        between = self.between
        away = np.maximum(-below_upper, -above_lower)
        shade = between(0, 0.16) * self.clouds(between(0.6, 2)) + _step(away - 0.15, 0.1) * (
            between(0, 0.09) * self.clouds(between(0.02, 0.07), between(0.4, 1))
        )
        for edge, farthest in ((below_upper, 1.0), (above_lower, 0.9)):  # creases
            fold = (edge + between(0.3, farthest)) / between(0.03, 0.2)
            shade -= between(-0.1, 0.6) * self.rng.random() * np.exp(-np.square(fold))
        shade += between(-0.25, 0.25) * _step(between(0.05, 0.25) - away, 0.04)  # the lid's rim
        brow = np.exp(-np.square((self.y + between(2, 3.6) - 0.05 * self.x**2) / between(0.3, 0.7)))
        shade -= brow * between(0, 1.6) * (1 + 0.5 * self.clouds(0.2, 0.3))
        if self.rng.random() < 0.4:  # hair, or the dark beyond the lamp's spot
            shade -= (
                between(0.5, 3)
                * _step(self.clouds(between(2, 5)) - 0.7, 0.3)
                * _step(away - 1, 0.4)
            )
        return np.asarray(self.skin_level * np.exp(shade))

    def glints(self) -> Layer:
        rng, between = self.rng, self.between
        layer = np.zeros((_HEIGHT_PX, _WIDTH_PX), np.uint8)
        on_cornea = rng.normal(0, 0.25, 2) - self.turned * between(0, 0.8)
        spots = [
            (on_cornea + rng.normal(0, 0.16, 2), between(0.015, 0.1))
            for _ in range(rng.choice([0, 1, 1, 2, 3, 6]))
        ]
        for _ in range(rng.integers(0, 14)):  # tears and oily skin
            x = rng.normal(0, 0.5, 1)
            y = self.lid(x, self.lower_y if rng.random() < 0.7 else self.upper_y)
            spots.append((np.r_[x, y + rng.normal(0, 0.07)], between(0.005, 0.03)))
        for place, size in spots:
            axes_px = 2 * size * self.radius_px * between(0.7, 1.4, 2)
            box = (
                tuple(self.iris.centre + self.to_pixels @ place),
                tuple(axes_px),
                between(0, 180),
            )
            cv2.ellipse(layer, box, 255, -1, cv2.LINE_AA)
        sharp = layer.astype(np.float32) / 255
        return sharp + between(0, 0.6) * cv2.blur(sharp, (9, 9))

    def lashes(self) -> Layer:
        rng, between = self.rng, self.between
        layer = np.zeros((_HEIGHT_PX, _WIDTH_PX), np.uint8)
        grown = np.linspace(0, 1, 7)[:, None]
        is_heavy = rng.random() < 0.15  # long, thick and hanging over the eye
        for apex_y, outward, most in ((self.upper_y, -1, 260), (self.lower_y, 1, 80)):
            count = int(between(0.1, 0.5 if is_heavy else 1) * most)
            root_x = self.middle + self.half_width * between(-1, 1, count)
            rim = between(0, 0.2) if outward < 0 else between(0.1, 0.4)
            root_y = self.lid(root_x, apex_y) + outward * (
                rim + between(0, between(0.05, 0.2), count)
            )
            length = between(0.15, 1.2 if is_heavy else 0.75) * between(0.3, 1.2, count)
            lean = (root_x - self.middle) * between(0, 0.4) + rng.normal(
                rng.normal(0, 0.4), between(0.1, 0.5), count
            )
            # Upper lashes set off toward the eye and curl back from it.
            dip = rng.normal(
                between(0.5 if is_heavy else -0.7, 1.0) if outward < 0 else 0.6, 0.3, count
            )
            curl = between(0, 0.5 if is_heavy else 1.3) * outward
            x = root_x + length * lean * grown * (0.5 + 0.5 * grown)
            y = root_y + length * grown * (dip + curl * grown)
            paths = self.iris.centre + np.stack([x.T, y.T], axis=-1) @ self.to_pixels.T
            thickness_px = between(0.008, 0.045 if is_heavy else 0.028) * self.radius_px
            for points, width_px in ((paths, thickness_px * 0.6), (paths[:, :4], thickness_px)):
                fixed_point = list(np.rint(points * 16).astype(np.int32))
                level = 255 * min(width_px, 1.0)
                cv2.polylines(layer, fixed_point, False, level, max(round(width_px), 1), 16, 4)
        blurred = cv2.GaussianBlur(layer, (0, 0), between(0.3, 1.3))
        return np.asarray(blurred * np.float32(between(0.55, 1) / 255))
