"""Is this frame worth keeping? The verdict that the capture runner gates on."""

from dataclasses import dataclass

from processing.encoding.codes import CODES
from processing.encoding.prepare import prepare
from processing.errors import UnusableImageError
from processing.geometry import Boundaries, Image
from processing.quality.iso_metrics import QualityMetrics, measure
from processing.quality.problems import Problem, problems_of
from processing.segmentation import Segmentation
from processing.segmentation.gaze import estimate_gaze
from processing.stages import Segmenter, segment_with

__all__ = ["Problem", "Quality", "assess"]

# A retake is cheap while the volunteer is in the chair. Leaving out a stored image is not.
_TEXTURE_TO_PASS, _TEXTURE_TO_ENROL = 1.0, 0.6


@dataclass(frozen=True)
class Quality:
    """The verdict on one frame and, if it shows an eye, what the verdict rests on."""

    problems: tuple[Problem, ...]
    segmentation: Segmentation | None = None
    metrics: QualityMetrics | None = None
    advice: frozenset[Problem] = frozenset()  # of the problems: worth a retake, but no bar to enrol

    @property
    def ok(self) -> bool:
        """Whether a live capture can move on."""
        return not self.problems

    @property
    def flaws(self) -> tuple[Problem, ...]:
        """The problems that harm matching. The others are advice for a live capture."""
        return tuple(problem for problem in self.problems if problem not in self.advice)

    @property
    def is_fit_to_match(self) -> bool:
        return not self.flaws

    @property
    def remarks(self) -> list[str]:
        """What someone who compares this image should know about it."""
        passed_over = (Problem.OUT_OF_FRAME, Problem.TWO_EYES)
        remarks = [str(problem) for problem in self.problems if problem not in passed_over]
        if self.segmentation and (other := self.segmentation.other_iris):
            taken = self.segmentation.iris
            side = "left" if taken.cx < other.cx else "right"
            remarks.append(
                f"two eyes are in the picture; the one on its {side}, at ({taken.cx:.0f},"
                f" {taken.cy:.0f}), was taken"
            )
        return remarks

    @property
    def sharpness(self) -> float:
        return self.metrics.sharpness if self.metrics else 0.0


def assess(
    image: Image,
    *,
    angle_deg: float | None = None,
    known: Boundaries | Segmentation | None = None,
    segmenter: Segmenter | None = None,
) -> Quality:
    """Judge an 8-bit grey frame, taken `angle_deg` off frontal. Without an angle, it is estimated.

    `known` boundaries, or a `segmenter`, replace the built-in segmenter. A frame with no eye is a
    verdict and not an error. Raises `InputError` if the known boundaries do not fit the image.
    """
    try:
        eye = segment_with(segmenter, image, known)
    except UnusableImageError:
        return Quality((Problem.NO_EYE,))
    prepared = prepare(image, eye, CODES["default"])
    metrics = measure(prepared.image, prepared.segmentation)
    angle_deg = estimate_gaze(eye).off_axis_deg if angle_deg is None else angle_deg
    problems, flaws = (
        problems_of(eye, metrics, prepared.faults, angle_deg, least_texture)
        for least_texture in (_TEXTURE_TO_PASS, _TEXTURE_TO_ENROL)
    )
    framing = frozenset({Problem.OUT_OF_FRAME})
    advice = frozenset(problems) if framing.issuperset(flaws) else framing
    return Quality(problems, eye, metrics, advice)
