"""Comparing the angles that the images show with those that the table reports."""

from collections.abc import Mapping, Sequence
from statistics import fmean, median

import numpy as np

from capture.plan import Eye, Stop
from capture.session import AngleCheck, AngleOutcome, Session
from capture.sweep.gate import assess_frame
from processing.quality import Quality
from processing.segmentation import Segmentation
from processing.segmentation.gaze import CORNEA_FACTOR, estimate_gaze_deg
from processing.segmentation.sweep_angles import (
    LEAST_SPAN_DEG,
    LEAST_STOPS,
    can_check_sweep,
    check_sweep,
)
from processing.stages import Segmenter
from rig.camera import CameraRole
from rig.profile import RigProfile

UNCHECKED = AngleCheck(
    AngleOutcome.UNCHECKED,
    "the angles were not checked against the images, which takes "
    f"{LEAST_STOPS} good stops of an eye over {LEAST_SPAN_DEG}°",
)

# The gaze differs from the table's angle by an amount that is one eye's own: angle kappa, and a
# head that is not square to the rig. Until a few stops have shown it, only gross errors stand out.
_STOPS_TO_LEARN_OFFSET = 3
_GROSS_WITH_UNKNOWN_OFFSET_DEG = 25.0
# The estimate's own error can drift by 10° in a sweep. So a stop is held against its neighbours,
# and finer errors are sought only once the whole sweep has shown how far its stops scatter.
_GROSS_DEG = 15.0
_FINEST_DEG = 7.0
_SCATTERS = 6
# The pupil's width over its height changes far more smoothly than that estimate. From 30° outward,
# a stop that is 10° out misses the others' curve by 0.06 or more.
_STOPS_FOR_A_CURVE = 5
_LEAST_WIDTH_MISFIT = 0.04
_WIDTH_SCATTERS = 4
_SURELY_BLOCKED_WITHIN_DEG = 1.0
_HAND_CAUSES = "the table was set wrongly, or the subject looked aside"


def check_angles(seen: Mapping[float, Segmentation]) -> AngleCheck:
    """The check of a whole sweep. `seen` has a good frame's boundaries for each table angle."""
    if not can_check_sweep(list(seen)):
        return UNCHECKED
    problem = check_sweep(list(seen), list(seen.values()))
    return AngleCheck(AngleOutcome.DISAGREES if problem else AngleOutcome.AGREES, problem or "")


def unblocked_stops(
    session: Session, eye: Eye, profile: RigProfile, segmenter: Segmenter | None
) -> dict[float, str]:
    """By angle, the stops at which the fixed camera sees the eye although it should be blocked.

    This shows a few degrees of error in the zero, which the gaze cannot.
    """
    found = {}
    for stop, take in session.takes.items():
        if stop.eye != eye or "fixed" not in take.bursts:
            continue
        middle = len(take.bursts["fixed"].frames) // 2
        table_deg = take.table_deg("fixed", [middle])
        off_deg = (abs(table_deg - blocked_deg) for blocked_deg in profile.fixed_view_blocked_deg)
        if min(off_deg, default=np.inf) <= _SURELY_BLOCKED_WITHIN_DEG:
            [pixels] = session.read_frames(take, "fixed", [middle])
            if assess_frame(pixels, "fixed", stop, segmenter).ok:
                found[stop.angle_deg] = (
                    f"the fixed camera sees the eye at {stop.angle_deg:+g}°, where the moving "
                    "camera should be in its way: the arm was not there, or "
                    "fixed_view_blocked_deg is wrong"
                )
    return found


class HandCheck:
    """Checks each stop of one eye on its own, since a hand can get just one of them wrong."""

    def __init__(self, seen: Mapping[float, Segmentation]) -> None:
        self._offsets_deg = {deg: estimate_gaze_deg(eye) - deg for deg, eye in seen.items()}
        self._pupils = {deg: eye.pupil for deg, eye in seen.items()}

    def problem(self, stop: Stop, qualities: Mapping[CameraRole, Sequence[Quality]]) -> str:
        """A gross error in a new burst's angle; empty if there is none, or no eye to tell by."""
        eyes = [each.segmentation for each in qualities.get("moving", ()) if each.ok]
        if not (gazes_deg := [estimate_gaze_deg(eye) for eye in eyes if eye]):
            return ""
        offset_deg = median(gazes_deg) - stop.angle_deg
        if not (problem := self._problem(stop.angle_deg, offset_deg, _GROSS_DEG)):
            self._offsets_deg[stop.angle_deg] = offset_deg
        return problem

    def misplaced(self) -> dict[float, str]:
        """By angle, the stops that stand out from the scatter of a whole sweep."""
        widths = {deg: p.half_width_px / p.half_height_px for deg, p in self._pupils.items()}
        return _odd_width(widths) | {
            angle_deg: problem
            for angle_deg, offset_deg in self._offsets_deg.items()
            if (problem := self._problem(angle_deg, offset_deg, _FINEST_DEG))
        }

    def _problem(self, angle_deg: float, offset_deg: float, finest_deg: float) -> str:
        others = sorted(self._offsets_deg.keys() - {angle_deg}, key=lambda at: abs(at - angle_deg))
        others_deg = [self._offsets_deg[at] for at in others]
        usual_deg, tolerance_deg = 0.0, _GROSS_WITH_UNKNOWN_OFFSET_DEG
        if len(others_deg) >= _STOPS_TO_LEARN_OFFSET:
            usual_deg = median(others_deg[:_STOPS_TO_LEARN_OFFSET])  # the nearest ones
            scatter_deg = fmean(abs(each - median(others_deg)) for each in others_deg)
            tolerance_deg = min(max(_SCATTERS * scatter_deg, finest_deg), _GROSS_DEG)
        if abs(error_deg := offset_deg - usual_deg) <= tolerance_deg:
            return ""
        return (
            f"the image looks like {round(angle_deg + error_deg):+d}°, not {angle_deg:+g}°: "
            + _HAND_CAUSES
        )


def _odd_width(widths: Mapping[float, float]) -> dict[float, str]:
    """The one stop, if any, whose pupil's width over its height is off the other stops' curve."""
    if len(widths) < _STOPS_FOR_A_CURVE:
        return {}
    turn, seen = np.radians(list(widths)) / CORNEA_FACTOR, np.array(list(widths.values()))
    cosine = np.column_stack([np.cos(turn), np.sin(turn)])  # of any height and any phase
    fits = []
    for index, angle_deg in enumerate(widths):
        others = np.arange(len(seen)) != index
        misfits = seen - cosine @ np.linalg.lstsq(cosine[others], seen[others])[0]
        fits.append((np.std(misfits[others], ddof=2), abs(misfits[index]), angle_deg))
    scatter, misfit, angle_deg = min(fits)  # leaving the odd one out gives the best fit
    if misfit <= max(_LEAST_WIDTH_MISFIT, _WIDTH_SCATTERS * scatter):
        return {}
    return {angle_deg: f"the pupil's shape does not fit {angle_deg:+g}°: {_HAND_CAUSES}"}
