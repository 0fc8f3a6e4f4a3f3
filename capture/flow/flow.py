"""The flow as its front ends see it: send an action, read the snapshot."""

import logging
import threading
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Self

from capture.errors import CaptureError
from capture.flow import actions as do
from capture.flow.actions import Action
from capture.flow.state import Activity, Snapshot, State
from capture.flow.steps import LIT_STATES, Steps
from capture.flow.store import Store
from capture.plan import Plan
from capture.station.station import Station
from capture.study.folder import Study
from capture.sweep.events import Listener
from processing.errors import ProcessingError
from rig.diagnostics import record_failure
from rig.errors import CancelledError, RigError

EXPECTED_ERRORS = (CancelledError, CaptureError, OSError, ProcessingError, RigError)

# These use no device, so when one fails the operator can put it right and ask again.
_REFUSABLE = (
    *(do.Begin, do.Reopen, do.NextCondition, do.Describe, do.AddNote),
    *(do.Accept, do.Reassign, do.Discard),
)
# A camera that fails while nothing runs matters only where frames are about to be taken.
_STATES_WITH_NO_USE_FOR_CAMERAS = (
    *(State.FAULT, State.NOT_READY, State.END_STOP),
    *(State.CONFIRM_FINISH, State.AMEND, State.FINISHED),
)


class NotAllowedError(CaptureError):
    """The flow's present state does not allow this action."""


class Flow:
    """Takes over a station, and carries out one action at a time on a thread of its own.

    Any thread may call any method. `on_change` is called after each change of the snapshot, and
    `on_event` with each of the runner's events, both on whichever thread caused it. With
    `stops_to_focus`, seating takes the arm to where both cameras see the eye.
    """

    def __init__(
        self,
        station: Station,
        study: Study,
        plan: Plan,
        on_change: Callable[[], object] = lambda: None,
        on_event: Listener = lambda event: None,
        *,
        stops_to_focus: bool = True,
    ) -> None:
        self.station, self.study = station, study
        self._store = Store(Snapshot(plan.for_rig(station.rig.profile), study.simulated), on_change)
        self._steps = Steps(station, study, self._store, on_event, stops_to_focus)
        self._thread = ThreadPoolExecutor(1, "flow")
        self._idle = threading.Event()
        self._idle.set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def snapshot(self) -> Snapshot:
        return self._store.snapshot

    def send(self, action: Action, *, note: str = "") -> None:
        """Start an action and return at once. Its outcome, good or bad, is in a later snapshot.

        A `note` is added to the open session first. Raises `NotAllowedError` unless the present
        state allows the action.
        """

        def perform() -> None:
            if note:
                self._steps.perform(do.AddNote(note), before)
            self._steps.perform(action, before)

        with self._store.lock:
            before = self.snapshot
            if not before.allows(action):
                raise NotAllowedError(
                    f"{type(action).__name__} is not possible in the state {before.state.name}."
                )
            if action == do.ConfirmAngle():
                self._store.change(wanted_angle_deg=None)
                self.station.confirm_angle()
            elif before.activity:
                self.station.paused = action == do.Pause()
                self._store.change(paused=self.station.paused)
            elif isinstance(action, do.AddNote):  # a note does not clear a Stop or a fault
                standing = {"stopped": before.stopped, "fault": before.fault}
                self._start(perform, action, standing)
            else:
                # Here and not on the flow's thread, so that a Stop just after this call holds.
                self.station.rearm()
                self._start(perform, action)

    def send_if_still(self, shown: State, action: Action, *, note: str = "") -> bool:
        """As `send`, unless the state is no longer the one that the operator was answering."""
        with self._store.lock:
            if still := self.snapshot.state is shown and self.snapshot.allows(action):
                self.send(action, note=note)
        return still

    def wait(self, timeout_s: float | None = None) -> bool:
        """Wait for the running action to end. Returns false if the time ran out first."""
        return self._idle.wait(timeout_s)

    def stop(self) -> None:
        """Brake the arm and put the lamp out. Nothing moves again until the next `send`."""
        self.station.stop()
        with self._store.lock:
            if self.snapshot.state in LIT_STATES and self.station.rig.lamp.is_switched:
                self._store.change(stopped=True)

    def report_fault(self, fault: Exception) -> None:
        """Enter the fault state for an error that the preview met while no action was running."""

        def fail() -> None:
            raise fault

        with self._store.lock:
            snapshot = self.snapshot
            if not snapshot.activity and snapshot.state not in _STATES_WITH_NO_USE_FOR_CAMERAS:
                self._start(fail)

    def examine_again(self) -> None:
        """Renew the findings, after boundaries of the open session were corrected."""
        with self._store.lock:
            if self.snapshot.state in (State.REVIEW, State.CONFIRM_FINISH):
                self._start(self._steps.session.examine)

    def withdraw_offers(self, subject: str) -> None:
        """Stop offering the sessions of a subject who was withdrawn or amended elsewhere."""
        with self._store.lock:
            kept = (each for each in self.snapshot.interrupted if each.subject != subject)
            self._store.change(interrupted=tuple(kept))

    def close(self) -> None:
        """Brake, let the stops in hand reach the disk, and leave the session to be resumed."""
        with self.station:
            self.station.stop()
            self._thread.shutdown()
            self._steps.session.close()

    def _start(
        self,
        job: Callable[[], None],
        action: Action | None = None,
        outcome: Mapping[str, object] | None = None,
    ) -> None:
        self._idle.clear()
        self._store.change(activity=Activity(), fault=None, stopped=False, refusal=None)
        self._thread.submit(self._run, job, action, dict(outcome or {}))

    def _run(
        self, job: Callable[[], None], action: Action | None, outcome: dict[str, object]
    ) -> None:
        try:
            try:
                job()
            finally:
                self._steps.take_stock()
            self._steps.settle()
        except Exception as error:
            if isinstance(action, _REFUSABLE) and isinstance(error, EXPECTED_ERRORS):
                outcome["refusal"] = error
            else:
                outcome = self._halt(error)
        finally:
            with self._store.lock:
                self._store.change(activity=None, paused=False, wanted_angle_deg=None, **outcome)
                self._idle.set()

    def _halt(self, error: Exception) -> dict[str, object]:
        self.station.stop()
        # Whoever goes on later must say afresh that the chair is empty.
        self._store.change_table(chair_is_empty=False)
        if isinstance(error, CancelledError):
            return {"stopped": True}
        record_failure(error)
        if not isinstance(error, EXPECTED_ERRORS):
            logging.getLogger(__name__).error("An action failed", exc_info=error)
        return {"fault": error}


def explain(error: Exception) -> str:
    """The error as the operator should read it."""
    cause = str(error) if isinstance(error, EXPECTED_ERRORS) else f"Unexpected error: {error!r}"
    return "\n".join([cause, *getattr(error, "__notes__", ())])
