"""Time as the rig sees it, so that a simulated sweep need not wait on the wall clock."""

import threading
import time
from typing import Protocol

from rig.errors import CancelledError


class Clock(Protocol):
    def now_s(self) -> float:
        """Monotonic seconds from an arbitrary start."""

    def sleep(self, duration_s: float, cancel: threading.Event) -> None:
        """Let time pass; raise `CancelledError` as soon as `cancel` is set."""


class WallClock:
    def now_s(self) -> float:
        # time.monotonic ticks only every 16 ms on Windows before Python 3.13.
        return time.perf_counter()

    def sleep(self, duration_s: float, cancel: threading.Event) -> None:
        if cancel.wait(max(duration_s, 0.0)):
            raise CancelledError


class VirtualClock:
    """Jumps ahead instead of waiting."""

    def __init__(self) -> None:
        self._now_s = 0.0
        self._lock = threading.Lock()

    def now_s(self) -> float:
        return self._now_s

    def sleep(self, duration_s: float, cancel: threading.Event) -> None:
        if cancel.is_set():
            raise CancelledError
        with self._lock:
            self._now_s += max(duration_s, 0.0)
