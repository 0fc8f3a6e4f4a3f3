"""A close look at one frame: what processing makes of it, and how it matches the frontal view."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Protocol

from processing import pictures
from processing.encoding.template import Template
from processing.errors import ProcessingError, UnusableImageError
from processing.extract import extract
from processing.frontalize.picture import frontal_picture
from processing.geometry import Boundaries, Image
from processing.match import Comparison, agreement, compare
from processing.method import Method
from processing.pipeline import analyse
from processing.samples import Eye, Sample, SampleFrame
from processing.stages import segment_with


@dataclass(frozen=True)
class CloseUp:
    """Whatever could be made of a frame. `problem` says why the rest is `None`."""

    image: Image
    boundaries: Boundaries | None  # those that were used, with the lids that were found
    known: Boundaries | None = None  # those that were given
    is_corrected: bool = False
    is_editable: bool = True
    remarks: tuple[str, ...] = ()
    problem: str = ""
    template: Template | None = None
    strip: pictures.Picture | None = None
    code: pictures.Picture | None = None
    agreement: pictures.Picture | None = None
    comparison: Comparison | None = None
    frontalized: pictures.Picture | None = None
    real_frontal: pictures.Picture | None = None


class FrameSeries(Protocol):
    """Frames to step through. `look` and `correct` read or write the disk, and may raise."""

    def __len__(self) -> int: ...

    def caption(self, index: int) -> str: ...

    def look(self, index: int, trying: Boundaries | None = None) -> CloseUp:
        """`trying` takes the place of the stored boundaries, without being stored."""

    def correct(self, index: int, boundaries: Boundaries | None) -> None:
        """Store a frame's boundaries. `None` takes its correction away."""


def close_up(
    frame: SampleFrame, method: Method, angle_deg: float | None, eye: Eye, frontal: Sample | None
) -> CloseUp:
    """Process one frame, and compare it with `frontal`, the same eye's frontal capture."""
    result = CloseUp(frame.image, frame.known, frame.known)
    try:
        found = analyse(frame.image, method, angle_deg=angle_deg, known=frame.known, eye=eye)
        shapes = found.segmentation
        result = replace(
            result,
            boundaries=Boundaries(
                shapes.pupil, shapes.iris, None, shapes.upper_lid, shapes.lower_lid
            ),
            template=found.template,
            strip=pictures.strip_picture(found.strip),
            code=pictures.code_picture(found.template),
            frontalized=frontal_picture(
                frame.image, shapes, found.angle_deg, eye, method.correction
            ).image,
        )
        made = extract([frontal] if frontal else [], method)
        if frontal is None or not made.samples:
            return replace(result, problem="This eye has no usable frontal view to compare with.")
        gallery = made.templates[0]
        result = replace(result, real_frontal=_centred(frontal, method))
        return replace(
            result,
            comparison=compare(gallery, found.template, method),
            agreement=pictures.agreement_picture(agreement(gallery, found.template, method)),
        )
    except ProcessingError as error:
        return replace(result, problem=f"Cannot be used: {error}")


def _centred(frontal: Sample, method: Method) -> Image | None:
    """The frontal capture's first usable frame, at the size of a frontalized one."""
    for frame in frontal.load():
        with suppress(UnusableImageError):
            found = segment_with(method.segmenter, frame.image, frame.known)
            return frontal_picture(frame.image, found, 0.0, frontal.eye, method.correction).image
    return None
