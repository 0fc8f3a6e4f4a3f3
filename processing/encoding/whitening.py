"""The default code's filters: several scales, each weighted by the image's own signal and noise.

Focus, distance and compression decide how much power an image has at each scale, and none of them
says whose eye it is. So every scale is brought to the same power, less its share of noise, before
the scales are added up. A blurred image then gives nearly the bits that a sharp one gives.
"""

import functools
from typing import NamedTuple

import cv2
import numpy as np
from numpy import fft
from numpy.typing import NDArray

from processing.encoding.closeup import BLACK_LEVEL, Singles, middle
from processing.encoding.codes import CodeSettings
from processing.encoding.normalize import STRIP_COLUMNS, STRIP_ROWS, Strip
from processing.geometry import Floats, Mask

# In strip pixels. A lid's shadow and a glint's halo reach this far beyond what the mask hides.
_WIDE_MARGIN = np.ones((9, 9), np.uint8)
_NARROW_MARGIN = np.ones((3, 3), np.uint8)
_SPECK = np.ones((5, 5), np.uint8)
# The columns and rows over which shading is smooth, and how much of it is taken away. The second
# pass takes what the first leaves beside a lid or a glint.
_SHADING_PASSES = (((41, 21), 1.0), ((23, 23), 0.5))
_NOISE_WAVELENGTH = 6  # in strip columns: an iris has little texture this fine
# Each row of a strip loses this share of the rows around it, so that fewer of its bits repeat them.
_SURROUND_SHARES, _SURROUND_WIDENING = (0.3, 0.45), 2.5
_LEAST_SIGNAL_SHARE = 0.05
_OUTLIER = 3  # times the contrast nearby
_LEAST_CONTRAST = 0.2  # of the median: keeps a smooth place from being all noise
_BUSY = 3  # times the median activity


class Whitened(NamedTuple):
    values: Floats  # strips x rows x columns
    visible: Mask  # rows x columns
    # The second scale's power over that of the finest detail, times the share that is visible.
    signal_to_noise: float


def whitened_responses(strip: Strip, settings: CodeSettings) -> Whitened:
    contrast, seen = iris_contrast(strip, settings)
    rows, smoothings, passbands = _filters(settings)
    # Not `@`: BLAS would wake its threads for this, and leave them spinning on every core.
    spectra = fft.rfft(np.einsum("krs,sc->krc", smoothings, contrast))
    power = (spectra.real**2 + spectra.imag**2).sum(axis=1)
    energy = np.einsum("kf,bf->kb", power, passbands**2) + 1e-12
    density = energy / (passbands**2).sum(axis=1)
    signal_share = np.maximum(1 - density[:, -1:] / density[:, :-1], _LEAST_SIGNAL_SHARE)
    gains = np.array(settings.mixtures) * np.sqrt(signal_share / energy[:, :-1])
    filters = np.einsum("kb,bf->kf", gains, passbands[:-1]) * np.array([[-1j], [1]])  # odd, even
    values = fft.irfft(spectra * filters[:, None].astype(np.complex64))
    return Whitened(values, seen[rows], float(density[0, 1] / density[0, -1] * seen[rows].mean()))


def iris_contrast(strip: Strip, settings: CodeSettings) -> tuple[Singles, Mask]:
    """Log brightness less its shading, at the code's columns, and equally strong everywhere.

    It is zero where the iris is hidden, so that the edge of a lid makes no bits.
    """
    seen = _well_inside(strip.mask)[:, :: STRIP_COLUMNS // settings.columns]
    seen[round(settings.outermost_row) + 1 :] = False
    pixels = cv2.resize(strip.pixels, seen.shape[::-1], interpolation=cv2.INTER_AREA)
    brightness = np.log(pixels + BLACK_LEVEL)
    seen &= ~_too_busy(brightness, seen)
    weight = seen.astype(np.float32)
    contrast, ring_weight = brightness * weight, weight / (weight.sum(axis=1, keepdims=True) + 1e-5)
    for extent, share in _SHADING_PASSES:
        contrast -= (
            _smoothed(contrast, extent) * share * weight / (_smoothed(weight, extent) + 1e-6)
        )
        # Every iris has dark and bright rings. A lid across them would make the same bits in all.
        contrast -= contrast.sum(axis=1, keepdims=True) * ring_weight
    size = np.abs(contrast)
    nearby = _mean(size, weight, 25, 19) + _LEAST_CONTRAST * _typical(size, seen)
    return np.asarray(np.tanh(contrast / (_OUTLIER * nearby)), np.float32), seen


def _mean(picture: Floats, weight: Floats, columns: int, rows: int) -> Floats:
    total, count = (cv2.blur(each, (columns, rows)) for each in (picture * weight, weight))
    return np.asarray(total / (count + 1e-5))


def _typical(sizes: Floats, seen: Mask) -> float:
    return middle(sizes[::2, ::4][seen[::2, ::4]]) + 1e-5


def _too_busy(brightness: Floats, seen: Mask) -> Mask:
    """Patches with far more contrast than the rest: lashes, a shadow's edge, a reflection."""
    weight = seen.astype(np.float32)
    detail = _mean(brightness, weight, 3, 3) - _mean(brightness, weight, 15, 5)
    activity = _mean(np.abs(detail), weight, 11, 9)
    return np.asarray(activity > _BUSY * _typical(activity, seen))


def _well_inside(mask: Mask) -> Mask:
    """A wide margin around lids and glints, and a narrow one around specks and single lashes."""
    wrap = 16
    wrapped = cv2.copyMakeBorder(mask.astype(np.uint8), 0, 0, wrap, wrap, cv2.BORDER_WRAP)
    without_specks = cv2.morphologyEx(wrapped, cv2.MORPH_CLOSE, _SPECK)
    inside = cv2.min(cv2.erode(without_specks, _WIDE_MARGIN), cv2.erode(wrapped, _NARROW_MARGIN))
    return np.asarray(inside[:, wrap:-wrap] > 0)


def _smoothed(picture: Floats, extent: tuple[int, int]) -> Floats:
    """Two box blurs, which are nearly a Gaussian one. The columns close into a ring."""
    wrap = extent[0]
    wrapped = cv2.copyMakeBorder(picture, 0, 0, wrap, wrap, cv2.BORDER_WRAP)
    for _ in range(2):
        wrapped = cv2.blur(wrapped, extent, borderType=cv2.BORDER_CONSTANT)
    return np.asarray(wrapped[:, wrap:-wrap], np.float32)


@functools.cache
def _filters(settings: CodeSettings) -> tuple[NDArray[np.intp], Singles, Singles]:
    """The rows sampled, the radial filter about each for both strips, and the passbands.

    The last passband only measures the noise.
    """
    rows = np.linspace(0, settings.outermost_row, settings.rows)
    sigmas = settings.radial_sigma_rows * np.array([1, _SURROUND_WIDENING])[:, None, None]
    gaussians = np.exp(-0.5 * ((rows[:, None] - np.arange(STRIP_ROWS)) / sigmas) ** 2)
    centre, surround = gaussians / gaussians.sum(axis=2, keepdims=True)
    smoothings = centre - np.multiply.outer(_SURROUND_SHARES, surround)
    cycles_per_column = np.arange(1, settings.columns // 2 + 1) / STRIP_COLUMNS
    detuning = np.log(np.outer([*settings.wavelengths, _NOISE_WAVELENGTH], cycles_per_column))
    passbands = np.pad(np.exp(-0.5 * (detuning / settings.bandwidth) ** 2), ((0, 0), (1, 0)))
    passbands[-1] **= 4  # narrower, to keep clear of the finest scale
    return (
        np.rint(rows).astype(np.intp),
        smoothings.astype(np.float32),
        passbands.astype(np.float32),
    )
