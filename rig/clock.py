"""Time as the rig sees it, so that a simulated sweep need not wait on the wall clock."""

import threading
import time
from collections.abc import Iterable
from concurrent.futures import Future, wait
from typing import Any, Protocol

from rig.errors import CancelledError


class Clock(Protocol):
    def now_s(self) -> float:
        """Monotonic seconds from an arbitrary start."""

    def sleep(self, duration_s: float, cancel: threading.Event) -> None:
        """Let time pass; raise `CancelledError` as soon as `cancel` is set."""

    def wait_for(self, work: Iterable[Future[Any]], at_most_s: float) -> None:
        """Wait until other threads have done this work, or that long has passed on this clock."""


class WallClock:
    """Real time."""

    def now_s(self) -> float:
        return time.perf_counter()

    def sleep(self, duration_s: float, cancel: threading.Event) -> None:
        if cancel.wait(max(duration_s, 0.0)):
            raise CancelledError

    def wait_for(self, work: Iterable[Future[Any]], at_most_s: float) -> None:
        wait(work, at_most_s)


class VirtualClock:
    """Jumps ahead instead of sleeping. Computing takes none of its time, so a run is repeatable."""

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

    def wait_for(self, work: Iterable[Future[Any]], at_most_s: float) -> None:
        wait(work)
