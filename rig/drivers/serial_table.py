"""What the GRBL and VXM drivers share: watching each move, braking, and keeping the zero."""

import math
import threading
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import NamedTuple

from rig.drivers.serial_glide import OnReport, SerialGlide
from rig.drivers.serial_link import SerialLink
from rig.errors import CancelledError, EndStopError, TableError, ZeroLostError
from rig.profile import TableProfile
from rig.table import EndStop, Glide, PositionReport, end_stop_error

REPLY_TIMEOUT_S = 2.5  # long enough for a rebooting controller to say so
_POLL_S = 0.2  # GRBL's makers advise at most five reports a second
_CLOSE_POLL_S = 0.02  # only for a moment, when the table is about to stop
_BACK_OFF_SPEED_SHARE = 0.25
_BOUNCES = 3  # a switch can change several times as the arm leaves it


class Report(NamedTuple):
    steps: int
    moving: bool
    at_end_stop: bool | None  # None if the controller cannot tell
    asked_s: float
    answered_s: float


class SerialTable(ABC):
    """A controller only counts steps, so the zero is an offset that is kept here.

    Any fault voids it: a reboot can hide behind silence or garbage, and a wrong zero would label
    frames wrongly and move the limits towards the volunteer.
    """

    _brake: bytes  # slows to a stop and keeps the position
    _kill: bytes  # stops dead

    def __init__(self, profile: TableProfile, factory_baud: int) -> None:
        self.speed_deg_per_s = profile.speed_deg_per_s
        self.acceleration_deg_per_s2 = profile.acceleration_deg_per_s2
        self.end_stop: EndStop | None = None
        self._profile = profile
        self._link = SerialLink(profile.port, profile.baud or factory_baud)
        self._steps_per_deg = profile.steps_per_deg * (-1 if profile.reversed else 1)
        self._tolerance_steps = math.ceil(profile.steps_per_deg / 1000)  # reports have 3 decimals
        self._talking = threading.RLock()
        self._halted = False
        self._needs_brake = False  # none has been sent since the last move began
        self._brake_was_early = False
        self._cancel: threading.Event | None = None
        self._is_open = self._in_step = self._is_zeroed = False
        self._steps = self._zero_steps = 0
        self._heading: EndStop = "unknown"  # the side that the present move is going to
        self._may_be_on_switch = False
        self._on_report: OnReport | None = None

    @abstractmethod
    def _greet(self) -> None:
        """Bring a controller in any state to rest, and check its settings."""

    @abstractmethod
    def _report(self) -> Report:
        """A fresh report. Raises on a reboot, an alarm, garbage or silence."""

    @abstractmethod
    def _start_move(self, steps: int, speed_deg_per_s: float) -> None:
        """Send one absolute move, without waiting for anything."""

    @abstractmethod
    def _stopped_short(self, short_deg: float) -> TableError:
        """The error for a move that ended early, with no Stop and no alarm."""

    @abstractmethod
    def _seek_home(self, home_deg: float) -> None: ...

    @abstractmethod
    def _switch_output(self, on: bool) -> None: ...

    def _unlock(self) -> None:  # noqa: B027
        """Allow a move away from an open end stop, if the controller locks itself there."""

    def _listen(self) -> None:  # noqa: B027
        """Act on what the controller has said unasked, without waiting."""

    def _brake_may_be_early(self) -> bool:
        """True while a brake could overtake the move that it is meant for, and be ignored."""
        return False

    def _after_braking(self) -> None:  # noqa: B027
        """Make sure that a controller which was braked to rest takes commands again."""

    @property
    def is_zeroed(self) -> bool:
        return self._is_zeroed

    @property
    def last_angle_deg(self) -> float:
        return (self._steps - self._zero_steps) / self._steps_per_deg + 0.0  # never -0.0

    def open(self, cancel: threading.Event) -> None:
        self.close()
        self._is_open = True
        try:
            with self._operation(cancel, even_at_end_stop=True):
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
            self._brake_once()

    def set_zero(self) -> None:
        with self._operation(threading.Event()):
            self._zero_steps = self._steps = self._look().steps
            self._is_zeroed = True

    def home(self, cancel: threading.Event) -> None:
        if (home_deg := self._profile.home_deg) is None:
            raise TableError("The table cannot home (table.home_deg is unset). Set zero by hand.")
        with self._operation(cancel):
            self._steps = self._look().steps  # from an open switch, homing could go the wrong way
            self._is_zeroed = False
            self._in_step = False  # until homing has succeeded
            self._seek_home(home_deg)
            self._zero_steps = self._steps - self._to_steps(home_deg)
            self._in_step = self._is_zeroed = True

    def read_angle_deg(self) -> float:
        with self._zeroed_operation(None):
            return self.last_angle_deg

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        with self._zeroed_operation(cancel):
            self._move(self._zero_steps + self._to_steps(angle_deg), self.speed_deg_per_s)
            return self.last_angle_deg

    def jog(self, by_deg: float, cancel: threading.Event) -> None:
        with self._operation(cancel):
            self._confirm_at_rest()
            self._move(self._steps + self._to_steps(by_deg), self.speed_deg_per_s)

    def start_glide(
        self, angle_deg: float, speed_deg_per_s: float, cancel: threading.Event
    ) -> Glide:
        def move(on_report: OnReport, on_start: Callable[[], None]) -> None:
            with self._zeroed_operation(cancel):
                now_s = time.perf_counter()
                on_report(PositionReport(self.last_angle_deg, now_s, now_s))
                self._on_report = on_report
                try:
                    steps = self._zero_steps + self._to_steps(angle_deg)
                    self._move(steps, speed_deg_per_s, on_start)
                finally:
                    self._on_report = None

        return SerialGlide(move)

    def read_end_stop(self) -> EndStop | None:
        # A controller that has met an end stop may say nothing more until it is greeted again.
        with suppress(EndStopError), self._operation(None):
            self._look()
        return self.end_stop

    def back_off(self, by_deg: float, cancel: threading.Event) -> None:
        with self._operation(cancel, even_at_end_stop=True), self._ignoring_end_stops():
            steps = self._steps + self._to_steps(by_deg)
            for _ in range(_BOUNCES):
                known = self.end_stop
                try:
                    self._unlock()
                    self._move(steps, self.speed_deg_per_s * _BACK_OFF_SPEED_SHARE)
                except EndStopError:  # leaving a switch can raise the same alarm as meeting one
                    self.end_stop = known
                    self._resynchronise()
                else:
                    self.end_stop = (known or "unknown") if self._report().at_end_stop else None
                    return

    def is_stopped_towards(self, by_deg: float, cancel: threading.Event) -> bool:
        if self.end_stop:
            raise end_stop_error(self.end_stop)
        try:
            with self._operation(cancel), self._ignoring_end_stops():
                self._confirm_at_rest()
                self._move(self._steps + self._to_steps(by_deg), self.speed_deg_per_s)
        except EndStopError:
            self.end_stop = None  # a finger pressed it, not the arm; the next look tells
            return True
        return False

    def set_output(self, on: bool) -> None:
        with self._operation(None, even_at_end_stop=not on):
            self._switch_output(on)

    def _to_steps(self, angle_deg: float) -> int:
        return round(angle_deg * self._steps_per_deg)

    @contextmanager
    def _operation(
        self, cancel: threading.Event | None, *, even_at_end_stop: bool = False
    ) -> Iterator[None]:
        """Hold the port, after reconnecting if a fault may have left replies unread."""
        with self._talking:
            if not self._is_open:
                raise TableError(f"{self._link.name} is not open.")
            self._halted = False
            self._cancel = cancel
            try:
                if not self._in_step or (self.end_stop and not even_at_end_stop):
                    self._in_step = self._is_zeroed = False
                    self._link.close()
                    self._link.open()
                    self._resynchronise()
                if self.end_stop and not even_at_end_stop:
                    raise end_stop_error(self.end_stop)
                yield
            except TableError:
                self._in_step = self._is_zeroed = False
                raise

    @contextmanager
    def _zeroed_operation(self, cancel: threading.Event | None) -> Iterator[None]:
        with self._talking:
            if self.end_stop:
                raise end_stop_error(self.end_stop)
            if not self._is_zeroed:
                raise ZeroLostError(
                    "The table has no zero. Have the volunteer sit back, then set zero."
                )
            with self._operation(cancel):
                self._confirm_at_rest()
                yield

    @contextmanager
    def _ignoring_end_stops(self) -> Iterator[None]:
        self._may_be_on_switch = True
        try:
            yield
        finally:
            self._may_be_on_switch = False

    def _resynchronise(self) -> None:
        self._needs_brake = False
        self._greet()
        report = self._report()
        self._steps, self._in_step = report.steps, True
        if report.at_end_stop is not None:
            self.end_stop = (self.end_stop or "unknown") if report.at_end_stop else None

    def _look(self) -> Report:
        """Ask for a report, and raise `EndStopError` if it shows an open end stop."""
        report = self._report()
        if report.at_end_stop and not self._may_be_on_switch:
            raise self._met_end_stop()
        return report

    def _met_end_stop(self) -> EndStopError:
        self.end_stop = self.end_stop or self._heading
        return end_stop_error(self.end_stop)

    def _require_end_stop_beyond_limit(self, home_deg: float, pull_off_deg: float) -> None:
        """An older profile may give the angle of a home switch, somewhere within the travel."""
        limit_deg = self._profile.max_deg if home_deg > 0 else -self._profile.min_deg
        if abs(home_deg) + pull_off_deg < limit_deg:
            raise TableError(
                f"table.home_deg is {home_deg:g}, which puts the end stop inside the arm's limits. "
                f"Homing ends {pull_off_deg:g}° short of an end stop: give that angle, or remove "
                "the key and set zero by hand."
            )

    def _raise_if_stopped(self) -> None:
        if self._cancel is not None and (self._cancel.is_set() or self._halted):
            raise CancelledError

    def _waiting(self, timeout_s: float | None = None) -> Iterator[None]:
        """Yield until the time is up, for a loop that awaits a reply. A Stop raises instead."""
        deadline_s = time.perf_counter() + (REPLY_TIMEOUT_S if timeout_s is None else timeout_s)
        while time.perf_counter() < deadline_s:
            self._raise_if_stopped()
            yield

    def _confirm_at_rest(self) -> None:
        report = self._look()
        if report.moving:
            self._link.write(self._brake)
        if report.moving or report.steps != self._steps:
            raise ZeroLostError(
                f"{self._link.name} changed its position unasked, so it was reset or moved by "
                "hand. Have the volunteer sit back, then set zero."
            )

    def _move(
        self, steps: int, speed_deg_per_s: float, on_start: Callable[[], None] = lambda: None
    ) -> None:
        if steps == self._steps:
            return
        self._heading = "right" if (steps - self._steps) * self._steps_per_deg > 0 else "left"
        try:
            with self._braking_on_failure():
                with self._starting_motion():
                    self._start_move(steps, speed_deg_per_s)
                on_start()
                self._follow(steps, speed_deg_per_s)
            if abs(self._steps - steps) > self._tolerance_steps:
                raise self._stopped_short(abs((steps - self._steps) / self._steps_per_deg))
        finally:
            self._heading = "unknown"

    @contextmanager
    def _starting_motion(self) -> Iterator[None]:
        """Send a command that starts motion. A halt either prevents it or comes after it."""
        with self._link.writing:
            self._raise_if_stopped()
            self._needs_brake, self._brake_was_early = True, False
            yield

    def _follow(self, to_steps: int, speed_deg_per_s: float) -> None:
        """Watch a move until it ends. It must stay between its start and `to_steps`."""
        low, high = sorted((self._steps, to_steps))
        expected_s = self._travel_s(abs((high - low) / self._steps_per_deg), speed_deg_per_s)
        due_s = time.perf_counter() + expected_s
        while True:
            left_s = due_s - time.perf_counter()
            close = -_POLL_S < left_s <= 0
            for _ in self._waiting(_CLOSE_POLL_S if close else min(_POLL_S, abs(left_s))):
                time.sleep(0.005)
                self._listen()
            report = self._look()
            if not low - self._tolerance_steps <= report.steps <= high + self._tolerance_steps:
                raise ZeroLostError(
                    f"{self._link.name} reports a position off its path, so it was reset or "
                    "misread a command. Have the volunteer sit back, then set zero."
                )
            self._take_position(report)
            if not report.moving:
                self._raise_if_stopped()
                return
            if -left_s > REPLY_TIMEOUT_S + expected_s / 2:
                raise TableError(
                    f"The table is still moving, long after the {expected_s:.1f} s that the "
                    "move should take. Check the controller's speed and acceleration."
                )

    def _take_position(self, report: Report) -> None:
        self._steps = report.steps
        if self._on_report:
            self._on_report(PositionReport(self.last_angle_deg, report.asked_s, report.answered_s))

    @contextmanager
    def _braking_on_failure(self) -> Iterator[None]:
        try:
            yield
        except TableError:
            self._brake_and_kill()
            raise
        except BaseException:
            self._brake_and_watch()
            raise

    def _brake_once(self) -> None:
        """One brake a move: GRBL can go deaf if the byte is repeated as the move ends."""
        with self._link.writing:
            if self._needs_brake:
                self._needs_brake, self._brake_was_early = False, self._brake_may_be_early()
                self._link.write(self._brake)

    def _brake_and_watch(self) -> None:
        """Brake until the table is seen at rest, which keeps the zero."""
        self._cancel = None
        try:
            self._brake_once()
            was_early, previous = self._brake_was_early, None
            overdue_s = time.perf_counter() + self._braking_s() + _POLL_S
            for _ in self._waiting(REPLY_TIMEOUT_S + self._braking_s()):
                report = self._look()
                self._take_position(report)
                if not report.moving and report.steps == previous:
                    self._after_braking()
                    return
                previous = None if report.moving else report.steps
                # Only a brake that overtook its move, or was lost on the line, is sent again.
                was_ignored = was_early or report.asked_s > overdue_s
                if report.moving and was_ignored and not self._brake_may_be_early():
                    self._link.write(self._brake)
                    was_early, overdue_s = False, time.perf_counter() + self._braking_s() + _POLL_S
                time.sleep(_CLOSE_POLL_S)
            raise TableError("The table did not brake. Press the stop switch.")
        except BaseException:
            self._brake_and_kill()
            raise

    def _brake_and_kill(self) -> None:
        """Reports cannot be trusted, so brake, allow the time for it, and cut the motion."""
        self._in_step = self._is_zeroed = False
        with suppress(TableError):  # the fault that led here is the one to report
            try:
                self._brake_once()
                time.sleep(min(self._braking_s(), 0.5))
            finally:
                self._link.write(self._kill)

    def _braking_s(self) -> float:
        return self.speed_deg_per_s / self.acceleration_deg_per_s2

    def _travel_s(self, distance_deg: float, speed_deg_per_s: float) -> float:
        cruising_s = distance_deg / speed_deg_per_s
        if cruising_s >= (ramp_s := speed_deg_per_s / self.acceleration_deg_per_s2):
            return cruising_s + ramp_s
        return 2 * math.sqrt(distance_deg / self.acceleration_deg_per_s2)
