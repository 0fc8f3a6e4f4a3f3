"""Numba's decorator, typed, and a notice for the wait that it causes once."""

import logging
from collections.abc import Callable
from typing import Any, cast

import numba
from numba.core import event
from numba.core.caching import FunctionCache
from numba.core.runtime.nrt import rtsys


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, keep the result on disk, and run without the interpreter's lock."""
    kernel: Any = numba.njit(nogil=True, error_model="numpy")(function)
    try:
        # As `cache=True` sets Numba's own.
        kernel._cache = _QuickCache(function)  # type: ignore[no-untyped-call]
    except RuntimeError:  # neither the installation nor the user's cache folder can be written
        _NOTICE.when = "every time, until NUMBA_CACHE_DIR names a folder that can be written"
    return cast(Function, kernel)


class _QuickCache(FunctionCache):
    """Loads machine code without first loading the whole compiler, which takes 0.4 s.

    A stored kernel needs only Numba's allocator. One that has to be compiled loads the rest itself.
    """

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        rtsys.initialize(target_context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(sig, target_context)  # type: ignore[no-untyped-call]


class _CompileNotice(event.Listener):
    """With no logging set up, Python prints the warning on standard error."""

    has_spoken = False
    when = "once after installing"

    def on_start(self, started: event.Event) -> None:
        if not self.has_spoken:
            self.has_spoken = True
            logging.getLogger("irisrig").warning(
                "Compiling for this processor. That takes up to a minute, %s.", self.when
            )

    def on_end(self, ended: event.Event) -> None:
        pass


_NOTICE = _CompileNotice()
event.register("numba:compile", _NOTICE)
