"""How long work on a study reports its progress to a terminal or a window."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

Advance = Callable[[float], None]
Track = Callable[[str, float], AbstractContextManager[Advance]]  # of a description and a total


def untracked(description: str, total: float) -> AbstractContextManager[Advance]:
    return nullcontext(lambda steps: None)
