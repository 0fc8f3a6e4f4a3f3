"""Iris codes packed for matching, one at a time and in stacks."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray

from processing.codes import CODES, CodeName
from processing.encode import IrisCode
from processing.errors import IncomparableError
from processing.geometry import Mask

Words = NDArray[np.uint64]


def pack(code: IrisCode) -> Words:
    """(bits, valid) x columns x words. A word holds whole strips, rows from its lowest bit up.

    So turning the eye is an offset into the array, and moving outward is a shift of each word.
    """
    strips, rows, columns = code.bits.shape
    planes = np.stack([code.bits, code.valid]).reshape(2, strips * rows // 64, -1, rows, columns)
    in_word_order = planes.transpose(0, 4, 1, 3, 2).reshape(2, columns, -1)
    return np.ascontiguousarray(np.packbits(in_word_order, axis=2, bitorder="little")).view(
        np.uint64
    )


def unpack(words: Words, rows: int) -> IrisCode:
    _, columns, count = words.shape
    flat = np.unpackbits(np.ascontiguousarray(words).view(np.uint8), axis=2, bitorder="little")
    planes = flat.view(bool).reshape(2, columns, count, rows, -1).transpose(0, 2, 4, 3, 1)
    return IrisCode(*planes.reshape(2, -1, rows, columns))


@dataclass(frozen=True, eq=False)
class Template:
    code: CodeName
    settings: str  # identifies everything that made it: see `processing.pipeline.settings_id`
    angle_deg: float
    words: Words

    def unpacked(self) -> IrisCode:
        return unpack(self.words, CODES[self.code].rows)

    def strip(self, name: str) -> tuple[NDArray[np.bool_], Mask]:
        """The bits of one named strip, and where they are valid."""
        code, index = self.unpacked(), CODES[self.code].strip_names.index(name)
        return code.bits[index], code.valid[index]


@dataclass(frozen=True, eq=False)
class Templates:
    code: CodeName
    settings: str
    angles_deg: NDArray[np.floating]
    words: Words

    @classmethod
    def of(cls, templates: Sequence[Template]) -> Self:
        first = templates[0]
        for other in templates:
            require_same_settings(first.settings, other.settings)
        angles_deg = np.array([template.angle_deg for template in templates], float)
        return cls(first.code, first.settings, angles_deg, np.stack([t.words for t in templates]))

    def __len__(self) -> int:
        return len(self.words)

    @overload
    def __getitem__(self, index: int) -> Template: ...
    @overload
    def __getitem__(self, index: slice | NDArray[np.integer] | Mask) -> Self: ...
    def __getitem__(self, index: int | slice | NDArray[np.integer] | Mask) -> Template | Self:
        if isinstance(index, int | np.integer):
            angle_deg = float(self.angles_deg[index])
            return Template(self.code, self.settings, angle_deg, self.words[index])
        return replace(self, angles_deg=self.angles_deg[index], words=self.words[index])


def require_same_settings(one: str, other: str) -> None:
    if one != other:
        raise IncomparableError(
            f"the templates were made with different settings ({one} and {other}): "
            "make both again from their images"
        )
