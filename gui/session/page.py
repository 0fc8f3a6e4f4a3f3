"""The page on which a session is taken."""

import time
from itertools import zip_longest

from PySide6.QtCore import Qt, QTimer
from PySide6.QtWidgets import QWidget

from capture.flow.state import Snapshot
from capture.plan import Plan
from gui.session.camera_panel import CameraPanel
from gui.session.control import Control
from gui.session.step_card import StepCard
from gui.session.stop_grid import StopGrid
from gui.session.table_card import TableCard
from gui.widgets.theme import Label, column, row
from rig.camera import CAMERA_ROLES

_POLL_MS = 12
_SIDE_WIDTH_PX = 350
# When the window's timer runs this late, the processor is short. A sweep's pictures then skip a
# turn, which keeps the window free to hear Stop.
_LATE_S = 0.03
_TABLE_EVERY_S = 0.1  # the dial and its card cost more to paint than a camera's picture


class SessionPage(QWidget):
    def __init__(self, control: Control) -> None:
        super().__init__()
        self._control = control
        self._seated: object = None
        self._polled_s, self._table_due_s = time.perf_counter(), 0.0
        self.cameras = {
            role: CameraPanel(role, control.station, control.watch)
            for role in CAMERA_ROLES
            if role in control.station.rig.cameras
        }
        self.grid, self.step, self.table = StopGrid(), StepCard(control), TableCard(control)
        self._steps = [Label(style="step") for _ in _steps_of(Plan())]
        self.step.setFixedWidth(_SIDE_WIDTH_PX)
        self.table.setFixedWidth(_SIDE_WIDTH_PX)
        self._notes = Label(tone="muted")
        steps = row(*((label, 1) for label in self._steps), spacing=3)
        cameras = row(*((panel, 1) for panel in self.cameras.values()))
        left = column(steps, (cameras, 8), (self.grid, 3), row((self.step.note, 1), self._notes))
        self.setLayout(row((left, 1), column((self.step, 1), self.table)))
        self._timer = QTimer(self, interval=_POLL_MS, timerType=Qt.TimerType.PreciseTimer)
        self._timer.timeout.connect(self._poll)
        self._timer.start()
        control.changed.connect(self._refresh)
        self._refresh()

    def stop_polling(self) -> None:
        self._timer.stop()

    def _poll(self) -> None:
        now_s = time.perf_counter()
        is_late, self._polled_s = now_s - self._polled_s > _LATE_S, now_s
        if not (is_late and self._control.snapshot.takes_frames):
            for panel in self.cameras.values():
                panel.refresh()
        if now_s >= self._table_due_s:
            self._table_due_s = now_s + _TABLE_EVERY_S
            self.table.show_readings()
        self._control.notice_faults()

    def _refresh(self) -> None:
        snapshot = self._control.snapshot
        current = snapshot.current
        self.step.refresh()
        self.table.refresh()
        step, names = _step_of(snapshot), _steps_of(current.plan if current else snapshot.plan)
        for number, (label, name) in enumerate(zip_longest(self._steps, names), 1):
            label.setVisible(bool(name))
            label.setText(f"{number}  {name}")
            label.restyle("current_step" if name == step else "step")
        notes = current.session.summary.notes if current else ()
        self._notes.setVisible(bool(notes))
        self._notes.setText(f"Notes saved: {len(notes)}")
        if current is None:
            self.grid.show_session(snapshot.plan, None, {}, None)
            return
        approaching = current.approaching if current.is_sweeping else None
        self.grid.show_session(
            current.plan, current.session, current.best_frames, current.findings, approaching
        )
        if (seated := (current.files, current.seated_eye)) != self._seated:
            self._seated = seated
            for panel in self.cameras.values():
                panel.reset_peak()


def _steps_of(plan: Plan) -> list[str]:
    first, *second = (f"{eye.title()} eye" for eye in plan.eyes)
    return ["Check rig", "Subject", "Align", first, *["Review"] * len(second), *second, "Finish"]


def _step_of(snapshot: Snapshot) -> str:
    if (current := snapshot.current) is None:
        is_ready = snapshot.preflight_was_read and not snapshot.table.needs_zero
        return "Subject" if is_ready else "Check rig"
    if current.session.finished:
        return "Finish"
    if current.facts_to_ask or current.instruction is not None:
        return "Subject"
    if current.stops_to_take() or current.is_sweeping:
        is_first = current.eye == current.plan.eyes[0]
        return "Align" if is_first and not current.is_sweeping else f"{current.eye.title()} eye"
    return "Review" if current.next_eye else "Finish"
