"""The sweep plan: which eyes, angles and frames a session takes. It is plain data."""

import tomllib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, ValidationError, field_validator

from capture.errors import CaptureError
from rig.camera import CAMERA_ROLES, CameraRole
from rig.profile import RigProfile, decode_text
from rig.section import Lowered, Number, TomlSection, as_list, describe_fault

Eye = Literal["left", "right"]
EYES: tuple[Eye, ...] = ("left", "right")
PLAN_VERSION = 1
MAX_PLAN_BYTES = 64_000
_FAULTS_SHOWN = 4
_SPARE_STOPS = 4  # for retakes that the operator asks for
_PART_OVERHEAD_BYTES = 30_000


def _in_hundredths(angle_deg: float) -> float:
    """Round to 0.01°, which is finer than a table's step, so that each stop has one spelling."""
    if abs(angle_deg - round(angle_deg, 2)) > 1e-9:
        raise ValueError("should have at most two decimals")
    return round(angle_deg, 2)


_Angle = Annotated[Number, Field(ge=-90, le=90), AfterValidator(_in_hundredths)]


class _AngleRange(TomlSection):
    first: _Angle
    last: _Angle
    step: Annotated[_Angle, Field(gt=0)]


def _as_angles(value: object) -> object:
    if not isinstance(value, Mapping):
        return as_list(value) if isinstance(value, str | int | float) else value
    span = _AngleRange.model_validate(value)
    steps, rest = divmod(round(100 * abs(span.last - span.first)), round(100 * span.step))
    if rest:
        raise ValueError(f"steps of {span.step:g} do not lead from {span.first:g} to {span.last:g}")
    step = span.step if span.last > span.first else -span.step
    return [round(span.first + count * step, 2) for count in range(steps + 1)]


def _as_names(both: tuple[str, ...]) -> BeforeValidator:
    def as_names(value: object) -> object:
        if not isinstance(value, str):
            return value
        return both if value.strip().lower() == "both" else value.split(",")

    return BeforeValidator(as_names)


def _not_a_bool(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


_Count = Annotated[int, BeforeValidator(_not_a_bool)]
_Angles = Annotated[tuple[_Angle, ...], BeforeValidator(_as_angles)]
_Eyes = Annotated[tuple[Annotated[Eye, Lowered], ...], _as_names(EYES)]
_Cameras = Annotated[tuple[Annotated[CameraRole, Lowered], ...], _as_names(CAMERA_ROLES)]


@dataclass(frozen=True)
class Stop:
    """An eye, and the table's angle at which it is photographed."""

    eye: Eye
    angle_deg: float

    def __str__(self) -> str:
        return f"{self.eye} eye at {self.angle_deg:+g}°"


class Plan(TomlSection):
    """What a session takes. docs/plans.md explains each field."""

    eyes: _Eyes = Field(default=EYES, min_length=1)
    angles_deg: _Angles = Field(
        default=tuple(map(float, range(-50, 51, 10))), min_length=1, max_length=181
    )
    cameras: _Cameras = Field(default=CAMERA_ROLES, min_length=1)
    frames: _Count = Field(default=10, ge=1, le=100)
    settle_s: Number = Field(default=0.5, ge=0, le=30)
    retakes: _Count = Field(default=2, ge=0, le=10)
    continuous: bool = False  # take each burst as the arm passes through its stop
    only: tuple[Stop, ...] = ()  # if not empty, just these stops are taken

    @field_validator("eyes", "angles_deg", "cameras")
    @classmethod
    def _each_once(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(set(values)) < len(values):
            raise ValueError("a value is listed twice")
        return values

    @property
    def stops(self) -> tuple[Stop, ...]:
        """In the order in which they are planned."""
        # Adding zero turns -0.0 into 0.0.
        every = (Stop(eye, angle + 0.0) for eye in self.eyes for angle in self.angles_deg)
        only = set(self.only)
        return tuple(stop for stop in every if stop in only or not only)

    def stops_of(self, eye: Eye) -> list[Stop]:
        return [stop for stop in self.stops if stop.eye == eye]

    @property
    def angle_check_gap(self) -> str:
        """Why the images of this plan cannot show a wrong zero or lost steps; empty if they can."""
        # Slow to import.
        from processing.segmentation.sweep_angles import (
            LEAST_SPAN_DEG,
            LEAST_STOPS,
            can_check_sweep,
        )

        if "moving" not in self.cameras:
            return "The table's angles cannot be checked without the moving camera's images."
        for eye in self.eyes:
            if not can_check_sweep([stop.angle_deg for stop in self.stops_of(eye)]):
                return (
                    "This plan is too short to check the table's angles against the images, which "
                    f"takes {LEAST_STOPS} stops of an eye over {LEAST_SPAN_DEG}°. "
                    "A wrong zero or lost steps could go unnoticed."
                )
        return ""

    def only_stops(self, stops: Iterable[Stop]) -> Self:
        """A plan of just these stops, such as those that a recall needs."""
        wanted = set(stops)
        kept = [stop for stop in self.stops if stop in wanted]
        if len(kept) < len(wanted):
            raise CaptureError(f"The {min(wanted - set(kept), key=str)} is not in the plan.")
        eyes = list(dict.fromkeys(stop.eye for stop in kept))
        angles_deg = [deg for deg in self.angles_deg if any(s.angle_deg == deg for s in kept)]
        is_every_pairing = len(kept) == len(eyes) * len(angles_deg)
        return self.changed(eyes=eyes, angles_deg=angles_deg, only=[] if is_every_pairing else kept)

    def for_rig(self, profile: RigProfile) -> Self:
        """This plan without a camera that the rig lacks.

        Raises `CaptureError` if the rig cannot carry it out at all.
        """
        if self.continuous and profile.table.by_hand:
            raise CaptureError(
                "A continuous plan needs a motor, and this table is turned by hand. Choose another."
            )
        if not (cameras := [role for role in self.cameras if role in profile.cameras.roles]):
            raise CaptureError("The plan takes only the fixed camera, and this rig has none.")
        return self.changed(cameras=cameras)

    def changed(self, /, **changes: object) -> Self:
        """A copy with other values. Raises `CaptureError` if they make no valid plan."""
        changed_keys = {key.lower() for key in changes}
        try:
            return self.model_validate(self.model_dump(exclude=changed_keys) | changes)
        except ValidationError as error:
            # A list whose items were all refused is also reported as too short.
            found = [each for each in error.errors() if each["type"] != "too_short"]
            faults = map(describe_fault, (found or error.errors())[:_FAULTS_SHOWN])
            raise CaptureError(f"The plan is not valid. {'; '.join(faults)}.") from error


PRESETS = {
    "default": Plan(),
    "paper": Plan(angles_deg=Plan().angles_deg[::-1]),
    "short": Plan(angles_deg=(-50, -30, 0, 30, 50), frames=3),
    "continuous": Plan(continuous=True),
    "every-degree": Plan(angles_deg=tuple(range(-50, 51)), frames=1, continuous=True),
}


def stop_bytes(plan: Plan, profile: RigProfile) -> int:
    """About how much disk one saved stop takes."""
    cameras = [profile.cameras[role] for role in profile.cameras.roles if role in plan.cameras]
    pair_bytes = sum(camera.width_px * camera.height_px for camera in cameras)
    return plan.frames * pair_bytes + _PART_OVERHEAD_BYTES


def needed_bytes(plan: Plan, profile: RigProfile, saved_stops: int = 0) -> int:
    """Room for the stops still to take, and for the merge, which holds everything twice."""
    return (2 * (len(plan.stops) + _SPARE_STOPS) - saved_stops) * stop_bytes(plan, profile)


def load_plan(preset_or_file: str | Path) -> Plan:
    """A preset by name, or a TOML file whose keys replace those of the default plan.

    Raises `CaptureError` if there is no such plan, or the file is not a valid one.
    """
    if preset_or_file in PRESETS:
        return PRESETS[str(preset_or_file)]
    path = Path(preset_or_file)
    if not path.is_file():
        raise CaptureError(
            f"There is no plan {path}. Name a TOML file, or one of: {', '.join(PRESETS)}."
        )
    if path.stat().st_size > MAX_PLAN_BYTES:
        raise CaptureError(f"{path} is too large for a plan (over {MAX_PLAN_BYTES:,} bytes).")
    try:
        keys = tomllib.loads(decode_text(path.read_bytes()))
        if not keys:
            raise CaptureError("it is empty. Set a key, or leave the plan out.")
        if (version := keys.pop("version", PLAN_VERSION)) != PLAN_VERSION:
            raise CaptureError(
                f"it has version {version!r}, and this irisrig reads {PLAN_VERSION}."
            )
        return Plan().changed(**keys)
    except OSError as error:
        raise CaptureError(f"Cannot read the plan {path}: {error.strerror}.") from error
    except (CaptureError, RecursionError, ValueError) as error:
        raise CaptureError(f"Cannot use the TOML plan in {path}: {error}") from error
