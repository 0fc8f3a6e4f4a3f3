"""Arguments that several rig-process commands share, and what they turn into."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from processing.errors import InputError

if TYPE_CHECKING:
    from processing.method import Method

_QUADRANTS = {"3", "6", "9", "12"}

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
        metavar="NAME",
        help="How off-angle views are corrected: auto (a study's own model, else the best built-in"
        " correction), none, optics (ray tracing), pix2pix (optics, then the shipped network), warp"
        " (a search of each pair), a MODEL file, or MODULE:OBJECT. Add +warp to optics, pix2pix or"
        " MODEL to search as well.",
    ),
]
MaskQuadrants = Annotated[
    str,
    typer.Option(
        metavar="6,12", help="Quadrants to ignore, by clock hour: 3, 6, 9, 12.", show_default=False
    ),
]
Code = Annotated[
    Literal["default", "paper", "single-scale"],
    typer.Option(
        help="paper is the papers' plain code and distance; single-scale is that of release 0.1."
    ),
]


def _own(flag: str, what: str) -> Any:
    return typer.Option(flag, metavar="MODULE:OBJECT", help=f"Your own {what}.")


Segmenter = Annotated[str | None, _own("--segmenter", "segmenter, or a file from rig-train")]
Encoder = Annotated[str | None, _own("--encoder", "encoder")]
Matcher = Annotated[str | None, _own("--matcher", "matcher")]
WholeMethod = Annotated[str | None, _own("--method", "Method, with any of its stages")]
Methods = Annotated[
    list[str] | None,
    typer.Option(
        "--method",
        metavar="NAME",
        help="MODULE:OBJECT for a Method of your own, or anything that --frontalize takes."
        " Repeat it to compare several.",
    ),
]


def chosen_method(
    frontalize: Frontalize,
    mask_quadrants: str,
    code: Code,
    data: Path | None = None,
    *,
    segmenter: str | None = None,
    encoder: str | None = None,
    matcher: str | None = None,
    method: str | None = None,
) -> Method:
    """The method that the options describe. `data` may be a study that names its own models."""
    hours = set(mask_quadrants.replace(",", " ").split())
    if not hours < _QUADRANTS:
        raise typer.BadParameter(
            "name up to three of 3, 6, 9 and 12, such as 6,12.", param_hint="--mask-quadrants"
        )
    from capture.data import method_named
    from processing.stages.loading import load_object, named_segmenter

    chosen = method_named(method or frontalize, data, has_segmenter=bool(segmenter))
    return replace(
        chosen,
        masked_quadrants=frozenset(map(int, hours)) or chosen.masked_quadrants,
        code=chosen.code if code == "default" else code,
        segmenter=named_segmenter(segmenter) if segmenter else chosen.segmenter,
        encoder=load_object(encoder) if encoder else chosen.encoder,
        matcher=load_object(matcher) if matcher else chosen.matcher,
    )


def angle_list(typed: str) -> list[float]:
    from processing.manifest.row import read_angles

    try:
        return read_angles(typed)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--angles") from None
