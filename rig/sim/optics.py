"""A camera's lens and sensor."""

import functools
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from rig.camera import FULL_GAIN_FACTOR
from rig.camera_profile import CameraProfile
from rig.sim.anatomy import seeded
from rig.sim.jit import compiled
from rig.sim.textures import Map

PIXEL_MM = 0.0053
F_NUMBER = 8.0
NOMINAL_EXPOSURE_MS = 10.0
SMALLEST_FIELD_MM = (26.0, 20.0)
_NOISE_POOL = 1 << 16


@dataclass(frozen=True)
class Lens:
    width_px: int
    height_px: int
    px_per_mm: float
    blur_per_mm: float = 0.01  # the blur circle's diameter in mm, for each mm out of focus
    softness_px: float = 0.7  # the Gaussian blur left at best focus

    @classmethod
    def of(cls, camera: CameraProfile) -> Self:
        """A thin lens. A small frame is a crop, zoomed out only if the eye would not fit."""
        magnification = camera.focal_length_mm / max(camera.distance_mm - camera.focal_length_mm, 1)
        px_per_mm = min(
            magnification / PIXEL_MM,
            camera.width_px / SMALLEST_FIELD_MM[0],
            camera.height_px / SMALLEST_FIELD_MM[1],
        )
        aperture_mm = camera.focal_length_mm / F_NUMBER
        return cls(camera.width_px, camera.height_px, px_per_mm, aperture_mm / camera.distance_mm)


@dataclass(frozen=True)
class Sensor:
    exposure_ms: float = NOMINAL_EXPOSURE_MS
    gain_percent: int = 0
    full_well_electrons: float = 6000.0
    read_noise_electrons: float = 25.0

    def expose(self, radiance: Map, rng: np.random.Generator) -> NDArray[np.uint8]:
        """Grey levels with shot and read noise. Gain amplifies both."""
        gain = 1 + (FULL_GAIN_FACTOR - 1) * self.gain_percent / 100
        grey_per_electron = 255 * gain / self.full_well_electrons
        pixels = np.empty(radiance.shape, np.uint8)
        _digitize(
            pixels,
            radiance,
            _unit_noise(),
            rng.integers(_NOISE_POOL - radiance.shape[1], size=len(radiance)),
            np.float32(255 * gain * self.exposure_ms / NOMINAL_EXPOSURE_MS),
            np.float32(grey_per_electron),
            np.float32((self.read_noise_electrons * grey_per_electron) ** 2),
        )
        return pixels


@functools.cache
def _unit_noise() -> Map:
    """Each row takes a random stretch of this, far cheaper than a million fresh numbers a frame."""
    return seeded("noise").standard_normal(_NOISE_POOL, dtype=np.float32)


@compiled
def _digitize(
    pixels: NDArray[np.uint8],
    radiance: Map,
    pool: Map,
    starts: NDArray[np.int64],
    scale: np.float32,
    shot_variance: np.float32,
    read_variance: np.float32,
) -> None:
    for row in range(len(pixels)):
        out, light, noise = pixels[row], radiance[row], pool[starts[row] :]
        for column in range(len(out)):
            grey = max(light[column] * scale, np.float32(0))
            grey += noise[column] * np.sqrt(grey * shot_variance + read_variance) + np.float32(0.5)
            out[column] = np.int32(min(max(grey, np.float32(0)), np.float32(255)))
