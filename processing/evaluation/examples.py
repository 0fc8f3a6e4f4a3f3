"""A data set as unwrapped strips, small enough to keep in memory, for training and experiments."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from processing._support.workers import Progress, Workers
from processing.encoding.normalize import Strip
from processing.errors import InputError, ProcessingError
from processing.evaluation.boundaries import check_given_boundaries
from processing.evaluation.captures import rounded_estimate_deg
from processing.extract import Failure
from processing.frontalize.view import View
from processing.geometry import Floats, Gaze, Image
from processing.samples import Eye, Sample
from processing.segmentation.gaze import estimate_gaze_deg
from processing.stages import Segmenter, segment_with


@dataclass(frozen=True, eq=False)
class Example:
    """One frame as its strip, which takes 36 kB."""

    name: str
    subject: str
    eye: Eye
    session: str | None
    angle_deg: float  # exactly 0 for a frontal one
    given_boundaries: bool
    pixels: Image
    packed_mask: NDArray[np.uint8]
    shape: Floats
    traced: Gaze | None = None

    @property
    def view(self) -> View:
        mask = np.unpackbits(self.packed_mask, axis=1).view(bool)
        strip = Strip(self.pixels.astype(np.float32), mask)
        return View(strip, self.angle_deg, self.eye, self.shape, traced=self.traced)

    def mirrored(self) -> Example:
        view = self.view.mirrored()
        assert view.eye
        return replace(self, eye=view.eye, angle_deg=view.angle_deg + 0.0, **_packed(view))


class Pair(NamedTuple):
    """One eye, off-angle and from the front."""

    probe: Example
    frontal: Example


def chosen_frames(
    samples: Sequence[Sample], angles_deg: Collection[float] | None, frames: int | None
) -> list[Sample]:
    """The first `frames` of each burst, frontal or at these angles. None sets no limit."""
    taken: Counter[object] = Counter()
    chosen = []
    for sample in samples:
        taken[sample.burst] += 1
        angle_deg = sample.nominal_deg
        fits = angles_deg is None or angle_deg in (None, 0, *angles_deg)
        # Frames with no angle may be different views, however they are labelled.
        if fits and (frames is None or angle_deg is None or taken[sample.burst] <= frames):
            chosen.append(sample)
    return chosen


def read_examples(
    samples: Sequence[Sample],
    workers: Workers,
    progress: Progress,
    *,
    traced: bool = False,
    segmenter: Segmenter | None = None,
) -> tuple[list[Example], list[Failure]]:
    """Each sample's first frame, unwrapped; if `traced`, as it would look from the front.

    Raises `InputError` if real and simulated eyes are mixed, or given boundaries do not fit.
    """
    if len({sample.simulated for sample in samples}) > 1:
        raise InputError("These images are partly real and partly simulated. Use one kind.")
    check_given_boundaries(samples, progress)
    with progress("Unwrapping", len(samples)) as advance:
        made = workers.each(
            partial(example_of, traced=traced, segmenter=segmenter), samples, advance
        )
    failures = [
        Failure(s, why) for s, why in zip(samples, made, strict=True) if isinstance(why, str)
    ]
    return [example for example in made if isinstance(example, Example)], failures


def example_of(
    sample: Sample, *, traced: bool = False, segmenter: Segmenter | None = None
) -> Example | str:
    """The example of a sample's first frame, or the reason why there is none."""
    try:
        frame = sample.load()[0]
        found = segment_with(segmenter, frame.image, frame.known)
    except (OSError, ProcessingError) as error:
        return str(error)
    angle_deg = sample.nominal_deg
    if angle_deg is None:
        angle_deg = rounded_estimate_deg(estimate_gaze_deg(found))
    view = (View.traced_from if traced else View.of)(frame.image, found, angle_deg, sample.eye)
    labels = (sample.name, sample.subject, sample.eye, sample.session, angle_deg)
    return Example(*labels, frame.known is not None, **_packed(view))


def _packed(view: View) -> dict[str, Any]:
    pixels, mask = np.rint(view.strip.pixels).astype(np.uint8), np.packbits(view.strip.mask, axis=1)
    return {"pixels": pixels, "packed_mask": mask, "shape": view.shape, "traced": view.traced}


def pair_up(examples: Sequence[Example]) -> list[Pair]:
    """The n-th frame of a stop gets the n-th frontal one, of the same session if it has any."""
    stops = defaultdict(list)
    for example in examples:
        stops[example.subject, example.eye, example.session, example.angle_deg].append(example)
    any_visit = {key[:2]: frames for key, frames in stops.items() if key[3] == 0}
    return [
        Pair(probe, frontal[index % len(frontal)])
        for key, probes in stops.items()
        if key[3] and (frontal := stops.get((*key[:3], 0.0)) or any_visit.get(key[:2]))
        for index, probe in enumerate(probes)
    ]


def split_by_person(examples: Sequence[Example], parts: int, seed: int = 0) -> list[set[str]]:
    """Groups of subjects, each at least two strong so that it holds impostors."""
    subjects = sorted({example.subject for example in examples})
    if len(subjects) < 2 * parts:
        raise InputError(
            f"This takes at least {2 * parts} subjects with usable images, and there are"
            f" {len(subjects)}."
        )
    np.random.default_rng(seed).shuffle(subjects)
    return [set(subjects[part::parts]) for part in range(parts)]


def checksum(examples: Sequence[Example]) -> int:
    """A number that changes with the strips or their labels, for the key of stored work."""
    total = 0
    for each in examples:
        labels = repr((each.subject, each.eye, each.session, each.angle_deg)).encode()
        for part in (labels, each.pixels.tobytes(), each.packed_mask.tobytes()):
            total = zlib.crc32(part, total)
    return total
