"""Which samples an evaluation compares, and their distances."""

from collections import Counter
from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from processing import match
from processing.extract import Advance, Extraction
from processing.method import Method
from processing.samples import Sample
from processing.template import Template

# An estimate is off by the eye's angle kappa, of up to 8 degrees, and by its own error.
ESTIMATED_FRONTAL_DEG = 15.0
_ESTIMATED_STEP_DEG = 10

Rows = NDArray[np.int32]


def nominal_angle_deg(sample: Sample, made: Template | str | None = None) -> float | None:
    """The angle that a sample is reported under; None if it is unknown and cannot be estimated."""
    if sample.angle_deg is not None:
        return 0.0 if sample.is_frontal else sample.angle_deg
    if not isinstance(made, Template):
        return None
    if abs(made.angle_deg) < ESTIMATED_FRONTAL_DEG:
        return 0.0
    return float(round(made.angle_deg / _ESTIMATED_STEP_DEG) * _ESTIMATED_STEP_DEG)


def count_pairs(samples: list[Sample], angles_deg: list[float | None]) -> int:
    def pairs(frontal: int, total: int) -> int:
        return frontal * (frontal - 1) // 2 + frontal * (total - frontal)

    sizes = Counter(sample.burst for sample in samples)
    frontal = Counter(s.burst for s, angle in zip(samples, angles_deg, strict=True) if angle == 0)
    within_bursts = sum(pairs(frontal[burst], size) for burst, size in sizes.items())
    return pairs(frontal.total(), len(samples)) - within_bursts


def numbered(labels: Iterable[Hashable]) -> Rows:
    """Equal labels get equal numbers, from 0."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int32)


@dataclass(frozen=True)
class Pairs:
    """Every sample against every frontal one, each pair once, and never within a burst."""

    gallery: Rows  # positions in the extraction's outcomes
    probe: Rows
    distances: NDArray[np.float32]  # NaN for an unusable sample or too small an overlap

    @classmethod
    def compared(
        cls,
        extraction: Extraction,
        angles_deg: list[float | None],
        method: Method,
        advance: Advance | None = None,
    ) -> Self:
        samples = [sample for sample, _ in extraction.outcomes]
        usable = np.array([isinstance(made, Template) for _, made in extraction.outcomes])
        is_frontal = np.array([angle == 0 for angle in angles_deg])
        frontal, bursts = np.flatnonzero(is_frontal), numbered(s.burst for s in samples)
        templates = extraction.templates[np.flatnonzero(is_frontal[usable])]
        count = count_pairs(samples, angles_deg)
        pairs = cls(np.empty(count, np.int32), np.empty(count, np.int32), np.empty(count, "f4"))
        start = 0
        for probe, (_, made) in enumerate(extraction.outcomes):
            partners = frontal[frontal < probe] if is_frontal[probe] else frontal
            distances = np.full(len(partners), np.nan, np.float32)
            if isinstance(made, Template) and (ready := usable[partners]).any():
                distances[ready] = match.distances(templates[: ready.sum()], made, method)
            apart = bursts[partners] != bursts[probe]
            span = slice(start, start := start + int(apart.sum()))
            pairs.gallery[span], pairs.probe[span] = partners[apart], probe
            pairs.distances[span] = distances[apart]
            if advance:
                advance(span.stop - span.start)
        return pairs

    def batches(self, chosen: NDArray[np.bool_]) -> Iterator[Iterable[tuple[int, int, float]]]:
        """The chosen pairs as plain numbers, a few at a time to bound memory."""
        size = 100_000
        for start in range(0, len(chosen), size):
            rows = start + np.flatnonzero(chosen[start : start + size])
            columns = (self.gallery, self.probe, self.distances)
            yield zip(*(column[rows].tolist() for column in columns), strict=True)
