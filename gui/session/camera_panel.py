"""One camera: its picture, focus, histogram and exposure."""

from collections import deque

import numpy as np
import pyqtgraph as pg
from PySide6.QtCore import QSignalBlocker, Qt
from PySide6.QtWidgets import QSlider

from capture.station.auto_exposure import longest_exposure_ms
from capture.station.station import Station
from capture.station.watch import READINGS_PER_S, Reading, Watch
from gui.session.eye_view import EyeView
from gui.widgets import theme
from gui.widgets.theme import Card, Label, button, column, row, still_plot
from processing.geometry import Floats
from rig.camera import CameraRole, Frame

_HISTORY = 12 * READINGS_PER_S
_STEADY_READINGS = 4
_STEPS_PER_MS = 10


class CameraPanel(Card):
    def __init__(self, role: CameraRole, station: Station, watch: Watch) -> None:
        super().__init__()
        self._role, self._station, self._watch = role, station, watch
        self._frame: Frame | None = None
        self._reading: Reading | None = None
        self._history: deque[float] = deque(maxlen=_HISTORY)
        self._peak = 0.0

        self.view = EyeView(simulated=station.rig.simulated)
        self.zoom = button("Zoom on eye", self._apply_zoom, key="F2" if role == "fixed" else "F3")
        self.zoom.setCheckable(True)
        self.sharpness, self.peak = Label("-", "number"), Label("", "small", "muted")
        self.sharpness.setFixedSize(84, 30)
        self.peak.setFixedSize(84, 14)
        focus_plot, histogram_plot = _strip_chart(_HISTORY, 1.15), _strip_chart(256, 1)
        self._trace = pg.PlotCurveItem(pen=pg.mkPen(theme.ACCENT))
        peak_line = pg.InfiniteLine(1, 0, pg.mkPen(theme.WARNING, dash=[4, 4]))
        self._bars = pg.PlotCurveItem(pen=None, fillLevel=0, brush=theme.MUTED)
        focus_plot.addItem(self._trace)
        focus_plot.addItem(peak_line)
        histogram_plot.addItem(self._bars)
        histogram_plot.setToolTip(
            "Histogram of grey levels. Clipped pixels are red in the picture."
        )

        self.exposure, self.gain = self._slider(1), self._slider(0)
        self._exposure_text, self._gain_text = Label(), Label()
        self._exposure_text.setFixedWidth(118)
        self._gain_text.setFixedWidth(72)
        self.auto = button("Auto", self._apply_auto)
        self.auto.setCheckable(True)
        self.auto.setToolTip("Keep the iris well exposed")
        reset = button("Reset peak", self.reset_peak)
        title = Label(f"{role.capitalize()} camera", "heading")
        focus = column(Label("Sharpness", "small", "muted"), self.sharpness, self.peak, spacing=0)
        exposure = row(
            self._exposure_text, (self.exposure, 3), self._gain_text, (self.gain, 2), self.auto
        )
        self.fill(
            column(
                row(title, None, reset, self.zoom),
                (self.view, 1),
                row(focus, (focus_plot, 2), (histogram_plot, 1)),
                exposure,
                spacing=6,
            )
        )
        self._enable_controls(False)

    def refresh(self) -> None:
        """Called faster than the frame rate; does nothing unless there is news."""
        stream = self._station.stream
        frame = None if stream.fault else stream.newest.get(self._role)
        if frame is self._frame:
            return
        self._frame = frame
        reading = self._watch.readings.get(self._role)
        self._enable_controls(frame is not None and not self._watch.exposure_is_held)
        if frame is None:
            self.view.show_frame(None, None, "No picture")
            self.sharpness.setText("-")
            return
        found = reading.segmentation if reading else None
        station = self._station
        notice = "No eye in view" if reading and not found else ""
        if station.rig.lamp.state == "off":
            notice = "The lamp is off"
        elif station.is_blocked(self._role, station.rig.arm.last_angle_deg):
            notice = "The moving camera is in the way at this angle"
        self.view.show_frame(frame.pixels, found, notice)
        if reading is self._reading:
            return
        self._reading = reading
        if reading:
            self._show_reading(reading)
            self._show_exposure()
        else:
            self._show_no_reading()

    def reset_peak(self) -> None:
        self._peak = 0.0

    def _show_reading(self, reading: Reading) -> None:
        self._history.append(reading.sharpness)
        history = np.array(self._history)
        if reading.segmentation:  # only a steady value: the lashes of a blink score high
            self._peak = max(self._peak, history[-_STEADY_READINGS:].min())
        self.sharpness.setText(f"{reading.sharpness:.1f}")
        self.peak.setText(f"peak {self._peak:.1f}")
        share_of_peak = _power(history) / _power(np.array(self._peak or 50.0))
        self._trace.setData(np.arange(_HISTORY)[-len(history) :], share_of_peak.clip(max=1.15))
        heights = np.sqrt(reading.histogram / reading.histogram.max())
        self._bars.setData(np.linspace(0, 256, len(heights)), heights)

    def _show_no_reading(self) -> None:
        self._history.clear()
        self.sharpness.setText("-")
        self._trace.clear()
        self._bars.clear()

    def _show_exposure(self) -> None:
        """As the camera reads them back."""
        settings = self._station.rig.cameras[self._role].settings
        self._exposure_text.setText(f"Exposure {settings.exposure_ms:.1f} ms")
        self._gain_text.setText(f"Gain {settings.gain_percent}%")
        steps = round(settings.exposure_ms * _STEPS_PER_MS)
        longest = max(round(longest_exposure_ms(settings) * _STEPS_PER_MS), steps)
        for slider, value, maximum in (
            (self.exposure, steps, longest),
            (self.gain, settings.gain_percent, 100),
        ):
            if not slider.isSliderDown():
                with QSignalBlocker(slider):
                    slider.setMaximum(maximum)
                    slider.setValue(value)

    def _slider(self, minimum: int) -> QSlider:
        slider = QSlider(Qt.Orientation.Horizontal)
        slider.setMinimum(minimum)
        slider.valueChanged.connect(self._apply_sliders)
        return slider

    def _enable_controls(self, enabled: bool) -> None:
        for control in (self.exposure, self.gain, self.auto):
            control.setEnabled(enabled)

    def _apply_sliders(self) -> None:
        self.auto.setChecked(False)
        self._apply_auto()
        exposure_ms = self.exposure.value() / _STEPS_PER_MS
        self._watch.set_exposure(self._role, exposure_ms, self.gain.value())

    def _apply_auto(self) -> None:
        if self.auto.isChecked():
            self._watch.auto_exposed.add(self._role)
        else:
            self._watch.auto_exposed.discard(self._role)

    def _apply_zoom(self) -> None:
        self.view.zoomed = self.zoom.isChecked()


def _power(sharpness: Floats) -> Floats:
    """Undoes the score's flattening near 100, which would hide the last turn of the ring."""
    return np.sqrt(sharpness / np.maximum(100 - sharpness, 1e-3))


def _strip_chart(width: float, height: float) -> pg.PlotWidget:
    plot = still_plot()
    plot.hideAxis("left")
    plot.hideAxis("bottom")
    plot.setRange(xRange=(0, width), yRange=(0, 1.04 * height), padding=0)
    plot.setFixedHeight(58)
    return plot
