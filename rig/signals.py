"""Ctrl-C, a request to terminate and a closed terminal all brake the arm before anything else."""

import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rig.arm import Arm

# SIGHUP and SIGQUIT exist only on POSIX, SIGBREAK only on Windows.
_STOP_NAMES = {"SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGBREAK"}
_STOP_SIGNALS = [number for number in signal.Signals if number.name in _STOP_NAMES]


def _interrupt() -> None:
    raise KeyboardInterrupt


@contextmanager
def halting_on_signals(arm: Arm, then: Callable[[], None] = _interrupt) -> Iterator[None]:
    """Within the block, a stop signal halts the arm and then calls `then`. Main thread only."""

    def handle(*_: object) -> None:
        # The interrupted code may hold a lock that halting needs, and frees it only by going on.
        halting = threading.Thread(target=arm.halt, name="halt")
        halting.start()
        halting.join(0.1)
        then()

    previous = {number: signal.signal(number, handle) for number in _STOP_SIGNALS}
    try:
        yield
    finally:
        for number, handler in previous.items():
            signal.signal(number, handler)
