"""rig-process frontalize and anatomy: frontal pictures, and the shape of each swept eye."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import experiments, inputs, notes
from cli.common.failure import reporting_failures
from cli.common.progress import progress
from cli.common.tables import print_table
from cli.process import options
from processing.errors import InputError

if TYPE_CHECKING:
    from processing.frontalize.correction import Correction
    from processing.frontalize.frontal_set import Outline
    from processing.samples import Eye, Sample


@reporting_failures()
def frontalize(
    source: Annotated[
        Path,
        typer.Argument(metavar="DATA|IMAGE", help="A study, a session, a manifest or an image."),
    ],
    out: Annotated[
        Path,
        typer.Option(
            help="A folder for the pictures and manifest.csv; for one image, a .png will do."
        ),
    ],
    angle: options.Angle = None,
    eye: options.Eye = None,
    every_frame: Annotated[
        bool, typer.Option("--every-frame", help="A picture a frame, not a stop.")
    ] = False,
    how: Annotated[
        str,
        typer.Option(
            "--frontalize",
            metavar="auto|optics|pix2pix|MODEL",
            help="optics is ray tracing alone; the others add a network.",
        ),
    ] = "auto",
    scheduler: options.Scheduler = None,
) -> None:
    """Write each eye as a frontal camera would have seen it: 640x480, with a mask."""
    is_data = inputs.is_data(source)
    if is_data and (angle is not None or eye):
        raise typer.BadParameter("they are for one image.", param_hint="--angle and --eye")
    method = options.MethodOptions(how).method(source)
    correction = method.correction
    if how != "auto" and not correction.traces:
        raise typer.BadParameter(
            "name optics, pix2pix, or a model trained on top of optics.", param_hint="--frontalize"
        )
    from capture.study.products import making
    from processing._support.files import require_apart, require_writable
    from processing._support.workers import Workers
    from processing.frontalize.frontal_set import (
        MANIFEST,
        remove_earlier_pictures,
        write_frontal_set,
    )
    from processing.stages import segment_with

    require_apart([out, out / MANIFEST], [source, source / MANIFEST])
    require_writable(out)
    outline = partial(segment_with, method.segmenter)
    if is_data:
        samples = inputs.load_data(source, cache=False, every_frame=every_frame)
    else:
        from processing.images import SUFFIXES

        samples = [_sample_of(source, angle, eye)]
        if out.suffix.lower() == ".png":
            return _write_one(samples[0], source, out, correction, outline)
        if out.suffix.lower() in SUFFIXES:
            raise InputError(f"Pictures are written as PNG. Name it {out.stem}.png.")
    with (
        making(source, "images", out, {sample.subject for sample in samples}, notes.note),
        progress("Frontalizing", len(samples)) as advance,
    ):
        rows, left_out = write_frontal_set(
            samples, out, correction, advance, Workers(scheduler), outline
        )
        if is_data:  # single images may be gathered in one folder, a command at a time
            remove_earlier_pictures(out, keep=rows)
    notes.note_left_out(left_out, notes.LISTED)
    if not is_data and not eye:
        notes.note("The manifest calls it a left eye. If it is not, pass --eye right.")
    origin = " of simulated eyes" if any(row.simulated for row in rows) else ""
    ran = max((row.labels["frontalizer"] for row in rows), key=len)
    print(f"Wrote {out / MANIFEST}: pictures{origin} {len(rows):,}, frontalizer {ran}.")
    return None


@reporting_failures()
def anatomy(
    data: options.Data,
    out: Annotated[Path | None, typer.Option(help="Also write the table as this CSV file.")] = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit each eye's iris bow, iris slope and angle kappa to its sweep."""
    from contextlib import nullcontext

    from capture.study.products import making
    from processing._support.files import require_apart, require_writable
    from processing._support.workers import Workers
    from processing.frontalize.eye_shapes import measure_sweeps, sweeps_of, write_eye_shapes
    from processing.stages import segment_with

    if out:
        if out.suffix.lower() != ".csv" or out.is_dir():
            raise InputError(f"--out must name a .csv file, such as anatomy.csv, not {out}.")
        require_apart([out], [data, data / "manifest.csv"])
        require_writable(out)
    samples = inputs.load_data(data, cache=False)
    sweeps, subjects = sweeps_of(samples), {sample.subject for sample in samples}
    outline = partial(segment_with, experiments.segmenter_of(data))
    if not sweeps:
        raise InputError(f"{data} gives no table angles, and the fit needs them.")
    with making(data, "table", out, subjects, notes.note) if out else nullcontext():
        with progress("Fitting", len(sweeps)) as advance:
            measured = measure_sweeps(sweeps, advance, Workers(scheduler), outline)
        rows, left_out = [], []
        for sweep in measured:
            first, shape = sweep.samples[0], sweep.shape
            who = [first.subject, first.eye, first.session or ""]
            if isinstance(shape, str):
                left_out.append((" ".join(who).strip(), shape))
            else:
                figures = (
                    f"{shape.bow_mm:+.2f}",
                    f"{shape.slope_mm:+.2f}",
                    f"{shape.kappa_deg:+.1f}",
                )
                rows.append([*who, *figures, f"{shape.distance:.3f}"])
        if not rows:
            raise InputError("No eye could be fitted. {}: {}.".format(*left_out[0]))
        if out:
            write_eye_shapes(measured, out)
    notes.note_left_out(left_out, notes.LISTED)
    title = "Shape of each " + "simulated " * any(each.simulated for each in samples) + "eye"
    headings = ("Subject", "Eye", "Session", "Bow, mm", "Slope, mm", "Kappa, °", "Distance")
    print_table(title, headings, rows)


def _sample_of(image: Path, angle_deg: float | None, eye: Eye | None) -> Sample:
    from processing.images import read_image
    from processing.samples import Sample, SampleFrame

    frames = [SampleFrame(read_image(image))]
    return Sample(
        name=image.name,
        subject=image.stem,
        eye=eye or "left",
        angle_deg=angle_deg,
        load=lambda: frames,
        fingerprint=str,
    )


def _write_one(
    sample: Sample, image: Path, out: Path, correction: Correction, outline: Outline
) -> None:
    from processing._support.files import require_apart
    from processing.frontalize.frontal_set import picture_of
    from processing.images import write_png

    mask = out.with_name(f"{out.stem}_mask.png")
    require_apart([mask], [image])
    with inputs.naming(image):
        picture = picture_of(sample, correction, outline)
    write_png(out, picture.image)
    write_png(mask, picture.mask.astype("uint8") * 255)
    print(
        f"Wrote {out} and {mask}: from {picture.source_deg:+.0f}°,"
        f" frontalizer {picture.frontalizer}."
    )
