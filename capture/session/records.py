"""Everything that a session holds besides pixels.

A field that format 2 added has a default, which is what it means in a file of format 1.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from importlib.metadata import version
from statistics import fmean, median
from typing import Any, Literal

from pydantic import BaseModel, ConfigDict, Field

from capture.plan import Eye, Plan, Stop
from capture.station.burst import FrameVerdict
from rig.camera import CameraRole, CameraSettings

LogKind = Literal[
    "zeroed",
    "seated",
    "reseated",
    "unseated",
    "resumed",
    "fault",
    "accepted",
    "sweep",
    "note",
    "aligned",
    "zero_checked",
]


def _now() -> datetime:
    return datetime.now().astimezone()


class Record(BaseModel):
    model_config = ConfigDict(frozen=True)


class Header(Record):
    """Whose session this is, and how it was to be taken. It never changes."""

    subject: str
    simulated: bool
    plan: Plan
    rig_profile: dict[str, Any]
    visit: int = 1  # this subject's first session is 1
    consent: str = ""  # the form that the subject signed
    population: str = ""  # of a simulated subject
    seed: int = 0  # of a simulated session
    started: datetime = Field(default_factory=_now)
    software: str = Field(default_factory=lambda: f"irisrig {version('irisrig')}")
    conditions: dict[str, str] = {}  # labels that hold for every take, such as lens: soft
    series: int | None = None  # the number of the first session, if taken back to back with it
    angles_by_hand: bool = False  # the operator turned the table
    lamp_switched: bool = False  # the software switched the lamp, so its lit time is known

    @property
    def series_number(self) -> int:
        """Equal for sessions taken one after another, under different conditions."""
        return self.series or self.visit


class FrameRecord(Record):
    """One stored frame. docs/session-format.md explains the times."""

    counter: int
    camera_time_s: float
    host_time_s: float
    exposed_after_s: float
    sha256: str
    verdict: FrameVerdict | None
    angle_deg: float | None = None  # of the table, at the middle of the exposure
    angle_uncertainty_deg: float | None = None

    @property
    def passed(self) -> bool:
        return self.verdict is None or not self.verdict.problems


class BurstRecord(Record):
    """One camera's stored frames at one stop."""

    settings: CameraSettings
    blocked: bool
    dropped_frames: int
    frames: tuple[FrameRecord, ...]

    @property
    def verdicts(self) -> list[FrameVerdict]:
        """One for each frame, or none if the view was blocked."""
        return [frame.verdict for frame in self.frames if frame.verdict]

    @property
    def sharpness(self) -> float | None:
        return median(each.sharpness for each in self.verdicts) if self.verdicts else None


class Take(Record):
    """One stored attempt at a stop. A later take of the same stop supersedes it."""

    number: int
    time: datetime = Field(default_factory=_now)
    seated_s: float  # the subject's time in the chin rest so far
    eye: Eye
    commanded_deg: float
    reported_deg: float
    settled_s: float
    attempt: int
    flag: str  # why the quality gate failed it; empty if it passed
    bursts: dict[CameraRole, BurstRecord]
    in_motion: bool = False  # taken as the arm passed through the stop
    lit_s: float | None = None  # the lamp's lit time so far, where the software switches it

    @property
    def stop(self) -> Stop:
        return Stop(self.eye, self.commanded_deg)

    def table_deg(self, camera: CameraRole, indices: Iterable[int] = ()) -> float:
        """The table's angle for these frames: the stop's, or their own mean if the arm moved."""
        frames = self.bursts[camera].frames
        angles_deg = [deg for index in indices if (deg := frames[index].angle_deg) is not None]
        return round(fmean(angles_deg), 2) if self.in_motion and angles_deg else self.commanded_deg


class AngleOutcome(StrEnum):
    AGREES = "agrees"
    DISAGREES = "disagrees"
    UNCHECKED = "unchecked"


@dataclass(frozen=True)
class AngleCheck:
    """Whether one eye's images bear out the table's angles."""

    outcome: AngleOutcome
    text: str = ""  # how they disagree, or why they could not be checked

    @property
    def problem(self) -> str:
        """How they disagree; empty otherwise."""
        return self.text if self.outcome is AngleOutcome.DISAGREES else ""


class LogEntry(Record):
    """Something that happened between takes. docs/session-format.md lists the kinds."""

    number: int  # takes and log entries share one sequence
    time: datetime = Field(default_factory=_now)
    seated_s: float
    kind: LogKind
    text: str = ""
    eye: Eye | None = None
    take: int | None = None
    lit_s: float | None = None
    unchecked: str = ""  # of a "sweep": why the images could not be compared with the table
    right_mm: float | None = None  # of an "aligned": the eye's offset from the table's axis
    forward_mm: float | None = None

    @property
    def angle_check(self) -> AngleCheck:
        """The result that an entry of kind "sweep" records."""
        if self.text:
            return AngleCheck(AngleOutcome.DISAGREES, self.text)
        if self.unchecked:
            return AngleCheck(AngleOutcome.UNCHECKED, self.unchecked)
        return AngleCheck(AngleOutcome.AGREES)


class Summary(Record):
    """What a list of sessions shows."""

    header: Header
    finished: bool
    records: int  # takes and log entries
    missing: tuple[Stop, ...]
    flagged: tuple[Stop, ...]  # failed the gate, and neither retaken nor accepted
    sweep_problems: dict[Eye, str]  # where the images disagree with the table
    seated_s: float
    lit_s: float | None = None
    unchecked: dict[Eye, str] = {}  # why an eye's angles could not be checked
    notes: tuple[str, ...] = ()

    @property
    def saved_stops(self) -> int:
        return len(self.header.plan.stops) - len(self.missing)

    @property
    def complete(self) -> bool:
        return not (self.missing or self.flagged or self.sweep_problems)
