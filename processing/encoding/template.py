"""Iris codes packed for matching, one at a time and in stacks."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Self, overload

import numpy as np
from numpy.typing import NDArray

from processing.encoding.codes import CODES, CodeName, CodeSettings, settings_id
from processing.encoding.encode import IrisCode, Responses
from processing.encoding.hamming import Words as Words
from processing.encoding.hamming import read_only
from processing.encoding.prepare import NOISE
from processing.encoding.redundancy import REDUNDANCY, SYMMETRY, redundancy, symmetry
from processing.encoding.scene import SCENE_SHAPE, Scene
from processing.encoding.texture import TEXTURE, usable_texture
from processing.errors import IncomparableError
from processing.geometry import Floats, Mask
from processing.samples import Eye

UNCORRECTED = "none"  # the frontalizer of a view that was encoded as it is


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
    """One eye's code, ready to be compared, with a record of what made it."""

    code: CodeName  # or the name of a researcher's own encoder
    settings: str  # what the bits mean: see `processing.encoding.codes.settings_id`
    angle_deg: float
    words: Words
    eye: Eye | None = None  # None: not known
    frontalizer: str = UNCORRECTED  # what corrected the view before it was encoded
    traits: Mapping[str, float] = field(default_factory=dict)  # figures that matching needs
    scene: Scene | None = None  # None from the papers' codes and from version 1 galleries
    # Kept only for a single probe, so that it can be encoded again as an older gallery was.
    in_code: Callable[[CodeName], Template] | None = field(default=None, repr=False)

    @classmethod
    def of(
        cls,
        responses: Responses,
        code: CodeName,
        angle_deg: float,
        eye: Eye | None = None,
        frontalizer: str = UNCORRECTED,
        traits: Mapping[str, float] | None = None,
        scene: Scene | None = None,
    ) -> Self:
        words, traits = pack(responses.code(CODES[code])), dict(traits or {})
        noise_share = traits.pop(NOISE, None)
        if noise_share and responses.signal_to_noise is not None:
            traits[TEXTURE] = usable_texture(responses.signal_to_noise, noise_share)
        made = cls(code, settings_id(code), angle_deg, words, eye, frontalizer, traits, scene)
        return made.with_words(words)

    def with_words(self, words: Words) -> Self:
        """The same view with other bits, and the traits that follow from them."""
        settings, measured = self.code_settings, {}
        if settings.guarded:
            measured[REDUNDANCY] = redundancy(read_only(words))
            measured[SYMMETRY] = symmetry(read_only(words), settings.odd_strip)
        return replace(self, words=words, traits={**self.traits, **measured})

    @property
    def code_settings(self) -> CodeSettings:
        return CODES[self.code]

    def unpacked(self) -> IrisCode:
        return unpack(self.words, self.code_settings.rows)

    def strip(self, name: str) -> tuple[NDArray[np.bool_], Mask]:
        """The bits of one named strip, and where they are valid."""
        code, index = self.unpacked(), self.code_settings.strip_names.index(name)
        return code.bits[index], code.valid[index]


@dataclass(frozen=True, eq=False)
class Templates:
    """Many templates of one code, as an array for each of their fields."""

    code: CodeName
    settings: str
    angles_deg: NDArray[np.floating]
    words: Words
    eyes: NDArray[np.str_] | None = None  # "left", "right" or ""; None if none is known
    frontalizers: NDArray[np.object_] | None = None  # None: all are uncorrected
    traits: Mapping[str, Floats] = field(default_factory=dict)  # NaN where a template lacks one
    scenes: Scene | None = None  # all zeros for a template without one; None if none has one

    @classmethod
    def of(cls, templates: Sequence[Template]) -> Self:
        first = templates[0]
        for other in templates:
            require_same_settings(first.settings, other.settings)
            if other.words.shape != first.words.shape:
                raise IncomparableError(f"the encoder {first.code} gave codes of different shapes")
        names = sorted({name for template in templates for name in template.traits})
        return cls(
            first.code,
            first.settings,
            angles_deg=np.array([template.angle_deg for template in templates], float),
            words=np.stack([template.words for template in templates]),
            eyes=np.array([template.eye or "" for template in templates]),
            frontalizers=np.array([template.frontalizer for template in templates], object),
            traits={
                name: np.array([each.traits.get(name, np.nan) for each in templates], float)
                for name in names
            },
            scenes=_stacked_scenes([template.scene for template in templates]),
        )

    def __len__(self) -> int:
        return len(self.words)

    def trait(self, name: str) -> Floats:
        """Each template's figure of that name, or NaN where it has none."""
        return self.traits[name] if name in self.traits else np.full(len(self), np.nan)

    @property
    def frontalizer_names(self) -> list[str]:
        """What corrected each template's view."""
        if self.frontalizers is None:
            return [UNCORRECTED] * len(self)
        return list(self.frontalizers)

    @overload
    def __getitem__(self, index: int) -> Template: ...
    @overload
    def __getitem__(self, index: slice | NDArray[np.integer] | Mask) -> Self: ...
    def __getitem__(self, index: int | slice | NDArray[np.integer] | Mask) -> Template | Self:
        if isinstance(index, int | np.integer):
            traits = {name: float(values[index]) for name, values in self.traits.items()}
            return Template(
                self.code,
                self.settings,
                float(self.angles_deg[index]),
                self.words[index],
                eye=None if self.eyes is None else self.eyes[index].item() or None,
                frontalizer=UNCORRECTED if self.frontalizers is None else self.frontalizers[index],
                traits={name: value for name, value in traits.items() if not np.isnan(value)},
                scene=None if self.scenes is None else self.scenes[index],
            )
        return replace(
            self,
            angles_deg=self.angles_deg[index],
            words=self.words[index],
            eyes=None if self.eyes is None else self.eyes[index],
            frontalizers=None if self.frontalizers is None else self.frontalizers[index],
            traits={name: values[index] for name, values in self.traits.items()},
            scenes=None if self.scenes is None else self.scenes[index],
        )


def _stacked_scenes(scenes: Sequence[Scene | None]) -> Scene | None:
    if all(scene is None for scene in scenes):
        return None
    return np.stack([np.zeros(SCENE_SHAPE, np.int8) if each is None else each for each in scenes])


def require_same_settings(one: str, other: str) -> None:
    if one != other:
        raise IncomparableError(
            f"the templates were made with different settings ({one} and {other}): "
            "make both again from their images"
        )
