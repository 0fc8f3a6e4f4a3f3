"""Keeps Ctrl-C from landing in the middle of a serial exchange or of a call into HDF5."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from typing import TypeVar

ResultT = TypeVar("ResultT")

_POLL_S = 0.05  # Windows delivers Ctrl-C only between waits


def shielded(
    work: Callable[[], ResultT], on_interrupt: Callable[[], None] = lambda: None
) -> ResultT:
    """Run `work` on a thread that signals do not reach; an interrupt is raised once it ends."""
    interrupt: KeyboardInterrupt | None = None
    with ThreadPoolExecutor(1, "shielded") as thread:
        try:
            outcome = thread.submit(work)
        except KeyboardInterrupt:
            on_interrupt()
            raise
        while not outcome.done():
            try:
                wait([outcome], _POLL_S)
            except KeyboardInterrupt as caught:
                interrupt = caught
                on_interrupt()
    if interrupt:
        raise interrupt from outcome.exception()
    return outcome.result()
