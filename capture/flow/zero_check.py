"""What the cameras say about a zero, before the arm is trusted with a wide swing.

At 0° the moving camera sees the eye from the front, and stands in the fixed camera's way.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from statistics import median

import numpy as np

from capture.station.station import Station
from processing.quality import Quality, assess
from processing.segmentation.gaze import estimate_gaze_deg
from processing.stages import Segmenter
from rig.camera import Frame

_FRAMES, _SETTLE_S = 3, 0.2
_TRIES = 2  # the second is for a blink
_MAX_GAZE_DEG = 20  # angle kappa, a head not quite square to the rig, and the estimate's error
_BLOCKED_BRIGHTNESS = 0.5  # of the moving camera's picture, at most: the lamp lights only the face


class ZeroVerdict(Enum):
    CONFIRMED = auto()
    UNKNOWN = auto()
    SUSPECT = auto()  # a wrong zero would look like this, but other things would too
    WRONG = auto()


@dataclass(frozen=True)
class ZeroCheck:
    verdict: ZeroVerdict
    cause: str = ""


def check_zero(station: Station, segmenter: Segmenter | None = None) -> ZeroCheck:
    """Take a few frames of the seated volunteer at 0°."""
    for _ in range(_TRIES):
        bursts = station.expose(0.0, settle_s=_SETTLE_S, frames=_FRAMES).bursts
        must_be_blocked = "fixed" in bursts and station.is_blocked("fixed", 0.0)
        check = _judge(
            bursts["moving"].frames, bursts["fixed"].frames if must_be_blocked else (), segmenter
        )
        if check.verdict is not ZeroVerdict.UNKNOWN:
            break
    return check


def _judge(
    moving: Sequence[Frame], fixed: Sequence[Frame], segmenter: Segmenter | None
) -> ZeroCheck:
    """Judge frames taken at 0°. `fixed` is empty unless that camera should be blocked there."""
    looks_clear = bool(fixed) and _brightness(fixed) > _BLOCKED_BRIGHTNESS * _brightness(moving)
    fixed_views = _assessed(fixed, segmenter)
    if any(view.ok for view in fixed_views):
        return ZeroCheck(
            ZeroVerdict.WRONG,
            "The zero is wrong: the fixed camera sees the eye at 0°, where the moving camera "
            "should be in its way. If it never is on this rig, correct fixed_view_blocked_deg.",
        )
    # With no iris texture to prove it, something round on the moving camera could pass for an eye.
    if looks_clear and any(view.segmentation for view in fixed_views):
        return ZeroCheck(
            ZeroVerdict.SUSPECT,
            "The fixed camera seems to see the eye at 0°, where the moving camera should be in "
            "its way.",
        )
    eyes = [view.segmentation for view in _assessed(moving, segmenter) if view.segmentation]
    if not eyes:
        return ZeroCheck(ZeroVerdict.UNKNOWN, "The moving camera sees no eye.")
    if (gaze_deg := median(abs(estimate_gaze_deg(eye)) for eye in eyes)) > _MAX_GAZE_DEG:
        return ZeroCheck(
            ZeroVerdict.SUSPECT,
            f"At 0° the eye is turned about {gaze_deg:.0f}° from the moving camera. The zero is "
            "wrong, or the volunteer is not looking at the fixation target.",
        )
    # A fixed camera that is out of focus finds no eye either, though its view is clear.
    if looks_clear:
        return ZeroCheck(
            ZeroVerdict.UNKNOWN,
            "The fixed camera's picture is not dark, so the moving camera may not be in its way.",
        )
    return ZeroCheck(ZeroVerdict.CONFIRMED)


def _assessed(frames: Sequence[Frame], segmenter: Segmenter | None) -> list[Quality]:
    return [assess(frame.pixels, segmenter=segmenter) for frame in frames]


def _brightness(frames: Sequence[Frame]) -> float:
    return float(np.median(frames[-1].pixels[::8, ::8]))
