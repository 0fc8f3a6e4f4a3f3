"""The one runner behind the console, rig-capture and rig-study simulate. It knows no Qt."""

from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from capture.errors import CaptureError
from capture.plan import Eye, Stop
from capture.session import AngleCheck, AngleOutcome, Session, SessionWriter, Take
from capture.session.records import LogKind
from capture.station.station import Station
from capture.sweep.angle_check import UNCHECKED, HandCheck, check_angles, unblocked_stops
from capture.sweep.events import (
    AngleWanted,
    Event,
    Listener,
    ReopeningCameras,
    Retaking,
    StopSaved,
    SweepChecked,
)
from capture.sweep.gate import BestFrame, stored_view
from capture.sweep.judge import Judge
from capture.sweep.passing import Pace
from capture.sweep.recorder import Times
from capture.sweep.sweep import Sweep
from processing.segmentation import Segmentation
from processing.stages import Segmenter
from rig.errors import CancelledError, RigError, ZeroLostError
from rig.table import SIGN_OF_SIDE

MAX_REASON_CHARACTERS = 500
MAX_NOTE_CHARACTERS = 5_000
_MET_END_STOP = (
    "the arm met an end stop inside its limits: its zero was wrong, it lost steps, or a wire broke"
)


@dataclass(frozen=True)
class _Seat:
    """Which eye is seated, and since when. It is replaced whole, so any thread may read it."""

    earlier_s: float
    eye: Eye | None = None
    since_s: float = 0.0


class Runner:
    """One session on an open station. One thread makes the calls, which block.

    Any thread may read the properties, whose values never change once read. Pause and Stop are
    the station's. After a fault or a Stop: `station.rearm()`, `station.recover()` if it was a
    fault, zero and seat again if `needs_zero`, and `sweep` goes on with the missing stops.

    The quality gate finds the eye with `segmenter`, or with the built-in one.
    """

    def __init__(
        self,
        station: Station,
        writer: SessionWriter,
        listener: Listener = lambda event: None,
        segmenter: Segmenter | None = None,
    ) -> None:
        self.station = station
        self._writer = writer
        self._listener = listener
        self._segmenter = segmenter
        self._seat = _Seat(writer.session.summary.seated_s)
        self._zero_in_doubt = False
        self._views: dict[int, BestFrame | None] = {}
        station.rig.lamp.start_count(writer.session.summary.lit_s or 0.0)
        if hand := station.rig.arm.hand:
            hand.on_request = lambda angle_deg: listener(AngleWanted(angle_deg))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def session(self) -> Session:
        """What is safe on disk."""
        return self._writer.session

    @property
    def seated_eye(self) -> Eye | None:
        return self._seat.eye

    @property
    def seated_s(self) -> float:
        """The volunteer's time in the chin rest, before and after any interruption."""
        seat = self._seat
        return seat.earlier_s + (self.station.rig.clock.now_s() - seat.since_s if seat.eye else 0)

    @property
    def needs_zero(self) -> bool:
        """Whether the zero is lost or doubted. Once it is set again, call `note_new_zero`."""
        return self._zero_in_doubt or not self.station.rig.arm.is_zeroed

    def missing(self, eye: Eye) -> list[Stop]:
        """This eye's stops that have no take yet."""
        return [stop for stop in self.session.summary.missing if stop.eye == eye]

    def note_new_zero(self, was_off_deg: float = 0.0) -> None:
        """Record that the table has a new zero, for which the volunteer sat back.

        If the old zero `was_off_deg` from the mark, the eyes that were swept on it are flagged.
        """
        self.unseat()
        if was_off_deg:
            problem = f"the zero was later found to be {abs(was_off_deg):.0f}° from its mark"
            self._flag_swept_on_this_zero(self.session.header.plan.eyes, problem)
        self._log("zeroed")
        self._zero_in_doubt = False

    def note_zero_check(self, problem: str) -> None:
        """Log the cameras' check of the zero. `problem` is empty if they confirmed it."""
        self._log("zero_checked", problem)

    def note(self, text: str) -> None:
        """Keep a remark of the operator's. Raises `CaptureError` if it is empty or too long."""
        if not 0 < len(text := text.strip()) <= MAX_NOTE_CHARACTERS:
            raise CaptureError(f"A note has from 1 to {MAX_NOTE_CHARACTERS:,} characters.")
        self._log("note", text)

    def note_alignment(self, right_mm: float, forward_mm: float) -> None:
        """Record how far the seated eye was found from the table's axis."""
        self._log("aligned", eye=self.seated_eye, right_mm=right_mm, forward_mm=forward_mm)

    def park(self, eye: Eye) -> None:
        """Take the arm to where a continuous sweep of this eye starts; other plans do nothing.

        Call it once the volunteer has been told to sit back, and before seating them. The way
        back takes as long as the sweep, and nobody need hold still for it.
        """
        plan, rig = self.session.header.plan, self.station.rig
        stops = self.missing(eye) or plan.stops_of(eye)
        if plan.continuous and stops:
            self._require_zero()
            self.unseat()
            first = min(stops, key=lambda stop: stop.angle_deg)
            Pace.of(plan, rig).go_to_start(self.station, first)

    def seat(self, eye: Eye) -> None:
        """The volunteer is in the chin rest, with this eye on the axis."""
        self.station.rig.require_safe_light()
        self._require_zero()
        sat_before = any(each.kind == "seated" and each.eye == eye for each in self.session.log)
        self._log("reseated" if sat_before and not self.seated_eye else "seated", eye=eye)
        self.station.present(self.session.header.subject, eye, self.session.header.visit)
        self._seat = _Seat(self.seated_s, eye, self.station.rig.clock.now_s())

    def unseat(self) -> None:
        """The volunteer has sat back, so the lamp goes out."""
        self.station.light(False)
        if self.seated_eye:
            self._seat = _Seat(self.seated_s)
            self._log("unseated")

    def sweep(self, eye: Eye, *, again: bool = False) -> None:
        """Take this eye's missing stops, or all of them `again`; then check them as a whole.

        Raises `CancelledError` after a Stop, and `RigError` or `CaptureError` after a fault.
        """
        plan = self.session.header.plan
        self._take(plan.stops_of(eye) if again else self.missing(eye), in_motion=plan.continuous)

    def retake(self, stops: Iterable[Stop]) -> None:
        """Take these stops of the seated eye, standing still. Their earlier takes stay stored."""
        self._take(list(stops), in_motion=False)

    def accept(self, stop: Stop, reason: str) -> None:
        """Keep a flagged stop. The take stays as it is, and the reason is logged beside it."""
        take, reason = self.session.takes.get(stop), reason.strip()
        if take is None or not self.session.is_flagged(take):
            raise CaptureError(f"The {stop} is not flagged, so there is nothing to accept.")
        if not 0 < len(reason) <= MAX_REASON_CHARACTERS:
            raise CaptureError(
                f"Say why the stop is accepted, in at most {MAX_REASON_CHARACTERS} characters."
            )
        self._log("accepted", reason, eye=stop.eye, take=take.number)

    def check_angles(self, eye: Eye) -> AngleCheck:
        """Compare this eye's images with the table's angles, or return the standing result."""
        session = self.session
        takes = [take for take in session.takes.values() if take.eye == eye]
        checks = [entry for entry in session.log if entry.kind == "sweep" and entry.eye == eye]
        checked = [bool(checks) and take.number < checks[-1].number for take in takes]
        last = session.angle_checks.get(eye, UNCHECKED)
        # Any stop of a flagged sweep may be wrong, and could pass unseen among new, good ones.
        if all(checked) or (last.problem and any(checked)):
            return last
        check = check_angles(self._eyes_seen(eye))
        if not check.problem and (misplaced := self._misplaced(eye)):
            check = AngleCheck(AngleOutcome.DISAGREES, misplaced[min(misplaced)])
        self._record_check(eye, check)
        return check

    def view(self, take: Take) -> BestFrame | None:
        """A take's thumbnail and boundaries. After a resume they are made from the disk, once."""
        if take.number not in self._views:
            self._views[take.number] = stored_view(self.session, take, self._segmenter)
        return self._views[take.number]

    def finish(self, register: Callable[[], None] = lambda: None) -> Session:
        """Make the session's one file, even if stops are missing. It can then never change."""
        if not self.session.finished:
            self.unseat()
            for eye in self.session.header.plan.eyes:
                self.check_angles(eye)
        return self._writer.finish(register)

    def close(self) -> None:
        """Leave the session as it is. If unfinished, it can be resumed."""
        with self._writer, suppress(CaptureError):  # a full disk must not hide the first cause
            self.unseat()

    def _take(self, stops: list[Stop], *, in_motion: bool) -> None:
        if not stops:
            return
        eye, plan = stops[0].eye, self.session.header.plan
        if strays := set(stops) - set(plan.stops):
            raise CaptureError(f"The {min(strays, key=str)} is not in this session's plan.")
        self._require_zero()
        if others := {stop.eye for stop in stops} - {self.seated_eye}:
            raise CaptureError(f"Seat the volunteer with the {min(others)} eye on the axis first.")
        try:
            self._run_sweep(stops, in_motion=in_motion)
            if self.station.rig.arm.hand and not self.missing(eye):
                self._ask_again_if_misplaced(eye)
        except (CancelledError, CaptureError, KeyboardInterrupt, RigError) as fault:
            # Remember a lost zero, so that the new one is logged and the volunteer seated again.
            self._zero_in_doubt = self.needs_zero
            with suppress(CaptureError):  # a full disk must not hide the first cause
                self._log("fault", str(fault) or "Stopped by the operator.")
                if self.station.rig.arm.end_stop in SIGN_OF_SIDE:  # it opened during a move
                    self._flag_swept_on_this_zero([eye], _MET_END_STOP)
            raise
        if not self.missing(eye):
            self.check_angles(eye)

    def _run_sweep(self, stops: list[Stop], *, in_motion: bool) -> None:
        hand_check = None
        if self.station.rig.arm.hand:
            hand_check = HandCheck(self._eyes_seen(stops[0].eye, without=stops))
        judge = Judge(
            self.station, self._writer, self._times, self._notify, self._segmenter, hand_check
        )
        sweep = Sweep(self.station, self.session.header.plan, judge, self._notify)
        sweep.take(stops, in_motion=in_motion)

    def _ask_again_if_misplaced(self, eye: Eye) -> None:
        """Retake the stops, set by hand, whose angle looks wrong beside the whole sweep."""
        misplaced = self._misplaced(eye)
        if stops := [Stop(eye, angle_deg) for angle_deg in misplaced]:
            for stop in stops:
                self._listener(Retaking(stop, misplaced[stop.angle_deg]))
            self._run_sweep(stops, in_motion=False)

    def _misplaced(self, eye: Eye) -> dict[float, str]:
        """By angle, what is wrong with each single stop whose images show another angle."""
        rig = self.station.rig
        found = HandCheck(self._eyes_seen(eye)).misplaced() if rig.arm.hand else {}
        return found | unblocked_stops(self.session, eye, rig.profile, self._segmenter)

    def _flag_swept_on_this_zero(self, eyes: Iterable[Eye], problem: str) -> None:
        """Flag those of the eyes that have a current take from after the zero was last set."""
        session = self.session
        zeroed = max((entry.number for entry in session.log if entry.kind == "zeroed"), default=0)
        for eye in eyes:
            if any(take.eye == eye and take.number > zeroed for take in session.takes.values()):
                self._record_check(eye, AngleCheck(AngleOutcome.DISAGREES, problem))

    def _record_check(self, eye: Eye, check: AngleCheck) -> None:
        # A wrong zero or lost steps would shift every later stop too. A hand reads a scale instead.
        if check.problem and not self.station.rig.arm.hand:
            self._zero_in_doubt = True
        unchecked = check.text if check.outcome is AngleOutcome.UNCHECKED else ""
        self._log("sweep", check.problem, eye=eye, unchecked=unchecked)
        self._listener(SweepChecked(eye, check))

    def _eyes_seen(self, eye: Eye, without: Iterable[Stop] = ()) -> dict[float, Segmentation]:
        """By table angle, the boundaries in the moving camera's best frame, where that passed."""
        left_out = set(without)
        return {
            take.table_deg("moving", [view.frame_index]): view.segmentation
            for take in self.session.takes.values()
            if take.eye == eye
            and take.stop not in left_out
            and (view := self.view(take))
            and view.camera == "moving"
            and view.segmentation
            and take.bursts["moving"].frames[view.frame_index].passed
        }

    def _require_zero(self) -> None:
        if self.needs_zero:
            raise ZeroLostError("The table needs a zero. Have the volunteer sit back, then set it.")

    def _times(self) -> Times:
        return self.seated_s, self.station.rig.lamp.lit_s

    def _log(self, kind: LogKind, text: str = "", **details: Any) -> None:
        seated_s, lit_s = self._times()
        self._writer.log(kind, text, seated_s=seated_s, lit_s=lit_s, **details)

    def _notify(self, event: Event) -> None:
        if isinstance(event, StopSaved):
            self._views[event.take.number] = event.view
        elif isinstance(event, ReopeningCameras):
            self._log("fault", event.reason)
        self._listener(event)
