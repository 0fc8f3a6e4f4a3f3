"""The actions that use the rig: checking it, zeroing, seating, aligning and sweeping."""

from capture.flow import actions as do
from capture.flow import zeroing
from capture.flow.actions import Action
from capture.flow.session_steps import SessionSteps
from capture.flow.store import Store
from capture.flow.zero_check import ZeroVerdict, check_zero
from capture.flow.zeroing import Zero
from capture.plan import needed_bytes
from capture.station.alignment import AlignmentError, measure_offset
from capture.station.station import Station
from capture.study.folder import Study
from capture.study.samples import begun
from rig.preflight import Preflight, preflight

_FOCUS_ANGLES_DEG = (-10.0, -20.0, -30.0)  # the first from which both cameras see the eye
_LOADING = "The image processing is loading. After installing it compiles once, for up to a minute."
_KEEP_STILL = "The volunteer keeps still, eyes wide, and looks at the fixation target."


class RigSteps:
    def __init__(
        self,
        station: Station,
        study: Study,
        store: Store,
        session: SessionSteps,
        stops_to_focus: bool,
    ) -> None:
        self._station, self._study, self._store, self._session = station, study, store, session
        self._stops_to_focus = stops_to_focus

    def check_rig(self, saved_stops: int) -> None:
        self._store.announce("Checking the rig", "Nothing moves.")
        station, snapshot = self._station, self._store.snapshot
        plan = snapshot.current.plan if snapshot.current else snapshot.plan
        if snapshot.current:
            saved_stops = snapshot.current.session.summary.saved_stops
        elif not snapshot.preflight_was_read:
            unfinished = begun(self._study.unfinished())
            latest_first = sorted(unfinished, key=lambda files: -files.parts.stat().st_mtime)
            self._store.change(interrupted=tuple(latest_first))
        needed = needed_bytes(plan, station.rig.profile, saved_stops)
        results: list[Preflight] = []
        station.stream.run(  # on the cameras' thread, since the preview may be running
            lambda: results.append(
                preflight(station.rig, self._study.folder, needed, station.cancel)
            )
        )
        if (checked := results[0]).ok:
            station.open()
            self._warm_up()
        self._store.change(preflight=checked)

    def work_on_table(self, action: Action) -> None:
        station, table = self._station, self._store.snapshot.table
        if action == do.ConfirmEmptyChair():
            if self._store.snapshot.unfinished:
                self._session.runner.unseat()
        elif not isinstance(action, do.ConfirmEmptyChair):
            self._store.announce(
                "Setting zero" if isinstance(action, do.SetZero) else "Moving the arm"
            )
        zero_count = station.rig.arm.zero_count
        self._store.change(table=zeroing.perform(action, table, station.rig.arm, station.cancel))
        if station.rig.arm.zero_count != zero_count:
            self._store.change(asking=None)
            was_off_deg = table.angle_deg if action == do.ReplaceZero() else 0.0
            self._session.note_new_zero(was_off_deg)
        if isinstance(action, do.BackOff):
            self.check_rig(0)

    def park(self) -> None:
        current, zero = self._store.current, self._store.snapshot.table.zero
        if current.plan.continuous and zero is Zero.CHECKED and not current.is_parked:
            self._store.announce(
                "Moving the arm to its start", "The volunteer may sit back meanwhile."
            )
            self._session.runner.park(current.eye)
            self._store.change_current(is_parked=True)

    def seat(self) -> None:
        self._store.change_table(chair_is_empty=False)
        self._store.change_current(
            alignment=None, zero_check=None, is_sweeping=False, is_parked=False
        )
        self._session.runner.seat(self._store.current.eye)
        if self._store.snapshot.table.zero is Zero.CHECKED:
            self._clear_fixed_view()
        else:
            self.check_zero()

    def check_zero(self) -> None:
        self._store.announce("Checking the zero", _KEEP_STILL, takes_frames=True)
        check = check_zero(self._station, self._store.snapshot.segmenter)
        self._session.runner.note_zero_check(check.cause)
        self._store.change_current(zero_check=check)
        if check.verdict is ZeroVerdict.WRONG:
            self._store.change_table(zero=Zero.DOUBTED, doubt=check.cause)
        elif check.verdict is ZeroVerdict.CONFIRMED:
            self.accept_zero()

    def accept_zero(self) -> None:
        self._store.change_table(zero=Zero.CHECKED)
        if self._store.current.plan.continuous:
            # Only now may the arm go to its start, and nobody need sit for that.
            self._session.runner.unseat()
        else:
            self._clear_fixed_view()

    def align(self) -> None:
        self._store.change_current(is_sweeping=False)
        self._store.announce("Measuring alignment", _KEEP_STILL, takes_frames=True)
        try:
            offset = measure_offset(self._station, self._store.snapshot.segmenter)
        except AlignmentError as error:
            self._store.change_current(alignment=error)
        else:
            self._session.runner.note_alignment(offset.right_mm, offset.forward_mm)
            self._store.change_current(alignment=offset)

    def sweep(self) -> None:
        current = self._store.current
        self._store.change_current(is_sweeping=True, notice="")
        self._store.announce(f"Sweeping the {current.eye} eye", _KEEP_STILL, takes_frames=True)
        stops, missing = current.stops_to_take(), self._session.runner.missing(current.eye)
        if stops == current.plan.stops_of(current.eye):
            self._session.runner.sweep(current.eye, again=True)
        else:
            if retakes := [stop for stop in stops if stop not in missing]:
                self._session.runner.retake(retakes)
            if missing:
                self._session.runner.sweep(current.eye)
        self._store.change_current(is_sweeping=False, approaching=None)

    def _warm_up(self) -> None:
        self._store.announce("Seat nobody yet", _LOADING)
        # These take too long to import for the console's window to wait on them.
        from capture.flow.warm_up import warm_up
        from capture.study.method import method_while_capturing

        method, _ = method_while_capturing(self._study)
        self._store.change(segmenter=method.segmenter)
        warm_up(method, simulated=self._study.simulated)

    def _clear_fixed_view(self) -> None:
        """Move to where both cameras see the eye, for focusing."""
        station, table = self._station, self._station.rig.profile.table
        if table.by_hand or "fixed" not in station.rig.cameras or not self._stops_to_focus:
            return
        if station.is_blocked("fixed", station.rig.arm.last_angle_deg):
            self._store.announce("Moving the arm", "To where both cameras see the eye.")
            clear = (deg for deg in _FOCUS_ANGLES_DEG if not station.is_blocked("fixed", deg))
            station.go_to(max(next(clear, 0.0), table.min_deg + table.run_up_deg))
