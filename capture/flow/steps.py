"""From each action to the steps that carry it out. They all run on the flow's own thread."""

from collections.abc import Sequence
from dataclasses import replace

from capture.flow import actions as do
from capture.flow import zeroing
from capture.flow.actions import Action
from capture.flow.rig_steps import RigSteps
from capture.flow.session_steps import SessionSteps
from capture.flow.state import Snapshot, State
from capture.flow.store import Store
from capture.flow.zeroing import Zero
from capture.plan import Stop
from capture.station.station import Station
from capture.study.folder import SessionFiles, Study
from capture.study.labels import describe
from capture.sweep.events import Listener

LIT_STATES = (State.CHECK_ZERO, State.ALIGN)  # the operator is looking at the eye


class Steps:
    def __init__(
        self, station: Station, study: Study, store: Store, on_event: Listener, stops_to_focus: bool
    ) -> None:
        self._station, self._study, self._store = station, study, store
        self.session = SessionSteps(station, study, store, on_event)
        self._rig = RigSteps(station, study, store, self.session, stops_to_focus)

    def perform(self, action: Action, before: Snapshot) -> None:
        """Carry out an action. `before` is the snapshot that allowed it."""
        store = self._store
        match action:
            case _ if isinstance(action, zeroing.ACTIONS):
                self._rig.work_on_table(action)
            case do.CheckRig(saved_stops):
                self._rig.check_rig(saved_stops)
            case do.Proceed():
                self._proceed(before.state)
            case do.GoBack():
                self._go_back(before.state)
            case do.Resume():
                self._resume(after_fault=before.fault is not None)
            case do.Realign():
                store.change_current(is_sweeping=False)
            case do.AskForZero():
                store.change(asking=State.ZERO)
            case do.CheckZero():
                self._rig.check_zero()
            case do.TrustZero():
                self._rig.accept_zero()
            case do.Begin():
                self.session.begin(action)
            case do.Reopen(subject, number, then):
                self.session.reopen(
                    SessionFiles(subject, number, self._study.subject_folder(subject)), then
                )
            case do.Describe(facts):
                describe(self._study, store.current.files.subject, facts)
                store.change_current(facts_to_ask=())
            case do.AddNote(text):
                self.session.runner.note(text)
            case do.Seat():
                self._rig.seat()
            case do.Align():
                self._rig.align()
            case do.StartSweep():
                self._rig.sweep()
            case do.Retake(stops):
                self._ask_for_retakes(stops)
                self._sweep_if_aligned()
            case do.SweepAgain(eye):
                self._ask_for_retakes(store.current.plan.stops_of(eye))
                self.session.runner.unseat()
            case do.KeepEarlierTakes():
                store.change_current(retakes=frozenset(), is_sweeping=False)
            case do.Accept(stop, reason):
                self.session.runner.accept(stop, reason)
                store.change_current(findings=None)  # its frames now count
            case do.NextEye():
                store.change_current(eye=store.current.next_eye)
                self.session.runner.unseat()
            case do.AskToFinish():
                self.session.examine()
                store.change(asking=State.CONFIRM_FINISH)
            case do.Finish():
                self.session.finish()
            case do.NextCondition():
                done = store.current
                self.session.begin_next(
                    done.files.subject, done.following, done.session.header.series_number
                )
            case do.Leave():
                self.session.close()
            case do.AskToAmend():
                store.change(asking=State.AMEND)
            case do.Reassign():
                self.session.reassign(action)
            case do.Discard(reason):
                self.session.discard(reason)

    def take_stock(self) -> None:
        """Bring the snapshot up to date with the table and the disk."""
        table, runner = self._store.snapshot.table, self.session.open_runner
        table = table.read_from(self._station.rig.arm)
        if runner:
            self._store.change_current(session=runner.session, seated_eye=runner.seated_eye)
            if runner.needs_zero and not table.needs_zero and not runner.session.finished:
                problems = runner.session.summary.sweep_problems.values()
                doubt = "".join(f"In the last sweep, {problem}." for problem in problems)
                table = replace(table, zero=Zero.DOUBTED, doubt=doubt)
        self._store.change(table=table)

    def settle(self) -> None:
        """After a successful action, do what the new state needs: light, park, or compare."""
        state, current = self._state_at_rest(), self._store.snapshot.current
        if not self._station.cancel.is_set():
            self._station.light(state in LIT_STATES)
            if state is State.SEAT:
                self._rig.park()
                self.take_stock()
        if state is State.FINISHED and current and current.files.parts.exists():
            self.session.finish()  # the file was made, but something kept it from the ledger
        if state in (State.REVIEW, State.FINISHED) and current and current.findings is None:
            self.session.examine()
            self.take_stock()

    def _state_at_rest(self) -> State:
        self.take_stock()
        return replace(self._store.snapshot, activity=None).state

    def _proceed(self, state: State) -> None:
        if state is State.READY:
            self._store.change(preflight_was_read=True)
        elif state is State.OFFER_INTERRUPTED:
            self._store.change(interrupted=())
        elif state is State.FACTS:
            self._store.change_current(facts_to_ask=())
        else:
            self._store.change_current(instruction=None)

    def _go_back(self, state: State) -> None:
        if state is State.REPLACE_ZERO:
            self._store.change_table(contradicts_zero=False)
        else:
            self._store.change_table(chair_is_empty=False)
            self._store.change(asking=None)

    def _resume(self, *, after_fault: bool) -> None:
        snapshot = self._store.snapshot
        if not snapshot.rig_is_ready:
            self._rig.check_rig(0)
        elif after_fault:
            self._store.announce("Reconnecting")
            self._station.recover()
        if snapshot.unfinished and snapshot.unfinished.is_sweeping:
            self._sweep_if_aligned()

    def _ask_for_retakes(self, stops: Sequence[Stop]) -> None:
        current = self._store.current
        self._store.change_current(retakes=current.retakes | set(stops), eye=stops[0].eye)

    def _sweep_if_aligned(self) -> None:
        """Sweep now if the eye is in place. Otherwise the flow first asks for what is missing."""
        if self._state_at_rest() is State.ALIGN:
            self._rig.sweep()
