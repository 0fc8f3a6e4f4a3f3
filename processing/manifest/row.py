"""One row of a manifest: what its cells may say, and how they are written."""

import math
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import astuple, field, fields
from pathlib import Path
from typing import Annotated

from pydantic import (
    AfterValidator,
    BeforeValidator,
    ConfigDict,
    Field,
    SkipValidation,
    ValidationError,
)
from pydantic.dataclasses import dataclass

from processing._support.files import write_private
from processing._support.spreadsheet import text_cell, unguard, value_cell
from processing.errors import InputError
from processing.geometry import Ellipse, Lid
from processing.manifest.table import number, plain_title
from processing.samples import LABEL_PREFIX, CameraName, Eye

REQUIRED_COLUMNS = ("path", "subject", "eye", "angle_deg")
_ALIASES = {"angle": "angle_deg", "angle_degrees": "angle_deg", "visit": "session"}
_EYES = {"l": "left", "left": "left", "os": "left", "r": "right", "right": "right", "od": "right"}
_SIGN_LETTERS = {"n": "-", "p": "+"}
_CONTROL_CHARACTER = re.compile(r"[\x00-\x1f]")


def read_angle(cell: object) -> object:
    """Read an angle as people type it, or as file names spell it: `n50` is -50 and `p50` is 50."""
    if not isinstance(cell, str):
        return cell
    try:
        return number(_SIGN_LETTERS.get(cell[:1].lower(), cell[:1]) + cell[1:])
    except ValueError:
        raise ValueError("write a number, such as -50, or leave it empty") from None


def read_angles(typed: str) -> list[float]:
    """A list such as `-30, 0, 30`. Raises `InputError` for anything else."""
    try:
        return [number(angle.strip()) for angle in typed.split(",")]
    except ValueError:
        raise InputError("Write the angles as -30,0,30.") from None


def _eye(cell: str) -> str:
    word = cell if cell in _EYES else re.sub(r"\W|eye", "", cell.lower())
    if word not in _EYES:
        raise ValueError("write left or right (or L, R, OS, OD)")
    return _EYES[word]


def _ellipse(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError):
        cx, cy, rx, ry, tilt_deg = (number(part.rstrip(",")) for part in cell.split())
        if math.isfinite(cx + cy + rx + ry + tilt_deg) and min(rx, ry) > 0:
            return Ellipse(cx, cy, rx, ry, tilt_deg)
    raise ValueError("write five numbers, cx cy rx ry tilt_deg, with half axes above 0")


def _lid(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    with suppress(ValueError):
        a, b, c = (number(part.rstrip(",")) for part in cell.split())
        if math.isfinite(a + b + c):
            return Lid(a, b, c)
    raise ValueError("write three numbers, a b c, for the curve y = a x² + b x + c")


def _no_control_characters(text: str) -> str:
    if _CONTROL_CHARACTER.search(text):
        raise ValueError("remove the line break or control character, or close the quote left open")
    return text


_Angle = Annotated[float, Field(ge=-90, le=90, allow_inf_nan=False), BeforeValidator(read_angle)]
_Ellipse = Annotated[Ellipse, BeforeValidator(_ellipse)]
_Lid = Annotated[Lid, BeforeValidator(_lid)]
_Text = Annotated[str, Field(min_length=1), AfterValidator(_no_control_characters)]


@dataclass(frozen=True, kw_only=True, slots=True, config=ConfigDict(extra="forbid"))
class ManifestRow:
    """One image. Paths are relative to the manifest, and None is an empty cell."""

    path: _Text
    subject: _Text
    eye: Annotated[Eye, BeforeValidator(_eye)]
    angle_deg: _Angle | None = None
    camera: Annotated[CameraName, BeforeValidator(str.lower)] | None = None
    session: _Text | None = None
    frame: int | None = None
    table_deg: _Angle | None = None
    simulated: bool | None = None
    burst_name: _Text | None = None  # rows that share it become one template of this name
    passed_gate: bool | None = None  # False: the frame goes into no template
    gate_problem: _Text | None = None
    pupil: _Ellipse | None = None
    iris: _Ellipse | None = None
    mask: _Text | None = None
    upper_lid: _Lid | None = None
    lower_lid: _Lid | None = None
    # The other columns.
    labels: SkipValidation[Mapping[str, str]] = field(default_factory=dict, hash=False)


COLUMNS = tuple(each.name for each in fields(ManifestRow) if each.name != "labels")


def column_of(title: str) -> str:
    """The column that a title means. For a label it is `label:` and the label's name."""
    title = unguard(title.strip())
    if not title or title.startswith(LABEL_PREFIX):
        return title
    name = plain_title(title)
    name = _ALIASES.get(name, name)
    return name if name in COLUMNS else LABEL_PREFIX + title


def parse_row(
    cells: Mapping[str, str], place: str, labels: Mapping[str, str] | None = None
) -> ManifestRow:
    """A row from its filled cells. Raises `InputError` that names `place` and the unclear value."""
    try:
        row = ManifestRow(**cells, labels=labels or {})  # type: ignore[arg-type]
    except ValidationError as error:
        fault = error.errors()[0]
        column = str(fault["loc"][0])
        if column not in cells:
            raise InputError(f"{place}: {column} is empty. Fill it in or remove the row.") from None
        advice = fault["msg"].removeprefix("Value error, ")
        if column not in REQUIRED_COLUMNS:
            advice += f". If the column is a label of your own, name it {LABEL_PREFIX}{column}"
        raise InputError(f"{place}: {column} is {cells[column][:80]!r}: {advice}.") from None
    has_boundaries = row.pupil or row.iris or row.mask or row.upper_lid or row.lower_lid
    if has_boundaries and not (row.pupil and row.iris):
        raise InputError(f"{place}: known boundaries need both pupil and iris.")
    return row


def write_manifest(path: Path, rows: Sequence[ManifestRow]) -> None:
    """Write the required columns, the optional ones that any row fills, and every label."""
    columns = [
        column
        for column in COLUMNS
        if column in REQUIRED_COLUMNS or any(getattr(row, column) is not None for row in rows)
    ]
    labels = list(dict.fromkeys(name for row in rows for name in row.labels))
    titles = [
        name if column_of(name) == LABEL_PREFIX + name else LABEL_PREFIX + name for name in labels
    ]
    lines = [[*columns, *map(text_cell, titles)]]
    for row in rows:
        cells = [_cell(getattr(row, column)) for column in columns]
        lines.append([*cells, *(value_cell(row.labels.get(name, "")) for name in labels)])
    write_private(path, "".join(",".join(line) + "\n" for line in lines).encode())


def _cell(value: str | float | Ellipse | Lid | None) -> str:
    match value:
        case None:
            return ""
        case bool():
            return str(value).lower()
        case str():
            return text_cell(value)
        case Ellipse() | Lid():
            return " ".join(map(_cell, astuple(value)))
        case _:  # every digit, so that a boundary read back gives the same template
            return repr(float(value)).removesuffix(".0")
