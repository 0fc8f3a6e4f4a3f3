"""Find and remove regular patterns: flicker bands, a reflected blind, a mesh, column gains.

An iris has no favourite direction across the picture, so its spectrum is a smooth mound. A regular
pattern is a few narrow peaks on it.
"""

import functools
from dataclasses import dataclass

import cv2
import numpy as np
from numpy import fft
from numpy.typing import NDArray

from processing.encoding.closeup import BLACK_LEVEL, Closeup, middle
from processing.geometry import Floats, Image

_SIZE = 96  # cells of the halved close-up, which leaves a margin against wrapping round
_SHADING_CELLS = 19
_FEWEST_CYCLES = 3.5  # across that square: anything slower is shading
_MOST_CYCLES = 34  # anything finer makes no bits
_PEAK = 16  # times the usual power at that frequency. Chance reaches about 8.
_RAISED_AXIS = 2.2  # times the usual power. Real irises reach 1.8.
_SKIRT = 3  # times the usual power: what is removed once a peak is found
_LEAST_SHARE = 0.04


@dataclass(frozen=True)
class Stripes:
    share: float  # of the power of all that looks like texture on the iris, from 0 to 1
    turn_deg: float  # of the strongest pattern's lines, from horizontal, 0 to 90
    removed: Image  # the image without them, on the iris


def find_stripes(image: Image, halved: Closeup) -> Stripes | None:
    """The regular pattern on the iris, or None if there is none."""
    first = (halved.levels.shape[1] - _SIZE) // 2
    square = np.s_[:, first : first + _SIZE]
    seen = cv2.erode((halved.on_iris[square] == 1).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    if np.count_nonzero(seen) < _SIZE:
        return None
    weight, brightness = seen.astype(np.float32), np.log(halved.levels[square] + BLACK_LEVEL)
    contrast = (brightness - _blurred(brightness * weight) / (_blurred(weight) + 1e-5)) * weight
    limit = 4 * middle(np.abs(contrast[seen])) + 1e-4
    contrast = contrast.clip(-limit, limit)

    spectrum, excess = _spectrum(contrast)
    down, across = divmod(int(excess.argmax()), excess.shape[1])
    if excess[down, across] < _PEAK or (share := _share_in_peaks(spectrum, excess)) < _LEAST_SHARE:
        return None
    pattern = np.zeros_like(contrast)
    for _ in range(3):  # the mask hides part of the pattern, so one pass removes only part
        pattern += fft.irfft2(spectrum * (1 - _SKIRT / np.maximum(excess, _SKIRT)))
        spectrum, excess = _spectrum(contrast - pattern * weight)
    cell_px = halved.cell_px
    corner_px = np.array([halved.left_px + first * cell_px, halved.top_px]) + (cell_px - 1) / 2
    to_image = np.column_stack([cell_px * np.eye(2), corner_px])
    gain = cv2.warpAffine(
        np.exp(-pattern), to_image, image.shape[::-1], flags=cv2.INTER_CUBIC, borderValue=[1.0]
    )
    removed = np.rint((image + np.float32(BLACK_LEVEL)) * gain - BLACK_LEVEL).clip(0, 255)
    turn_deg = float(np.degrees(np.arctan2(across, min(down, _SIZE - down))))
    return Stripes(share, turn_deg, removed.astype(np.uint8))


def _spectrum(contrast: Floats) -> tuple[NDArray[np.complex64], Floats]:
    """The spectrum, and its power over the usual power at the same frequency in any direction."""
    spectrum = fft.rfft2(contrast)
    power = spectrum.real**2 + spectrum.imag**2 + 1e-12
    cycles, ring = _rings()
    # A geometric mean is little moved by the peaks; for Gaussian texture it is 0.56 of the mean.
    sums, counts = (
        np.convolve(np.bincount(ring.ravel(), each), [1, 2, 1], "same")
        for each in (np.log(power).ravel(), None)
    )
    usual = np.exp(sums / counts) / 0.56
    examined = (cycles >= _FEWEST_CYCLES) & (cycles < _MOST_CYCLES)
    excess = np.where(examined, power / usual[ring], 0)
    # A sensor's uneven columns make no single peak, but raise the whole horizontal axis.
    if excess[0, examined[0]].mean() >= _RAISED_AXIS:
        excess[0, examined[0]] = np.maximum(excess[0, examined[0]], _PEAK)
    return spectrum, excess


def _share_in_peaks(spectrum: NDArray[np.complex64], excess: Floats) -> float:
    """Weighted as the code weighs them: neither the finest nor the coarsest scales count much."""
    cycles = _rings()[0]
    power = np.abs(spectrum) ** 2 * cycles**1.5 * np.exp(-((cycles / 20) ** 2)) * (excess > 0)
    in_peaks = cv2.dilate((excess >= _PEAK).view(np.uint8), np.ones((3, 3), np.uint8)) > 0
    return float(power[in_peaks].sum() / power.sum())


@functools.cache
def _rings() -> tuple[Floats, NDArray[np.intp]]:
    cycles = np.hypot(fft.fftfreq(_SIZE, 1 / _SIZE)[:, None], np.arange(_SIZE // 2 + 1))
    return cycles, np.rint(cycles).astype(np.intp)


def _blurred(picture: Floats) -> Floats:
    for _ in range(2):
        picture = np.asarray(
            cv2.blur(picture, (_SHADING_CELLS,) * 2, borderType=cv2.BORDER_CONSTANT)
        )
    return picture
