"""The console's window. Its pages change beneath a header in which Stop always stays."""

from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from PySide6.QtCore import QEvent, QObject, Qt
from PySide6.QtGui import QCloseEvent, QKeyEvent, QShortcut
from PySide6.QtWidgets import QApplication, QSizePolicy, QStackedWidget, QTabBar, QWidget

from capture.flow.actions import Accept, Action, CheckRig, Leave, Retake
from capture.plan import Plan, Stop
from capture.station.station import Station
from capture.study.folder import SessionFiles, Study
from capture.study.labels import label_text
from gui.session.control import Control
from gui.session.page import SessionPage
from gui.widgets.theme import Label, button, column, row
from gui.widgets.worker import Worker

if TYPE_CHECKING:  # these load the matcher, which the window does not wait for
    from gui.study.inspector import Inspector, Shown
    from gui.study.page import StudyPage
    from gui.study.withdrawal_page import WithdrawalPage


class ConsoleWindow(QWidget):
    """Takes over the station, and closes it when it is closed."""

    def __init__(self, station: Station, study: Study, plan: Plan) -> None:
        super().__init__(windowTitle=f"irisrig{' (simulated)' * study.simulated}: {study.folder}")
        self.control = Control(station, study, plan)
        self._study = study
        self._desk = Worker("desk")  # for work that needs no rig
        self._after_leaving: Callable[[], None] | None = None
        self.session_page = SessionPage(self.control)
        self.pages = QStackedWidget()
        self.pages.addWidget(self.session_page)

        self.tabs = QTabBar(drawBase=False)
        self.tabs.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        for place, name in enumerate(("Session", "Study")):
            key = f"Ctrl+{place + 1}"
            self.tabs.setTabToolTip(self.tabs.addTab(name), key)
            QShortcut(key, self, lambda place=place: self._show_tab(place))
        self.stop = button("STOP  (Esc)", self._stop, "stop")
        self.stop.pressed.connect(self.control.stop)  # without waiting for the release
        self.stop.setFixedSize(self.session_page.step.width(), 52)
        self._who = Label(style="title")
        self._who.setAlignment(Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter)
        self.badge = Label("SIMULATED DATA", "badge")
        where = Label(f"Study: {study.folder.name}", tone="muted")
        for label in (where, self._who):  # a long name must not push Stop off the screen
            label.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
        header = row(self.tabs, self.badge, (where, 1), (self._who, 2), self.stop, spacing=16)
        header.setAlignment(self.badge, Qt.AlignmentFlag.AlignVCenter)
        layout = column(header, (self.pages, 1))
        layout.setContentsMargins(8, 8, 8, 8)
        self.setLayout(layout)
        self.badge.setVisible(study.simulated)

        self.tabs.tabBarClicked.connect(self._show_tab)
        self.session_page.grid.chosen.connect(self._inspect_live)
        self.control.changed.connect(self._refresh)
        _application().installEventFilter(self)
        self.control.send(CheckRig())

    @cached_property
    def study_page(self) -> StudyPage:
        from gui.study.page import StudyPage

        page = StudyPage(self._study, self._desk)
        page.browser.inspect_asked.connect(self._inspect)
        page.withdrawal_asked.connect(self._offer_withdrawal)
        page.closing_asked.connect(self._once_closed)
        page.amended.connect(self.control.flow.withdraw_offers)
        self.pages.addWidget(page)
        return page

    @cached_property
    def inspector(self) -> Inspector:
        from gui.study.inspector import Inspector

        page = Inspector(self._study, self._desk)
        page.closed.connect(self._go_back)
        page.opened.connect(self._refresh)
        page.corrected.connect(self._note_correction)
        page.retake_asked.connect(self._retake)
        page.accept_asked.connect(self._accept)
        self.pages.addWidget(page)
        return page

    @cached_property
    def withdrawal_page(self) -> WithdrawalPage:
        from gui.study.withdrawal_page import WithdrawalPage

        page = WithdrawalPage(self._study, self._desk)
        page.closed.connect(self._go_back)
        page.withdrawn.connect(self.control.flow.withdraw_offers)
        self.pages.addWidget(page)
        return page

    def eventFilter(self, watched: QObject, event: QEvent) -> bool:
        """Esc, wherever the focus is. A shortcut would not hear it in a dialog or a menu."""
        if isinstance(event, QKeyEvent) and event.key() == Qt.Key.Key_Escape:
            self._stop()
        return False

    def closeEvent(self, event: QCloseEvent) -> None:
        self.control.stop()
        for name in ("inspector", "study_page"):
            if (page := vars(self).get(name)) and page.has_unsaved_work:
                event.ignore()
                self._show(page)
                page.leave(self.close)
                return
        self.shut_down()

    def shut_down(self) -> None:
        """Brake, let the stops in hand reach the disk, and leave the session to be resumed."""
        self.hide()
        _application().removeEventFilter(self)
        self.session_page.stop_polling()
        try:
            self.control.close()
        finally:
            self._desk.close()

    @property
    def _inspects_open_session(self) -> bool:
        current, shown = self.control.snapshot.unfinished, self.inspector.shown
        return bool(current and shown and shown.session.path == current.session.path)

    def _is_showing(self, page: str) -> bool:
        """Asked by name, so that asking does not build the page."""
        return self.pages.currentWidget() is vars(self).get(page)

    def _stop(self) -> None:
        self.control.stop()
        if self.control.snapshot.activity:
            self._switch_to(0)  # at once: a dragged boundary is kept, and asked about later
        elif self._is_showing("study_page"):
            self.study_page.go_back()
        elif self._is_showing("inspector") or self._is_showing("withdrawal_page"):
            self._go_back()

    def _show_tab(self, place: int) -> None:
        if place < 0:
            return
        if self._is_showing("inspector"):
            self.inspector.leave(lambda: self._switch_to(place))
        else:
            self._switch_to(place)

    def _switch_to(self, place: int) -> None:
        self.tabs.setCurrentIndex(place)
        if place:
            self.study_page.reload()
        self._show(self.study_page if place else self.session_page)

    def _go_back(self) -> None:
        self._show_tab(self.tabs.currentIndex())

    def _show(self, page: QWidget) -> None:
        self.pages.setCurrentWidget(page)
        page.setFocus()
        self._refresh()

    def _refresh(self) -> None:
        snapshot, page = self.control.snapshot, self.pages.currentWidget()
        current = snapshot.current
        self._desk.hold(snapshot.takes_frames)  # a sweep comes before any analysis
        who = [current.files.name, label_text(current.session.header.conditions)] if current else []
        self._who.setText(", ".join(filter(None, who)))
        if self._is_showing("study_page"):
            self.study_page.offer_actions(rig_is_free=snapshot.activity is None)
        elif self._is_showing("inspector"):
            is_free = snapshot.allows(Retake())
            self.inspector.offer_actions(is_live=self._inspects_open_session, is_free=is_free)
        needs_operator = bool(snapshot.fault) and page is not self.session_page
        self.tabs.setTabText(0, "Session: fault!" if needs_operator else "Session")
        if (then := self._after_leaving) and not snapshot.activity:
            self._after_leaving = None
            if current is None:
                then()

    def _inspect_live(self, stop: Stop) -> None:
        from gui.study.inspector import Shown

        if current := self.control.snapshot.current:
            self._inspect(Shown(current.files, current.session, current.session.takes[stop]))

    def _inspect(self, shown: Shown) -> None:
        self.inspector.open(shown)
        self._show(self.inspector)

    def _note_correction(self) -> None:
        if self._inspects_open_session:
            self.control.flow.examine_again()

    def _retake(self, stop: Stop) -> None:
        if self._inspects_open_session:
            self._send_from_inspector(Retake((stop,)))

    def _accept(self, stop: Stop, reason: str) -> None:
        if self._inspects_open_session:
            self._send_from_inspector(Accept(stop, reason))

    def _send_from_inspector(self, action: Action) -> None:
        def send() -> None:
            self._switch_to(0)
            self.control.send(action)

        self.inspector.leave(send)

    def _offer_withdrawal(self, subject: str) -> None:
        def offer() -> None:
            self.withdrawal_page.open(subject)
            self._show(self.withdrawal_page)

        current = self.control.snapshot.current
        if current and current.files.subject == subject:
            self._once_closed(current.files, offer)
        else:
            offer()

    def _once_closed(self, files: SessionFiles, then: Callable[[], None]) -> None:
        """A session cannot be deleted or moved while the flow has it open."""
        current = self.control.snapshot.current
        if current and current.files == files:
            self._after_leaving = then
            self.control.send(Leave())
        else:
            then()


def _application() -> QApplication:
    app = QApplication.instance()
    assert isinstance(app, QApplication)
    return app
