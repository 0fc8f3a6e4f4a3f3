"""Before a pair may match, take away the agreement that two strangers would have shown too.

Each check says how much of the pair's evidence a cause other than the iris could account for.
They cost microseconds, so only the pairs that would otherwise match go through them.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from processing.encoding.chance import charged
from processing.encoding.hamming import Words
from processing.encoding.prepare import REFLECTED, STRIPED
from processing.encoding.redundancy import SYMMETRY
from processing.encoding.template import Template, Templates
from processing.encoding.texture import TEXTURE
from processing.frontalize.pair_search import gazes_deg
from processing.geometry import Floats, Mask
from processing.matching.camera import fixed_agreement
from processing.matching.doubt import Doubt
from processing.matching.patch import PATCH_SHARE, share_beyond_best_patch, share_near_pupil

# The slopes and the allowances for chance were set on real strangers under each kind of fault.
_CAMERA_AGREEMENTS = (0.15, 0.3, 0.75, 1.2, 1.8, 4)
_CAMERA_EVIDENCE = (0, 5, 13, 20, 50, 130)
_REFLECTED_SHARES, _REFLECTED_CORRELATIONS = (0.15, 0.24, 0.48), (0, 0.165, 0.97)
_IN_UNMEASURED_IMAGE = 0.5  # of the other image's share, where a pupil is too small to show it
_STRIPES_LEFT = 0.4  # of their share, as a correlation, after their removal
_SYMMETRY_BY_CHANCE, _SYMMETRY_SLOPE = 0.275, 2.3
_LEAST_BEYOND_PATCH = 0.53  # of the evidence. Even agreement leaves about 0.7.
_NEAR_PUPIL = (0.28, 0.49)  # of the evidence: from all of it doubted, to none
# An iris is richest near the pupil. A pattern that lies over it shows most where it is smooth.
_USUAL_NEAR_PUPIL, _WARPED_NEAR_PUPIL, _NEAR_PUPIL_SLOPE = 0.63, 0.67, 8.5
_CLEAR_TEXTURES, _MOST_ASKED_OF_CLEAR = (3.2, 13), 4.5
_POOR_TEXTURES, _MOST_ASKED_OF_POOR = (0.33, 0.66), 3.5
_FAR_APART_DEG = (22, 36)
_MOST_CORRELATION = 0.97
# A warp also lines up a fault that two images share, and fits a few large features by chance.
_MOST_ADDED_BY_WARP = 6.0
_WARPED_CHANCE_SD, _WARPED_CHANCE_SLOPE = 0.1, 50


class Candidates(NamedTuple):
    """The pairs that would match, with an entry for each."""

    rows: NDArray[np.intp]  # of the gallery
    evidence: Floats
    log_trials: Floats  # 0 unless the probe was warped
    chance_sd: Floats
    aligned: Words  # the probe, as turned or warped for each


def explained(
    gallery: Templates, probe: Template, pairs: Candidates, kept_columns: Mask
) -> tuple[Floats, NDArray[np.uint8]]:
    """The evidence that may not be the iris's, and the `Doubt` that accounts for most of it."""
    words, is_warped = gallery.words[pairs.rows], pairs.log_trials > 0
    parts = {
        doubt: part + is_warped * np.minimum(part, _MOST_ADDED_BY_WARP)
        for doubt, part in _by_faults(gallery, probe, pairs).items()
    }

    beyond_patch = share_beyond_best_patch(words, pairs.aligned, kept_columns)
    uncharged = np.sqrt(pairs.evidence**2 + 2 * pairs.log_trials)
    beyond_patch = charged(uncharged * beyond_patch / np.sqrt(1 - PATCH_SHARE), pairs.log_trials)
    near_pupil = share_near_pupil(words, pairs.aligned, kept_columns)
    parts[Doubt.ONE_PATCH] = pairs.evidence - beyond_patch / _LEAST_BEYOND_PATCH
    parts[Doubt.OUTER_RING] = pairs.evidence * np.interp(near_pupil, _NEAR_PUPIL, (1, 0))
    expected = np.where(is_warped, _WARPED_NEAR_PUPIL, _USUAL_NEAR_PUPIL)
    parts[Doubt.OUTER_RING] += _NEAR_PUPIL_SLOPE * np.maximum(expected - near_pupil, 0)
    parts |= _by_texture(gallery, probe, pairs.rows)
    parts[Doubt.LITTLE_DETAIL] = (
        is_warped * _WARPED_CHANCE_SLOPE * (pairs.chance_sd - _WARPED_CHANCE_SD)
    )
    sizes = np.maximum(list(parts.values()), 0)
    return sizes.sum(axis=0), np.array(list(parts), np.uint8)[sizes.argmax(axis=0)]


def _by_texture(gallery: Templates, probe: Template, rows: NDArray[np.intp]) -> dict[Doubt, Floats]:
    """What is asked of a pair in case it shares a fault that no check knows.

    Clear images of one eye agree far beyond the threshold, which such strangers seldom do. Very
    noisy ones may show little but the fault. In views far apart, a fault does not line up.
    """
    product = gallery.trait(TEXTURE)[rows] * probe.traits.get(TEXTURE, np.nan)
    log_texture = np.log(np.nan_to_num(product, nan=1) + 1e-9) / 2
    apart_deg = np.hypot(*(gazes_deg(gallery)[:, rows] - gazes_deg(Templates.of([probe]))))
    share = np.interp(apart_deg, _FAR_APART_DEG, (1, 0))
    of_clear = np.interp(log_texture, np.log(_CLEAR_TEXTURES), (0, _MOST_ASKED_OF_CLEAR))
    of_poor = np.interp(log_texture, np.log(_POOR_TEXTURES), (_MOST_ASKED_OF_POOR, 0))
    return {Doubt.PARTLY_ALIKE: share * of_clear, Doubt.NO_TEXTURE: share * of_poor}


def _by_faults(gallery: Templates, probe: Template, pairs: Candidates) -> dict[Doubt, Floats]:
    def of_either(trait: str, choose: np.ufunc) -> Floats:
        """An image that does not say is taken to be like the other."""
        theirs, own = gallery.trait(trait)[pairs.rows], probe.traits.get(trait, np.nan)
        return np.asarray(np.nan_to_num(choose(theirs, own)))

    def in_both(trait: str) -> Floats:
        return np.sqrt(of_either(trait, np.fmin) * of_either(trait, np.fmax))

    is_unmeasured = np.isnan(gallery.trait(REFLECTED)[pairs.rows] + probe.traits.get(REFLECTED, 0))
    reflected = in_both(REFLECTED) * np.sqrt(np.where(is_unmeasured, _IN_UNMEASURED_IMAGE, 1))
    correlations = {
        Doubt.REFLECTION: np.interp(reflected, _REFLECTED_SHARES, _REFLECTED_CORRELATIONS),
        # Stripes that were found in one image may have gone unnoticed in the other.
        Doubt.STRIPES: _STRIPES_LEFT * of_either(STRIPED, np.fmax),
        Doubt.REGULAR_PATTERN: _SYMMETRY_SLOPE * (in_both(SYMMETRY) - _SYMMETRY_BY_CHANCE),
    }
    fixed = fixed_agreement(gallery, pairs.rows, probe)
    return {Doubt.CAMERA_PATTERN: np.interp(fixed, _CAMERA_AGREEMENTS, _CAMERA_EVIDENCE)} | {
        doubt: np.arctanh(correlation.clip(0, _MOST_CORRELATION)) / pairs.chance_sd
        for doubt, correlation in correlations.items()
    }
