"""The one safety layer between a program and a table, simulated or real."""

import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from rig.errors import CancelledError, TableError, ZeroLostError
from rig.profile import TableProfile
from rig.table import Table

MAX_JOG_DEG = 10.0


class Arm:
    """Keeps the table within its limits, and reaches every angle moving upward.

    Always ending on the same flank of the gears keeps backlash out of the angle, whatever the
    order of the stops. One thread moves the arm; any thread may `halt` it or read its properties.
    """

    def __init__(self, table: Table, profile: TableProfile) -> None:
        self.table = table
        self.profile = profile
        self._slack_taken_up = False
        self._moving = threading.Lock()
        self._cancel_of_move: threading.Event | None = None

    @property
    def is_zeroed(self) -> bool:
        return self.table.is_zeroed

    @property
    def can_home(self) -> bool:
        return self.table.can_home

    @property
    def last_angle_deg(self) -> float:
        return self.table.last_angle_deg

    def check(self, angles_deg: Iterable[float]) -> None:
        """Refuse angles that cannot be reached from everywhere. Nothing moves."""
        limits = self.profile
        lowest_deg = limits.min_deg + limits.run_up_deg
        refused = [angle for angle in angles_deg if not lowest_deg <= angle <= limits.max_deg]
        if refused:
            raise TableError(
                f"Refusing to move to {', '.join(f'{angle:+g}°' for angle in refused)}: the arm "
                f"may stop from {lowest_deg:+g}° (table.min_deg plus table.run_up_deg) to "
                f"{limits.max_deg:+g}° (table.max_deg)."
            )

    def read_angle_deg(self) -> float:
        """Ask the controller; raises `ZeroLostError` if it has rebooted or alarmed."""
        return self.table.read_angle_deg()

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        """Go to an angle, and return the reported angle that proves arrival."""
        self.check([angle_deg])
        with self._motion(cancel):
            if not self.is_zeroed:
                raise ZeroLostError(
                    "The table has no zero. Have the volunteer sit back, then set zero."
                )
            ahead_deg = angle_deg - self.table.read_angle_deg()
            step_deg = 1 / self.profile.steps_per_deg
            needed_deg = -step_deg if self._slack_taken_up else self.profile.run_up_deg
            self._slack_taken_up = False
            if ahead_deg < needed_deg:
                self.table.move_to(angle_deg - self.profile.run_up_deg, cancel)
            reported_deg = self.table.move_to(angle_deg, cancel)
            self._slack_taken_up = True
            return reported_deg

    def jog(self, by_deg: float, cancel: threading.Event, *, chair_is_empty: bool = False) -> None:
        """Move by a small step. Without a zero there are no limits, so the chair must be empty."""
        if not abs(by_deg) <= MAX_JOG_DEG:
            raise TableError(f"Refusing to jog by {by_deg:+g}°: at most {MAX_JOG_DEG:g}° at once.")
        if self.is_zeroed:
            self.move_to(self.read_angle_deg() + by_deg, cancel)
            return
        _require_empty(chair_is_empty, "Jogging without a zero")
        with self._motion(cancel):
            # The operator's zero mark is reached from the same side as every stop.
            run_up_deg = self.profile.run_up_deg
            needed_deg = 0 if self._slack_taken_up else run_up_deg
            self._slack_taken_up = False
            for step_deg in [by_deg] if by_deg >= needed_deg else [by_deg - run_up_deg, run_up_deg]:
                self.table.jog(step_deg, cancel)
            self._slack_taken_up = True

    def home(self, cancel: threading.Event, *, chair_is_empty: bool) -> None:
        """Find the home switch, then go to 0°."""
        _require_empty(chair_is_empty, "Homing")
        with self._motion(cancel):
            self._slack_taken_up = False
            self.table.home(cancel)
        self.move_to(0.0, cancel)

    def set_zero(self, *, chair_is_empty: bool) -> None:
        """Call the present position 0°."""
        _require_empty(chair_is_empty, "Setting zero")
        with self._motion(threading.Event()):
            self._slack_taken_up = False
            self.table.set_zero()

    def halt(self) -> None:
        """Brake now. Sets the pending move's `cancel`, so that no later leg of it can start."""
        if (cancel := self._cancel_of_move) is not None:
            cancel.set()
        self.table.halt()

    @contextmanager
    def _motion(self, cancel: threading.Event) -> Iterator[None]:
        if not self._moving.acquire(blocking=False):
            raise TableError("The arm is moving. Wait for it, or stop it first.")
        try:
            self._cancel_of_move = cancel
            if cancel.is_set():
                raise CancelledError
            yield
        except BaseException:
            self.table.halt()
            raise
        finally:
            self._cancel_of_move = None
            self._moving.release()


def _require_empty(chair_is_empty: bool, action: str) -> None:
    if not chair_is_empty:
        raise TableError(f"{action} needs the operator's confirmation that the chair is empty.")
