"""rig-process measure: a table with one row for each frame."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.common import inputs, notes
from cli.common.failure import reporting_failures
from cli.common.progress import progress
from cli.process import options
from processing.errors import InputError


@reporting_failures()
@options.with_method_options(without={"mask_quadrants", "matcher"})
def measure(
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The CSV file to write.")],
    arrays: Annotated[
        Path | None, typer.Option(help="A folder for each frame's mask, strip and code.")
    ] = None,
    camera: Annotated[Literal["moving", "fixed", "both"], typer.Option()] = "both",
    *,
    chosen: options.MethodOptions,
    scheduler: options.Scheduler = None,
) -> None:
    """Write each frame's boundaries, dilation, gaze, quality and verdict."""
    method = chosen.method(data)
    from capture.study.products import making
    from processing._support.files import require_apart, require_writable
    from processing._support.workers import Workers
    from processing.evaluation.boundaries import check_given_boundaries
    from processing.measurement import measure_frames, write_measurements

    if out.suffix.lower() != ".csv" or out.is_dir():
        raise InputError(f"--out must name a .csv file, such as frames.csv, not {out}.")
    require_apart([out], [data, data / "manifest.csv"])
    for path in filter(None, (out, arrays)):
        require_writable(path)
    samples = inputs.load_data(data, cache=False, every_frame=True, keep_failed=True, camera=camera)
    check_given_boundaries(samples, progress)
    subjects = {sample.subject for sample in samples}
    with ExitStack() as products:
        products.enter_context(making(data, "table", out, subjects, notes.note))
        if arrays:
            arrays = arrays.absolute()  # workers elsewhere have another working folder
            products.enter_context(making(data, "images", arrays, subjects, notes.note))
        with progress("Measuring", len(samples)) as advance:
            rows = measure_frames(
                samples, method, arrays=arrays, advance=advance, workers=Workers(scheduler)
            )
        if not any(row["boundaries"] for row in rows):
            raise InputError(f"No frame shows an eye. {rows[0]['name']}: {rows[0]['problems']}")
        write_measurements(rows, out)
    origin = " of simulated eyes" if any(sample.simulated for sample in samples) else ""
    passed, fit = (sum(bool(row[key]) for row in rows) for key in ("passed_gate", "fit_to_enrol"))
    print(
        f"Wrote {out}: {len(rows):,} frames{origin}, of which {fit:,} are fit to enrol and"
        f" {passed:,} pass the gate of a live capture."
    )
