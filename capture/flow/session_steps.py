"""The actions that open, examine, finish and amend a session. None of them moves the arm."""

from collections.abc import Sequence

from capture.errors import CaptureError
from capture.flow import actions as do
from capture.flow.agenda import after_resuming, require_agenda
from capture.flow.state import OpenSession, State
from capture.flow.store import Store
from capture.runner import Runner
from capture.station.station import Station
from capture.study.folder import SessionFiles, Study
from capture.study.labels import missing_facts
from capture.study.opening import begin_session, finish_session, resume_session
from capture.study.protocol import StudyProtocol, read_protocol
from capture.study.status import Needed
from capture.sweep.events import (
    AngleWanted,
    Approaching,
    Event,
    Listener,
    ReopeningCameras,
    Retaking,
    StopSaved,
)
from processing.errors import ProcessingError


class SessionSteps:
    """Holds the open session's runner, and keeps the snapshot in step with its events."""

    def __init__(self, station: Station, study: Study, store: Store, on_event: Listener) -> None:
        self._station, self._study, self._store, self._on_event = station, study, store, on_event
        self.open_runner: Runner | None = None
        self._zero_is_logged = True

    @property
    def runner(self) -> Runner:
        assert self.open_runner, "the state's rules let no such action through"
        return self.open_runner

    def begin(self, begin: do.Begin) -> None:
        self._store.announce("Starting the session")
        sessions = require_agenda(self._study, self._store.snapshot.plan, begin)
        if begin.consent_form:
            self._study.record_consent(begin.subject, begin.consent_form)
        self.begin_next(begin.subject, sessions, series=None)
        if begin.note:
            self.runner.note(begin.note)

    def begin_next(self, subject: str, sessions: Sequence[Needed], series: int | None) -> None:
        first, *following = sessions
        files, runner = begin_session(
            self._study,
            subject,
            first.plan,
            self._station,
            self._listen,
            conditions=first.conditions,
            series=series,
        )
        self.close()
        self._adopt(files, runner, following, ask_facts=series is None)

    def reopen(self, files: SessionFiles, then: do.Begin | None = None) -> None:
        self._store.announce(f"Opening {files.name}")
        runner = resume_session(self._study, files, self._station, self._listen)
        self._adopt(files, runner, (), ask_facts=True)
        plan, then = self._store.snapshot.plan, then or do.Begin(files.subject)
        following = after_resuming(self._study, plan, runner.session.header, then)
        self._store.change_current(following=tuple(following))

    def close(self) -> None:
        """Close the open session. An unfinished one can be resumed later."""
        runner, self.open_runner = self.open_runner, None
        self._store.change(current=None, asking=None)
        self._store.change_table(contradicts_zero=False)
        if runner:
            runner.close()

    def examine(self) -> None:
        from capture.study.review.findings import Findings, examine  # loads the matcher

        self._store.announce("Comparing the images", "Keep the volunteer here for a moment.")
        current = self._store.current
        if not self.runner.session.finished:
            for eye in current.plan.eyes:
                self.runner.check_angles(eye)
        try:
            findings = examine(self._study, current.files)
        except (CaptureError, OSError, ProcessingError) as error:
            findings = Findings.none_because(str(error))  # the stops can still be saved
        self._store.change_current(findings=findings)

    def finish(self) -> None:
        text = "The volunteer may sit back. The stops are joined into one file and verified."
        self._store.announce("Saving the session", text)
        self._store.change_current(is_sweeping=False)
        self._store.change(asking=None)
        finish_session(self._study, self._store.current.files, self.runner)

    def reassign(self, action: do.Reassign) -> None:
        from capture.study.amend.reassign import reassign

        self._store.announce("Correcting the session")
        files = self._store.current.files
        if action.subject and action.consent_form:
            self._study.record_consent(action.subject, action.consent_form)
        self.close()
        try:
            subject = action.subject or None
            files = reassign(
                self._study, files, action.reason, subject=subject, swap_eyes=action.swap_eyes
            ).files
        except CaptureError:
            self.reopen(files)
            self._store.change(asking=State.AMEND)
            raise
        self.reopen(files)

    def discard(self, reason: str) -> None:
        from capture.study.amend.discard import discard

        current = self._store.current
        if current.session.takes and not reason.strip():
            raise CaptureError("Say why the session is deleted. The reason goes into the ledger.")
        self._store.announce("Discarding the session")
        self.close()
        if current.files.parts.exists():  # closing removes a session that nobody sat down for
            discard(self._study, current.files, reason or "Cancelled before the first stop.")

    def note_new_zero(self, was_off_deg: float) -> None:
        """Log the new zero in the open session, or else in the next one that is opened."""
        self._zero_is_logged = self._store.snapshot.unfinished is not None
        if self._zero_is_logged:
            self.runner.note_new_zero(was_off_deg)

    def _adopt(
        self, files: SessionFiles, runner: Runner, following: Sequence[Needed], *, ask_facts: bool
    ) -> None:
        session = runner.session
        try:
            conditions = session.header.conditions
            protocol = read_protocol(self._study.folder) or StudyProtocol()
            eyes = list(dict.fromkeys(stop.eye for stop in session.header.plan.stops))
            current = OpenSession(
                files,
                session,
                eye=next(filter(runner.missing, eyes), eyes[-1]),
                best_frames={take.number: runner.view(take) for take in session.takes.values()},
                facts_to_ask=tuple(missing_facts(self._study, files.subject) if ask_facts else ()),
                instruction=protocol.instruction(conditions) if conditions else None,
                following=tuple(following),
            )
            if not self._zero_is_logged and session.summary.missing:
                runner.note_new_zero()
                self._zero_is_logged = True
        except BaseException:
            runner.close()
            raise
        self.open_runner = runner
        self._store.change(current=current, interrupted=(), preflight_was_read=True)

    def _listen(self, event: Event) -> None:
        """Put one of the runner's events into the snapshot. Its threads call this."""
        store = self._store
        with store.lock:
            match event:
                case AngleWanted(angle_deg=angle_deg):
                    store.change(wanted_angle_deg=angle_deg)
                case Approaching(stop=stop):
                    store.change_current(approaching=stop)
                case Retaking(stop=stop):
                    store.change_current(
                        notice=f"Taking {stop.angle_deg:+g}° again: {event.reason}."
                    )
                case ReopeningCameras(reason=reason):
                    store.change_current(notice=f"Reconnecting the cameras. {reason}")
                case StopSaved(take=take):
                    current = store.current
                    is_settled = take.attempt > 1 or take.stop == current.approaching
                    store.change_current(
                        session=self.runner.session,
                        best_frames={**current.best_frames, take.number: event.view},
                        retakes=current.retakes - {take.stop},
                        notice="" if is_settled else current.notice,
                        findings=None,
                    )
        self._on_event(event)
