"""What rig-train and rig-process reproduce share."""

from collections.abc import Collection
from dataclasses import replace
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common.inputs import load_data
from processing.errors import InputError

if TYPE_CHECKING:
    from processing.frontalize.pix2pix.recipe import Recipe
    from processing.samples import Sample
    from processing.stages import Segmenter

_QUICK_FRAMES = 2  # a burst's frames are nearly alike: it is more people that teach

Epochs = Annotated[int | None, typer.Option(min=1, help="For each network; else the preset's.")]
Width = Annotated[
    int | None,
    typer.Option(min=1, max=128, help="Of the generator's first layer: 64 in the paper."),
]


def load_frames(data: Path, angles_deg: Collection[float] | None, preset: str) -> list[Sample]:
    """The moving camera's frames that a preset learns from or measures."""
    from processing.evaluation.examples import chosen_frames

    samples = load_data(data, cache=False, every_frame=True, camera="moving")
    if chosen := chosen_frames(samples, angles_deg, None if preset == "paper" else _QUICK_FRAMES):
        return chosen
    angles = ", ".join(f"{angle:+g}°" for angle in sorted(angles_deg or ()))
    raise InputError(f"{data} has no frontal images, and none at {angles}.")


def segmenter_of(data: Path) -> Segmenter | None:
    """The segmenter that the study names, if `data` lies in one."""
    from capture.data import method_named

    return method_named("none", data).segmenter


def require_torch() -> None:
    if missing := [
        name for name in ("torch", "onnxscript", "pytorch_msssim") if not find_spec(name)
    ]:
        raise InputError(f'Training needs {missing[0]}. In the checkout: pip install ".[train]"')


def adjusted(recipe: Recipe, *, epochs: int | None, width: int | None) -> Recipe:
    if width:  # the discriminator keeps its size relative to the generator
        other = max(1, recipe.discriminator_width * width // recipe.width)
        recipe = replace(recipe, width=width, discriminator_width=other)
    return replace(recipe, epochs=epochs or recipe.epochs)
