"""Numba's decorator, typed, with the options that the renderer uses."""

from collections.abc import Callable
from typing import Any, cast

from numba import njit


def compiled[Function: Callable[..., Any]](function: Function) -> Function:
    options: dict[str, Any] = {"nogil": True, "fastmath": True, "error_model": "numpy"}
    try:
        return cast(Function, njit(cache=True, **options)(function))
    except RuntimeError:  # there is no folder that Numba may keep its cache in
        return cast(Function, njit(**options)(function))


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """For the small steps of an inner loop, which vectorizes only if it calls nothing."""
    return cast(Function, njit(forceinline=True, fastmath=True, error_model="numpy")(function))
