"""Arguments that several rig-process commands share, and what they turn into."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

from processing.codes import CodeName
from processing.errors import InputError, UnusableImageError

if TYPE_CHECKING:
    from processing.method import Method
    from processing.samples import CameraName, Sample
    from processing.template import Template

_QUADRANTS = {"3", "6", "9", "12"}
_SESSION_SUFFIXES = {".h5", ".hdf5"}
_MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt"}
_PANEL = "Method"

Data = Annotated[Path, typer.Argument(help="A study folder, a session file or a manifest CSV.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON only.")]
Cache = Annotated[
    bool, typer.Option(help="Keep templates beside the data, to make the next run faster.")
]
Angle = Annotated[
    float | None, typer.Option(min=-90, max=90, help="Table angle in degrees; else estimated.")
]
Frontalize = Annotated[
    Literal["auto", "none", "warp"],
    typer.Option(help="How off-angle views are corrected.", rich_help_panel=_PANEL),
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
    CodeName,
    typer.Option(help="'paper' is the papers' plain code and distance.", rich_help_panel=_PANEL),
]


def chosen_method(frontalize: Frontalize, mask_quadrants: str, code: CodeName) -> "Method":
    hours = set(mask_quadrants.replace(",", " ").split())
    if not hours < _QUADRANTS:
        raise typer.BadParameter(
            "name up to three of 3, 6, 9 and 12, such as 6,12.", param_hint="--mask-quadrants"
        )
    from processing.method import Method

    return Method(frontalize, frozenset(map(int, hours)), code)


@contextmanager
def naming(image: Path) -> Iterator[None]:
    """Say which file an unusable image came from."""
    try:
        yield
    except UnusableImageError as error:
        raise UnusableImageError(f"{image}: {error}") from error


def template_of(image: Path, angle_deg: float | None, code: CodeName) -> "Template":
    from processing.images import read_image
    from processing.pipeline import make_template

    with naming(image):
        return make_template([read_image(image)], angle_deg=angle_deg, code=code)


def is_data(path: Path) -> bool:
    return path.is_dir() or path.suffix.lower() in _SESSION_SUFFIXES | _MANIFEST_SUFFIXES


def load_data(
    data: Path, *, cache: bool = True, every_frame: bool = False, camera: "CameraName | None" = None
) -> "list[Sample]":
    from dataclasses import replace

    if (data / "manifest.csv").is_file():  # an export
        data /= "manifest.csv"
    if data.is_dir() or data.suffix.lower() in _SESSION_SUFFIXES:
        from capture.study.samples import load_samples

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
