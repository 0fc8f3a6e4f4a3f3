"""The angle between the eye's axis and the camera, from the image alone."""

import math
from collections.abc import Sequence

import numpy as np

from processing.segmentation import Segmentation

# The cornea makes a pupil look rounder than a tilted disc (Mathur, Gehrmann and Atchison 2013).
_CORNEA_FACTOR = 1.121
_ROUNDNESS_DOUBT = 0.04  # no pupil is a true circle

_LEAST_SPAN_DEG = 40
_SCALE_TOLERANCE = 0.17
_JUMP_TOLERANCE_DEG = 6.5
_OFFSET_TOLERANCE_DEG = 17  # angle kappa, and a head that is not quite square to the rig


def estimate_gaze_deg(eye: Segmentation) -> float:
    """Signed like the table's angle, from which it differs by angle kappa.

    The network gives the side, and tells small angles apart, where a pupil's shape barely changes.
    It has seen only simulated eyes, so it may not contradict that shape, which is plain optics.
    """
    roundness = min(eye.pupil.rx, eye.pupil.ry) / eye.pupil.radius_px
    least_deg, most_deg = (
        _CORNEA_FACTOR * math.degrees(math.acos(min(roundness + doubt, 1)))
        for doubt in (_ROUNDNESS_DOUBT, -_ROUNDNESS_DOUBT)
    )
    size_deg = min(max(abs(eye.network_gaze_deg), least_deg), most_deg)
    return math.copysign(size_deg, eye.network_gaze_deg)


def check_sweep(table_deg: Sequence[float], segmentations: Sequence[Segmentation]) -> str | None:
    """How one eye's moving-camera images disagree with the table's readings, if they do."""
    if len(table_deg) < 3 or np.ptp(table_deg) < _LEAST_SPAN_DEG:
        return None
    order = np.argsort(table_deg)
    table = np.array(table_deg)[order]
    gaze = np.array([estimate_gaze_deg(eye) for eye in segmentations])[order]
    scale, offset_deg = np.polyfit(table, gaze, 1)
    if scale < -0.3:
        return "the images turn the opposite way to the table: its direction is reversed"
    if abs(scale - 1) > _SCALE_TOLERANCE:
        return f"the images turn {scale:.2f}° for each degree of the table: its scale is wrong"
    return None
