"""A table that the operator turns by hand, to a scale."""

import threading
import time
from collections.abc import Callable

from rig.diagnostics import log
from rig.errors import CancelledError, TableError

PATIENCE_S = 600.0
_POLL_S = 0.02


class HandTable:
    """A move asks the operator for an angle, and waits until some thread calls `confirm`.

    The scale is its zero. It reports what the operator says, so only the images can check it.
    `on_confirm` is for a simulated rig, whose arm has to follow.
    """

    is_zeroed = True

    def __init__(self, on_confirm: Callable[[float], None] = lambda angle_deg: None) -> None:
        self.on_request: Callable[[float], None] = lambda angle_deg: None  # on the moving thread
        self.last_angle_deg = 0.0
        self._on_confirm = on_confirm
        self._confirmed = threading.Event()
        self._is_set = self._halted = False

    def open(self, cancel: threading.Event) -> None:
        """There is nothing to connect to."""

    def close(self) -> None:
        self.halt()

    def read_angle_deg(self) -> float:
        return self.last_angle_deg

    def move_to(self, angle_deg: float, cancel: threading.Event) -> float:
        if self._is_set and angle_deg == self.last_angle_deg:
            return angle_deg
        self._is_set = self._halted = False
        self._confirmed.clear()  # a key pressed too early confirms nothing
        self.on_request(angle_deg)
        self._await_operator(angle_deg, cancel)
        log.info("table set to %+g° by hand", angle_deg)
        self._on_confirm(angle_deg)
        self.last_angle_deg, self._is_set = angle_deg, True
        return angle_deg

    def confirm(self) -> None:
        """The operator says that the arm stands at the angle that was asked for."""
        self._confirmed.set()

    def halt(self) -> None:
        """End the wait. The arm may be pushed aside meanwhile, so the next move asks again."""
        self._is_set, self._halted = False, True

    def _await_operator(self, angle_deg: float, cancel: threading.Event) -> None:
        deadline_s = time.perf_counter() + PATIENCE_S
        while True:
            confirmed = self._confirmed.wait(_POLL_S)
            if cancel.is_set() or self._halted:
                raise CancelledError
            if confirmed:
                return
            if time.perf_counter() > deadline_s:
                raise TableError(
                    f"Nobody confirmed {angle_deg:+g}° within {PATIENCE_S / 60:g} minutes. Resume "
                    "when you are ready."
                )
