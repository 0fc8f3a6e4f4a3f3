"""The ways of putting an iris through a generator."""

from dataclasses import dataclass
from typing import Literal

from processing.encoding.codes import BLOCKS, CodeName

PRIMARY_BLOCK = "1R2R3R1I"


@dataclass(frozen=True)
class Approach:
    name: str
    output: Literal["strip", "code", "flow"]
    code: CodeName | None  # None: any, since it moves the strip itself
    conditioned: bool = False  # one generator for every angle and both eyes
    parts: tuple[str, ...] = ()  # the approaches whose generators it joins, the primary one first
    traced: bool = False  # it takes the strips that optics has corrected

    @property
    def trained_parts(self) -> list[Approach]:
        return [APPROACHES[name] for name in self.parts] or [self]


_SECONDARY_BLOCKS = [name for name in BLOCKS if name != PRIMARY_BLOCK]

APPROACHES = {
    approach.name: approach
    for approach in (
        Approach("residual", "flow", None, conditioned=True, traced=True),
        Approach("flow", "flow", None, conditioned=True),
        Approach("strips", "strip", "paper-strips"),
        Approach("codes", "code", "paper-codes"),
        *(Approach(name, "code", f"paper-{name}") for name in BLOCKS),
        Approach("conditioned", "code", f"paper-{PRIMARY_BLOCK}", conditioned=True),
        Approach("voting", "code", "paper-256", parts=(PRIMARY_BLOCK, *_SECONDARY_BLOCKS)),
    )
}
