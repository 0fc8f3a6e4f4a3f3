"""What to know before the volunteer leaves: is the session good, and whose eyes are these?"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import StrEnum

import numpy as np

from capture.plan import Eye, Stop
from capture.study.folder import SessionFiles, Study
from capture.study.method import method_while_capturing
from capture.study.review.frontal import NEARLY_FRONTAL_DEG, frontal_samples
from capture.study.samples import Source
from processing.encoding.template import Template, Templates
from processing.errors import IncomparableError
from processing.extract import Extraction, extract
from processing.gallery import Gallery
from processing.match import frontalizer_that_ran, scores, threshold
from processing.matching.doubt import Doubt
from processing.method import Method
from processing.samples import Sample

Enrolled = tuple[Sample, Template]


class ConcernKind(StrEnum):
    SAME_EYE_TWICE = "same_eye_twice"
    EYES_SWAPPED = "eyes_swapped"
    NOT_THIS_SUBJECT = "not_this_subject"
    ANOTHER_SUBJECT = "another_subject"
    CANNOT_TELL = "cannot_tell"  # whose eye this is
    NOT_COMPARED = "not_compared"  # with some other session, through a fault of that one
    MODEL_UNUSABLE = "model_unusable"


@dataclass(frozen=True)
class Concern:
    kind: ConcernKind
    text: str

    def __str__(self) -> str:
        return self.text

    @property
    def is_wrong_label(self) -> bool:
        """Whether the images speak against the id or the eye. The rest only lack evidence."""
        return self.kind in (
            *(ConcernKind.SAME_EYE_TWICE, ConcernKind.EYES_SWAPPED),
            *(ConcernKind.NOT_THIS_SUBJECT, ConcernKind.ANOTHER_SUBJECT),
        )


@dataclass(frozen=True)
class Findings:
    # By table angle, to the same eye's 0° stop; `None` where there is no distance.
    distances: dict[Eye, dict[float, float | None]]
    threshold: float
    frontalizer: str
    concerns: tuple[Concern, ...] = ()
    undecided: dict[Stop, str] = field(default_factory=dict)  # "cannot tell", with the cause

    @classmethod
    def none_because(cls, cause: str) -> Findings:
        text = f"Cannot tell whose eyes these are: {cause}"
        return cls({}, threshold(), "none", (Concern(ConcernKind.CANNOT_TELL, text),))

    @property
    def unmatched(self) -> list[Stop]:
        """The stops that could have matched their own eye's frontal view, and do not."""
        return [
            stop
            for eye, by_angle in self.distances.items()
            for angle_deg, distance in by_angle.items()
            if distance is not None
            and distance > self.threshold
            and (stop := Stop(eye, angle_deg)) not in self.undecided
        ]


def examine(study: Study, files: SessionFiles) -> Findings:
    """Compare a finished or running session with itself and with all others of the study.

    Templates are cached, so asking again is quick. Raises `CaptureError` if the session cannot
    be read.
    """
    samples = list(Source.of(study, files).samples("moving"))
    method, model_problems = method_while_capturing(study)
    others, unread = frontal_samples(study, without=files)
    concerns = [Concern(ConcernKind.MODEL_UNUSABLE, text) for text in model_problems]
    concerns += [Concern(ConcernKind.NOT_COMPARED, text) for text in unread]

    own = _usable(extract(samples, method))
    # A recall may take no frontal view, and is then held against the subject's latest one.
    earlier = [s for s in others if s.subject == files.subject and s.angle_deg == 0]
    lacking = {s.eye for s in samples} - {s.eye for s in samples if s.table_deg == 0}
    frontal = {
        s.eye: made
        for s, made in _usable(extract([s for s in earlier if s.eye in lacking], method))
    }
    frontal |= {sample.eye: made for sample, made in own if sample.table_deg == 0}

    distances: dict[Eye, dict[float, float | None]] = {sample.eye: {} for sample in samples}
    for sample in samples:
        if sample.table_deg:
            distances[sample.eye][sample.table_deg] = None
    undecided, searched, limit = {}, False, threshold(method)
    for sample, template in own:
        if sample.table_deg and sample.eye in frontal:
            found = scores(Templates.of([frontal[sample.eye]]), template, method)
            distance, searched = float(found.distance[0]), searched or bool(found.searched[0])
            distances[sample.eye][sample.table_deg] = None if np.isnan(distance) else distance
            if found.doubt[0] and not distance <= limit:
                undecided[Stop(sample.eye, sample.table_deg)] = Doubt(found.doubt[0]).cause
    ran = frontalizer_that_ran(method, [made.frontalizer for _, made in own], searched=searched)

    # Identity needs no model, so that it is judged alike in every study.
    by_identity = Method(segmenter=method.segmenter)
    concerns += _check_identity([s for s, _ in own], list(distances), others, by_identity)
    return Findings(distances, limit, ran, tuple(concerns), undecided)


def _check_identity(
    usable: Sequence[Sample], eyes: Sequence[Eye], others: Sequence[Sample], method: Method
) -> Iterator[Concern]:
    by_falling_angle = sorted(usable, key=lambda sample: -abs(sample.table_deg or 0))
    most_frontal = {sample.eye: sample for sample in by_falling_angle}
    probes = _usable(extract([most_frontal[eye] for eye in eyes if eye in most_frontal], method))
    for eye in eyes:
        if eye not in {sample.eye for sample, _ in probes}:
            yield _cannot_tell(f"whose the {eye} eye is", "it has no usable view")
    if not probes:
        return
    if len(probes) == 2:
        yield from _check_two_eyes(probes[0], probes[1], method)
    extraction = extract(others, method)
    for sample, why in extraction.failures:
        if sample.subject == probes[0][0].subject:
            yield Concern(ConcernKind.NOT_COMPARED, f"Not compared with {sample.name}: {why}")
    enrolled = _usable(extraction)
    for probe in probes:
        label = probe[0].subject, probe[0].eye
        same = [each for each in enrolled if (each[0].subject, each[0].eye) == label]
        rest = [each for each in enrolled if (each[0].subject, each[0].eye) != label]
        if same:
            yield from _check_earlier_sessions(probe, same, method)
        elif _is_off_angle(probe[0]):
            yield _cannot_tell(f"whose the {probe[0].eye} eye is", _off_angle_cause(probe[0]))
        if rest:
            yield from _check_other_eyes(probe, rest, method)


def _check_two_eyes(one: Enrolled, other: Enrolled, method: Method) -> Iterator[Concern]:
    found = scores(Templates.of([one[1]]), other[1], method)
    if found.distance[0] <= threshold(method):
        yield Concern(
            ConcernKind.SAME_EYE_TWICE,
            f"The left and the right sweep show the same eye (distance {found.distance[0]:.2f}). "
            "Check which eye is at the camera, and sweep the other one again.",
        )
    elif found.doubt[0]:
        yield _cannot_tell("whether the two sweeps show two eyes", Doubt(found.doubt[0]).cause)


def _check_earlier_sessions(
    probe: Enrolled, earlier: Sequence[Enrolled], method: Method
) -> Iterator[Concern]:
    sample, template = probe
    found = scores(Templates.of([made for _, made in earlier]), template, method)
    if (found.distance <= threshold(method)).any():
        return
    question = f"whether the {sample.eye} eye is {sample.subject}'s"
    if found.doubt.all():
        yield _cannot_tell(question, Doubt(found.doubt[-1]).cause)
    elif _is_off_angle(sample):
        yield _cannot_tell(question, _off_angle_cause(sample))
    else:
        yield Concern(
            ConcernKind.NOT_THIS_SUBJECT,
            f"The {sample.eye} eye does not match {sample.subject}'s earlier sessions (distance "
            f"{np.nanmin(found.distance):.2f}). Check the subject id.",
        )


def _check_other_eyes(
    probe: Enrolled, others: Sequence[Enrolled], method: Method
) -> Iterator[Concern]:
    sample, template = probe
    question = f"whether the {sample.eye} eye is in the study under another label"
    try:
        found = Gallery.of(Extraction(list(others), method)).identify(template, method)
    except IncomparableError:
        yield _cannot_tell(question, Doubt.TOO_LITTLE_OVERLAP.cause)
        return
    if found.cause:
        yield _cannot_tell(question, found.cause)
    for other in found.matches:
        text = (
            f"The {sample.eye} eye matches {other.subject}'s {other.eye} eye in "
            f"{other.name.split('/')[0]} (distance {other.distance:.2f})."
        )
        if other.subject == sample.subject:
            yield Concern(ConcernKind.EYES_SWAPPED, f"{text} The eyes may be swapped.")
        else:
            yield Concern(ConcernKind.ANOTHER_SUBJECT, f"{text} Is this one person with two ids?")


def _cannot_tell(question: str, cause: str) -> Concern:
    return Concern(ConcernKind.CANNOT_TELL, f"Cannot tell {question}: {cause}.")


def _is_off_angle(sample: Sample) -> bool:
    """Whether the view is turned so far that failing to match its own eye proves nothing."""
    return abs(sample.table_deg or 0) > NEARLY_FRONTAL_DEG


def _off_angle_cause(sample: Sample) -> str:
    return f"it has no usable frontal view; the nearest is at {sample.table_deg:+g}°"


def _usable(extraction: Extraction) -> list[Enrolled]:
    return [(s, made) for s, made in extraction.outcomes if isinstance(made, Template)]
