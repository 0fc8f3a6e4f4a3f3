"""How much usable texture an image has: what predicts whether it will match."""

import cv2
import numpy as np

from processing.encoding.closeup import Closeup, middle, shrunk

TEXTURE = "usable texture"  # the name of a template's trait
_ENOUGH = 11.5
_BLOCK_CELLS = 8
_QUIET_OVER_NOISE = 0.22  # chance and compression make the quietest blocks this much quieter


def usable_texture(signal_to_noise: float, noise_share: float) -> float:
    """The iris's texture against the image's noise, times the share of the iris that shows.

    It is scaled so that 1 is enough for a sharp image to match. Noise, blur, weak contrast and
    lids all lower it. Unlike a measure of sharpness, it does not rise with noise.
    """
    return signal_to_noise / noise_share / _ENOUGH


def noise_share(closeup: Closeup) -> float:
    """How much of the iris's finest detail is noise, from near 0 to 1.

    Noise is also on the white of the eye and on smooth skin. A sharp iris's own detail is not.
    """
    levels = closeup.levels
    fine = cv2.GaussianBlur(levels, (3, 3), 0.7) - cv2.GaussianBlur(levels, (7, 7), 1.4)
    power, means = shrunk(fine * fine, _BLOCK_CELLS), shrunk(levels, _BLOCK_CELLS)
    iris = shrunk(closeup.on_iris, _BLOCK_CELLS) == 1
    if not iris.any():
        return 1.0
    # Clipping hides noise, and dark places have less of it.
    is_unclipped = shrunk(((levels > 4) & (levels < 250)).astype(np.float32), _BLOCK_CELLS) > 0.95
    quiet = power[iris | is_unclipped & (means > 0.5 * middle(means[iris]))]
    share = middle(quiet, 0.1) / (middle(power[iris]) + 1e-6) / _QUIET_OVER_NOISE
    return float(np.clip(share**1.5, 0.05, 1))
