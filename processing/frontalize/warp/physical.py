"""The warps that are left between two views once optics has corrected them."""

import functools
import math
from typing import NamedTuple

import numpy as np

from processing.encoding.codes import CodeSettings
from processing.frontalize.optics.eye_model import Dome
from processing.frontalize.optics.unknowns import BOW_SD_MM, SHARED_BY_VIEWS, displacement_fields
from processing.frontalize.warp.modes import (
    WarpSpace,
    free_space,
    nearest_terms,
    tile_displacements,
)
from processing.geometry import Floats, Gaze

_CHANGE_SHARE = 0.3  # of the bow's and the slope's spread, from one session to the next
_LEFTOVER_SHARE = 0.5  # of the warp between plain strips
_LEFTOVER_MODES = 12


class Sight(NamedTuple):
    """How a template's iris was seen and unwrapped."""

    gaze: Gaze
    is_traced: bool


def apart_deg(one: Gaze, other: Gaze) -> float:
    """The angle between two views. Two from one side still differ: their outlines are less sure."""
    between_deg = math.hypot(one.right_deg - other.right_deg, one.up_deg - other.up_deg)
    return max(between_deg, 0.4 * one.off_axis_deg, 0.4 * other.off_axis_deg)


@functools.lru_cache(maxsize=256)
def physical_space(gallery: Sight, probe: Sight, settings: CodeSettings) -> WarpSpace:
    """The bow and the slope come first. The other modes hold each view's errors, and the rest."""
    fields = [nearest_terms(displacement_fields(each.gaze), settings) for each in (gallery, probe)]
    anatomy = (fields[1] - fields[0])[:SHARED_BY_VIEWS]
    others = [_LEFTOVER_SHARE * free_space(apart_deg(gallery.gaze, probe.gaze)).modes]
    mean = np.zeros_like(anatomy[0])
    for sign, sight, own in zip((-1, 1), (gallery, probe), fields, strict=True):
        if sight.is_traced:
            others += [_CHANGE_SHARE * own[:SHARED_BY_VIEWS], own[SHARED_BY_VIEWS:]]
        elif sight.gaze.off_axis_deg:
            # A plain strip is about what tracing a flat iris gives.
            mean += sign * own[0] * (Dome().bow_mm / BOW_SD_MM)
            others.append(0.8 * free_space(sight.gaze.off_axis_deg).modes)
    return WarpSpace(mean, np.vstack([anatomy, _main_modes(np.vstack(others), settings)]))


def _main_modes(modes: Floats, settings: CodeSettings) -> Floats:
    """The few mixtures of `modes` that move the bits most."""
    moves = tile_displacements(modes, settings).reshape(len(modes), -1)
    _, mixtures = np.linalg.eigh(moves @ moves.T)
    return np.asarray(mixtures.T[::-1][:_LEFTOVER_MODES] @ modes)
