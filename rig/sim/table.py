"""A rotary table with speed, acceleration and backlash."""

import dataclasses
import math
import threading
from dataclasses import dataclass

from rig.clock import Clock
from rig.errors import CancelledError, TableError, ZeroLostError
from rig.profile import TableProfile
from rig.sim.scene import Scene

BACKLASH_DEG = 0.3
POLL_S = 0.02


@dataclass(frozen=True)
class _Move:
    """The motor's travel: speed up, cruise, slow down."""

    start_s: float
    from_deg: float
    to_deg: float
    arm_deg: float  # where the arm stood at the start, within the backlash of the motor
    speed_deg_per_s: float
    acceleration_deg_per_s2: float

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

    def braked(self, time_s: float) -> "_Move":
        """The same start, ending where the motor comes to rest if it begins to slow now."""
        if time_s >= self.end_s - self.ramp_s:
            return self
        rate = math.copysign(self.acceleration_deg_per_s2, self.to_deg - self.from_deg)
        rest_deg = self.motor_at(time_s) + rate * min(time_s - self.start_s, self.ramp_s) ** 2 / 2
        return dataclasses.replace(self, to_deg=rest_deg)


class SimulatedTable:
    """Starts zeroed, at 0°."""

    def __init__(self, profile: TableProfile, clock: Clock, scene: Scene) -> None:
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

    @property
    def is_zeroed(self) -> bool:
        return self._scene.has_zero

    @property
    def can_home(self) -> bool:
        return self._profile.home_deg is not None

    @property
    def last_angle_deg(self) -> float:
        return self._in_steps(self._move.motor_at(self._clock.now_s()) - self._zero_deg)

    def true_angle_deg(self, time_s: float) -> float:
        """Where the camera really is, which no controller can report."""
        return self._move.arm_at(time_s) * self._scene.table_scale - self._scene.lost_deg

    def is_moving(self, time_s: float) -> bool:
        return time_s < self._move.end_s

    def open(self, cancel: threading.Event) -> None:
        self._is_open = True

    def close(self) -> None:
        self.halt()
        self._is_open = False

    def home(self, cancel: threading.Event) -> None:
        if self._profile.home_deg is None:
            raise TableError("The simulated table has no home switch (table.home_deg).")
        self._travel(self._profile.home_deg, cancel)
        self._zero_deg, self._scene.lost_deg, self._scene.has_zero = 0.0, 0.0, True

    def set_zero(self) -> None:
        self._require_open()
        self._zero_deg, self._scene.has_zero = self._move.to_deg, True

    def read_angle_deg(self) -> float:
        self._require_open()
        if not self.is_zeroed:
            raise ZeroLostError("The simulated table has lost its zero. Set zero again.")
        return self.last_angle_deg

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        self.read_angle_deg()
        self._travel(self._zero_deg + self._in_steps(angle_deg), cancel)
        return self.read_angle_deg()

    def jog(self, by_deg: float, cancel: threading.Event) -> None:
        self._travel(self._move.to_deg + self._in_steps(by_deg), cancel)

    def halt(self) -> None:
        with self._lock:
            self._halted = True
            self._move = self._move.braked(self._clock.now_s())

    def _in_steps(self, angle_deg: float) -> float:
        return round(angle_deg * self._profile.steps_per_deg) / self._profile.steps_per_deg

    def _require_open(self) -> None:
        if not self._is_open:
            raise TableError("The simulated table is not open.")

    def _travel(self, to_deg: float, cancel: threading.Event) -> None:
        self._require_open()
        self._halted = False
        self._wait_for_rest(cancel)  # a halted move may still be braking
        with self._lock:
            if cancel.is_set() or self._halted:
                raise CancelledError
            now_s, last = self._clock.now_s(), self._move
            self._move = dataclasses.replace(
                last, start_s=now_s, from_deg=last.to_deg, to_deg=to_deg, arm_deg=last.arm_at(now_s)
            )
            self._scene.moves += 1
        self._wait_for_rest(cancel)

    def _wait_for_rest(self, cancel: threading.Event) -> None:
        try:
            while not self._halted and self._clock.now_s() < self._move.end_s:
                self._clock.sleep(POLL_S, cancel)
        except BaseException:
            self.halt()
            raise
        if self._halted:
            raise CancelledError
