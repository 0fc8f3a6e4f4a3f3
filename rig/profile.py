"""The rig profile: what a lab has built, as a validated TOML file. Defaults are the papers' rig."""

import datetime
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Literal, Self

import platformdirs
from pydantic import BeforeValidator, Field, ValidationError, model_validator

from rig.camera import Pairing
from rig.camera_profile import CamerasProfile
from rig.errors import ProfileError
from rig.section import Lowered, Number, Positive, TomlSection, as_list, describe_fault

PROFILE_VERSION = 2
MAX_PROFILE_BYTES = 100_000


class TableProfile(TomlSection):
    """The `[table]` section. A table that is turned by hand needs no port and no scale."""

    controller: Annotated[Literal["grbl", "vxm", "hand", "simulated"], Lowered]
    port: str = Field(min_length=1)
    baud: int | None = Field(default=None, gt=0)  # unset: the controller's factory rate
    steps_per_deg: Number = Field(ge=10)
    reversed: bool = False  # true when the controller counts upward towards the subject's left
    min_deg: Number = Field(default=-55.0, ge=-90, lt=0)
    max_deg: Number = Field(default=55.0, gt=0, le=90)
    speed_deg_per_s: Number = Field(default=10.0, ge=0.1)
    speed_cap_deg_per_s: Positive = 10.0
    acceleration_deg_per_s2: Number = Field(default=40.0, ge=1)
    run_up_deg: Number = Field(default=2.0, ge=0, le=10)  # must exceed the backlash
    home_deg: Number | None = Field(default=None, ge=-90, le=90)  # where homing ends, if it can
    hand_uncertainty_deg: Positive = Field(default=1.0, le=5)  # how well the scale can be set

    @property
    def by_hand(self) -> bool:
        return self.controller == "hand"

    @property
    def angle_uncertainty_deg(self) -> float:
        """How far the arm at rest may be from its reported angle, if its zero is right."""
        return self.hand_uncertainty_deg if self.by_hand else 1 / self.steps_per_deg

    @model_validator(mode="before")
    @classmethod
    def _hand_needs_no_motor(cls, values: object) -> object:
        if not isinstance(values, Mapping):
            return values
        given = {key.lower(): value for key, value in values.items()}
        if str(given.get("controller")).strip().lower() != "hand":
            return values
        unused = {"port": "none", "steps_per_deg": 100}
        return given | {key: value for key, value in unused.items() if not given.get(key)}

    @model_validator(mode="after")
    def _speed_is_capped(self) -> Self:
        if self.speed_deg_per_s > self.speed_cap_deg_per_s:
            raise ValueError(
                f"speed_deg_per_s is {self.speed_deg_per_s:g}, above speed_cap_deg_per_s "
                f"({self.speed_cap_deg_per_s:g}); the arm passes close to a person's face"
            )
        return self


class LightProfile(TomlSection):
    """The `[light]` section. `rig.light` decides whether its measurement is safe."""

    irradiance_w_per_m2: Positive | None = None
    measured_on: datetime.date | None = None
    meter: str | None = None
    source_size_mrad: Positive | None = None  # the source's angular size seen from the eye
    switched: bool = False  # the lamp is wired to the controller's output
    max_lit_s: Positive = 900.0  # in one session; only a switched lamp can be held to it


class RigProfile(TomlSection):
    """A whole profile. docs/rig-setup.md explains each key."""

    version: int = Field(default=PROFILE_VERSION, ge=1, le=PROFILE_VERSION)  # 2 only adds keys
    pairing: Annotated[Pairing, Lowered] = "software"
    fixed_view_blocked_deg: Annotated[tuple[Number, ...], BeforeValidator(as_list)] = (0.0,)
    fixed_view_blocked_within_deg: Positive = Field(default=5.0, le=45)  # either side of those
    confirmed: str | None = None  # written by rig-check
    cameras: CamerasProfile
    table: TableProfile
    light: LightProfile = LightProfile()

    @model_validator(mode="after")
    def _parts_fit(self) -> Self:
        if self.light.switched and self.table.by_hand:
            raise ValueError("light.switched needs a controller, and this table is turned by hand")
        if self.pairing == "cable" and self.cameras.fixed is None:
            raise ValueError('pairing = "cable" needs two cameras, and there is no [cameras.fixed]')
        return self

    @property
    def facts_to_confirm(self) -> str:
        """What only a person can see to be true. Changing any of it voids `confirmed`."""
        table = self.table
        facts = [f"camera {self.cameras.moving.serial} moves"]
        if table.by_hand:
            return f"{facts[0]}, turned by hand"
        facts += [f"{table.steps_per_deg:g} steps per degree"]
        facts += ["reversed"] if table.reversed else []
        facts += [] if table.home_deg is None else [f"home at {table.home_deg:g} degrees"]
        facts += ["lamp switched"] if self.light.switched else []
        return ", ".join([*facts, f"every switch seen by the {table.controller}"])

    def is_fixed_view_blocked(self, angle_deg: float) -> bool:
        within_deg = self.fixed_view_blocked_within_deg
        return any(abs(angle_deg - blocked) < within_deg for blocked in self.fixed_view_blocked_deg)

    def with_cameras(self, **changes: object) -> RigProfile:
        """A copy with the same keys changed in every camera."""
        values = self.model_dump()
        for role in self.cameras.roles:
            values["cameras"][role].update(changes)
        return RigProfile.model_validate(values)


SIMULATED_PROFILE = RigProfile.model_validate(
    {
        "cameras": {"fixed": {"serial": "SIM-FIXED"}, "moving": {"serial": "SIM-MOVING"}},
        "table": {"controller": "simulated", "port": "none", "steps_per_deg": 100},
    }
)


def default_profile_path() -> Path:
    return platformdirs.user_config_path("irisrig", appauthor=False) / "rig.toml"


def choose_profile(path: Path | None, *, simulate: bool) -> RigProfile:
    """The profile that `--rig` and `--simulate` ask for. It never simulates unasked."""
    if path is not None:
        return load_profile(path)
    if simulate:
        return SIMULATED_PROFILE
    if not default_profile_path().exists():
        raise ProfileError(
            f"No rig is set up: there is no profile at {default_profile_path()}. Run rig-check to "
            "write one, name another with --rig PROFILE.toml, or pass --simulate."
        )
    return load_profile(default_profile_path())


def load_profile(path: Path) -> RigProfile:
    """Read and validate a profile. Raises `ProfileError`, naming every key that is wrong."""
    try:
        values = tomllib.loads(read_profile_text(path))
    except (RecursionError, ValueError) as error:
        raise ProfileError(
            f"The rig profile {path} is not valid TOML: {error}. Decimals take a point; text takes "
            "quotes, single ones if it holds a backslash."
        ) from error
    version = values.get("version")
    if isinstance(version, int) and version > PROFILE_VERSION:
        raise ProfileError(
            f"The rig profile {path} has version {version}, newer than this irisrig reads "
            f"({PROFILE_VERSION}). Upgrade irisrig."
        )
    try:
        return RigProfile.model_validate(values)
    except ValidationError as error:
        faults = "".join(f"\n  {describe_fault(fault)}" for fault in error.errors())
        raise ProfileError(f"The rig profile {path} needs correcting:{faults}") from error


def decode_text(raw: bytes) -> str:
    """Decode a file as Notepad or PowerShell may save it, and make no-break spaces plain ones."""
    import ftfy  # slow to import, and a simulated rig needs no file

    return ftfy.guess_bytes(raw)[0].lstrip("\ufeff").replace("\xa0", " ")


def read_profile_text(path: Path) -> str:
    try:
        with path.open("rb") as file:
            raw = file.read(MAX_PROFILE_BYTES + 1)
        if len(raw) > MAX_PROFILE_BYTES:
            raise ProfileError(f"{path} is over {MAX_PROFILE_BYTES} bytes: not a rig profile.")
        return decode_text(raw)
    except OSError as error:
        raise ProfileError(f"Cannot read the rig profile {path}: {error.strerror}.") from error
