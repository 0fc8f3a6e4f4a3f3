"""From examples to a validated model file."""

from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path

from models.report import History, validation_table, write_report
from models.validation import Split, recognition
from processing._support.array_file import Arrays
from processing._support.workers import Progress
from processing.encoding.codes import CODES
from processing.frontalize.model_file import ModelCard, save_model
from processing.frontalize.pix2pix.approaches import APPROACHES
from processing.frontalize.pix2pix.recipe import Recipe
from processing.method import Method
from processing.report.tables import ReportTable
from processing.samples import Eye


def training_folder(model: Path) -> Path:
    """The folder beside a model that holds its report, and its checkpoints while it trains."""
    return model.with_name(f"{model.name}.training")


def works_on_optics(approach: str) -> bool:
    """Whether an approach learns from strips that optics has corrected. `warp` does."""
    return approach not in APPROACHES or APPROACHES[approach].traced


def train_model(
    split: Split,
    approach: str,
    recipe: Recipe | None,
    out: Path,
    *,
    simulated: bool,
    device: str = "auto",
    progress: Progress,
) -> tuple[ReportTable, Path]:
    """Write the model, and return its validation and its report. A warp takes no `recipe`.

    The examples are traced ones if the approach `works_on_optics`.
    """
    folder, probes = training_folder(out), [pair.probe for pair in split.training]
    histories: dict[str, History] = {}
    arrays: Arrays
    if recipe is None:
        from models import warp

        with progress("Fitting warps", len(probes)) as advance:
            arrays = warp.fit(split.training, advance)
    else:
        from models.pix2pix.fit import fit  # only this needs torch

        arrays, histories = fit(APPROACHES[approach], split, recipe, folder, device, progress)
    code = (recipe and APPROACHES[approach].code) or "default"
    card = ModelCard(
        approach=approach,
        angles_deg=_distinct([probe.angle_deg for probe in probes]),
        eyes=_distinct([probe.eye for probe in probes]),
        code=code,
        code_settings=CODES[code].bit_recipe,
        subjects=_distinct([probe.subject for probe in probes]),
        simulated=simulated,
        traced=any(probe.traced for probe in probes),
        training={"pairs": len(probes), **(asdict(recipe) if recipe else {})},
    )
    save_model(out, card, arrays)
    for checkpoint in folder.glob("*.checkpoint"):
        checkpoint.unlink()

    # Validate the file itself, as every command will run it.
    method = Method.named(out.absolute())
    with progress("Validating", 2) as advance:
        before = recognition(split.validation, Method("none", code=code), None)
        advance(1)
        after = recognition(split.validation, method, method.pix2pix)
        advance(1)
    table = validation_table(before, after)
    return table, write_report(folder, method, table, split.validation, histories)


def _distinct[Value: (float, str, Eye)](values: Sequence[Value]) -> tuple[Value, ...]:
    return tuple(sorted(set(values)))
