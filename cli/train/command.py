"""rig-train: learn a frontalizer or a segmenter from a lab's own images."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from cli.common import experiments, notes
from cli.common.failure import reporting_failures
from cli.common.program import Program
from cli.common.progress import progress
from cli.common.tables import print_table
from cli.process import options
from cli.train.adapt import adapt_segmenter
from processing.errors import InputError

app = Program()

_SEGMENTER = "segmenter"
_APPROACHES = (
    "residual, warp, flow, strips, codes, a block such as 1R2R3R1I, conditioned, voting or"
    f" {_SEGMENTER}"
)


@app.command(no_args_is_help=True)
@reporting_failures()
def train(
    data: options.Data,
    out: Annotated[Path, typer.Option(metavar="MODEL", help="The model file to write.")],
    approach: Annotated[str, typer.Option(metavar="NAME", help=f"{_APPROACHES}.")] = "residual",
    preset: Annotated[
        Literal["quick", "paper"], typer.Option(help="Compact, or full size for 200 epochs.")
    ] = "quick",
    epochs: experiments.Epochs = None,
    width: experiments.Width = None,
    loss: Annotated[
        Literal["product", "l1", "wasserstein", "wasserstein-sum", "as-printed"],
        typer.Option(metavar="NAME", help="product, l1, wasserstein, wasserstein-sum, as-printed."),
    ] = "product",
    visible_only: Annotated[
        bool | None,
        typer.Option(
            "--visible-only/--all-pixels", help="Leave lids out of the losses, as 'quick' does."
        ),
    ] = None,
    angles: Annotated[
        str | None, typer.Option(metavar="A,B", help="Train on these angles only.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, help="Of the split and the training.")] = 0,
    device: Annotated[Literal["auto", "cpu", "cuda", "mps"], typer.Option()] = "auto",
) -> None:
    """Train a model for --frontalize. After an interruption, the same command goes on.

    With --approach segmenter, train one for --segmenter instead, from the boundaries that were
    corrected in a study or given in a manifest.
    """
    from processing.frontalize.correction import WARP, is_reserved
    from processing.frontalize.pix2pix.approaches import APPROACHES
    from processing.frontalize.pix2pix.recipe import recipe_for

    name = {known.lower(): known for known in (*APPROACHES, WARP, _SEGMENTER)}.get(approach.lower())
    if name is None:
        raise typer.BadParameter(f"name {_APPROACHES}.", param_hint="--approach")
    angles_deg = None if angles is None else options.angle_list(angles)
    if is_reserved(str(out)):
        raise typer.BadParameter(f"--frontalize {out} means something else.", param_hint="--out")
    if out.exists():
        raise InputError(f"{out} already exists. Delete it, or name another file with --out.")
    if name == _SEGMENTER:
        if width or visible_only is not None or (loss, preset) != ("product", "quick"):
            raise typer.BadParameter(
                "a segmenter takes only --epochs, --angles, --seed and --device."
            )
        adapt_segmenter(data, out, angles_deg, epochs=epochs, seed=seed, device=device)
        return
    if name == WARP and (epochs or width):
        raise typer.BadParameter("a warp has no network.", param_hint="--epochs and --width")
    recipe = None
    if name != WARP:
        experiments.require_torch()
        recipe = experiments.adjusted(
            recipe_for(APPROACHES[name], preset), epochs=epochs, width=width
        )
        visible_only = recipe.visible_only if visible_only is None else visible_only
        recipe = replace(recipe, loss=loss, seed=seed, visible_only=visible_only)

    from capture.study.products import making
    from models.training import train_model, training_folder, works_on_optics
    from models.validation import Split
    from processing._support.files import require_writable
    from processing._support.workers import Workers
    from processing.evaluation.examples import read_examples

    require_writable(training_folder(out) / "report.html")
    samples = experiments.load_frames(data, angles_deg, preset)
    subjects, simulated = {sample.subject for sample in samples}, samples[0].simulated
    origin = "simulated " * simulated
    with (
        making(data, "model", out, subjects, warn=notes.note),
        making(data, "report", training_folder(out), subjects, warn=notes.note),
    ):
        examples, failures = read_examples(
            samples,
            Workers(),
            progress,
            traced=works_on_optics(name),
            segmenter=experiments.segmenter_of(data),
        )
        notes.note_left_out(((sample.name, reason) for sample, reason in failures), notes.LISTED)
        split = Split.of(examples, seed)
        trained, held = (
            {pair.probe.subject for pair in part} for part in (split.training, split.validation)
        )
        print(
            f"Training on {len(split.training):,} pairs of {len(trained):,} {origin}subjects.",
            flush=True,
        )
        table, page = train_model(
            split, name, recipe, out, simulated=simulated, device=device, progress=progress
        )
    print_table(f"Validation on {len(held):,} other {origin}subjects", table.headings, table.rows)
    print(f"Report: {page}\nUse the model with --frontalize {out}")
