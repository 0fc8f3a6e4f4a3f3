"""One stop of a session up close, with what can be done about it."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtWidgets import QLineEdit, QTabBar, QWidget

from capture.errors import CaptureError
from capture.plan import Stop
from capture.runner import MAX_REASON_CHARACTERS
from capture.session import Session, Take
from capture.study.folder import SessionFiles, Study
from capture.study.review.burst import BurstFrames, identify
from gui.session.stop_grid import angle_text, verdict_of
from gui.study.close_up_view import CloseUpView
from gui.widgets.theme import Label, Note, button, column, row
from gui.widgets.worker import Worker
from processing.gallery import Identification

_CANDIDATES_SHOWN = 3


@dataclass(frozen=True)
class Shown:
    files: SessionFiles
    session: Session
    take: Take


class Inspector(QWidget):
    opened = Signal()  # `shown` changed
    closed = Signal()
    corrected = Signal()
    retake_asked = Signal(object)  # the Stop
    accept_asked = Signal(object, str)  # the Stop and the reason

    def __init__(self, study: Study, worker: Worker) -> None:
        super().__init__()
        self._study = study
        self.shown: Shown | None = None
        self._camera_tab = 0
        self._title, self._verdict = Label(style="title"), Label(wrap=True)
        self.view = CloseUpView(worker)
        self.cameras = QTabBar(drawBase=False)
        self.identify = button("Identify in the study", self._identify)
        self.retake = button(
            "Retake this stop", lambda: self.leave(lambda: self.retake_asked.emit(self._stop))
        )
        self.reason = QLineEdit(placeholderText="Why it is good enough")
        self.reason.setMaxLength(MAX_REASON_CHARACTERS)
        self.accept = button("Accept", lambda: self.leave(self._accept))
        self.back = button("Back  (Esc)", lambda: self.leave(self.closed.emit))
        self.view.navigation.insertWidget(0, self.cameras)
        self.view.beside_result.insertWidget(0, self.identify)
        heading = row(
            *(self.back, self._title, (self._verdict, 2), (self.reason, 1)),
            *(self.accept, self.retake),
            spacing=12,
        )
        self.setLayout(column(heading, (self.view, 1)))
        self.view.corrected.connect(self.corrected)
        self.view.shown.connect(self._offer_identify)
        # A search would replace the job that tries the dragged boundaries, and Save waits for that.
        self.view.editor.dragged.connect(lambda: self.identify.setEnabled(False))
        self.cameras.currentChanged.connect(self._change_camera)
        self.reason.textChanged.connect(lambda text: self.accept.setEnabled(bool(text.strip())))
        self.reason.returnPressed.connect(self.accept.click)

    @property
    def has_unsaved_work(self) -> bool:
        return self.view.has_unsaved_work

    def leave(self, then: Callable[[], object]) -> None:
        """Call `then` now, or once a dragged boundary has been saved or discarded."""
        self.view.leave(then)

    def open(self, shown: Shown) -> None:
        """The last stop stays until its dragged boundary has been saved or discarded."""
        self.leave(lambda: self._open(shown))

    def offer_actions(self, *, is_live: bool, is_free: bool) -> None:
        """Only a stop of the running session can be retaken or accepted."""
        is_flagged = bool(self.shown and self.shown.session.is_flagged(self.shown.take))
        self.retake.setVisible(is_live)
        self.retake.setEnabled(is_free)
        for control in (self.reason, self.accept):
            control.setVisible(is_live and is_free and is_flagged)

    @property
    def _stop(self) -> Stop:
        assert self.shown
        return self.shown.take.stop

    def _open(self, shown: Shown) -> None:
        self.shown, take = shown, shown.take
        self._title.setText(
            f"{shown.files.name}, {take.eye} eye at {angle_text(take.commanded_deg)}"
        )
        word, why, tone = verdict_of(shown.session, take)
        self._verdict.say(f"{word}: {why}" if why else word, tone)
        self.reason.clear()
        self.accept.setEnabled(False)
        with QSignalBlocker(self.cameras):
            while self.cameras.count():
                self.cameras.removeTab(0)
            for camera in sorted(take.bursts, reverse=True):
                self.cameras.setTabData(self.cameras.addTab(f"{camera.title()} camera"), camera)
        self._show_camera(0)
        self.opened.emit()

    def _change_camera(self, tab: int) -> None:
        with QSignalBlocker(self.cameras):
            self.cameras.setCurrentIndex(self._camera_tab)
        self.leave(lambda: self._show_camera(tab))

    def _show_camera(self, tab: int) -> None:
        assert self.shown
        self._camera_tab = tab
        with QSignalBlocker(self.cameras):
            self.cameras.setCurrentIndex(tab)
        session, take = self.shown.session, self.shown.take
        burst, first = BurstFrames(self._study, session, take, self.cameras.tabData(tab)), 0
        with suppress(CaptureError):  # loading the frame reports it
            first = burst.first_enrolled()
        self.view.open(burst, first)

    def _accept(self) -> None:
        self.accept_asked.emit(self._stop, self.reason.text())

    def _offer_identify(self) -> None:
        self.identify.setEnabled(bool(self.view.frame and self.view.frame.template))

    def _identify(self) -> None:
        assert self.shown
        assert self.view.frame
        files, probe = self.shown.files, self.view.frame.template
        assert probe
        self.view.result.show_notes([("Searching the study…", "muted")])
        self.view.latest.run(
            lambda: identify(self._study, files, probe),
            lambda found: self.view.result.show_notes(_describe_search(found)),
        )


def _describe_search(found: Identification | None) -> list[Note]:
    if found is None:
        return [("The study holds no other session to compare with.", "plain")]
    answer: Note = ("Among the other sessions this matches nobody.", "plain")
    if match := found.match:
        answer = f"Among the other sessions this matches {match.subject}, {match.eye} eye.", "good"
    elif found.cause:
        answer = f"Cannot tell whose eye this is: {found.cause}.", "warning"
    nearest = (
        f"{c.subject} {c.eye} {c.distance:.3f}" for c in found.candidates[:_CANDIDATES_SHOWN]
    )
    details = f"Threshold {found.threshold:.3f}, frontalizer {found.frontalizer}."
    return [answer, (f"Nearest: {'; '.join(nearest)}. {details}", "muted")]
