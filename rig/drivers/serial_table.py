"""What every stepper controller needs around its dialect: supervision, braking and a zero."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from rig.drivers.serial_link import SerialLink
from rig.errors import CancelledError, TableError, ZeroLostError
from rig.profile import TableProfile

REPLY_TIMEOUT_S = 2.5  # long enough for a rebooting controller to say so
_POLL_S = 0.2  # GRBL's makers advise at most five reports a second
_CLOSE_POLL_S = 0.02  # only for a moment, when the table is about to stop


class Report(NamedTuple):
    steps: int
    moving: bool


class SerialTable(ABC):
    """A controller only counts steps, so the zero is an offset that is kept here.

    Any fault voids it: a reboot can hide behind silence or garbage, and a wrong zero would label
    frames wrongly and move the limits towards the volunteer.
    """

    _brake: bytes  # slows to a stop and keeps the position
    _kill: bytes  # stops dead

    def __init__(self, profile: TableProfile, factory_baud: int) -> None:
        self._profile = profile
        self._link = SerialLink(profile.port, profile.baud or factory_baud)
        self._steps_per_deg = profile.steps_per_deg * (-1 if profile.reversed else 1)
        self._tolerance_steps = math.ceil(profile.steps_per_deg / 1000)  # reports have 3 decimals
        self._speed_deg_per_s = profile.speed_deg_per_s
        self._acceleration_deg_per_s2 = profile.acceleration_deg_per_s2
        self._talking = threading.RLock()
        self._halted = False
        self._cancel: threading.Event | None = None
        self._is_open = self._in_step = self._is_zeroed = False
        self._steps = self._zero_steps = 0

    @abstractmethod
    def _greet(self) -> None:
        """Bring a controller in any state to rest, and check its settings."""

    @abstractmethod
    def _report(self) -> Report:
        """A fresh report. Raises on a reboot, an alarm, garbage or silence."""

    @abstractmethod
    def _start_move(self, steps: int) -> None:
        """Send one absolute move, without waiting for anything."""

    @abstractmethod
    def _seek_home(self) -> None: ...

    @property
    def is_zeroed(self) -> bool:
        return self._is_zeroed

    @property
    def can_home(self) -> bool:
        return self._profile.home_deg is not None

    @property
    def last_angle_deg(self) -> float:
        return (self._steps - self._zero_steps) / self._steps_per_deg + 0.0  # never -0.0

    def open(self, cancel: threading.Event) -> None:
        self.close()
        self._is_open = True
        try:
            with self._operation(cancel):
                self._zero_steps = self._steps
        except BaseException:
            self.close()
            raise

    def close(self) -> None:
        self.halt()
        with self._talking:
            self._is_open = self._in_step = self._is_zeroed = False
            self._link.close()

    def halt(self) -> None:
        self._halted = True
        with suppress(TableError):  # closed, or unplugged: the pending move reports that
            self._link.write(self._brake)

    def set_zero(self) -> None:
        with self._operation(threading.Event()):
            self._zero_steps = self._steps = self._report().steps
            self._is_zeroed = True

    def home(self, cancel: threading.Event) -> None:
        if self._profile.home_deg is None:
            raise TableError("The table has no home switch (table.home_deg). Set zero by hand.")
        with self._operation(cancel):
            self._is_zeroed = False
            self._in_step = False  # until homing has succeeded
            self._seek_home()
            self._zero_steps = self._steps - self._to_steps(self._profile.home_deg)
            self._in_step = self._is_zeroed = True

    def read_angle_deg(self) -> float:
        self._require_zero()
        with self._operation(None):
            self._confirm_at_rest()
            return self.last_angle_deg

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        self._require_zero()
        with self._operation(cancel):
            self._confirm_at_rest()
            self._move(self._zero_steps + self._to_steps(angle_deg))
            return self.last_angle_deg

    def jog(self, by_deg: float, cancel: threading.Event) -> None:
        with self._operation(cancel):
            self._confirm_at_rest()
            self._move(self._steps + self._to_steps(by_deg))

    def _to_steps(self, angle_deg: float) -> int:
        return round(angle_deg * self._steps_per_deg)

    def _require_zero(self) -> None:
        if not self._is_zeroed:
            raise ZeroLostError(
                "The table has no zero. Have the volunteer sit back, then set zero."
            )

    @contextmanager
    def _operation(self, cancel: threading.Event | None) -> Iterator[None]:
        """Hold the port, having reconnected if a fault left the conversation out of step."""
        with self._talking:
            if not self._is_open:
                raise TableError(f"{self._link.name} is not open.")
            self._halted = False
            self._cancel = cancel
            try:
                if not self._in_step:
                    self._is_zeroed = False
                    self._link.close()
                    self._link.open()
                    self._greet()
                    self._steps = self._report().steps
                    self._in_step = True
                yield
            except TableError:
                self._in_step = self._is_zeroed = False
                raise

    def _raise_if_stopped(self) -> None:
        if self._cancel is not None and (self._cancel.is_set() or self._halted):
            raise CancelledError

    def _waiting(self, timeout_s: float = REPLY_TIMEOUT_S) -> Iterator[None]:
        """Drive a loop that waits for a reply, until it is stopped or the time is up."""
        deadline_s = time.perf_counter() + timeout_s
        while time.perf_counter() < deadline_s:
            self._raise_if_stopped()
            yield

    def _confirm_at_rest(self) -> None:
        report = self._report()
        if report.moving or report.steps != self._steps:
            raise ZeroLostError(
                f"{self._link.name} changed its position unasked, so it was reset or moved by "
                "hand. Have the volunteer sit back, then set zero."
            )

    def _move(self, steps: int) -> None:
        if steps == self._steps:
            return
        with self._motion():
            self._start_move(steps)
        self._follow(steps)
        if abs(self._steps - steps) > self._tolerance_steps:
            short_deg = abs((steps - self._steps) / self._steps_per_deg)
            raise ZeroLostError(
                f"The table stopped {short_deg:.2f}° short: an end stop, the stop switch or a "
                "controller reset. Have the volunteer sit back, clear the way, then set zero."
            )

    @contextmanager
    def _motion(self) -> Iterator[None]:
        """Send a command that starts motion. A halt either prevents it or comes after it."""
        with self._braking_on_failure(), self._link.writing:
            self._raise_if_stopped()
            yield

    def _follow(self, farthest_steps: int) -> None:
        """Watch a move until it ends. It must stay between its start and `farthest_steps`."""
        with self._braking_on_failure():
            low, high = sorted((self._steps, farthest_steps))
            expected_s = self._travel_s(abs((high - low) / self._steps_per_deg))
            due_s = time.perf_counter() + expected_s
            while True:
                left_s = due_s - time.perf_counter()
                close = -_POLL_S < left_s <= 0
                for _ in self._waiting(_CLOSE_POLL_S if close else min(_POLL_S, abs(left_s))):
                    time.sleep(0.005)
                self._steps, moving = self._report()
                if not low - self._tolerance_steps <= self._steps <= high + self._tolerance_steps:
                    raise ZeroLostError(
                        f"{self._link.name} reports a position off its path, so it was reset or "
                        "misread a command. Have the volunteer sit back, then set zero."
                    )
                if not moving:
                    self._raise_if_stopped()
                    return
                if -left_s > REPLY_TIMEOUT_S + expected_s / 2:
                    raise TableError(
                        f"The table is still moving, long after the {expected_s:.1f} s that the "
                        "move should take. Check the controller's speed and acceleration."
                    )

    @contextmanager
    def _braking_on_failure(self) -> Iterator[None]:
        try:
            yield
        except TableError:
            self._stop_unseen()
            raise
        except BaseException:
            self._stop_and_see()
            raise

    def _stop_and_see(self) -> None:
        """Brake until the table is seen at rest, which keeps the zero."""
        self._cancel = None
        try:
            previous = None
            for _ in self._waiting(REPLY_TIMEOUT_S + self._braking_s()):
                # Again and again: GRBL ignores a brake that overtakes the move it is meant for.
                self._link.write(self._brake)
                report = self._report()
                self._steps = report.steps
                if not report.moving and report == previous:
                    return
                previous = report
                time.sleep(_CLOSE_POLL_S)
            raise TableError("The table did not brake. Press the stop switch.")
        except BaseException:
            self._stop_unseen()
            raise

    def _stop_unseen(self) -> None:
        """Reports cannot be trusted, so brake, allow the time for it, and cut the motion."""
        self._in_step = self._is_zeroed = False
        with suppress(TableError):  # the fault that led here is the one to report
            try:
                self._link.write(self._brake)
                time.sleep(min(self._braking_s(), 0.5))
            finally:
                self._link.write(self._kill)

    def _braking_s(self) -> float:
        return self._speed_deg_per_s / self._acceleration_deg_per_s2

    def _travel_s(self, distance_deg: float) -> float:
        cruising_s = distance_deg / self._speed_deg_per_s
        if cruising_s >= self._braking_s():
            return cruising_s + self._braking_s()
        return 2 * math.sqrt(distance_deg / self._acceleration_deg_per_s2)
