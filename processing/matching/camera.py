"""How much of a pair's agreement stays with the camera, wherever the two eyes are.

The two scenes (see `processing.encoding.scene`) are laid over each other pixel for pixel, where a
fault of the camera agrees best. An iris agrees best pupil over pupil. The two are the same only if
the eye did not move, and then the lids and lashes agree as well, which two strangers' do not.
"""

import numpy as np
from numpy.typing import NDArray

from processing._support.compiled import compiled
from processing.encoding.scene import SCENE_TRAITS, STEPS_PER_NEPER, Scene
from processing.encoding.template import Template, Templates
from processing.geometry import Floats

_DETAIL = np.sinh(np.arange(-64, 64) / STEPS_PER_NEPER).astype(np.float32)
_LIMITED = np.tanh(_DETAIL / 2)
_TYPICAL_CELLS = 500  # that two irises share. Fewer explain less, and correlate more by chance.
_LEAST_CELLS = 60
_BY_CHANCE = 0.15
# From no sign of one eye to a sure one: the gain from following the pupil, and the correlation
# around the iris, whose lower end blurred strangers reach when their lids happen to coincide.
_MOVES_WITH_EYE = (0.07, 0.17)
_SAME_FACE = (0.78, 0.88)
_STILL_WITHIN = 0.1  # an eye that held still agrees about as well around it, and pupil over pupil
# A pattern that drowns the whole picture is as strong on the iris as around it. Lashes are not.
_LASHES_OVER_IRIS, _SAME_PLAIN_FACE = 1.35, (0.92, 0.97)


def fixed_agreement(gallery: Templates, rows: NDArray[np.intp], probe: Template) -> Floats:
    """Fisher's z of the correlation on the iris that the camera may have caused. 0 if unknown."""
    if gallery.scenes is None or probe.scene is None:
        return np.zeros(len(rows))
    scenes, scene = gallery.scenes[rows], np.array(probe.scene)
    places = np.column_stack([gallery.trait(name)[rows] for name in SCENE_TRAITS])
    own = np.array([probe.traits.get(name, np.nan) for name in SCENE_TRAITS])
    on_iris, around, cells = _correlations(scenes, places, scene, own, _DETAIL, _LIMITED)
    # Between two eyes far apart the circles run opposite ways, which turns the sign.
    fixed = np.arctanh(0.999 * np.abs(on_iris)) * np.sqrt(np.minimum(cells / _TYPICAL_CELLS, 1))
    if (suspect := fixed > _BY_CHANCE).any():
        moved, on_iris, around = places[suspect], np.abs(on_iris[suspect]), around[suspect]
        moved[:, :2] += own[3:] - moved[:, 3:]
        following = _correlations(scenes[suspect], moved, scene, own, _DETAIL, _LIMITED)[0]
        gain = np.arctanh(0.999 * following) - np.arctanh(0.999 * on_iris)
        fixed[suspect] *= np.interp(gain, _MOVES_WITH_EYE, (1, 0))
        may_be_still = np.minimum(around, following) > on_iris - _STILL_WITHIN
        same_face = _SAME_FACE if _shows_lashes(scene) else _SAME_PLAIN_FACE
        fixed[suspect] *= np.interp(around * may_be_still, same_face, (1, 0))
    return np.asarray(fixed)


def _shows_lashes(scene: Scene) -> bool:
    cells = scene[scene != 0]
    power = np.bincount(cells & 1, _DETAIL[(cells >> 1) + 64] ** 2, minlength=2)
    around, on_iris = power / (np.bincount(cells & 1, minlength=2) + 1)
    return bool(around > _LASHES_OVER_IRIS**2 * on_iris)


@compiled
def _correlations(
    scenes: Scene, places: Floats, probe: Scene, own_place: Floats, detail: Floats, limited: Floats
) -> Floats:
    """Three rows: the correlation on the iris, that around it, and the iris cells in common.

    On the iris strong detail is limited, as in a code. Around it, lashes count in full.
    """
    found = np.zeros((3, len(scenes)))
    height, width = probe.shape
    values = np.empty((height, width), np.float32)
    for y in range(height):
        for x in range(width):
            values[y, x] = (limited if probe[y, x] & 1 else detail)[(probe[y, x] >> 1) + 64]
    for entry in range(len(scenes)):
        if np.isnan(places[entry, 2] + own_place[2]):
            continue
        zoom = places[entry, 2] / own_place[2]
        first_x = (places[entry, 0] - own_place[0]) / own_place[2] + (zoom - 1) / 2
        first_y = (places[entry, 1] - own_place[1]) / own_place[2] + (zoom - 1) / 2
        sums = np.zeros((2, 4))
        for y in range(height):
            row, down = divmod(first_y + zoom * y, 1.0)
            if not 0 <= row < height - 1:
                continue
            top, bottom = values[int(row)], values[int(row) + 1]
            nearest = probe[int(row) + (down > 0.5)]
            for x in range(width):
                cell, at = scenes[entry, y, x], first_x + zoom * x
                if cell == 0 or not 0 <= at < width - 1:
                    continue
                left, across = int(at), at - int(at)
                other = nearest[left + (across > 0.5)]
                if other == 0 or (cell ^ other) & 1:
                    continue
                one = (limited if cell & 1 else detail)[(cell >> 1) + 64]
                two = (1 - down) * (top[left] + across * (top[left + 1] - top[left])) + down * (
                    bottom[left] + across * (bottom[left + 1] - bottom[left])
                )
                region = 1 - (cell & 1)
                sums[region, 0] += one * two
                sums[region, 1] += one * one
                sums[region, 2] += two * two
                sums[region, 3] += 1
        for region in range(2):
            product, power, other_power, cells = sums[region]
            if cells >= _LEAST_CELLS:
                found[region, entry] = product / np.sqrt(power * other_power + 1e-9)
        found[2, entry] = sums[0, 3]
    return found
