"""Arguments that several rig-process commands share, and what they turn into."""

import inspect
from collections.abc import Callable, Container
from dataclasses import dataclass, replace
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from processing.errors import InputError

if TYPE_CHECKING:
    from processing.method import Method

_QUADRANTS = {"3", "6", "9", "12"}
_Command = Callable[..., None]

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


@dataclass(frozen=True)
class MethodOptions:
    """The options that choose a method. A command gets them through `with_method_options`."""

    frontalize: Frontalize = "auto"
    mask_quadrants: MaskQuadrants = ""
    code: Code = "default"
    segmenter: Segmenter = None
    encoder: Encoder = None
    matcher: Matcher = None
    whole: WholeMethod = None

    def method(self, data: Path | None = None) -> Method:
        """The method that they describe. `data` may be a study that names its own models."""
        hours = set(self.mask_quadrants.replace(",", " ").split())
        if not hours < _QUADRANTS:
            raise typer.BadParameter(
                "name up to three of 3, 6, 9 and 12, such as 6,12.", param_hint="--mask-quadrants"
            )
        if self.whole and self.frontalize != "auto":
            raise typer.BadParameter(
                "--method already says how views are corrected.", param_hint="--frontalize"
            )
        from capture.data import method_named
        from processing.stages.loading import load_object, named_segmenter

        named = method_named(
            self.whole or self.frontalize, data, has_segmenter=bool(self.segmenter)
        )
        return replace(
            named,
            masked_quadrants=frozenset(map(int, hours)) or named.masked_quadrants,
            code=named.code if self.code == "default" else self.code,
            segmenter=named_segmenter(self.segmenter) if self.segmenter else named.segmenter,
            encoder=load_object(self.encoder) if self.encoder else named.encoder,
            matcher=load_object(self.matcher) if self.matcher else named.matcher,
        )


def with_method_options(*, without: Container[str] = ()) -> Callable[[_Command], _Command]:
    """Show Typer the fields of `MethodOptions` in place of a command's parameter `chosen`."""
    fields = inspect.signature(MethodOptions).parameters
    offered = [field for name, field in fields.items() if name not in without]

    def decorate(command: _Command) -> _Command:
        @wraps(command)
        def run(**given: Any) -> None:
            chosen = MethodOptions(**{field.name: given.pop(field.name) for field in offered})
            command(chosen=chosen, **given)

        parameters = [
            each.replace(kind=each.KEYWORD_ONLY)
            for own in inspect.signature(command).parameters.values()
            for each in (offered if own.name == "chosen" else [own])
        ]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def angle_list(typed: str) -> list[float]:
    from processing.manifest.row import read_angles

    try:
        return read_angles(typed)
    except InputError as error:
        raise typer.BadParameter(str(error), param_hint="--angles") from None
