"""A rotary table with speed, acceleration, backlash, end stops and an output for the lamp."""

import dataclasses
import math
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from rig.clock import Clock
from rig.errors import CancelledError, TableError, ZeroLostError
from rig.profile import TableProfile
from rig.sim.scene import Scene
from rig.table import SIGN_OF_SIDE, EndStop, Glide, PositionReport, Side, end_stop_error

BACKLASH_DEG = 0.3
END_STOP_DEG = 60.0
POLL_S = 0.02
REPORT_PERIOD_S = 0.2
REPLY_S = 0.01


@dataclass(frozen=True)
class _Move:
    """The motor's travel: speed up, cruise, slow down."""

    start_s: float
    from_deg: float
    to_deg: float
    arm_deg: float  # where the arm stood at the start, within the backlash of the motor
    speed_deg_per_s: float
    acceleration_deg_per_s2: float
    cut_s: float = math.inf  # when an end stop ends it dead

    @property
    def rest_s(self) -> float:
        return min(self.end_s, self.cut_s)

    @property
    def rest_deg(self) -> float:
        return self.motor_at(math.inf)

    @property
    def ramp_s(self) -> float:
        unlimited_s = math.sqrt(abs(self.to_deg - self.from_deg) / self.acceleration_deg_per_s2)
        return min(self.speed_deg_per_s / self.acceleration_deg_per_s2, unlimited_s)

    @property
    def end_s(self) -> float:
        if self.to_deg == self.from_deg:
            return self.start_s
        peak_deg_per_s = self.ramp_s * self.acceleration_deg_per_s2
        return self.start_s + self.ramp_s + abs(self.to_deg - self.from_deg) / peak_deg_per_s

    def motor_at(self, time_s: float) -> float:
        time_s = min(time_s, self.cut_s)
        gone_s, left_s = max(time_s - self.start_s, 0), self.end_s - time_s
        if left_s <= 0:
            return self.to_deg
        rate = math.copysign(self.acceleration_deg_per_s2, self.to_deg - self.from_deg)
        if left_s < self.ramp_s:
            return self.to_deg - rate * left_s**2 / 2
        ramped_s = min(gone_s, self.ramp_s)
        return self.from_deg + rate * ramped_s * (gone_s - ramped_s / 2)

    def arm_at(self, time_s: float) -> float:
        """Pushed upward the arm agrees with the motor; pulled down it trails by the backlash."""
        motor_deg = self.motor_at(time_s)
        return min(max(self.arm_deg, motor_deg), motor_deg + BACKLASH_DEG)

    def braked(self, time_s: float) -> _Move:
        """The same start, ending where the motor comes to rest if it begins to slow now."""
        if time_s >= min(self.end_s - self.ramp_s, self.cut_s):
            return self
        rate = math.copysign(self.acceleration_deg_per_s2, self.to_deg - self.from_deg)
        rest_deg = self.motor_at(time_s) + rate * min(time_s - self.start_s, self.ramp_s) ** 2 / 2
        return dataclasses.replace(self, to_deg=rest_deg)


@dataclass(frozen=True)
class _SimulatedGlide:
    """Reports are worked out when they are asked for, so a virtual clock needs no thread."""

    report: Callable[[float], Sequence[PositionReport]]
    await_arrival: Callable[[], object]

    def reports(self, until_s: float) -> Sequence[PositionReport]:
        return self.report(until_s)

    def wait(self) -> None:
        self.await_arrival()


class SimulatedTable:
    """Starts zeroed, at 0°. Set `cut_wire`, or call `trip_end_stop`, to cause those faults."""

    def __init__(self, profile: TableProfile, clock: Clock, scene: Scene) -> None:
        self.speed_deg_per_s = profile.speed_deg_per_s
        self.acceleration_deg_per_s2 = profile.acceleration_deg_per_s2
        self.cut_wire = False
        self._profile = profile
        self._clock = clock
        self._scene = scene
        self._lock = threading.Lock()
        self._is_open = False
        self._halted = False
        self._zero_deg = 0.0  # the motor's position that is reported as 0°
        self._move = _Move(
            clock.now_s(), 0.0, 0.0, 0.0, profile.speed_deg_per_s, profile.acceleration_deg_per_s2
        )
        self._end_stop_deg = max(END_STOP_DEG, profile.max_deg + 5, 5 - profile.min_deg)

    @property
    def is_zeroed(self) -> bool:
        return self._scene.has_zero and not self.end_stop

    @property
    def last_angle_deg(self) -> float:
        return self._in_steps(self._move.motor_at(self._clock.now_s()) - self._zero_deg)

    @property
    def end_stop(self) -> EndStop | None:
        true_deg = self.true_angle_deg(self._clock.now_s())
        if abs(true_deg) >= self._end_stop_deg - 1e-6:
            return "right" if true_deg * self._scene.table_scale > 0 else "left"
        return "unknown" if self.cut_wire else None

    def true_angle_deg(self, time_s: float) -> float:
        """Where the camera really is, which no controller can report."""
        return self._true_deg(self._move, time_s)

    def is_moving(self, time_s: float) -> bool:
        return time_s < self._move.rest_s

    def turn_by_hand(self, angle_deg: float) -> None:
        """Put the arm there at once, as the operator of a table without a motor does."""
        self._place(angle_deg)
        self._scene.moves += 1

    def trip_end_stop(self, side: Side) -> None:
        """As if somebody had pushed the arm against it."""
        true_deg = SIGN_OF_SIDE[side] * self._end_stop_deg
        self._scene.lost_deg += self.true_angle_deg(self._clock.now_s()) - true_deg

    def open(self, cancel: threading.Event) -> None:
        self._is_open = True

    def close(self) -> None:
        self.halt()
        self._is_open = False

    def home(self, cancel: threading.Event) -> None:
        if (home_deg := self._profile.home_deg) is None:
            raise TableError("The simulated table cannot home (table.home_deg is unset).")
        self._require_clear()
        self._scene.has_zero = False
        short_of_switch_deg = math.copysign(min(abs(home_deg), self._end_stop_deg - 2), home_deg)
        self._travel(short_of_switch_deg + self._scene.lost_deg, cancel)
        self._place(short_of_switch_deg)
        self._zero_deg, self._scene.lost_deg, self._scene.has_zero = 0.0, 0.0, True

    def set_zero(self) -> None:
        self._require_clear()
        self._zero_deg, self._scene.has_zero = self._move.rest_deg, True

    def read_angle_deg(self) -> float:
        self._require_clear()
        if not self.is_zeroed:
            raise ZeroLostError("The simulated table has lost its zero. Set zero again.")
        return self.last_angle_deg

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        self.read_angle_deg()
        self._travel(self._zero_deg + self._in_steps(angle_deg), cancel)
        return self.read_angle_deg()

    def jog(self, by_deg: float, cancel: threading.Event) -> None:
        self._require_clear()
        self._travel(self._move.rest_deg + self._in_steps(by_deg), cancel)
        self._require_clear()

    def start_glide(
        self, angle_deg: float, speed_deg_per_s: float, cancel: threading.Event
    ) -> Glide:
        self.read_angle_deg()
        self._start(self._zero_deg + self._in_steps(angle_deg), speed_deg_per_s, cancel)
        move, zero_deg = self._move, self._zero_deg
        covered_s = move.start_s  # reports up to here came before any fault

        def report(until_s: float) -> list[PositionReport]:
            nonlocal move, covered_s
            if self._move.start_s == move.start_s:
                move = self._move  # which may have been braked
                if not move.start_s < until_s <= covered_s:
                    self.read_angle_deg()
                    covered_s = self._clock.now_s()
            periods = (max(covered_s, until_s + REPORT_PERIOD_S) - move.start_s) // REPORT_PERIOD_S
            times_s = [move.start_s + count * REPORT_PERIOD_S for count in range(int(periods) + 1)]
            return [
                PositionReport(
                    self._in_steps(move.motor_at(time_s) - zero_deg),
                    time_s - REPLY_S / 2,
                    time_s + REPLY_S / 2,
                )
                for time_s in times_s
            ]

        def await_arrival() -> None:
            if self._halted:  # the arm is to be at rest when this returns
                self._clock.sleep(self._move.rest_s - self._clock.now_s(), threading.Event())
            report(-math.inf)
            self._wait_for_rest(cancel)
            report(-math.inf)

        return _SimulatedGlide(report, await_arrival)

    def read_end_stop(self) -> EndStop | None:
        self._require_open()
        if end_stop := self.end_stop:
            self._scene.has_zero = False
        return end_stop

    def back_off(self, by_deg: float, cancel: threading.Event) -> None:
        self._travel(self._move.rest_deg + self._in_steps(by_deg), cancel)

    def is_stopped_towards(self, by_deg: float, cancel: threading.Event) -> bool:
        if self.read_end_stop():
            return True
        self.jog(by_deg, cancel)
        return False

    def set_output(self, on: bool) -> None:
        self._require_open()
        self._scene.lamp_on = on

    def halt(self) -> None:
        with self._lock:
            self._halted = True
            self._move = self._cut_at_end_stop(self._move.braked(self._clock.now_s()))

    def _true_deg(self, move: _Move, time_s: float) -> float:
        return move.arm_at(time_s) * self._scene.table_scale - self._scene.lost_deg

    def _in_steps(self, angle_deg: float) -> float:
        return round(angle_deg * self._profile.steps_per_deg) / self._profile.steps_per_deg

    def _require_open(self) -> None:
        if not self._is_open:
            raise TableError("The simulated table is not open.")

    def _require_clear(self) -> None:
        if end_stop := self.read_end_stop():
            raise end_stop_error(end_stop)

    def _place(self, at_deg: float) -> None:
        self._move = dataclasses.replace(
            self._move, from_deg=at_deg, to_deg=at_deg, arm_deg=at_deg, cut_s=math.inf
        )

    def _travel(self, to_deg: float, cancel: threading.Event) -> None:
        self._start(to_deg, self.speed_deg_per_s, cancel)
        self._wait_for_rest(cancel)

    def _start(self, to_deg: float, speed_deg_per_s: float, cancel: threading.Event) -> None:
        self._require_open()
        self._halted = False
        self._wait_for_rest(cancel)  # a halted move may still be braking
        with self._lock:
            if cancel.is_set() or self._halted:
                raise CancelledError
            now_s, last = self._clock.now_s(), self._move
            path = (last.rest_deg, to_deg, last.arm_at(now_s))
            move = _Move(now_s, *path, speed_deg_per_s, self.acceleration_deg_per_s2)
            self._move = self._cut_at_end_stop(move)
            self._scene.moves += 1

    def _cut_at_end_stop(self, move: _Move) -> _Move:
        start_deg, end_deg = (self._true_deg(move, at_s) for at_s in (move.start_s, move.rest_s))
        outward = math.copysign(1, end_deg - start_deg)
        if end_deg * outward <= self._end_stop_deg:
            return move
        before_s, after_s = move.start_s, move.rest_s
        while after_s - before_s > 1e-6:
            middle_s = (before_s + after_s) / 2
            is_past = self._true_deg(move, middle_s) * outward >= self._end_stop_deg
            before_s, after_s = (before_s, middle_s) if is_past else (middle_s, after_s)
        return dataclasses.replace(move, cut_s=after_s)

    def _wait_for_rest(self, cancel: threading.Event) -> None:
        try:
            while not self._halted and self._clock.now_s() < self._move.rest_s:
                self._clock.sleep(POLL_S, cancel)
        except BaseException:
            self.halt()
            raise
        if self._halted:
            raise CancelledError
