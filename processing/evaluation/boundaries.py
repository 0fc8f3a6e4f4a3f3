"""A check that a data set's given boundaries mean what a manifest takes them to mean."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from processing._support.workers import Progress, unwatched
from processing.errors import InputError, ProcessingError
from processing.samples import Sample
from processing.segmentation.given import disagreement

_CHECKED = 40  # a wrong convention is a fault of the whole file, so a few frames show it


class CheckedFrame(NamedTuple):
    sample: Sample
    problem: str | None


@dataclass(frozen=True)
class BoundaryCheck:
    given: int  # samples that have given boundaries
    checked: list[CheckedFrame]

    @property
    def disagreeing(self) -> list[CheckedFrame]:
        return [frame for frame in self.checked if frame.problem]


def check_given_boundaries(
    samples: Sequence[Sample], progress: Progress = unwatched
) -> BoundaryCheck | None:
    """Compare some of the samples' given boundaries with their images. None if none are given.

    Raises `InputError` if most of them disagree, or most of those of the off-angle views: a tilt
    in radians does no harm to a circle.
    """
    given = [sample for sample in samples if sample.given_boundaries]
    if not given:
        return None
    # Not evenly spaced, which could fall on the same angle of every sweep.
    picked = np.sort(np.random.default_rng(0).permutation(len(given))[:_CHECKED])
    checked = []
    with progress("Checking the given boundaries", len(picked)) as advance:
        for position in picked.tolist():
            checked += _checked(given[position])
            advance(1)
    turned = [frame for frame in checked if not frame.sample.is_frontal]
    for frames in (checked, turned):
        wrong = [frame for frame in frames if frame.problem]
        # One or two are only slips, which leave their own captures unusable.
        if 2 * len(wrong) > len(frames) and (len(wrong) > 2 or len(wrong) == len(samples)):
            examples = "".join(f"\n  {frame.sample.name}: {frame.problem}" for frame in wrong[:3])
            raise InputError(
                f"The given boundaries do not fit their images, in {len(wrong)} of {len(frames)}"
                " that were checked. Write pupil and iris as cx cy rx ry tilt_deg: pixels, half"
                f" axes and degrees. Or remove those columns, to have them found.{examples}"
            )
    return BoundaryCheck(len(given), checked)


def _checked(sample: Sample) -> list[CheckedFrame]:
    """Empty for a sample that cannot be read, which is reported when it is encoded."""
    try:
        known = [(frame.image, frame.known) for frame in sample.load() if frame.known]
    except OSError, ProcessingError:
        return []
    return [CheckedFrame(sample, disagreement(*first)) for first in known[:1]]
