"""The kinds of iris code, and everything that makes and compares each."""

from dataclasses import dataclass
from typing import Literal

CodeName = Literal["default", "paper"]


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
    impostor_sd: float

    @property
    def strip_names(self) -> tuple[str, ...]:
        """Real parts from fine to coarse, then imaginary parts."""
        scales = range(1, len(self.wavelengths) + 1)
        return tuple(f"{scale}{phase}" for phase in "RI" for scale in scales)

    @property
    def strips_per_word(self) -> int:
        return 64 // self.rows

    @property
    def rotation_columns(self) -> int:
        return round(self.rotation_deg * self.columns / 360)


CODES: dict[CodeName, CodeSettings] = {
    "default": CodeSettings(
        wavelengths=(24,),
        bandwidth=0.8,
        radial_sigma_rows=1.8,
        rows=32,
        columns=256,
        outermost_row=56,
        fragile_below=0.35,
        rotation_deg=17,
        least_shared_bits=1000,
        typical_shared_bits=8000,
        threshold=0.345,
        impostor_sd=0.016,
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
        impostor_sd=0.012,
    ),
}
