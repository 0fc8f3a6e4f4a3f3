"""rig-process reproduce: run a paper's experiments on any data set."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.common import experiments, notes
from cli.common.failure import reporting_failures
from cli.common.progress import progress
from cli.common.tables import print_table
from cli.process import options
from processing.errors import InputError


@reporting_failures()
def reproduce(
    paper: Annotated[Literal["pix2pix", "quadrants"], typer.Argument(help="Which paper.")],
    data: options.Data,
    out: Annotated[
        Path, typer.Option(help="Folder for report.html, its CSV files and the scores.")
    ],
    preset: Annotated[
        Literal["quick", "survey", "paper"],
        typer.Option(help="Minutes; every approach once; or the whole protocol, for a cluster."),
    ] = "quick",
    epochs: experiments.Epochs = None,
    width: experiments.Width = None,
    scheduler: options.Scheduler = None,
    processes: Annotated[
        int | None, typer.Option(min=1, help="Local workers; else one for each core.")
    ] = None,
) -> None:
    """Run a paper's protocol and write a report. Run again, it skips what is finished."""
    if paper == "quadrants" and (epochs or width):
        raise typer.BadParameter("this paper has no network.", param_hint="--epochs and --width")
    if paper == "pix2pix" and not scheduler:
        experiments.require_torch()
    from capture.study.products import making
    from processing._support.files import require_writable
    from processing._support.workers import Workers
    from processing.reproduce import pix2pix_plan, pix2pix_report, pix2pix_runs, quadrants
    from processing.reproduce.dataset import Dataset

    require_writable(out)
    workers = Workers(scheduler, processes)
    angles_deg = pix2pix_plan.ANGLES_DEG if paper == "pix2pix" else None
    samples = experiments.load_frames(data, angles_deg, preset)
    with making(data, "report", out, {sample.subject for sample in samples}, warn=notes.note):
        dataset = Dataset.read(samples, workers, progress, experiments.segmenter_of(data))
        notes.note_left_out(((s.name, reason) for s, reason in dataset.failures), notes.LISTED)
        if paper == "quadrants":
            page, claims = quadrants.reproduce(dataset, out, workers, progress, [data])
        else:
            from models.pix2pix.job import train

            adjust = partial(experiments.adjusted, epochs=epochs, width=width)
            runs = pix2pix_plan.plan(preset, dataset.angles_deg, adjust)
            trainings = sum(run.recipe is not None for run in runs)
            if not trainings:
                raise InputError(
                    f"The {preset} preset trains at -50° or +50°, and {data} has neither."
                )
            print(f"Trainings: {trainings:,}, on {len(dataset.people):,} subjects.", flush=True)
            results = pix2pix_runs.carry_out(runs, dataset, train, out, workers, progress)
            page, claims = pix2pix_report.write_report(runs, results, dataset, out, [data])
    rows = [(claim.text, claim.verdict) for claim in claims]
    title = "The paper's claims" + " on simulated eyes" * dataset.simulated
    print_table(title, ["Claim", "Verdict"], rows, justify="left")
    print(f"Report: {page}")
