"""The sections of an evaluation's report that show what went wrong, and on which eyes."""

from collections.abc import Sequence

import numpy as np
import PIL.Image
import PIL.ImageOps

from processing.errors import ProcessingError
from processing.evaluation.boundaries import BoundaryCheck
from processing.evaluation.results import Evaluation, ScoredPair
from processing.geometry import Ellipse
from processing.method import Method
from processing.pictures import Picture, overlay
from processing.report import plots
from processing.report.document import Section
from processing.report.pair_files import CAUSES
from processing.report.tables import Cell, ReportTable
from processing.report.wording import degrees
from processing.samples import Sample
from processing.stages import segment_with

_SHOWN_PAIRS = 4  # of each kind of error
_SHOWN_BOUNDARIES = 4
_PICTURE_PX = (280, 210)
_COLOURS = "The pupil is yellow, the limbus green and the lids blue; what is masked is tinted red."


def worst_errors_section(evaluation: Evaluation) -> Section:
    totals, samples = evaluation.totals, evaluation.samples
    kinds: dict[str, Sequence[ScoredPair]] = {
        "False match": totals.false_matches,
        "False non-match": totals.false_non_matches,
    }
    rows: list[list[Cell]] = []
    figures = []
    for kind, pairs in kinds.items():
        shown: set[int] = set()  # one bad capture is often behind many errors: show it once
        for distance, gallery, probe, doubt in pairs:
            two = samples[gallery], samples[probe]
            rows.append(
                [kind, *(sample.name for sample in two), f"{distance:#.4g}", CAUSES.get(doubt, "")]
            )
            if len(shown) < 2 * _SHOWN_PAIRS and shown.isdisjoint((gallery, probe)):
                shown |= {gallery, probe}
                names = (f"{sample.name} ({sample.subject}, {sample.eye})" for sample in two)
                caption = f"{kind} at {distance:#.3g}: {' and '.join(names)}"
                caption += f". Cannot tell: {CAUSES[doubt]}" if doubt else ""
                pictures = [_eye_picture(sample, evaluation.method) for sample in two]
                figures.append(plots.side_by_side(caption, pictures))
    if not rows:
        return Section("Worst errors", "No pair with a distance was decided wrongly.")
    text = f"Check the labels of a false match, and the boundaries of a false non-match. {_COLOURS}"
    table = ReportTable(
        "worst-errors", ["Error", "Gallery", "Probe", "Distance", "Cannot tell"], rows, "The list"
    )
    return Section("Worst errors", text, [table], figures)


def cannot_tell_section(evaluation: Evaluation) -> Section:
    doubts = evaluation.totals.doubts
    if not doubts:
        return Section("Cannot tell", "Every pair was decided.")
    text = (
        "These pairs had too little evidence for a decision, and count as non-matches. Those with a"
        " distance are in scores.csv, with their cause. The others are in not_compared.csv."
    )
    rows: list[list[Cell]] = [[CAUSES[mark], count] for mark, count in doubts.most_common()]
    return Section("Cannot tell", text, [ReportTable("cannot-tell", ["Cause", "Pairs"], rows)])


def boundaries_section(check: BoundaryCheck, method: Method) -> Section:
    text = (
        f"Boundaries were given for {check.given:,} captures, and used in place of the segmenter."
        f" Of {len(check.checked):,} that were checked against their images,"
        f" {len(check.disagreeing):,} disagree. {_COLOURS}"
    )
    spread = check.checked[:: max(1, len(check.checked) // _SHOWN_BOUNDARIES)]
    shown = list({f.sample.name: f for f in [*check.disagreeing, *spread]}.values())
    shown = shown[:_SHOWN_BOUNDARIES]
    figures = [
        plots.side_by_side(
            " and ".join(f.sample.name + " (disagrees)" * bool(f.problem) for f in two),
            [_eye_picture(frame.sample, method) for frame in two],
        )
        for two in (shown[first : first + 2] for first in range(0, len(shown), 2))
    ]
    rows = [[frame.sample.name, frame.problem or ""] for frame in check.disagreeing]
    table = ReportTable("given-boundaries", ["Capture", "Problem"], rows)
    return Section("Given boundaries", text, [table] if rows else [], figures)


def unusable_section(evaluation: Evaluation) -> Section:
    rows = [
        [sample.name, "" if sample.angle_deg is None else degrees(sample.angle_deg), reason]
        for sample, reason in evaluation.failures
    ]
    table = ReportTable("unusable", ["Capture", "Angle", "Reason"], rows)
    return Section("Unusable captures", "" if rows else "None.", [table] if rows else [])


def _eye_picture(sample: Sample, method: Method) -> Picture:
    """The first frame that shows an eye, with the boundaries that were used. Grey if gone."""
    width, height = _PICTURE_PX
    try:
        frames = sample.load()
    except OSError, ProcessingError:
        return np.full((height, width, 3), 200, np.uint8)
    picture: Picture = np.dstack([frames[0].image] * 3)
    for frame in frames:
        try:
            found = segment_with(method.segmenter, frame.image, frame.known)
        except ProcessingError:
            picture = overlay(frame.image, frame.known) if frame.known else picture
        else:
            reach_px = 1.3 * found.iris.radius_px
            around = Ellipse(found.iris.cx, found.iris.cy, reach_px * width / height, reach_px)
            picture = overlay(frame.image, found)[around.box(frame.image)]
            break
    fitted = PIL.ImageOps.pad(PIL.Image.fromarray(picture), _PICTURE_PX, color="white")
    return np.asarray(fitted)
