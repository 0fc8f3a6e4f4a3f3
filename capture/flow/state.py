"""The flow's named states, its immutable snapshot, and the actions that each state allows.

The state follows from the snapshot alone, so no order of actions can skip a step.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import TYPE_CHECKING

from capture.flow import actions as do
from capture.flow.actions import Action
from capture.flow.zeroing import TableStatus, Zero

if TYPE_CHECKING:  # some of these load the matcher, which the console's window does not wait for
    from capture.flow.zero_check import ZeroCheck
    from capture.plan import Eye, Plan, Stop
    from capture.session import Session
    from capture.station.alignment import AlignmentError, Offset
    from capture.study.folder import SessionFiles
    from capture.study.protocol import Fact
    from capture.study.review.findings import Findings
    from capture.study.status import Needed
    from capture.sweep.gate import BestFrame
    from processing.stages import Segmenter
    from rig.preflight import Preflight


class State(Enum):
    WORKING = auto()
    PAUSED = auto()
    TURN_BY_HAND = auto()
    STOPPED = auto()
    FAULT = auto()
    END_STOP = auto()
    NOT_READY = auto()
    READY = auto()
    ZERO = auto()
    REPLACE_ZERO = auto()
    OFFER_INTERRUPTED = auto()
    SUBJECT = auto()
    FACTS = auto()
    CONDITION = auto()
    SEAT = auto()
    CHECK_ZERO = auto()
    ALIGN = auto()
    REVIEW = auto()
    CONFIRM_FINISH = auto()
    AMEND = auto()
    FINISHED = auto()


_TABLE = (do.Jog, do.AskForZero)
_OPENING = (do.Begin, do.Reopen)
_WAYS_OUT = (do.Leave, do.AskToFinish, do.Discard, do.KeepEarlierTakes, do.AddNote)
_STOPS = (do.Retake, do.Accept)

ALLOWED: Mapping[State, tuple[type[Action], ...]] = {
    State.WORKING: (do.Pause,),
    State.PAUSED: (do.Resume,),
    State.TURN_BY_HAND: (do.ConfirmAngle,),
    State.STOPPED: (do.Resume, do.Realign, *_STOPS, *_WAYS_OUT),
    State.FAULT: (do.Resume, *_WAYS_OUT),
    State.END_STOP: (do.ConfirmEmptyChair, do.BackOff, do.CheckRig, *_WAYS_OUT),
    State.NOT_READY: (do.CheckRig, do.Reopen, *_WAYS_OUT),
    State.READY: (do.Proceed, *_OPENING),
    State.ZERO: (
        *(do.ConfirmEmptyChair, do.Jog, do.ReturnToZero, do.SetZero, do.GoBack),
        *(*_OPENING, *_WAYS_OUT),
    ),
    State.REPLACE_ZERO: (do.ReplaceZero, do.GoBack, do.Leave),
    State.OFFER_INTERRUPTED: (do.Proceed, *_OPENING, *_TABLE),
    State.SUBJECT: (*_OPENING, *_TABLE),
    State.FACTS: (do.Describe, do.Proceed, *_WAYS_OUT),
    State.CONDITION: (do.Proceed, *_WAYS_OUT),
    State.SEAT: (do.Seat, *_STOPS, *_TABLE, *_WAYS_OUT),
    State.CHECK_ZERO: (do.CheckZero, do.TrustZero, do.AskForZero, *_WAYS_OUT),
    State.ALIGN: (do.Align, do.StartSweep, *_STOPS, *_TABLE, *_WAYS_OUT),
    State.REVIEW: (
        do.NextEye,
        do.SweepAgain,
        do.Finish,
        do.AskToAmend,
        *_STOPS,
        *_TABLE,
        *_WAYS_OUT,
    ),
    State.CONFIRM_FINISH: (do.Finish, do.GoBack, do.AskToAmend, do.Leave, do.AddNote),
    State.AMEND: (do.Reassign, do.Discard, do.GoBack, do.Leave),
    State.FINISHED: (do.NextCondition, do.Leave, *_TABLE),
}


@dataclass(frozen=True)
class Activity:
    """What the flow is busy with. One with no title is over in a moment, and is not shown."""

    title: str = ""
    text: str = ""
    takes_frames: bool = False  # it can then be paused, and the exposure is held


@dataclass(frozen=True)
class OpenSession:
    """The session being taken: what is on disk, and how far the operator has got."""

    files: SessionFiles
    session: Session
    eye: Eye  # the one being prepared, swept or reviewed
    best_frames: Mapping[int, BestFrame | None] = field(default_factory=dict)  # by take number
    facts_to_ask: tuple[Fact, ...] = ()
    instruction: str | None = None  # for the session's conditions, until the operator has read it
    following: tuple[Needed, ...] = ()  # the subject's further sessions, under other conditions
    seated_eye: Eye | None = None
    is_parked: bool = False  # the arm waits where a continuous sweep starts
    zero_check: ZeroCheck | None = None
    alignment: Offset | AlignmentError | None = None  # since the volunteer last sat down
    retakes: frozenset[Stop] = frozenset()
    is_sweeping: bool = False  # stays set if the sweep is interrupted
    approaching: Stop | None = None
    notice: str = ""  # why the sweep is taking longer
    findings: Findings | None = None  # dropped whenever another stop is saved

    @property
    def plan(self) -> Plan:
        return self.session.header.plan

    def stops_to_take(self, eye: Eye | None = None) -> list[Stop]:
        wanted = {*self.session.summary.missing, *self.retakes}
        return [stop for stop in self.plan.stops_of(eye or self.eye) if stop in wanted]

    @property
    def has_wrong_label(self) -> bool:
        """Whether the identity checks speak against the subject's id or an eye's side."""
        return bool(self.findings and any(each.is_wrong_label for each in self.findings.concerns))

    @property
    def next_eye(self) -> Eye | None:
        """The first eye with stops to take."""
        return next(filter(self.stops_to_take, self.plan.eyes), None)


@dataclass(frozen=True)
class Snapshot:
    """All that a front end shows. It never changes, so any thread may keep and read one."""

    plan: Plan  # for a new session
    simulated: bool
    table: TableStatus = field(default_factory=TableStatus)
    preflight: Preflight | None = None
    preflight_was_read: bool = False
    segmenter: Segmenter | None = None  # the study's own, loaded with the check of the rig
    interrupted: tuple[SessionFiles, ...] = ()  # unfinished sessions to offer, the latest first
    current: OpenSession | None = None
    asking: State | None = None  # ZERO, CONFIRM_FINISH or AMEND, opened by the operator
    activity: Activity | None = None
    paused: bool = False
    wanted_angle_deg: float | None = None  # of a table turned by hand
    stopped: bool = False
    fault: Exception | None = None
    refusal: Exception | None = None  # why the last action was turned down; the rig is sound

    @property
    def rig_is_ready(self) -> bool:
        return bool(self.preflight and self.preflight.ok)

    @property
    def takes_frames(self) -> bool:
        return bool(self.activity and self.activity.takes_frames)

    @property
    def unfinished(self) -> OpenSession | None:
        """The open session, as long as it can change."""
        return self.current if self.current and not self.current.session.finished else None

    @cached_property
    def state(self) -> State:
        if self.activity:
            if self.wanted_angle_deg is not None:
                return State.TURN_BY_HAND
            return State.PAUSED if self.paused else State.WORKING
        if self.fault or self.stopped:
            return State.FAULT if self.fault else State.STOPPED
        if self.asking and self.asking is not State.ZERO:
            return self.asking
        current = self.current
        will_move = current is None or (self.unfinished and current.stops_to_take())
        if (will_move or self.asking) and (state := self._rig_state()):
            return state
        if current is None:
            return State.OFFER_INTERRUPTED if self.interrupted else State.SUBJECT
        if current.session.finished:
            return State.FINISHED
        if not will_move:
            return State.REVIEW
        if current.facts_to_ask:
            return State.FACTS
        if current.instruction is not None:
            return State.CONDITION
        if current.seated_eye != current.eye:
            return State.SEAT
        return State.ALIGN if self.table.zero is Zero.CHECKED else State.CHECK_ZERO

    def allows(self, action: Action) -> bool:
        if not isinstance(action, ALLOWED[self.state]) or not self.table.permits(action):
            return False
        current = self.unfinished
        match action:
            case do.Pause():
                return self.takes_frames
            case do.Begin() | do.Reopen():
                return self.current is None
            case do.Leave():
                return self.current is not None
            case do.NextCondition():
                return bool(self.current and self.current.following)
            case do.GoBack():
                return self.state is not State.ZERO or not self.table.needs_zero
            case do.Finish():
                # Never before the operator has been shown the identity checks on every saved
                # stop, and never short of stops without being asked.
                is_confirmed = self.state is State.CONFIRM_FINISH
                return bool(current and current.findings and (is_confirmed or not current.next_eye))
            case do.Discard():
                return bool(current and (self.state is State.AMEND or not current.session.takes))
            case do.NextEye():
                return bool(current and current.next_eye)
        return current is not None or not isinstance(action, (*_WAYS_OUT, *_STOPS, do.Realign))

    def _rig_state(self) -> State | None:
        """What has to be put right before the arm may move."""
        if self.table.end_stop:
            return State.END_STOP
        if not self.rig_is_ready:
            return State.NOT_READY
        if not self.preflight_was_read and self.current is None:
            return State.READY
        if self.table.contradicts_zero:
            return State.REPLACE_ZERO
        return State.ZERO if self.table.needs_zero or self.asking else None
