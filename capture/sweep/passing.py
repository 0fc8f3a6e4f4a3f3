"""Bursts taken as the arm passes through their stops, each frame with its own angle."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import fmean
from typing import Self

from capture.plan import Plan, Stop
from capture.station.burst import Attempt, Burst, FrameAngle
from capture.station.station import Station
from capture.station.stream import Pair
from rig.camera import CameraRole, CameraSettings, Frame
from rig.rig import Rig
from rig.track import Track

_BUSY_SHARE = 0.7  # of the time from stop to stop; the rest lets the preview and the disk catch up
_MAX_BURST_DEG = 4.0  # a long burst slows the arm, so that its frames still belong to their stop
_HANDOVER_S = 0.08  # for the cameras' thread to finish a preview frame before a burst is due


@dataclass(frozen=True)
class Pace:
    """How fast the arm may pass through a plan's stops, and where it has to start and end."""

    speed_deg_per_s: float
    half_burst_deg: float  # from a burst's first frame to its middle
    margin_deg: float  # from a stop to where the arm can be at rest before or after it

    @classmethod
    def of(cls, plan: Plan, rig: Rig, slowed_by: float = 1.0) -> Self:
        period_s = 1 / min(rig.cameras[role].settings.frame_rate_hz for role in rig.cameras)
        gaps_deg = [upper - lower for lower, upper in pairwise(sorted(plan.angles_deg))]
        room_deg = min([_MAX_BURST_DEG, *(_BUSY_SHARE * gap_deg for gap_deg in gaps_deg)])
        speed = min(rig.arm.speed_deg_per_s, room_deg / (plan.frames * period_s)) / slowed_by
        half_burst_deg = speed * period_s * (plan.frames - 1) / 2
        return cls(speed, half_burst_deg, half_burst_deg + rig.arm.lead_in_deg(speed))

    def go_to_start(self, station: Station, stop: Stop) -> None:
        """Take the arm as near as it may stand to where a pass through this stop begins."""
        table = station.rig.profile.table
        station.go_to(max(stop.angle_deg - self.margin_deg, table.min_deg + table.run_up_deg))


class Pass:
    """One upward glide of the arm."""

    def __init__(self, station: Station, plan: Plan, pace: Pace, track: Track) -> None:
        self._station, self._plan, self._pace, self._track = station, plan, pace, track

    def clear_cameras(self, stop: Stop) -> list[CameraRole]:
        """The cameras whose view is clear for the whole burst."""
        half_deg = self._pace.half_burst_deg
        span_deg = [stop.angle_deg + offset_deg for offset_deg in (-half_deg, 0, half_deg)]
        return [
            role
            for role in self._plan.cameras
            if not any(self._station.is_blocked(role, angle_deg) for angle_deg in span_deg)
        ]

    def approach(self, stop: Stop, is_called_off: Callable[[], bool]) -> bool:
        """Wait until the stop's burst is nearly due. False if the pass was called off first."""
        slice_deg = self._pace.speed_deg_per_s * _HANDOVER_S
        due_deg = stop.angle_deg - self._pace.half_burst_deg - slice_deg
        at_deg = self._station.rig.arm.last_angle_deg
        while not is_called_off():
            if at_deg >= due_deg:
                return True
            at_deg = min(at_deg + slice_deg, due_deg)
            self._track.wait_until(at_deg)
        return False

    def take(self, stop: Stop, on_pair: Callable[[Pair], None]) -> Callable[[], Attempt]:
        """Take the bursts. Returns a function that awaits their angles and gives the attempt."""
        plan, station = self._plan, self._station
        first_deg = stop.angle_deg - self._pace.half_burst_deg
        began_s, pairs = station.take_pairs(
            plan.frames, plan.cameras, on_pair, lambda: self._track.wait_until(first_deg)
        )
        settings = {role: station.rig.cameras[role].settings for role in plan.cameras}
        clear = self.clear_cameras(stop)

        def attempt() -> Attempt:
            bursts = {
                role: Burst(
                    settings[role],
                    [pair[role] for pair in pairs],
                    self._angles(_timed_frames(pairs, role, settings[role]), settings[role]),
                    blocked=role not in clear,
                )
                for role in plan.cameras
            }
            angles = (bursts.get("moving") or bursts["fixed"]).angles
            middle_deg = round(fmean(angle.angle_deg for angle in angles), 3)
            return Attempt(stop, middle_deg, began_s, bursts, in_motion=True)

        return attempt

    def _angles(self, frames: Iterable[Frame], settings: CameraSettings) -> list[FrameAngle]:
        """The middle and half the width of the angles that the arm can have had, mid-exposure."""
        half_exposure_s = settings.exposure_ms / 2e3
        angles = []
        for frame in frames:
            began_by_s = frame.exposed_before_s or frame.host_time_s - 2 * half_exposure_s
            early = self._track.angle_at(frame.exposed_after_s + half_exposure_s)
            late = self._track.angle_at(began_by_s + half_exposure_s)
            least_deg = early.angle_deg - early.uncertainty_deg
            most_deg = late.angle_deg + late.uncertainty_deg
            middle_deg, half_width_deg = (least_deg + most_deg) / 2, abs(most_deg - least_deg) / 2
            angles.append(FrameAngle(round(middle_deg, 3), round(half_width_deg, 3)))
        return angles


def _timed_frames(pairs: Sequence[Pair], role: CameraRole, settings: CameraSettings) -> list[Frame]:
    """The frames whose times to use: in a cabled pair, the moving camera's are the more exact."""
    is_cabled = settings.pairing == "cable" and "moving" in pairs[0]
    return [pair["moving" if is_cabled else role] for pair in pairs]
