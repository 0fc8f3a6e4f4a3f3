"""The kinds of iris code, and everything that makes and compares each."""

import hashlib
from dataclasses import dataclass, replace
from itertools import combinations
from typing import Literal

CodeName = str  # a key of CODES


@dataclass(frozen=True)
class CodeSettings:
    wavelengths: tuple[float, ...]  # around the iris, in columns of a 512-column strip
    bandwidth: float  # standard deviation of the logarithm of frequency
    radial_sigma_rows: float
    rows: int  # divides 64, so that a column packs into whole words
    columns: int
    outermost_row: float  # of the strip's 64: the limbus blurs the last few
    fragile_below: float  # bits weaker than this share of the mean response are masked
    rotation_deg: float  # searched to either side
    least_shared_bits: int
    typical_shared_bits: int  # pairs that share fewer are drawn toward 0.5
    threshold: float
    impostor_sd: float  # of the distance between strangers
    chance_sd: float  # of the correlation between typical strangers, at any one rotation
    # Against faults, and against what a mask just misses: a lid's dark edge, a glint's halo.
    guarded: bool = False
    # For a whitened code: the weight of each wavelength in its odd strip, and in its even strip.
    mixtures: tuple[tuple[float, ...], ...] = ()
    kept_strips: tuple[str, ...] = ()  # empty: all of them
    resized: Literal["strip", "code"] | None = None  # what is squeezed into a square picture

    @property
    def filter_names(self) -> tuple[str, ...]:
        """Real parts from fine to coarse, then imaginary parts."""
        if self.mixtures:
            return ("fine", "coarse")
        scales = range(1, len(self.wavelengths) + 1)
        return tuple(f"{scale}{phase}" for phase in "RI" for scale in scales)

    @property
    def strip_names(self) -> tuple[str, ...]:
        if self.resized == "code":  # its filters' strips no longer fall on whole rows
            return ("A", "B", "C", "D")
        return self.kept_strips or self.filter_names

    @property
    def bit_recipe(self) -> str:
        """The settings that decide the bits, without those that only judge them."""
        filters = (self.wavelengths, self.bandwidth, self.radial_sigma_rows, self.outermost_row)
        return (
            repr((*filters, self.strip_names, self.rows, self.columns, self.resized))
            + " guarded" * self.guarded
            + f" whitened {self.mixtures}" * bool(self.mixtures)
        )

    @property
    def odd_strip(self) -> int:
        """Of a code of two strips, the one whose filter changes sign in a mirror."""
        return 0 if self.mixtures else 1

    @property
    def strips_per_word(self) -> int:
        return 64 // self.rows

    @property
    def rotation_columns(self) -> int:
        return round(self.rotation_deg * self.columns / 360)


CODES: dict[CodeName, CodeSettings] = {
    "default": CodeSettings(
        wavelengths=(15, 26, 46, 90),
        bandwidth=0.48,
        radial_sigma_rows=2.5,
        mixtures=((1, 1, 0, 0), (0, 0.5, 0.7, 1)),
        rows=32,
        columns=256,
        outermost_row=60,
        fragile_below=0.65,
        rotation_deg=17,
        least_shared_bits=700,
        typical_shared_bits=5500,
        threshold=0.31,
        impostor_sd=0.02,
        chance_sd=0.06,
        guarded=True,
    ),
    # The first release's default, which its galleries hold.
    "single-scale": CodeSettings(
        wavelengths=(18,),
        bandwidth=0.75,
        radial_sigma_rows=1.0,
        rows=32,
        columns=256,
        outermost_row=54,
        fragile_below=0.25,
        rotation_deg=17,
        least_shared_bits=1000,
        typical_shared_bits=8000,
        threshold=0.365,
        impostor_sd=0.010,
        chance_sd=0.04,
        guarded=True,
    ),
    # Six whole strips and the plain Hamming distance.
    "paper": CodeSettings(
        wavelengths=(12, 21, 40),
        bandwidth=0.5,
        radial_sigma_rows=2.0,
        rows=64,
        columns=512,
        outermost_row=63,
        fragile_below=0.0,
        rotation_deg=8.4,
        least_shared_bits=12000,
        typical_shared_bits=1,
        threshold=0.39,
        impostor_sd=0.009,
        chance_sd=0.032,
    ),
}

# The paper's code in the shapes that its three Pix2Pix approaches compare.
_PAPER = CODES["paper"]
_NARROW = replace(_PAPER, columns=256, least_shared_bits=_PAPER.least_shared_bits // 2)
_SQUARE = replace(_NARROW, least_shared_bits=_PAPER.least_shared_bits // 3)
BLOCKS = {"".join(strips): strips for strips in combinations(_PAPER.filter_names, 4)}
CODES |= {
    "paper-strips": replace(_PAPER, resized="strip"),
    "paper-codes": replace(_SQUARE, resized="code"),
    "paper-256": _NARROW,
    "paper-unturned": replace(_PAPER, rotation_deg=0),  # the distance as both papers print it
    **{f"paper-{name}": replace(_SQUARE, kept_strips=strips) for name, strips in BLOCKS.items()},
}

# Version 1 files name their code as the first release did. These are the names that have changed.
RENAMED_SINCE_VERSION_1: dict[str, CodeName] = {"default": "single-scale"}


def settings_id(code: CodeName) -> str:
    """Identifies what a code's bits mean. Templates can be compared only if theirs are equal.

    It does not change with a threshold, or with the segmenter that found the boundaries.
    """
    settings = CODES[code]
    digest = hashlib.sha256(f"{settings.bit_recipe} {settings.fragile_below}".encode())
    return f"{code}-{digest.hexdigest()[:12]}"
