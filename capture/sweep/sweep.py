"""Taking a run of stops, while earlier ones are judged and written."""

import math
from collections import deque
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

from capture.plan import Plan, Stop
from capture.station.burst import Attempt
from capture.station.station import Station
from capture.sweep.events import Approaching, Listener, ReopeningCameras
from capture.sweep.judge import MAX_ANGLE_UNCERTAINTY_DEG, DueStop, Judge
from capture.sweep.passing import Pace, Pass
from rig.errors import CameraError

# The first verdicts are usually in when a burst ends, and then a retake costs no motion. If they
# take longer than this and no frame has failed yet, the table goes on, and comes back if need be.
VERDICT_GRACE_S = 0.1
_UNTIL_DONE_S = 3600.0
_MAX_UNJUDGED_FRAMES = 100  # a gate that falls this far behind holds the arm, to bound the memory
_STOPS_THAT_PROVE_A_PACE = 3
_SLOWING_STEP = 1.25
_MAX_SLOWING = 4.0  # beyond this, stopping is quicker


class Sweep:
    """Takes one list of stops. However it ends, those that have passed the gate are saved."""

    def __init__(self, station: Station, plan: Plan, judge: Judge, notify: Listener) -> None:
        self._station, self._plan, self._judge, self._notify = station, plan, judge, notify
        self._todo: deque[DueStop] = deque()
        self._standing_at: Stop | None = None
        self._slowed_by = 1.0

    def take(self, stops: Sequence[Stop], *, in_motion: bool) -> None:
        """Take the stops in their order, or in ascending order if `in_motion`."""
        ordered = sorted(stops, key=lambda stop: stop.angle_deg) if in_motion else stops
        self._todo.extend(DueStop(stop, may_pass=in_motion) for stop in ordered)
        if hand := self._station.rig.arm.hand:
            hand.halt()  # the arm may not be where it was last said to be, so ask for the angle
        self._station.is_sweeping = True
        try:
            with self._judge:
                self._take_all()
        finally:
            self._station.is_sweeping = False

    def _take_all(self) -> None:
        try:
            while self._todo or self._judge.verdicts:
                self._collect_verdicts(leaving=1 if self._todo else 0)
                if self._todo:
                    self._take_next()
        except BaseException:
            self._station.rig.arm.halt()
            for verdict in self._judge.verdicts:
                verdict.result()  # a failure there is the cause, and is raised instead
            raise
        finally:
            self._station.light(False)

    def _collect_verdicts(self, *, leaving: float) -> bool:
        """Wait until at most `leaving` verdicts are pending. Returns whether any needs a retake."""
        verdicts, retakes = self._judge.verdicts, []
        while verdicts and (verdicts[0].done() or len(verdicts) > leaving):
            if retake := verdicts.popleft().result():
                retakes.append(retake)
        self._todo.extendleft(reversed(retakes))
        return bool(retakes)

    def _take_next(self) -> None:
        try:
            if pace := self._pace_of_next():
                self._pass_through(pace)
            else:
                self._stand_at(self._todo[0])
        except CameraError as fault:
            if self._todo[0].after_reopening:
                raise
            self._todo[0] = replace(self._todo[0], after_reopening=True)
            self._standing_at = None
            self._reopen_cameras(fault)

    def _reopen_cameras(self, fault: CameraError) -> None:
        self._notify(ReopeningCameras(str(fault)))
        try:
            self._station.recover()
        except CameraError as again:
            raise CameraError(f"{fault}\nReopening did not help: {again}") from fault

    def _stand_at(self, due: DueStop) -> None:
        station, plan, stop = self._station, self._plan, due.stop
        hand = station.rig.arm.hand
        settle_s = plan.settle_s
        if hand and due.was_misplaced:
            hand.halt()  # so that the angle is asked for again
        elif stop == self._standing_at:
            settle_s = max(due.not_before_s - station.rig.clock.now_s(), 0.0)
        clear = [role for role in plan.cameras if not station.is_blocked(role, stop.angle_deg)]
        assessments = self._judge.begin(stop, clear)
        self._notify(Approaching(stop))
        exposure = station.expose(
            stop.angle_deg,
            settle_s=settle_s,
            frames=plan.frames,
            cameras=plan.cameras,
            on_pair=assessments.add,
        )
        self._standing_at = self._todo.popleft().stop
        attempt = Attempt(
            stop, exposure.reported_deg, exposure.settled_s, exposure.bursts, due.number
        )
        self._judge.decide(due, lambda: attempt, assessments)
        station.rig.clock.wait_for(assessments.early, VERDICT_GRACE_S)
        stays = hand or assessments.any_failed  # coming back would cost more than waiting
        station.rig.clock.wait_for(self._judge.verdicts, _UNTIL_DONE_S if stays else 0.0)

    def _pace_of_next(self) -> Pace | None:
        """The pace at which to pass the next stop; None if it is to be taken standing still."""
        if not self._todo[0].may_pass or self._slowed_by > _MAX_SLOWING:
            return None
        pace = Pace.of(self._plan, self._station.rig, self._slowed_by)
        return pace if self._can_pass(self._todo[0], pace) else None

    def _can_pass(self, due: DueStop, pace: Pace) -> bool:
        limits, angle_deg = self._station.rig.profile.table, due.stop.angle_deg
        has_room = limits.min_deg + pace.margin_deg <= angle_deg <= limits.max_deg - pace.margin_deg
        return due.may_pass and has_room

    def _pass_through(self, pace: Pace) -> None:
        """Glide through the next stops, until they end or a pause or a retake cuts in."""
        station, todo = self._station, self._todo
        run = list(takewhile(lambda due: self._can_pass(due, pace), todo))
        from_deg = run[0].stop.angle_deg - pace.margin_deg
        to_deg = run[-1].stop.angle_deg + pace.margin_deg
        max_pending = math.ceil(_MAX_UNJUDGED_FRAMES / self._plan.frames / len(self._plan.cameras))
        verdicts = self._judge.verdicts

        def is_called_off() -> bool:
            station.rig.clock.wait_for(verdicts, 0.0)
            needs_retake = self._collect_verdicts(leaving=math.inf)
            return needs_retake or station.paused or len(verdicts) > max_pending

        self._standing_at = None
        station.hold_while_paused()
        if station.rig.lamp.is_switched and station.rig.lamp.state != "on":
            pace.go_to_start(station, run[0].stop)  # in the dark
        station.light(True)
        with station.rig.arm.glide(from_deg, to_deg, station.cancel, pace.speed_deg_per_s) as track:
            passing = Pass(station, self._plan, pace, track)
            for due in run:
                self._notify(Approaching(due.stop))
                if not passing.approach(due.stop, is_called_off):
                    track.brake()
                    break
                self._take_in_passing(passing, due)
        self._collect_verdicts(leaving=0)  # a blink can spoil several stops that lie close
        self._slow_down_if_missed([due.stop for due in run])

    def _slow_down_if_missed(self, run: Sequence[Stop]) -> None:
        """Slow the arm if a pass missed its first stops, or its angles were too uncertain."""
        missed = {each.stop: deg for each in self._todo if (deg := each.missed_with_deg)}
        if missed:
            came_early = any(stop in missed for stop in run[:_STOPS_THAT_PROVE_A_PACE])
            needed = min(missed.values()) / (0.9 * MAX_ANGLE_UNCERTAINTY_DEG)
            self._slowed_by *= min(max(needed, _SLOWING_STEP if came_early else 1.0), 2.0)

    def _take_in_passing(self, passing: Pass, due: DueStop) -> None:
        assessments = self._judge.begin(due.stop, passing.clear_cameras(due.stop))
        attempt = passing.take(due.stop, assessments.add)
        self._todo.popleft()
        self._judge.decide(due, attempt, assessments)
