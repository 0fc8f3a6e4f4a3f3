"""Boundaries that an operator corrected, and what they mean for the rest of their burst."""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
from numpy.typing import NDArray

from capture.errors import CaptureError
from capture.study.folder import Study
from processing.errors import InputError, UnusableImageError
from processing.geometry import Boundaries, Ellipse, Image, Lid
from processing.manifest.corrections import SUFFIX as SUFFIX
from processing.manifest.corrections import read_boundaries, store_boundaries

# As shares of the iris's radius.
_AGREEING_WITHIN = 0.025  # about as near as a hand can drag an ellipse
_SEARCHED_SHIFT = 0.5


def frame_key(take_number: int, camera: str, index: int) -> str:
    """A frame's key among the corrections. It names the take, so a retake inherits none."""
    return f"{take_number}/{camera}/{index}"


def read_corrections(session_file: Path) -> dict[str, Boundaries]:
    """A session's corrections by `frame_key`. Raises `CaptureError` if their file is damaged."""
    try:
        return read_boundaries(session_file.with_suffix(SUFFIX))
    except InputError as error:
        raise CaptureError(str(error)) from error


def correct(session_file: Path, key: str, boundaries: Boundaries | None) -> None:
    """Store one frame's boundaries; `None` returns it to automatic segmentation."""
    study = Study.holding(session_file)
    with study.admitting(session_file.resolve().parent.name) if study else nullcontext():
        if not (session_file.exists() or session_file.with_suffix(".parts").exists()):
            raise CaptureError(f"{session_file} is no longer in the study.")
        read_corrections(session_file)
        store_boundaries(session_file.with_suffix(SUFFIX), key, boundaries)


def carried_over(
    corrected: Boundaries, source: Image, target: Image, automatic: Callable[[Image], Boundaries]
) -> Boundaries | None:
    """The boundaries for `target`, given those that were corrected on `source` in the same burst.

    What misled the segmenter in one frame usually does so in the next, so the correction follows
    the eye's movement. Where the `automatic` ellipses agree with it they stay, being the finer.
    `None` means that the frame needs no help.
    """
    carried = moved(corrected, *_movement_px(corrected.iris, source, target))
    try:
        found = automatic(target)
    except UnusableImageError:
        return carried
    gap_px = max(found.pupil.gap_px(carried.pupil), found.iris.gap_px(carried.iris))
    if gap_px > _AGREEING_WITHIN * carried.iris.radius_px:
        return carried
    has_lids = carried.upper_lid or carried.lower_lid
    return replace(carried, pupil=found.pupil, iris=found.iris) if has_lids else None


def moved(known: Boundaries, right_px: float, down_px: float) -> Boundaries:
    """The same ellipses and lids, elsewhere in the image."""
    pupil, iris = (each.moved(right_px, down_px) for each in (known.pupil, known.iris))
    upper, lower = (
        lid and _moved_lid(lid, right_px, down_px) for lid in (known.upper_lid, known.lower_lid)
    )
    return Boundaries(pupil, iris, None, upper, lower)


def _moved_lid(lid: Lid, right_px: float, down_px: float) -> Lid:
    c = (lid.a * right_px - lid.b) * right_px + lid.c + down_px
    return Lid(lid.a, lid.b - 2 * lid.a * right_px, c)


def _movement_px(iris: Ellipse, source: Image, target: Image) -> tuple[float, float]:
    """How far right and down the iris moved, by correlation, to a fraction of a pixel."""
    inner, outer = iris.box(source, -0.3), iris.box(target, _SEARCHED_SHIFT - 0.3)
    if min(source[inner].shape) < 8:
        return 0.0, 0.0
    likeness = cv2.matchTemplate(target[outer], source[inner], cv2.TM_CCOEFF_NORMED)
    column, row = cv2.minMaxLoc(likeness)[3]
    return (
        _peak(likeness[row], column) + outer[1].start - inner[1].start,
        _peak(likeness[:, column], row) + outer[0].start - inner[0].start,
    )


def _peak(values: NDArray[Any], at: int) -> float:
    """The top of the parabola through the greatest value and its two neighbours."""
    if not 0 < at < len(values) - 1:
        return float(at)
    before, top, after = map(float, values[at - 1 : at + 2])
    bend = before - 2 * top + after
    return at + (before - after) / (2 * bend) if bend else float(at)
