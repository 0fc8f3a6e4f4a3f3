"""The one safety layer between a program and a table, simulated or real."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rig.clock import Clock, WallClock
from rig.diagnostics import logged_call
from rig.drivers.hand import HandTable
from rig.errors import CancelledError, EndStopError, TableError, ZeroConflictError, ZeroLostError
from rig.lamp import Lamp
from rig.profile import LightProfile, TableProfile
from rig.table import SIGN_OF_SIDE, EndStop, MotorTable, Side
from rig.track import Track

MAX_JOG_DEG = 10.0
BACK_OFF_DEG = 2.0  # less than the gap between an end stop and the frame
ZERO_AGREEMENT_DEG = 1.0  # a new zero this near a valid one only refines it
_SWITCH_TEST_DEG = 0.5
_LEAST_BACK_OFF_DEG = 0.1


class Arm:
    """Keeps the table within its limits, and reaches every angle moving upward.

    Always arriving from the same side keeps backlash out of the angle, whatever the
    order of the stops. One thread moves the arm; any thread may `halt` it or read its properties.

    A method that moves takes a `cancel` event, and raises `CancelledError` once that is set. A
    refused or failed move raises `TableError`. Either brakes the arm and puts the lamp out.
    """

    def __init__(
        self,
        table: MotorTable | HandTable,
        profile: TableProfile,
        clock: Clock | None = None,
        light: LightProfile | None = None,
    ) -> None:
        self.table = table
        self.profile = profile
        self.hand = table if isinstance(table, HandTable) else None
        self._motor_if_any = None if isinstance(table, HandTable) else table
        self._clock = clock or WallClock()
        self.lamp = Lamp(light or LightProfile(), self._motor_if_any, self._clock)
        self.zero_count = 0  # how often a zero was set or found
        self._slack_taken_up = False
        self._backed_off_deg = 0.0  # from where the end stop was found open
        self._moving = threading.Lock()
        self._cancel_of_move: threading.Event | None = None

    @property
    def is_zeroed(self) -> bool:
        return self.table.is_zeroed

    @property
    def can_home(self) -> bool:
        return self.profile.home_deg is not None and not self.hand

    @property
    def last_angle_deg(self) -> float:
        return self.table.last_angle_deg

    @property
    def end_stop(self) -> EndStop | None:
        """The end stop that was open at the last look: pressed, or with its wire cut."""
        return None if self.hand else self._motor.end_stop

    @property
    def speed_deg_per_s(self) -> float:
        return self._motor.speed_deg_per_s

    def check(self, angles_deg: Iterable[float]) -> None:
        """Raise `TableError` for angles that cannot be reached from everywhere. Nothing moves."""
        limits = self.profile
        lowest_deg = limits.min_deg + (0 if self.hand else limits.run_up_deg)
        refused = [angle for angle in angles_deg if not lowest_deg <= angle <= limits.max_deg]
        if refused:
            raise TableError(
                f"Refusing to move to {', '.join(f'{angle:+g}°' for angle in refused)}: the arm "
                f"may stop from {lowest_deg:+g}° (table.min_deg"
                f"{'' if self.hand else ' plus table.run_up_deg'}) to {limits.max_deg:+g}° "
                "(table.max_deg)."
            )

    def read_angle_deg(self) -> float:
        """Ask the controller; raises `ZeroLostError` if it has rebooted or alarmed."""
        with self._halting_on_failure():
            return self.table.read_angle_deg()

    def read_end_stop(self) -> EndStop | None:
        """Ask the controller which end stop is open, if any. Needs no zero."""
        with self._halting_on_failure():
            end_stop = None if self.hand else self._motor.read_end_stop()
        if end_stop:
            self.lamp.switch_off_soon()
        return end_stop

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        """Go to an angle, and return the reported angle that proves arrival."""
        self.check([angle_deg])
        with self._motion(cancel, f"move to {angle_deg:+g}°"):
            if self.hand:
                return self.hand.move_to(angle_deg, cancel)
            ahead_deg = angle_deg - self._zeroed_angle_deg()
            step_deg = 1 / self.profile.steps_per_deg
            needed_deg = -step_deg if self._slack_taken_up else self.profile.run_up_deg
            self._slack_taken_up = False
            if ahead_deg < needed_deg:
                self.table.move_to(angle_deg - self.profile.run_up_deg, cancel)
            reported_deg = self.table.move_to(angle_deg, cancel)
            self._slack_taken_up = True
            return reported_deg

    def lead_in_deg(self, speed_deg_per_s: float | None = None) -> float:
        """How far a glide travels before it is at full speed, with the backlash taken up."""
        speed = self._capped(speed_deg_per_s)
        return max(self.profile.run_up_deg, speed**2 / self._motor.acceleration_deg_per_s2 / 2)

    @contextmanager
    def glide(
        self,
        from_deg: float,
        to_deg: float,
        cancel: threading.Event,
        speed_deg_per_s: float | None = None,
    ) -> Iterator[Track]:
        """Go to `from_deg`, start one upward move to `to_deg`, and yield its `Track`.

        Leaving the block waits for arrival, unless the track was braked. The speed is never above
        the profile's.
        """
        motor, limits, speed = self._motor, self.profile, self._capped(speed_deg_per_s)
        if not limits.min_deg <= from_deg < to_deg <= limits.max_deg:
            raise TableError(
                f"Refusing to glide from {from_deg:+g}° to {to_deg:+g}°: it must run upward, "
                f"within {limits.min_deg:+g}° (table.min_deg) and {limits.max_deg:+g}° "
                "(table.max_deg)."
            )
        with self._motion(cancel, f"glide from {from_deg:+g}° to {to_deg:+g}°"):
            self._zeroed_angle_deg()
            self._slack_taken_up = False
            motor.move_to(from_deg, cancel)
            glide = motor.start_glide(to_deg, speed, cancel)
            track = Track(
                *(glide, limits, self._clock, cancel, motor.halt),
                to_deg=to_deg,
                speed_deg_per_s=speed,
                ramp_s=speed / motor.acceleration_deg_per_s2,
            )
            try:
                yield track
                if not track.was_braked:
                    glide.wait()
                    self._slack_taken_up = to_deg - from_deg >= limits.run_up_deg
            except BaseException:
                track.brake()
                raise

    def jog(self, by_deg: float, cancel: threading.Event, *, chair_is_empty: bool = False) -> None:
        """Move by a small step. Without a zero there are no limits, so the chair must be empty."""
        if not abs(by_deg) <= MAX_JOG_DEG:
            raise TableError(f"Refusing to jog by {by_deg:+g}°: at most {MAX_JOG_DEG:g}° at once.")
        if self._motor.is_zeroed:
            self.move_to(self.read_angle_deg() + by_deg, cancel)
            return
        _require_empty(chair_is_empty, "Jogging without a zero")
        with self._motion(cancel, f"jog by {by_deg:+g}°"):
            # The operator's zero mark is reached from the same side as every stop.
            run_up_deg = self.profile.run_up_deg
            needed_deg = 0 if self._slack_taken_up else run_up_deg
            self._slack_taken_up = False
            for step_deg in [by_deg] if by_deg >= needed_deg else [by_deg - run_up_deg, run_up_deg]:
                self._motor.jog(step_deg, cancel)
            self._slack_taken_up = True

    def back_off(self, side: Side, cancel: threading.Event, *, chair_is_empty: bool) -> None:
        """Move `BACK_OFF_DEG` away from the end stop on the subject's `side`, where the arm is.

        An open switch protects nothing, so the arm never gets further than that from where the
        switch was found open, however often this is called. Raises `EndStopError` if it stays open.
        """
        _require_empty(chair_is_empty, "Backing off")
        motor = self._motor
        with self._motion(cancel, f"back off from the {side}"):
            if (open_side := self.read_end_stop()) is None:
                self._backed_off_deg = 0.0
                return
            if open_side not in {side, "unknown"}:
                raise EndStopError(
                    f"The arm ran into the end stop on the subject's {open_side}, so backing off "
                    f"from the {side} would drive it further in. Nothing has moved. If it has "
                    "been turned by hand since, start the program again."
                )
            inward = -SIGN_OF_SIDE[side]
            room_deg = min(BACK_OFF_DEG - inward * self._backed_off_deg, BACK_OFF_DEG)
            if room_deg >= _LEAST_BACK_OFF_DEG:
                self._slack_taken_up = False
                before_deg = motor.last_angle_deg
                try:
                    motor.back_off(inward * room_deg, cancel)
                finally:
                    self._backed_off_deg += motor.last_angle_deg - before_deg
            if motor.end_stop:
                raise EndStopError(
                    "The end stop is still open after backing off. If the arm is not pressing it, "
                    "its wire is cut: mend it. Otherwise cut the motor's power, and turn the arm "
                    "clear by hand."
                )
            self._backed_off_deg = 0.0

    def end_stop_holds(self, side: Side, cancel: threading.Event, *, chair_is_empty: bool) -> bool:
        """Whether the controller refuses to move towards an end stop that the operator presses."""
        _require_empty(chair_is_empty, "Trying an end stop")
        with self._motion(cancel, f"try the end stop on the {side}"):
            if self.is_zeroed:  # the test move must keep within the limits too
                self.check([self.last_angle_deg + SIGN_OF_SIDE[side] * _SWITCH_TEST_DEG])
            self._slack_taken_up = False
            self.lamp.switch_off()  # an alarm would put it out unseen
            return self._motor.is_stopped_towards(SIGN_OF_SIDE[side] * _SWITCH_TEST_DEG, cancel)

    def home(self, cancel: threading.Event, *, chair_is_empty: bool) -> None:
        """Find the end stop on the side of `table.home_deg`, then go to 0°."""
        _require_empty(chair_is_empty, "Homing")
        with self._motion(cancel, "home"):
            self._slack_taken_up = False
            self._motor.home(cancel)
            self._note_new_zero()
        self.move_to(0.0, cancel)

    def set_zero(self, *, chair_is_empty: bool, replace: bool = False) -> None:
        """Call the present position 0°.

        Raises `ZeroConflictError` if a valid zero puts the arm elsewhere, unless `replace` says
        that the operator has looked at the mark and that zero is wrong.
        """
        _require_empty(chair_is_empty, "Setting zero")
        contradicts = self.is_zeroed and abs(self.last_angle_deg) > ZERO_AGREEMENT_DEG
        if contradicts and not replace and not self.hand:
            raise ZeroConflictError(self.last_angle_deg)
        with self._motion(threading.Event(), "set zero"):
            self._slack_taken_up = False
            if self.hand:
                self.hand.halt()  # the scale is the zero, so the next angle is simply asked for
            else:
                self._motor.set_zero()
            self._note_new_zero()

    def halt(self) -> None:
        """Brake now, then put the lamp out. Never blocks or raises.

        Sets the pending move's `cancel`, so that no later leg of it can start.
        """
        if (cancel := self._cancel_of_move) is not None:
            cancel.set()
        self.table.halt()
        self.lamp.switch_off_soon()

    @property
    def _motor(self) -> MotorTable:
        if self._motor_if_any is None:
            raise TableError("This table is turned by hand, and that needs a motor.")
        return self._motor_if_any

    def _capped(self, speed_deg_per_s: float | None) -> float:
        if speed_deg_per_s is not None and not speed_deg_per_s > 0:
            raise TableError(f"Refusing to glide at {speed_deg_per_s:g}°/s.")
        return min(speed_deg_per_s or self.speed_deg_per_s, self.speed_deg_per_s)

    def _zeroed_angle_deg(self) -> float:
        if not self.is_zeroed and not self.end_stop:  # an end stop has its own error
            raise ZeroLostError(
                "The table has no zero. Have the volunteer sit back, then set zero."
            )
        return self.table.read_angle_deg()

    def _note_new_zero(self) -> None:
        self.zero_count += 1
        self._backed_off_deg = 0.0

    @contextmanager
    def _motion(self, cancel: threading.Event, name: str) -> Iterator[None]:
        if not self._moving.acquire(blocking=False):
            raise TableError("The arm is moving. Wait for it, or stop it first.")
        try:
            self._cancel_of_move = cancel
            with logged_call("arm", name), self._halting_on_failure():
                if cancel.is_set():
                    raise CancelledError
                yield
        except CancelledError:
            if not cancel.is_set():
                self.lamp.require_time_left()  # the lamp's time limit may have braked the arm
            raise
        finally:
            self._cancel_of_move = None
            self._moving.release()

    @contextmanager
    def _halting_on_failure(self) -> Iterator[None]:
        try:
            yield
        except BaseException:
            self.table.halt()
            self.lamp.switch_off_soon()
            raise


def _require_empty(chair_is_empty: bool, action: str) -> None:
    if not chair_is_empty:
        raise TableError(f"{action} needs the operator's confirmation that the chair is empty.")
