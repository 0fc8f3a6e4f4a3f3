"""Search a picture for eyes: the finder proposes places, and the outliner judges each."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from processing.geometry import Ellipse, Image
from processing.segmentation.ellipses import ellipses_of, snap_to_edge
from processing.segmentation.networks import Networks, Outline
from processing.segmentation.window import Window

_FINDER_LENIENCY = 1.0  # in logits: the outliner has the last word on whether it is an eye
_LEAST_EYE_LOGIT = 2.2  # nine training pictures in ten were eyes, which the logit includes
_MOST_PLACES = 3
_SURE_RADIUS_IN_VIEW_PX = 7  # a smaller iris gets a closer look
_CLEAR_LIMBUS_ERROR = 0.02  # a limbus that is less clear gets a second opinion


@dataclass(frozen=True)
class FoundEye:
    pupil: Ellipse
    iris: Ellipse
    outline: Outline


def find_eyes(image: Image, networks: Networks) -> list[FoundEye]:
    """The open eyes in a picture, the one nearest its middle first."""
    eyes: list[FoundEye] = []
    for place in _places(image, networks):
        # One face has no two irises that overlap, or that differ much in size.
        if not all(_could_be_beside(place, eye.iris) for eye in eyes):
            continue
        found = eye_near(image, place, networks)
        if found and all(_could_be_beside(found.iris, eye.iris) for eye in eyes):
            eyes.append(found)
    middle = np.array(image.shape[::-1]) / 2
    return sorted(eyes, key=lambda eye: float(np.hypot(*(eye.iris.centre - middle))))


def eye_near(image: Image, iris: Ellipse, networks: Networks) -> FoundEye | None:
    """The eye whose limbus is roughly this one, or None if there is no open eye there."""
    for _ in range(3):  # look again while the view was off the iris
        rough, outline = iris, networks.outline(image, window_around(iris))
        if not (irises := ellipses_of(outline.iris, outline.window)):
            return None
        iris = irises[0]
        moved_px = np.hypot(*(iris.centre - rough.centre)) + abs(iris.radius_px - rough.radius_px)
        # The finder often overstates an iris, which does not matter if its limbus is clear.
        is_clear = outline.limbus_error <= _CLEAR_LIMBUS_ERROR
        if moved_px < (0.22 if is_clear else 0.12) * iris.radius_px:
            break
    if outline.limbus_error > _CLEAR_LIMBUS_ERROR:
        outline = outline.averaged(networks.outline(image, outline.window, mirrored=True))
        iris = next(iter(ellipses_of(outline.iris, outline.window)), iris)
    pupils = ellipses_of(outline.pupil, outline.window)
    if outline.eye_logit < _LEAST_EYE_LOGIT or not pupils or not lies_inside(pupils[0], iris):
        return None
    pupil = pupils[0]
    reach_px = min(0.06 * iris.radius_px, 0.5 * min(pupil.rx, pupil.ry))
    return FoundEye(snap_to_edge(image, pupil, outline, reach_px), iris, outline)


def window_around(iris: Ellipse) -> Window:
    return Window.around(iris.cx, iris.cy, iris.radius_px)


def lies_inside(pupil: Ellipse, iris: Ellipse) -> bool:
    """Whether most of the pupil does: from far off-angle, a wide pupil may touch the limbus."""
    outside = iris.relative_radius(*pupil.outline(32).T) > 1
    return bool(outside.mean() < 0.2)


def _places(image: Image, networks: Networks) -> Iterator[Ellipse]:
    whole = Window.whole(image)
    logits = networks.find(image, whole) + _FINDER_LENIENCY
    for iris in ellipses_of(logits, whole, _MOST_PLACES):
        if iris.radius_px >= _SURE_RADIUS_IN_VIEW_PX * whole.scale:
            yield iris
        else:
            closer = Window.around(iris.cx, iris.cy, whole.width / 14)
            yield from ellipses_of(networks.find(image, closer) + _FINDER_LENIENCY / 2, closer)


def _could_be_beside(iris: Ellipse, other: Ellipse) -> bool:
    is_apart = np.hypot(*(iris.centre - other.centre)) > 2 * other.radius_px
    return bool(is_apart and iris.radius_px > 0.4 * other.radius_px)
