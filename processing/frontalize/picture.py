"""The eye as a frontal camera would have seen it, for any matcher or for a person to look at."""

from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import NDArray

from processing.encoding.closeup import middle
from processing.encoding.normalize import STRIP_COLUMNS, STRIP_ROWS
from processing.frontalize.correction import Correction
from processing.frontalize.optics.grid import around_ring, usual_grid
from processing.geometry import Ellipse, Floats, Gaze, Image, Mask
from processing.samples import Eye
from processing.segmentation import Segmentation

WIDTH_PX, HEIGHT_PX = 640, 480
IRIS = Ellipse((WIDTH_PX - 1) / 2, (HEIGHT_PX - 1) / 2, 120, 120)
_BOX = np.s_[118:362, 198:442]  # around the iris
# Where a pixel comes from varies smoothly, so it is worked out at half the resolution.
_COARSE_X, _COARSE_Y = (
    cv2.resize(plane.astype(np.float32), None, fx=0.5, fy=0.5) for plane in np.mgrid[_BOX][::-1]
)
_LIMBUS_HAZE = 0.06  # of its radius: on the camera's side, its cloudy edge covers more iris
_SHADE_CELLS = 12  # across the iris: far too coarse to pass for texture


@dataclass(frozen=True, eq=False)
class FrontalPicture:
    """640x480 pixels, with a round pupil inside the round `iris`, which is centred."""

    image: Image
    mask: Mask  # true where the picture shows iris that the camera really saw
    pupil: Ellipse
    iris: Ellipse
    source_deg: float  # the view's own angle, as given or estimated
    frontalizer: str  # the corrections that ran


def frontal_picture(
    image: Image,
    found: Segmentation,
    angle_deg: float | None = None,
    eye: Eye | None = None,
    correction: Correction | None = None,
) -> FrontalPicture:
    """Redraw a segmented eye from the front. A frontal view is only centred and made round.

    Every pixel is moved and none is made up: iris that the camera could not see is a smooth grey,
    and false in the mask. Lids and sclera are only stretched. `angle_deg` is the table's, and is
    estimated if not given. `correction` is a method's; optics stands in for one that has none.
    """
    correction = correction or Correction()
    if not correction.traces:
        correction = Correction("optics")
    view = correction.view(image, found, angle_deg, eye)
    gaze, network = view.traced or Gaze(), correction.network_for(view)
    grid = view.grid or usual_grid(found, gaze, eye)
    sources, limbus = grid.sources(network.flow(view) if network else None), grid.limbus

    zoom = 2 * IRIS.rx / (limbus.rx + limbus.ry)
    pupil = _round_pupil(grid.frontal_pupil_px * zoom, -limbus.centre * zoom)
    if zoom < 0.85:  # more pixels than the picture holds: average them
        image = np.asarray(cv2.GaussianBlur(image, (0, 0), 0.45 / zoom), np.uint8)
    picture = _stretched(image, found.iris, IRIS, (WIDTH_PX, HEIGHT_PX))
    corner = _BOX[1].start, _BOX[0].start
    in_box = pupil.moved(-corner[0], -corner[1])
    within = _stretched(image, found.pupil, in_box, picture[_BOX].shape[::-1])

    outward, columns, rows = _places_in_strip(pupil)
    planes = cv2.split(around_ring(sources, columns, rows))
    x, y, reached = (np.asarray(each, np.float32) for each in planes)
    outward, x, y, unseen = (
        np.asarray(cv2.resize(plane, None, fx=2, fy=2), plane.dtype)
        for plane in (outward, x, y, _unseen(x, y, reached, found, gaze).astype(np.float32))
    )
    ring, hidden = (outward >= 0) & (outward <= 1), unseen > 0.5
    iris = cv2.remap(image, x, y, cv2.INTER_LINEAR, None, cv2.BORDER_REPLICATE)
    mask = np.zeros(picture.shape, bool)
    is_iris = cv2.remap(found.mask.astype(np.uint8), x, y, cv2.INTER_NEAREST)
    mask[_BOX] = ring & ~hidden & (is_iris > 0)

    np.copyto(picture[_BOX], within, where=outward < 0)
    np.copyto(iris, _shade(iris, mask[_BOX]), where=hidden)
    np.copyto(picture[_BOX], iris, where=ring)
    return FrontalPicture(picture, mask, pupil, IRIS, view.angle_deg, correction.name_for(view))


def _unseen(x: Floats, y: Floats, reached: Floats, found: Segmentation, gaze: Gaze) -> Mask:
    """The places in the image that no ray reaches, or that lie beyond the frame or the limbus."""
    (height, width), iris = found.mask.shape, found.iris
    in_frame = (x >= 0) & (x <= width - 1) & (y >= 0) & (y <= height - 1)
    shift_px = _LIMBUS_HAZE * iris.radius_px * gaze.direction[:2]
    near_edge, far_edge = (iris.moved(*each.tolist()) for each in (shift_px, -shift_px / 5))
    beyond = (near_edge.relative_radius(x, y) > 1) | (far_edge.relative_radius(x, y) > 1)
    beyond &= found.is_between_lids(np.stack([x, y], axis=-1))
    return np.asarray((reached < 0.5) | ~in_frame | beyond)


def _round_pupil(radius_px: float, offset_px: Floats) -> Ellipse:
    """It must stay inside the iris, however poorly a steep view's outlines were found."""
    radius_px = min(radius_px, 0.85 * IRIS.rx)
    room_px = 0.8 * (IRIS.rx - radius_px)
    right_px, down_px = offset_px * min(1, room_px / (np.hypot(*offset_px) + 1e-9))
    return Ellipse(IRIS.cx + float(right_px), IRIS.cy + float(down_px), radius_px, radius_px)


def _stretched(image: Image, source: Ellipse, target: Ellipse, size: tuple[int, ...]) -> Image:
    """The image with `source` laid over the circle `target`, and one grey beyond its edges."""
    back = source.stretch / target.rx
    matrix = np.column_stack([back, source.centre - back @ target.centre])
    flags, grey = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, middle(image[::16, ::16].ravel())
    return np.asarray(
        cv2.warpAffine(image, matrix, size, None, flags, borderValue=(grey,)), np.uint8
    )


def _places_in_strip(pupil: Ellipse) -> tuple[Floats, Floats, Floats]:
    """For each place around the iris: 0 at the pupil to 1 at the limbus, its column and row."""
    (right, down), width = (pupil.centre - IRIS.centre).tolist(), IRIS.rx - pupil.rx
    x, y = _COARSE_X - pupil.cx, _COARSE_Y - pupil.cy
    # The circle at t has its centre at -t (right, down) and the radius pupil + t width.
    a, half_b = width**2 - right**2 - down**2, pupil.rx * width - x * right - y * down
    outward = (np.sqrt(np.maximum(half_b**2 + a * (x * x + y * y - pupil.rx**2), 0)) - half_b) / a
    turn = cv2.phase(x + outward * right, -(y + outward * down))
    rows = (outward * STRIP_ROWS - 0.5).clip(0, STRIP_ROWS - 1)
    return outward, np.asarray(turn * (STRIP_COLUMNS / 2 / np.pi), np.float32), rows


def _shade(iris: NDArray[np.generic], seen: Mask) -> Image:
    """The brightness of the nearest iris that was seen, so that a hidden part has no edge."""
    cells = (_SHADE_CELLS, _SHADE_CELLS)
    total, weight = (
        cv2.GaussianBlur(
            cv2.resize(plane[::2, ::2].astype(np.float32), cells, interpolation=cv2.INTER_AREA),
            (0, 0),
            1.2,
        )
        for plane in (iris * seen, seen)
    )
    level = (total + 1e-4 * total.sum() / max(weight.sum(), 1e-6)) / (weight + 1e-4)
    return np.asarray(cv2.resize(level.astype(np.uint8), iris.shape[::-1]), np.uint8)
