"""The user's choice of how to match."""

from dataclasses import dataclass
from typing import Literal

from processing.codes import CodeName
from processing.errors import InputError
from processing.quadrants import HOURS


@dataclass(frozen=True)
class Method:
    frontalize: Literal["auto", "none", "warp"] = "auto"
    masked_quadrants: frozenset[int] = frozenset()
    code: CodeName = "default"

    def __post_init__(self) -> None:
        if not self.masked_quadrants < set(HOURS):
            raise InputError("mask at most three of the quadrants 3, 6, 9 and 12")

    @property
    def frontalizer(self) -> str:
        return "none"


DEFAULT_METHOD = Method()
