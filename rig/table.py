"""What the runner needs of a rotary table. Angles are positive on the subject's right."""

import threading
from typing import Protocol


class Table(Protocol):
    """Opening never moves the table. Limits and run-up belong to `rig.arm.Arm`."""

    @property
    def is_zeroed(self) -> bool:
        """False until `home` or `set_zero`, and again after a reboot or an alarm."""

    @property
    def can_home(self) -> bool: ...

    @property
    def last_angle_deg(self) -> float:
        """The latest reported angle. Never blocks, so any thread may read it during a move."""

    def open(self, cancel: threading.Event) -> None: ...

    def close(self) -> None:
        """Halt and release the table. Safe to call twice, and after a fault."""

    def home(self, cancel: threading.Event) -> None:
        """Find the home switch, which gives the zero."""

    def set_zero(self) -> None:
        """Call the present position 0°."""

    def read_angle_deg(self) -> float:
        """Ask the controller where the table stands; raise `ZeroLostError` if it forgot."""

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        """Move, wait until the reported position proves arrival, and return that position."""

    def jog(self, by_deg: float, cancel: threading.Event) -> None:
        """Move by a step and wait. Works without a zero, so that the operator can find one."""

    def halt(self) -> None:
        """Send the brake command now, from any thread. A pending move raises `CancelledError`.

        Never raises, and does nothing to a table that is closed or at rest.
        """
