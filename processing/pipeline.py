"""From images to templates."""

import functools
import hashlib
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from processing.codes import CODES, CodeName
from processing.encode import IrisCode, Responses, respond
from processing.errors import UnusableImageError
from processing.gaze import estimate_gaze_deg
from processing.geometry import Boundaries, Image
from processing.hamming import rigid_scores
from processing.normalize import Strip, unwrap
from processing.segmentation import Segmentation, segment
from processing.segmentation.networks import WEIGHTS
from processing.template import Template, Templates, pack

# Raise this with any change to the code that alters templates, so that stored ones are refused.
_REVISION = 1
_STABLE_SHARE = 0.75  # of a burst's frames must agree on a bit


@dataclass(frozen=True)
class Analysis:
    """Every step's result for one image."""

    segmentation: Segmentation
    strip: Strip
    responses: Responses
    template: Template

    @property
    def angle_deg(self) -> float:
        return self.template.angle_deg


def analyse(
    image: Image,
    *,
    angle_deg: float | None = None,
    known: Boundaries | Segmentation | None = None,
    code: CodeName = "default",
) -> Analysis:
    """Segment, unwrap and encode. Without `angle_deg`, the gaze angle is estimated."""
    settings = CODES[code]
    segmentation = segment(image, known)
    strip = unwrap(image, segmentation)
    responses = respond(strip, settings)
    if angle_deg is None:
        angle_deg = estimate_gaze_deg(segmentation)
    template = Template(code, settings_id(code), angle_deg, pack(responses.code(settings)))
    return Analysis(segmentation, strip, responses, template)


def make_template(
    images: Sequence[Image],
    *,
    angle_deg: float | None = None,
    known: Sequence[Boundaries | Segmentation | None] | None = None,
    code: CodeName = "default",
) -> Template:
    """One template from a burst. Unusable frames are left out, unless all of them are."""
    analyses, refusal = [], UnusableImageError("there are no frames")
    for image, boundaries in zip(images, known or [None] * len(images), strict=True):
        try:
            analyses.append(analyse(image, angle_deg=angle_deg, known=boundaries, code=code))
        except UnusableImageError as error:
            refusal = error
    if not analyses:
        raise refusal
    return fuse(analyses)


def fuse(analyses: Sequence[Analysis]) -> Template:
    """Average a burst's responses, and keep the bits on which its frames agree."""
    if len(analyses) == 1:
        return analyses[0].template
    frames = Templates.of([analysis.template for analysis in analyses])
    settings = CODES[frames.code]
    scores = [
        rigid_scores(frames.words, words, settings.rotation_columns) for words in frames.words
    ]
    # The frame most like the rest leads; one that does not match it was badly segmented.
    leader = min(scores, key=lambda score: np.nan_to_num(score.distance, nan=0.5).sum())
    kept = np.flatnonzero(leader.distance <= settings.threshold)
    values = np.stack([np.roll(analyses[i].responses.values, leader.shift[i], -1) for i in kept])
    visible = np.stack([np.roll(analyses[i].responses.visible, leader.shift[i], -1) for i in kept])
    views = visible.sum(axis=0)
    mean = (values * visible[:, None]).sum(axis=0) / np.maximum(views, 1)
    fused = Responses(mean, 2 * views >= len(kept)).code(settings)
    if settings.fragile_below:
        agreeing = (((values > 0) == fused.bits) & visible[:, None]).sum(axis=0)
        fused = IrisCode(fused.bits, fused.valid & (agreeing >= _STABLE_SHARE * views))
    return replace(
        frames[0], angle_deg=float(np.median(frames.angles_deg[kept])), words=pack(fused)
    )


@functools.cache
def settings_id(code: CodeName) -> str:
    """Changes whenever the same image would give another template."""
    digest = hashlib.sha256(f"{_REVISION} {CODES[code]}".encode())
    for name in ("finder", "outliner"):
        digest.update((WEIGHTS / f"{name}.onnx").read_bytes())
    return f"{code}-{digest.hexdigest()[:12]}"
