"""Distances between templates, and the decision."""

import math
from dataclasses import dataclass
from statistics import NormalDist

import numpy as np
from numpy.typing import NDArray

from processing.codes import CODES
from processing.errors import IncomparableError
from processing.hamming import Scores, rigid_scores
from processing.method import DEFAULT_METHOD, Method
from processing.quadrants import kept_columns
from processing.template import Template, Templates, require_same_settings

_THRESHOLD_SDS = 6.5


@dataclass(frozen=True)
class Comparison:
    distance: float
    match: bool
    threshold: float
    shared_bits: int
    rotation_deg: float  # of the probe, anticlockwise
    frontalizer: str


def compare(gallery: Template, probe: Template, method: Method = DEFAULT_METHOD) -> Comparison:
    scores, settings = _scores(Templates.of([gallery]), probe, method), CODES[probe.code]
    distance, limit = float(scores.distance[0]), threshold(method)
    if math.isnan(distance):
        raise IncomparableError(
            "the two images show too little of the same part of the iris "
            f"(fewer than {settings.least_shared_bits:,} bits)"
        )
    rotation_deg = float(scores.shift[0]) * 360 / settings.columns
    shared_bits = int(scores.shared_bits[0])
    return Comparison(
        distance, distance <= limit, limit, shared_bits, rotation_deg, method.frontalizer
    )


def distances(
    gallery: Templates, probe: Template, method: Method = DEFAULT_METHOD
) -> NDArray[np.float32]:
    """The distance to every template, NaN where the two share too few bits."""
    return _scores(gallery, probe, method).distance


def search(
    gallery: Templates, probe: Template, method: Method = DEFAULT_METHOD
) -> NDArray[np.float32]:
    return distances(gallery, probe, method)


def threshold(method: Method = DEFAULT_METHOD, gallery_size: int = 1) -> float:
    """A distance at or below this is a match.

    It falls as the gallery grows, so that a stranger is no likelier to match any of its templates
    than to match a single one.
    """
    settings, normal = CODES[method.code], NormalDist()
    tail = math.erfc(_THRESHOLD_SDS / math.sqrt(2)) / 2
    sds = -normal.inv_cdf(tail / max(gallery_size, 1))
    return settings.threshold - (sds - _THRESHOLD_SDS) * settings.impostor_sd


def agreement(
    gallery: Template, probe: Template, method: Method = DEFAULT_METHOD
) -> NDArray[np.int8]:
    """The strips stacked, as aligned for the distance: 1 agrees, -1 differs, 0 is masked."""
    shift = _scores(Templates.of([gallery]), probe, method).shift[0]
    enrolled, seen = gallery.unpacked(), probe.unpacked()
    columns = CODES[probe.code].columns
    valid = enrolled.valid & np.roll(seen.valid, -shift, 2)
    valid &= kept_columns(method.masked_quadrants, columns)
    signs = np.where(enrolled.bits == np.roll(seen.bits, -shift, 2), np.int8(1), np.int8(-1))
    return np.asarray(signs * valid).reshape(-1, columns)


def _scores(gallery: Templates, probe: Template, method: Method) -> Scores:
    require_same_settings(gallery.settings, probe.settings)
    if probe.code != method.code:
        raise IncomparableError(
            f"the templates hold the {probe.code} code, not the {method.code} code"
        )
    settings = CODES[probe.code]
    return rigid_scores(
        gallery.words,
        probe.words,
        settings.rotation_columns,
        kept_columns=kept_columns(method.masked_quadrants, settings.columns),
        least_bits=settings.least_shared_bits,
        typical_bits=settings.typical_shared_bits,
    )
