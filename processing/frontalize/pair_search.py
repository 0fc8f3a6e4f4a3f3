"""Which pairs are searched for a warp, and over what range."""

import functools
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from processing.encoding.codes import CodeSettings
from processing.encoding.hamming import rigid_scores
from processing.encoding.template import Template, Templates
from processing.frontalize.correction import Correction
from processing.frontalize.model_file import Model
from processing.frontalize.optics.gaze import KAPPA_DEG
from processing.frontalize.view import TRACED_RIGHT, TRACED_UP
from processing.frontalize.warp.apply import warped_words
from processing.frontalize.warp.calibration import Calibration
from processing.frontalize.warp.modes import WarpSpace, free_space
from processing.frontalize.warp.physical import Sight, apart_deg, physical_space
from processing.frontalize.warp.search import Fits, best_warps, log_trials
from processing.geometry import Floats, Gaze, Mask
from processing.samples import ESTIMATED_FRONTAL_DEG, Eye

SHORTLIST = 1000  # templates that identification searches for a warp
_LEAST_APART_DEG = 15  # closer views differ by little but a rotation
_STEPS_DEG = np.array([5, 10])  # sideways and up: views this near share one range of warps
_SHORTLIST_TRIES_SD = np.array([[-1.5, 0], [1.5, 0], [0, -1.5], [0, 1.5]])


class Searched(NamedTuple):
    rows: NDArray[np.intp]  # of the gallery
    fits: Fits
    log_trials: float  # of independent tries, which the matcher charges for


def search_pairs(
    gallery: Templates,
    probe: Template,
    correction: Correction,
    kept_columns: Mask,
    rigid_distance: NDArray[np.float32],
    *,
    shortlist: bool = False,
) -> Iterator[Searched]:
    """The best warps of the probe, for each group of gallery templates that calls for a search.

    With `shortlist`, about `SHORTLIST` templates are searched, shared among the groups.
    """
    if not correction.searches_warp:
        return
    settings, ((seen, _),) = probe.code_settings, _by_sight(Templates.of([probe]))
    groups: dict[WarpSpace, list[NDArray[np.intp]]] = {}
    for enrolled, rows in _by_sight(gallery):
        if space := _space(enrolled, seen, probe.eye, correction.calibration, settings):
            groups.setdefault(space, []).append(rows)
    for space, parts in groups.items():
        rows = np.sort(np.concatenate(parts))
        places = -(-SHORTLIST * len(rows) // len(gallery))
        if shortlist and len(rows) > (places := max(places, SHORTLIST // 50)):
            promise = _promise(gallery, rows, probe, space, kept_columns, rigid_distance)
            rows = rows[np.argsort(promise)[:places]]
        fits = best_warps(gallery.words[rows], probe.words, settings, space, kept_columns)
        yield Searched(rows, fits, log_trials(space, settings))


def _promise(
    gallery: Templates,
    rows: NDArray[np.intp],
    probe: Template,
    space: WarpSpace,
    kept_columns: Mask,
    rigid_distance: NDArray[np.float32],
) -> NDArray[np.float32]:
    """Each row's least distance from the probe, as it is and as unusual eyes would warp it."""
    settings, least = probe.code_settings, rigid_distance[rows]
    words = gallery.words if len(rows) == len(gallery) else gallery.words[rows]
    for terms in space.mean + _SHORTLIST_TRIES_SD @ space.modes[:2]:
        tried = rigid_scores(
            words,
            warped_words(probe.words, terms, settings),
            settings.rotation_columns,
            kept_columns=kept_columns,
            least_bits=settings.least_shared_bits,
            typical_bits=settings.typical_shared_bits,
        )
        least = np.fmin(least, tried.distance)
    return least


def gazes_deg(templates: Templates) -> Floats:
    """Two rows, right and up: the gaze that optics traced, or else the angle that was given."""
    traced = np.array([templates.trait(name) for name in (TRACED_RIGHT, TRACED_UP)])
    return np.where(np.isnan(traced), templates.angles_deg * [[1], [0]], traced)


def _by_sight(templates: Templates) -> Iterator[tuple[Sight, NDArray[np.intp]]]:
    """The rows that were seen from about the same direction, and unwrapped in the same way."""
    is_traced = ~np.isnan(templates.trait(TRACED_RIGHT))
    right, up = np.rint(gazes_deg(templates) / _STEPS_DEG[:, None]).astype(int)
    _, firsts, kinds = np.unique((right * 100 + up) * 2 + is_traced, True, True)
    for kind, row in enumerate(firsts):
        gaze = Gaze(*(_STEPS_DEG * [right[row], up[row]]).tolist())
        yield Sight(gaze, bool(is_traced[row])), np.flatnonzero(kinds == kind)


@functools.lru_cache(maxsize=1024)
def _space(
    gallery: Sight, probe: Sight, eye: Eye | None, model: Model | None, settings: CodeSettings
) -> WarpSpace | None:
    """Where to search, or None if the two views are too alike to need it."""
    is_traced = gallery.is_traced or probe.is_traced
    if is_traced:  # optics leaves alone a view that may be frontal, whatever its estimated angle
        gallery, probe = (
            each
            if each.is_traced or each.gaze.off_axis_deg > ESTIMATED_FRONTAL_DEG - 1
            else Sight(Gaze(), False)
            for each in (gallery, probe)
        )
    if (apart := apart_deg(gallery.gaze, probe.gaze)) < _LEAST_APART_DEG:
        return None
    if model and (learned := _learned_space(gallery, probe, eye, model)):
        return learned
    return physical_space(gallery, probe, settings) if is_traced else free_space(apart)


def _learned_space(gallery: Sight, probe: Sight, eye: Eye | None, model: Model) -> WarpSpace | None:
    """None unless the calibration was made from views like these."""
    turned = [each for each in (gallery, probe) if each.gaze.off_axis_deg]
    if any(
        each.is_traced != model.card.traced or abs(each.gaze.up_deg) > _STEPS_DEG[1]
        for each in turned
    ):
        return None
    learned = Calibration.of(model.arrays)
    one_deg, other_deg = (
        each.gaze.right_deg - each.is_traced * KAPPA_DEG[eye] for each in (gallery, probe)
    )
    is_covered = learned.covers(one_deg, eye) and learned.covers(other_deg, eye)
    return learned.space(one_deg, other_deg, eye) if is_covered else None
