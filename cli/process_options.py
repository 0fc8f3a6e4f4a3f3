"""Arguments that several rig-process commands share, and what they turn into."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from processing.errors import InputError, UnusableImageError

if TYPE_CHECKING:
    from processing.method import Method
    from processing.samples import CameraName, Sample
    from processing.template import Template

_QUADRANTS = {"3", "6", "9", "12"}
_SESSION_SUFFIXES = {".h5", ".hdf5"}
_MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}
_PANEL = "Method"
LISTED = 10  # of the things that a batch went on without

Data = Annotated[Path, typer.Argument(help="A study folder, a session file or a manifest CSV.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
Cache = Annotated[
    bool, typer.Option(help="Keep templates beside the data, to make the next run faster.")
]
Angle = Annotated[
    float | None, typer.Option(min=-90, max=90, help="Table angle in degrees; else estimated.")
]
Eye = Annotated[
    Literal["left", "right"] | None, typer.Option(help="Which eye it is, if known: models use it.")
]
Scheduler = Annotated[
    str | None,
    typer.Option(metavar="ADDRESS", help="A Dask scheduler whose workers see the data's path."),
]
Frontalize = Annotated[
    str,
    typer.Option(
        metavar="auto|none|warp|pix2pix|MODEL",
        help="How off-angle views are corrected. auto is a study's own model, else warp. pix2pix"
        " is the shipped model. MODEL+warp does both.",
        rich_help_panel=_PANEL,
    ),
]
MaskQuadrants = Annotated[
    str,
    typer.Option(
        metavar="6,12",
        help="Quadrants to ignore, by clock hour: 3, 6, 9, 12.",
        show_default=False,
        rich_help_panel=_PANEL,
    ),
]
Code = Annotated[
    Literal["default", "paper"],
    typer.Option(help="'paper' is the papers' plain code and distance.", rich_help_panel=_PANEL),
]


def chosen_method(
    frontalize: Frontalize, mask_quadrants: str, code: Code, data: Path | None = None
) -> "Method":
    """`data` may be a study that names its own model."""
    hours = set(mask_quadrants.replace(",", " ").split())
    if not hours < _QUADRANTS:
        raise typer.BadParameter(
            "name up to three of 3, 6, 9 and 12, such as 6,12.", param_hint="--mask-quadrants"
        )
    from processing.method import Method

    masked = frozenset(map(int, hours))
    if frontalize == "auto" and data and is_data(data):
        from capture.study.folder import Study
        from capture.study.frontalizer import study_method

        if study := Study.holding(data):
            return replace(study_method(study), masked_quadrants=masked, code=code)
    return Method.named(frontalize, masked, code)


def angle_list(typed: str) -> list[float]:
    try:
        return [float(angle.strip("° ").replace("−", "-")) for angle in typed.split(",")]
    except ValueError:
        raise typer.BadParameter("write them as -30,0,30.", param_hint="--angles") from None


def note_model_fit(method: "Method", samples: "Sequence[Sample]", data: Path) -> None:
    """Say where the model, or the lack of one, does not suit the data."""
    turned = [sample for sample in samples if not sample.is_frontal]  # or of unknown angle
    if any(not sample.simulated for sample in turned) and (advice := method.advice_for_real(data)):
        note(advice)
    if model := method.pix2pix:
        unserved = sum(not model.slot_for(s.angle_deg, s.eye) for s in turned if s.angle_deg)
        if unserved:
            note(f"Off-angle captures left as they are, for lack of a generator: {unserved:,}.")


@contextmanager
def naming(image: Path) -> Iterator[None]:
    """Say which file an unusable image came from."""
    try:
        yield
    except UnusableImageError as error:
        raise UnusableImageError(f"{image}: {error}") from error


def template_of(image: Path, angle_deg: float | None, eye: Eye, method: "Method") -> "Template":
    from processing.images import read_image
    from processing.pipeline import make_template

    with naming(image):
        return make_template(
            [read_image(image)],
            angle_deg=angle_deg,
            eye=eye,
            code=method.code,
            frontalizer=method.pix2pix,
        )


def is_data(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SESSION_SUFFIXES | _MANIFEST_SUFFIXES


def load_data(
    data: Path, *, cache: bool = True, every_frame: bool = False, camera: "CameraName | None" = None
) -> "list[Sample]":
    data = data.absolute()  # workers elsewhere have another working folder
    if (data / "manifest.csv").is_file():  # an export
        data /= "manifest.csv"
    if data.is_dir() or data.suffix.lower() in _SESSION_SUFFIXES:
        from capture.study.folder import Study
        from capture.study.samples import load_samples

        if data.is_dir() and data.suffix != ".parts" and not Study.holding(data):
            raise InputError(
                f"{data} is not a study, and holds no manifest.csv. For a folder of images, write"
                " one with rig-process manifest."
            )
        samples = load_samples(data, every_frame=every_frame, camera=camera or "moving")
    else:
        from processing.cache import prune
        from processing.manifest import cache_folder, load_manifest

        samples = load_manifest(data)
        prune(cache_folder(data), samples)
        if cache and not cache_folder(data).exists():
            note(f"Templates will be kept in {cache_folder(data)} (--no-cache keeps none).")
        samples = [sample for sample in samples if camera in (None, sample.camera)]
    if not samples:
        raise InputError(f"{data} holds no images to process.")
    return samples if cache else [replace(sample, cache_dir=None) for sample in samples]


def note(text: str) -> None:
    print(text, file=sys.stderr)


def note_left_out(reasons: Iterable[tuple[str, str]], limit: int | None = None) -> None:
    """Name what a batch went on without."""
    listed = list(reasons)
    for name, reason in listed[:limit]:
        note(f"Left out {name}: {reason}")
    if limit and len(listed) > limit:
        note(f"... and {len(listed) - limit:,} more.")
