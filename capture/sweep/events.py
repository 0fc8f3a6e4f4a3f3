"""What a runner tells its listener. An event may come from any of the runner's threads."""

from collections.abc import Callable
from dataclasses import dataclass

from capture.plan import Eye, Stop
from capture.session import AngleCheck, Take
from capture.sweep.gate import BestFrame


@dataclass(frozen=True)
class Approaching:
    """This stop is the next to be taken."""

    stop: Stop


@dataclass(frozen=True)
class AngleWanted:
    """The operator is to turn the table by hand. The sweep waits for `Station.confirm_angle`."""

    angle_deg: float


@dataclass(frozen=True)
class Retaking:
    """A stop is tried again without asking."""

    stop: Stop
    reason: str  # in the operator's words


@dataclass(frozen=True)
class ReopeningCameras:
    """A camera failed. The cameras are opened again, and the sweep goes on."""

    reason: str


@dataclass(frozen=True)
class StopSaved:
    """Sent only once the stop is safe on disk."""

    take: Take
    view: BestFrame | None


@dataclass(frozen=True)
class SweepChecked:
    """An eye's images were compared with the table's angles."""

    eye: Eye
    check: AngleCheck


Event = Approaching | AngleWanted | Retaking | ReopeningCameras | StopSaved | SweepChecked
Listener = Callable[[Event], None]
