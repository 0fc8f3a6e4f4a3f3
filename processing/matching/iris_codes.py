"""The built-in matcher, for the codes of `processing.encoding.codes`."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from processing.encoding import chance
from processing.encoding.codes import CodeSettings
from processing.encoding.hamming import Words, read_only, rigid_scores
from processing.encoding.normalize import STRIP_COLUMNS
from processing.encoding.prepare import REFLECTED, STRIPED
from processing.encoding.quadrants import HOURS, kept_columns
from processing.encoding.redundancy import REDUNDANCY, redundancy
from processing.encoding.template import Template, Templates
from processing.encoding.texture import TEXTURE
from processing.frontalize.correction import Correction
from processing.frontalize.pair_search import search_pairs
from processing.frontalize.warp.apply import warped, warped_words
from processing.frontalize.warp.modes import TERMS, free_space
from processing.frontalize.warp.search import Fits, best_warps, log_trials
from processing.geometry import Floats, Mask
from processing.matching.checks import Candidates, explained
from processing.matching.doubt import NEAR_MISS_MARGIN, Doubt
from processing.matching.scores import ProbeScores
from processing.samples import FRONTAL_DEG

_FALSE_MATCH_SDS = 5.0  # one comparison in three million
_TAIL_WEIGHT = 1.2  # strangers' evidence has a heavier tail than a Gaussian's
_DOUBTED_SHARE = 0.85  # of the evidence needed: where a pair that fails a check is put
_CLEAR_MARGIN = 2.5  # in evidence: beyond what the largest gallery adds to the threshold
_MOST_CHANCE_SD = 0.16  # about 50 independent bits, which never make a match
_BLURRED_CHANCE_SD = 0.1
_POOR_CHANCE_SD = 0.13  # with so few, even one eye's two images would often not match
_POOR_TEXTURE, _POOR_FAULT_SHARE = 0.6, 0.6
_USUAL_TILT_DEG = 5.0
_LOG_TRIALS_OF_ANY_SEARCH = 1.2  # beside those of its range, as measured on real strangers
_WEAK_WARP_CHARGE = 0.5
_SECOND_LOOK_EVIDENCE = 3.8  # about one stranger in 1,000 has it
_SECOND_LOOK_DEG = 36  # wrong boundaries warp a strip about as much as this turn does
_CHECKED_AT_ONCE = 2000  # pairs, which bounds the memory


@dataclass(frozen=True)
class _Alignments:
    """The best rotation or warp for each gallery template."""

    distance: NDArray[np.float32]
    shared_bits: NDArray[np.int32]
    terms: Floats
    searched: Mask
    hamming: NDArray[np.float32]  # as the kernels give it
    log_trials: Floats  # of the search that found it, or 0


def scores(
    gallery: Templates,
    probe: Template,
    correction: Correction,
    masked_quadrants: frozenset[int],
    *,
    shortlist: bool = False,
) -> ProbeScores:
    """With `shortlist`, only the most promising templates are searched for a warp."""
    settings = probe.code_settings
    kept = kept_columns(masked_quadrants, settings.columns)
    best = _align(gallery, probe, correction, kept, shortlist)
    doubt = np.zeros(len(gallery), np.uint8)
    if settings.guarded:
        doubt = _image_doubts(gallery, probe, best)
        is_checked, perfect = best.distance <= settings.threshold, best.distance == 0
        # An image against itself needs no checks. Another's weak bits differ, if no others do.
        is_checked[perfect] = (gallery.words[perfect] != probe.words).any(axis=(1, 2, 3))
        rows = np.flatnonzero(is_checked)
        for first in range(0, len(rows), _CHECKED_AT_ONCE):
            _check(gallery, probe, rows[first : first + _CHECKED_AT_ONCE], kept, best, doubt)
    doubt[np.isnan(best.distance)] = Doubt.TOO_LITTLE_OVERLAP
    rotation_deg = best.terms[:, 0] * np.float32(360 / STRIP_COLUMNS)
    return ProbeScores(best.distance, doubt, best.shared_bits, rotation_deg, best.searched)


def threshold(settings: CodeSettings, masked_quadrants: frozenset[int], gallery_size: int) -> float:
    tail = math.erfc(_FALSE_MATCH_SDS / math.sqrt(2)) / 2
    further_sds = -NormalDist().inv_cdf(tail / max(gallery_size, 1)) - _FALSE_MATCH_SDS
    if settings.mixtures:
        needed = chance.evidence_at(settings.threshold, settings) + _TAIL_WEIGHT * further_sds
        return round(float(chance.distance_of(np.array(needed), settings)), 4)
    # Without each pair's own chance, the tail is heavier still.
    margin = 0.5 - settings.threshold + 2 * further_sds * settings.impostor_sd
    if settings.typical_shared_bits == 1:  # a plain distance makes no allowance for masked wedges
        margin /= math.sqrt(1 - len(masked_quadrants) / len(HOURS))
    return round(0.5 - margin, 4)


def agreement(
    gallery: Template, probe: Template, correction: Correction, masked_quadrants: frozenset[int]
) -> NDArray[np.int8]:
    settings, enrolled = probe.code_settings, gallery.unpacked()
    kept = kept_columns(masked_quadrants, settings.columns)
    terms = _align(Templates.of([gallery]), probe, correction, kept).terms[0]
    seen = warped(probe.unpacked(), terms, settings)
    signs = np.where(enrolled.bits == seen.bits, np.int8(1), np.int8(-1))
    return np.asarray(signs * (enrolled.valid & seen.valid & kept)).reshape(-1, settings.columns)


def _align(
    gallery: Templates, probe: Template, correction: Correction, kept: Mask, shortlist: bool = False
) -> _Alignments:
    """The best rotation, or a warp where it gains more than it would on a stranger."""
    settings, count = probe.code_settings, len(gallery)
    rigid = rigid_scores(
        gallery.words,
        probe.words,
        settings.rotation_columns,
        kept_columns=kept,
        least_bits=settings.least_shared_bits,
        typical_bits=settings.typical_shared_bits,
    )
    # Heads seldom tilt far, so agreement at a large rotation is more likely to be chance.
    tilt_sds = rigid.shift * (360 / settings.columns / _USUAL_TILT_DEG)
    charge = tilt_sds**2 / 2 if settings.mixtures else 0
    best = _Alignments(
        _distances(gallery, probe, np.arange(count), rigid.distance, rigid.shared_bits, charge),
        rigid.shared_bits,
        terms=np.zeros((count, TERMS), np.float32),
        searched=np.zeros(count, bool),
        hamming=rigid.distance.copy(),
        log_trials=np.zeros(count),
    )
    best.terms[:, 0] = rigid.shift * (STRIP_COLUMNS / settings.columns)

    def keep_gains(rows: NDArray[np.intp], fits: Fits, log_tries: float) -> None:
        log_tries += _LOG_TRIALS_OF_ANY_SEARCH
        charged = _distances(gallery, probe, rows, fits.distance, fits.shared_bits, log_tries)
        # Short of a match, a warp that fits is more often chance than the charge allows for.
        charged += _WEAK_WARP_CHARGE * np.maximum(charged - settings.threshold, 0)
        gains = charged < best.distance[rows]
        gained = rows[gains]
        best.distance[gained], best.hamming[gained] = charged[gains], fits.distance[gains]
        best.shared_bits[gained], best.terms[gained] = fits.shared_bits[gains], fits.terms[gains]
        best.log_trials[gained], best.searched[rows] = log_tries, True

    for each in search_pairs(gallery, probe, correction, kept, rigid.distance, shortlist=shortlist):
        keep_gains(*each)
    if settings.mixtures and correction.searches_warp:
        # Away from the front, a near miss is often one eye with slightly wrong boundaries.
        is_near = best.distance < chance.distance_of(np.array(_SECOND_LOOK_EVIDENCE), settings)
        is_turned = np.maximum(np.abs(gallery.angles_deg), abs(probe.angle_deg)) >= FRONTAL_DEG
        if len(rows := np.flatnonzero(is_near & is_turned & (best.distance > settings.threshold))):
            space = free_space(_SECOND_LOOK_DEG)
            fits = best_warps(gallery.words[rows], probe.words, settings, space, kept)
            keep_gains(rows, fits, log_trials(space, settings))
    return best


def _distances(
    gallery: Templates,
    probe: Template,
    rows: NDArray[np.intp],
    hamming: NDArray[np.float32],
    shared_bits: NDArray[np.int32],
    log_tries: float | Floats,
) -> NDArray[np.float32]:
    """The default code's distance measures evidence. Other codes keep their Hamming distance."""
    settings = probe.code_settings
    if settings.mixtures:
        sd = _chance_sd(gallery, probe, rows, shared_bits)
        evidence = chance.evidence_of(hamming, shared_bits, sd, log_tries, settings)
        return chance.distance_of(evidence, settings)
    if not np.any(log_tries):
        return hamming.copy()
    spread = settings.chance_sd / 2
    return (0.5 - spread * chance.charged((0.5 - hamming) / spread, log_tries)).astype(np.float32)


def _chance_sd(
    gallery: Templates, probe: Template, rows: NDArray[np.intp], shared_bits: NDArray[np.int32]
) -> Floats:
    """From the templates' stored redundancies. Those of a version 1 gallery are measured now."""
    redundancies = gallery.trait(REDUNDANCY)[rows]
    for place in np.flatnonzero(np.isnan(redundancies)):
        redundancies[place] = redundancy(read_only(gallery.words[rows[place]]))
    own = probe.traits.get(REDUNDANCY) or redundancy(read_only(probe.words))
    return chance.chance_sd(redundancies, own, shared_bits)


def _image_doubts(gallery: Templates, probe: Template, best: _Alignments) -> NDArray[np.uint8]:
    """Mark the pairs whose images are too poor for "no match" to mean anything."""
    settings, doubt = probe.code_settings, np.zeros(len(gallery), np.uint8)

    def of_either(trait: str, worse: np.ufunc) -> Floats:
        return np.asarray(worse(gallery.trait(trait), probe.traits.get(trait, np.nan)))

    if settings.mixtures:
        sd = _chance_sd(gallery, probe, np.arange(len(gallery)), best.shared_bits)
        doubt[sd > _POOR_CHANCE_SD] = Doubt.LITTLE_DETAIL
        is_small = best.shared_bits < settings.typical_shared_bits / 2
        doubt[(sd > _POOR_CHANCE_SD) & is_small] = Doubt.TOO_LITTLE_OVERLAP
    doubt[(of_either(REFLECTED, np.fmax) > _POOR_FAULT_SHARE) & (doubt == 0)] = Doubt.REFLECTION
    doubt[(of_either(TEXTURE, np.fmin) < _POOR_TEXTURE) & (doubt == 0)] = Doubt.NO_TEXTURE
    doubt[of_either(STRIPED, np.fmax) > _POOR_FAULT_SHARE] = Doubt.STRIPES
    doubt[(best.distance <= settings.threshold + NEAR_MISS_MARGIN) & (doubt == 0)] = Doubt.NEAR_MISS
    doubt[best.distance <= settings.threshold] = 0
    return doubt


def _check(
    gallery: Templates,
    probe: Template,
    rows: NDArray[np.intp],
    kept: Mask,
    best: _Alignments,
    doubt: NDArray[np.uint8],
) -> None:
    """Raise the distances of pairs whose match may not be the iris's, and give their causes."""
    settings, shared_bits = probe.code_settings, best.shared_bits[rows]
    sd = _chance_sd(gallery, probe, rows, shared_bits)
    # With no bit differing the evidence would be boundless, and no fault could account for it.
    hamming = np.maximum(best.hamming[rows], 1 / shared_bits)
    evidence = chance.evidence_of(hamming, shared_bits, sd, best.log_trials[rows], settings)
    pairs = Candidates(rows, evidence, best.log_trials[rows], sd, _aligned(probe, rows, best))
    lost, causes = explained(gallery, probe, pairs, kept)
    needed = chance.evidence_at(settings.threshold, settings)
    left = np.where(sd > _MOST_CHANCE_SD, 0, evidence - lost)
    # A pair that clearly passes keeps its distance. One that just passes is put at the threshold.
    passed = (left - needed) / _CLEAR_MARGIN
    left = needed + passed * np.maximum(evidence - needed, _CLEAR_MARGIN)
    left = np.maximum(left, _DOUBTED_SHARE * needed)
    raised = np.maximum(best.distance[rows], chance.distance_of(left, settings))
    best.distance[rows] = np.where(passed >= 1, best.distance[rows], raised)
    # Blur leaves so little texture that any shading passes for a reflection.
    causes[(sd > _BLURRED_CHANCE_SD) & (causes == Doubt.REFLECTION)] = Doubt.LITTLE_DETAIL
    causes[(sd > _MOST_CHANCE_SD) | (evidence < needed)] = Doubt.LITTLE_DETAIL
    doubt[rows] = np.where(best.distance[rows] > settings.threshold, causes, 0)


def _aligned(probe: Template, rows: NDArray[np.intp], best: _Alignments) -> Words:
    settings = probe.code_settings
    turns = np.rint(best.terms[rows, :1] * settings.columns / STRIP_COLUMNS).astype(int)
    turned = probe.words.take(np.arange(settings.columns) + turns, axis=1, mode="wrap")
    aligned = np.ascontiguousarray(turned.swapaxes(0, 1))
    for place in np.flatnonzero(best.log_trials[rows]):
        aligned[place] = warped_words(probe.words, best.terms[rows[place]], settings)
    return aligned
