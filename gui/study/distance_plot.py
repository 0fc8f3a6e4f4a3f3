"""Each angle's distance to the same eye's frontal view."""

from typing import TYPE_CHECKING

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import Qt
from PySide6.QtWidgets import QSizePolicy, QWidget

from capture.plan import EYES
from gui.widgets import theme
from gui.widgets.theme import Label, column, still_plot

if TYPE_CHECKING:
    from capture.study.review.findings import Findings

_LOOKS = {"left": (theme.ACCENT, "o"), "right": (theme.GOOD, "s")}


class DistancePlot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self._findings: Findings | None = None
        self._caption = Label("", "small", "muted", wrap=True)
        self._plot = plot = still_plot()
        plot.setMinimumHeight(120)
        plot.setSizePolicy(QSizePolicy.Policy.Ignored, QSizePolicy.Policy.Ignored)
        plot.setYRange(0, 0.58, padding=0)
        plot.getAxis("left").setTickSpacing(0.2, 0.1)
        plot.getAxis("left").setStyle(maxTextLevel=0)
        plot.getAxis("bottom").setTicks([[(a, f"{a}°") for a in range(-75, 76, 25)]])
        self._legend = plot.addLegend(offset=(-4, 1), colCount=2, labelTextSize="8pt")
        self._curves = {
            eye: plot.plot(
                pen=colour,
                symbol=symbol,
                symbolSize=6,
                symbolPen=None,
                symbolBrush=colour,
                antialias=True,
                connect="finite",
            )
            for eye, (colour, symbol) in _LOOKS.items()
        }
        pen = pg.mkPen(theme.MUTED, style=Qt.PenStyle.DashLine)
        self._threshold = plot.addLine(y=0, pen=pen)
        self.setMaximumHeight(360)
        self.setLayout(column((plot, 1), self._caption, spacing=3))

    def show_findings(self, findings: Findings | None) -> None:
        self.setVisible(findings is not None)
        if findings is None or findings is self._findings:
            return
        self._findings = findings
        self._legend.clear()
        for eye in EYES:
            by_angle = findings.distances.get(eye, {})
            angles_deg = sorted(angle for angle in by_angle if by_angle[angle] is not None)
            self._curves[eye].setData(angles_deg, np.array([by_angle[a] for a in angles_deg]))
            if angles_deg:
                self._legend.addItem(self._curves[eye], eye)
        every = [0, *(angle for each in findings.distances.values() for angle in each)]
        self._plot.setXRange(min(every) - 5, max(every) + 5, padding=0)
        self._threshold.setValue(findings.threshold)
        self._caption.setText(
            "Distance to frontal; a match lies below the line. "
            f"Frontalizer: {findings.frontalizer}."
        )
