"""What the rig-study commands share."""

import sys
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from capture.errors import CaptureError

Folder = Annotated[Path, typer.Argument(metavar="DIR", help="The study's folder.")]
Yes = Annotated[bool, typer.Option("--yes", help="Do not ask for confirmation.")]


def choose[Word: str](typed: str, both: tuple[Word, Word], option: str) -> tuple[Word, ...]:
    """One of two words, or both."""
    words = {word.strip() for word in typed.lower().split(",")}
    if not words <= {*both, "both"}:
        raise typer.BadParameter(f"write {', '.join(both)} or both.", param_hint=option)
    return tuple(each for each in both if words & {each, "both"})


def labels(typed: list[str] | None, hint: str, *, may_be_empty: bool = False) -> dict[str, str]:
    from capture.study.labels import parse_labels

    try:
        return parse_labels(typed or [], may_be_empty=may_be_empty)
    except CaptureError as error:
        raise typer.BadParameter(str(error), param_hint=hint) from error


def require_yes(question: str, *, yes: bool) -> None:
    if not yes:
        print(question, "[y/N]", end=" ", file=sys.stderr, flush=True)
        with suppress(EOFError):  # nobody is there to answer; typer.confirm takes Ctrl-C for that
            yes = input().strip().lower() in {"y", "yes"}
    if not yes:
        raise CaptureError("Nothing was changed. Answer y, or pass --yes.")


def indented(heading: str, lines: Iterable[object]) -> str:
    """The heading above the lines; empty if there are none."""
    body = "".join(f"  {line}\n" for line in lines)
    return body and f"{heading}\n{body}"


def fail_on(problems: list[str], heading: str) -> None:
    if problems:
        sys.stdout.flush()
        raise CaptureError(indented(heading, problems).rstrip())
