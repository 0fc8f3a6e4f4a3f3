"""What to know before the volunteer leaves: is the visit good, and whose eyes are these?"""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from capture.errors import CaptureError
from capture.plan import Eye
from capture.study.folder import Study, Visit
from capture.study.samples import Source, begun
from processing.errors import IncomparableError
from processing.extract import extract
from processing.match import compare, distances, threshold
from processing.method import Method
from processing.samples import Sample
from processing.template import Template, Templates

_METHOD = Method()
_NEARLY_FRONTAL_DEG = 20

Enrolled = list[tuple[Sample, Template]]


@dataclass(frozen=True)
class Findings:
    # By table angle, to the same eye's 0° stop; `None` where either could not be used.
    distances: dict[Eye, dict[float, float | None]]
    threshold: float
    frontalizer: str
    warnings: list[str]


def examine(study: Study, visit: Visit) -> Findings:
    """Of a finished or a running visit. Templates are cached, so asking again is quick."""
    samples = list(Source.of(study, visit).samples("moving"))
    own = _enrol(samples)
    by_stop = {(sample.eye, sample.table_deg): template for sample, template in own}
    to_frontal: dict[Eye, dict[float, float | None]] = {}
    for sample in samples:
        by_angle = to_frontal.setdefault(sample.eye, {})
        if sample.table_deg:
            pair = by_stop.get((sample.eye, 0.0)), by_stop.get((sample.eye, sample.table_deg))
            by_angle[sample.table_deg] = _distance(*pair)

    others, warnings = frontal_samples(study, without=visit)
    frontal = _enrol(_most_frontal(sample for sample, _ in own))
    warnings += [
        f"The {eye} eye's identity was not checked: it has no usable frontal view."
        for eye in to_frontal
        if eye not in {sample.eye for sample, _ in frontal}
    ]
    warnings += identity_warnings(frontal, _enrol(others))
    return Findings(to_frontal, threshold(_METHOD), _METHOD.frontalizer, warnings)


def frontal_samples(study: Study, without: Visit | None) -> tuple[list[Sample], list[str]]:
    """One view of each eye at each visit, and a line for each session that cannot be read."""
    samples, problems = [], []
    for visit in begun(visit for visit in study.all_visits() if visit != without):
        try:
            samples += _most_frontal(Source.of(study, visit).samples("moving"))
        except CaptureError as error:
            problems.append(f"Not compared with {visit.name}: {error}")
    return samples, problems


def identity_warnings(frontal: Enrolled, others: Enrolled) -> list[str]:
    """`frontal` holds one view of each eye of a visit; `others`, those of all other visits."""
    warnings = []
    if len(frontal) == 2:
        distance = _distance(frontal[0][1], frontal[1][1])
        if distance is not None and distance <= threshold(_METHOD):
            warnings.append(
                f"The left and the right sweep show the same eye (distance {distance:.2f}). "
                "Check which eye is at the camera, and sweep the other one again."
            )
    if others:
        gallery = Templates.of([template for _, template in others])
        for sample, template in frontal:
            scores = distances(gallery, template, _METHOD)
            scored = [(float(scores[i]), others[i][0]) for i in np.argsort(scores)]
            warnings += _check_eye(sample, [pair for pair in scored if not np.isnan(pair[0])])
    return warnings


def _check_eye(probe: Sample, nearest_first: list[tuple[float, Sample]]) -> Iterable[str]:
    earlier = [d for d, s in nearest_first if (s.subject, s.eye) == (probe.subject, probe.eye)]
    if earlier and earlier[0] > threshold(_METHOD):
        yield (
            f"The {probe.eye} eye does not match {probe.subject}'s earlier visits (distance "
            f"{earlier[0]:.2f}). Check the subject id."
        )
    named = {(probe.subject, probe.eye)}
    limit = threshold(_METHOD, max(len(nearest_first), 1))
    for distance, other in nearest_first:
        if distance <= limit and (other.subject, other.eye) not in named:
            named.add((other.subject, other.eye))
            same_person = other.subject == probe.subject
            yield (
                f"The {probe.eye} eye matches {other.subject}'s {other.eye} eye in {other.session} "
                f"(distance {distance:.2f}). "
                + (
                    "The eyes may be swapped."
                    if same_person
                    else "Is this one person with two ids?"
                )
            )


def _most_frontal(samples: Iterable[Sample]) -> list[Sample]:
    nearest: dict[Eye, Sample] = {}
    for sample in sorted(samples, key=lambda sample: abs(sample.table_deg or 0)):
        if abs(sample.table_deg or 0) <= _NEARLY_FRONTAL_DEG:
            nearest.setdefault(sample.eye, sample)
    return list(nearest.values())


def _enrol(samples: list[Sample]) -> Enrolled:
    return [(s, made) for s, made in extract(samples).outcomes if isinstance(made, Template)]


def _distance(gallery: Template | None, probe: Template | None) -> float | None:
    if gallery is not None and probe is not None:
        with suppress(IncomparableError):
            return compare(gallery, probe, _METHOD).distance
    return None
