"""rig-process evaluate: measure accuracy on a data set, and write a report."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.common import inputs, notes
from cli.common.failure import reporting_failures
from cli.common.progress import progress
from cli.common.tables import print_table
from cli.process import options


@reporting_failures()
@options.with_method_options(without={"frontalize", "whole"})
def evaluate(
    data: options.Data,
    out: Annotated[Path, typer.Option(help="Folder for report.html, summary.json and scores.csv.")],
    by: Annotated[
        list[str] | None,
        typer.Option(metavar="LABEL", help="Also give the figures for each value of this label."),
    ] = None,
    gallery: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="Choose the gallery by camera, angle, side, eye, session or a label, such as"
            " lens=none or angle=-30,30. Unless an angle is named, it is frontal.",
        ),
    ] = None,
    probe: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME=VALUE", help="Choose the probes so."),
    ] = None,
    every_frame: Annotated[
        bool,
        typer.Option("--every-frame", help="A template for each frame, not for each burst."),
    ] = False,
    camera: Annotated[
        Literal["moving", "fixed"] | None,
        typer.Option(
            help="Else the moving camera of a study or export, and all rows of other manifests."
        ),
    ] = None,
    unseen_only: Annotated[
        bool,
        typer.Option("--unseen-only", help="Leave out the models' training subjects."),
    ] = False,
    frontalize: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="How off-angle views are corrected, as for compare. Repeat it to compare several.",
        ),
    ] = None,
    method: options.Methods = None,
    *,
    chosen: options.MethodOptions,
    versus: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME",
            help="A further method, named as for --method, that the other options leave as it is."
            " auto is the default method.",
        ),
    ] = None,
    scores: Annotated[
        list[Path] | None,
        typer.Option(
            metavar="THEIRS.csv",
            help="Another matcher's scores: gallery, probe, and distance or similarity.",
        ),
    ] = None,
    cache: options.Cache = True,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure accuracy: compare every image with every frontal one, and write a report."""
    in_gallery, in_probes = _selection(gallery, "--gallery"), _selection(probe, "--probe")
    names = [*(frontalize or []), *(method or [])] or ["auto"]
    methods = [replace(chosen, frontalize=name).method(data) for name in names]
    methods += [options.MethodOptions(name).method(data) for name in versus or []]
    from processing._support.files import require_apart, require_writable
    from processing.samples import cameras_chosen

    require_writable(out / "report.html")
    in_gallery, in_probes, cameras = cameras_chosen(in_gallery, in_probes, camera)
    samples = inputs.load_data(data, cache=cache, every_frame=every_frame, camera=cameras)
    # Only now, so that a large manifest shows its progress before these have loaded.
    from capture.data import distance_cache
    from capture.study.products import making
    from processing import evaluation
    from processing._support.workers import Workers
    from processing.report import MAIN_FILES, terminal, write_report

    read = [data, *(scores or [])]
    require_apart([out / name for name in MAIN_FILES], read)
    if unseen_only:
        samples, seen = evaluation.unseen_by(methods, samples)
        notes.note(f"Training subjects left out: {len(seen):,}.")
    notes.note_model_fit(methods[0], samples, data)
    with making(data, "report", out, {sample.subject for sample in samples}, warn=notes.note):
        result = evaluation.evaluate(
            samples,
            methods[0],
            versus=[*methods[1:], *(scores or [])],
            by=by or [],
            gallery=in_gallery,
            probes=in_probes,
            distance_cache=distance_cache(data, samples, out),
            scratch=out,
            workers=Workers(scheduler),
            progress=progress,
            announce=lambda pairs, of: print(f"{pairs:,} pairs of {of:,} captures.", flush=True),
        )
        notes.note_left_out(((s.name, reason) for s, reason in result.failures), notes.LISTED)
        title = f"Evaluation of {Path(*data.resolve().parts[-2:])}"
        page = write_report(result, out, title, inputs=read, progress=progress)
    for table in terminal.tables(result):
        print_table(*table)
    print(*terminal.remarks(result), f"Report: {page}", sep="\n")


def _selection(typed: list[str] | None, option: str) -> dict[str, str]:
    """Naming something twice takes either value."""
    selection: dict[str, str] = {}
    for name, _, value in (each.partition("=") for each in typed or []):
        name, value = name.strip(), value.strip()
        if not (name and value):
            raise typer.BadParameter("write NAME=VALUE, such as camera=fixed.", param_hint=option)
        name = "camera" if name.lower() == "camera" else name
        selection[name] = f"{selection[name]},{value}" if name in selection else value
    return selection
