"""A table of the bow, the slope and angle kappa of every eye that a data set has swept."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import astuple, dataclass, fields
from functools import partial
from pathlib import Path

from processing._support.files import write_private
from processing._support.spreadsheet import text_cell, value_cell
from processing._support.workers import LOCAL, Advance, Workers, ignore
from processing.errors import ProcessingError
from processing.frontalize.frontal_set import Outline, clearest_frame
from processing.frontalize.sweep_fit import EyeShape, fit_sweep
from processing.samples import LABEL_PREFIX, Sample
from processing.segmentation import segment

VERSION = 1
_OF_SAMPLE = ("subject", "eye", "session", "simulated")
_FIGURES = tuple(each.name for each in fields(EyeShape))


@dataclass(frozen=True)
class MeasuredSweep:
    samples: Sequence[Sample]  # of one eye in one session, an angle each
    shape: EyeShape | str  # or the reason why there is none


def sweeps_of(samples: Sequence[Sample]) -> list[list[Sample]]:
    """The moving camera's first sample at each known angle, by eye and session."""
    sweeps: dict[object, dict[float, Sample]] = defaultdict(dict)
    for sample in samples:
        if sample.camera == "moving":
            stops = sweeps[sample.subject, sample.eye, sample.session]
            if sample.angle_deg is not None:
                stops.setdefault(sample.angle_deg, sample)
    return [list(stops.values()) for stops in sweeps.values() if stops]


def measure_sweeps(
    sweeps: Sequence[Sequence[Sample]],
    advance: Advance = ignore,
    workers: Workers = LOCAL,
    outline: Outline = segment,
) -> list[MeasuredSweep]:
    """Fit each of `sweeps_of`. One that cannot be fitted keeps its place, with the reason."""
    return workers.each(partial(_measured, outline), sweeps, advance)


def write_eye_shapes(measured: Sequence[MeasuredSweep], path: Path) -> None:
    """Save a CSV row for each sweep, with the labels that all its samples share."""
    own = [*_OF_SAMPLE, *_FIGURES, "problem", "format_version"]
    labels = dict.fromkeys(name for sweep in measured for name in sweep.samples[0].labels)
    lines = [[*own, *(text_cell(LABEL_PREFIX * (name in own) + name) for name in labels)]]
    for sweep in measured:
        first, shape = sweep.samples[0], sweep.shape
        cells = [first.subject, first.eye, first.session or "", str(first.simulated).lower()]
        if isinstance(shape, str):
            cells += [*[""] * len(_FIGURES), shape]
        else:
            cells += [*(f"{figure:.3f}" for figure in astuple(shape)), ""]
        values = [{sample.labels.get(name, "") for sample in sweep.samples} for name in labels]
        cells += [str(VERSION), *(each.pop() if len(each) == 1 else "" for each in values)]
        lines.append([value_cell(cell) for cell in cells])
    write_private(path, "".join(",".join(line) + "\n" for line in lines).encode("utf-8-sig"))


def _measured(outline: Outline, samples: Sequence[Sample]) -> MeasuredSweep:
    views = {}
    for sample in samples:
        with suppress(OSError, ProcessingError):  # the fit says so if too few are left
            views[sample.angle_deg or 0.0] = clearest_frame(sample, outline)
    try:
        return MeasuredSweep(samples, fit_sweep(views, samples[0].eye))
    except ProcessingError as error:
        return MeasuredSweep(samples, f"{error} ({len(views)} of {len(samples)} views are usable)")
