"""The sweep plan: which eyes, angles and frames a session takes. It is plain data."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError, field_validator

from capture.errors import CaptureError
from rig.camera import CAMERA_ROLES, CameraRole
from rig.profile import RigProfile, decode_text

Eye = Literal["left", "right"]
EYES: tuple[Eye, ...] = ("left", "right")
MAX_PLAN_BYTES = 64_000
_SPARE_STOPS = 4  # for retakes that the operator asks for
_PART_OVERHEAD_BYTES = 30_000

# To a hundredth of a degree: finer than a table steps, and it gives each stop one spelling.
_Angle = Annotated[float, Field(ge=-90, le=90, multiple_of=0.01)]


@dataclass(frozen=True)
class Stop:
    eye: Eye
    angle_deg: float

    def __str__(self) -> str:
        return f"{self.eye} eye at {self.angle_deg:+g}°"


class Plan(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    eyes: tuple[Eye, ...] = Field(default=EYES, min_length=1)
    angles_deg: tuple[_Angle, ...] = Field(
        default=tuple(map(float, range(-50, 51, 10))), min_length=1, max_length=181
    )
    cameras: tuple[CameraRole, ...] = Field(default=CAMERA_ROLES, min_length=1)
    frames: int = Field(default=10, ge=1, le=100)
    settle_s: float = Field(default=0.5, ge=0, le=30)
    retakes: int = Field(default=2, ge=0, le=10)

    @field_validator("eyes", "angles_deg", "cameras")
    @classmethod
    def _each_once(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        if len(set(values)) < len(values):
            raise ValueError("a value is listed twice")
        return values

    @property
    def stops(self) -> tuple[Stop, ...]:
        # Adding zero turns -0.0 into 0.0.
        return tuple(Stop(eye, angle + 0.0) for eye in self.eyes for angle in self.angles_deg)

    def changed(self, /, **changes: object) -> Self:
        """A copy with other values, checked like any plan."""
        try:
            return self.model_validate(self.model_dump() | changes)
        except ValidationError as error:
            faults = (f"{fault['loc'][0]}: {fault['msg']}" for fault in error.errors())
            raise CaptureError(f"The plan is not valid. {'; '.join(faults)}.") from error


PRESETS = {
    "default": Plan(),
    "paper": Plan(angles_deg=Plan().angles_deg[::-1]),
    "short": Plan(angles_deg=(-50, -30, 0, 30, 50), frames=3),
}


def needed_bytes(plan: Plan, profile: RigProfile, saved_stops: int = 0) -> int:
    """Room for the stops still to take, and for the merge, which holds everything twice."""
    cameras = [profile.cameras[role] for role in plan.cameras]
    pair_bytes = sum(camera.width_px * camera.height_px for camera in cameras)
    stop_bytes = plan.frames * pair_bytes + _PART_OVERHEAD_BYTES
    return (2 * (len(plan.stops) + _SPARE_STOPS) - saved_stops) * stop_bytes


def load_plan(preset_or_file: str | Path) -> Plan:
    """A preset by name, or a TOML file whose keys replace those of the default plan."""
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
        return Plan().changed(**tomllib.loads(decode_text(path.read_bytes())))
    except (CaptureError, RecursionError, ValueError) as error:
        raise CaptureError(f"Cannot use the TOML plan in {path}: {error}") from error
