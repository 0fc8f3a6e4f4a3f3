"""A session at a glance: one cell for each eye and angle."""

import math
from collections.abc import Mapping
from typing import TYPE_CHECKING

from PySide6.QtCore import QRectF, Qt, Signal
from PySide6.QtGui import QColor, QImage, QPainter, QPaintEvent, QPen
from PySide6.QtWidgets import QAbstractButton, QGridLayout, QSizePolicy

from capture.plan import Plan, Stop
from capture.session import Session, Take
from capture.sweep.gate import BestFrame
from gui.widgets import theme
from gui.widgets.picture import to_qimage
from gui.widgets.theme import Card, Label, Tone, empty

if TYPE_CHECKING:
    from capture.study.review.findings import Findings

_CAPTION_PX = 17
_MOST_CAPTIONED_ANGLES = 15  # more get narrow cells, with a colour instead of a caption
_NARROW_PX = 48
_WIDEST = 2.2  # a picture's width over its height; a wider one would cut into the iris


def angle_text(angle_deg: float) -> str:
    return f"{angle_deg:+g}°".replace("-", "−") if angle_deg else "0°"


def verdict_of(session: Session, take: Take) -> tuple[str, str, Tone]:
    """A word, its explanation and its tone."""
    if session.is_flagged(take):
        return "Flagged", take.flag, "warning"
    if problem := session.summary.sweep_problems.get(take.eye):
        return "Angle?", problem, "fault"
    if take.flag:
        return "Accepted", f"{session.accepted[take.number]} ({take.flag})", "plain"
    return "Good", "", "good"


class StopCell(QAbstractButton):
    def __init__(self) -> None:
        super().__init__()
        self._view: BestFrame | None = None
        self._thumbnail: QImage | None = None
        self._tone: Tone = "muted"
        self._is_current = False
        self.setMinimumSize(2, 44)
        self.setSizePolicy(QSizePolicy.Policy.Expanding, QSizePolicy.Policy.Expanding)
        self.setFocusPolicy(Qt.FocusPolicy.TabFocus)
        self.setCursor(Qt.CursorShape.PointingHandCursor)

    def show_stop(self, view: BestFrame | None, caption: str, tone: Tone, is_current: bool) -> None:
        if view is not self._view:
            self._view, self._thumbnail = view, to_qimage(view.thumbnail) if view else None
            self.update()
        if (tone, is_current) != (self._tone, self._is_current):
            self._tone, self._is_current = tone, is_current
            self.update()
        self.setText(caption)
        self.setToolTip(f"{self.accessibleName()}: {caption}" if caption else "")
        self.setEnabled(bool(caption))

    def paintEvent(self, event: QPaintEvent) -> None:
        whole = QRectF(self.rect())
        picture = whole.adjusted(0, 0, 0, -_CAPTION_PX)
        caption = QRectF(picture.bottomLeft(), whole.bottomRight())
        colour, needs_attention = (
            QColor(theme.TONES[self._tone]),
            self._tone in ("warning", "fault"),
        )
        with QPainter(self) as painter:
            painter.fillRect(whole, QColor(theme.WELL))
            if self._thumbnail:
                spare_px = max(picture.width() - _WIDEST * picture.height(), 0)
                picture.adjust(spare_px / 2, 0, -spare_px / 2, 0)
                source = QRectF(self._thumbnail.rect())
                crop = QRectF(source)
                crop.setSize(
                    picture.size().scaled(source.size(), Qt.AspectRatioMode.KeepAspectRatio)
                )
                crop.moveCenter(source.center())
                painter.setRenderHint(QPainter.RenderHint.SmoothPixmapTransform)
                painter.drawImage(picture, self._thumbnail, crop)
            is_narrow = self.width() < _NARROW_PX
            if needs_attention or (is_narrow and self.text()):
                painter.fillRect(caption, colour)
            font = painter.font()
            font.setPixelSize(11)
            painter.setFont(font)
            painter.setPen(QColor(theme.WELL) if needs_attention else colour)
            painter.drawText(
                caption, Qt.AlignmentFlag.AlignCenter, "" if is_narrow else self.text()
            )
            if self._is_current or self.hasFocus():
                painter.setPen(QPen(QColor(theme.ACCENT if self._is_current else theme.TEXT), 2))
                painter.drawRect(whole.adjusted(1, 1, -1, -1))


class StopGrid(Card):
    chosen = Signal(object)  # a Stop

    def __init__(self) -> None:
        super().__init__()
        self.cells: dict[Stop, StopCell] = {}
        self._grid = QGridLayout()
        self._grid.setSpacing(4)
        self.fill(self._grid, 8)

    def show_session(
        self,
        plan: Plan,
        session: Session | None,
        views: Mapping[int, BestFrame | None],
        findings: Findings | None,
        current: Stop | None = None,
    ) -> None:
        """`views` goes by take number."""
        if set(plan.stops) != self.cells.keys():
            self._lay_out(plan)
        unmatched = findings.unmatched if findings else []
        for stop, cell in self.cells.items():
            if session is None or (take := session.takes.get(stop)) is None:
                cell.show_stop(None, "", "muted", stop == current)
                continue
            caption, _, tone = verdict_of(session, take)
            distance = (
                findings.distances.get(stop.eye, {}).get(stop.angle_deg) if findings else None
            )
            if findings and stop in findings.undecided and tone == "good":
                caption, tone = "Cannot tell", "warning"
            elif distance is not None and tone == "good":
                caption, tone = (
                    (f"Far {distance:.2f}", "warning")
                    if stop in unmatched
                    else (f"Good {distance:.2f}", tone)
                )
            cell.show_stop(views.get(take.number), caption, tone, stop == current)

    def _lay_out(self, plan: Plan) -> None:
        empty(self._grid)
        self.cells = {}
        angles_deg = sorted(plan.angles_deg)
        is_crowded = len(angles_deg) > _MOST_CAPTIONED_ANGLES
        each_heading = math.ceil(len(angles_deg) / 11) if is_crowded else 1
        self._grid.setHorizontalSpacing(1 if is_crowded else 4)
        for place in range(1, max(self._grid.columnCount(), len(angles_deg) + 1)):
            self._grid.setColumnStretch(place, int(place <= len(angles_deg)))
        for place, angle_deg in list(enumerate(angles_deg, start=1))[
            : len(angles_deg) - each_heading + 1 : each_heading
        ]:
            heading = Label(angle_text(angle_deg), "small", "muted")
            if not is_crowded:
                heading.setAlignment(Qt.AlignmentFlag.AlignCenter)
            heading.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Fixed)
            self._grid.addWidget(heading, 0, place, 1, each_heading)
        for line, eye in enumerate(plan.eyes, start=1):
            self._grid.addWidget(Label(eye.capitalize(), tone="muted"), line, 0)
        for stop in plan.stops:
            cell = self.cells[stop] = StopCell()
            cell.setAccessibleName(str(stop))
            cell.clicked.connect(lambda _=False, stop=stop: self.chosen.emit(stop))
            line, place = plan.eyes.index(stop.eye), angles_deg.index(stop.angle_deg)
            self._grid.addWidget(cell, line + 1, place + 1)
