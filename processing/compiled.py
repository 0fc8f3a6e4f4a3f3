"""Numba, typed, and the one instruction that it does not expose."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.extending import intrinsic

_Function = TypeVar("_Function", bound=Callable[..., Any])


def compiled(function: _Function) -> _Function:
    """Compile on first use, keep the result on disk, and run without the interpreter's lock."""
    return cast(_Function, numba.njit(cache=True, nogil=True, error_model="numpy")(function))


def _count_ones(_context: Any, word: Any) -> tuple[Any, Callable[..., Any]]:
    return numba.int64(word), lambda _context, builder, _signature, args: builder.ctpop(args[0])


count_ones = cast(Callable[[Any], int], intrinsic(_count_ones))
