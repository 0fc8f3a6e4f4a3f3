"""The window's view of the flow. Snapshots reach it through Qt's queue, never from a worker."""

from PySide6.QtCore import QObject, Qt, Signal

from capture.flow.actions import Action, Resume
from capture.flow.flow import Flow
from capture.flow.state import Snapshot, State
from capture.plan import Plan
from capture.station.station import Station
from capture.station.watch import Watch
from capture.study.folder import Study


class Control(QObject):
    """Used from the window's thread only."""

    changed = Signal()
    _flow_changed = Signal()

    def __init__(self, station: Station, study: Study, plan: Plan) -> None:
        super().__init__()
        self.station, self.study = station, study
        self._is_closed = False
        self.flow = Flow(station, study, plan, self._flow_changed.emit)
        self.snapshot = self.flow.snapshot
        self.watch = Watch(station)
        self._flow_changed.connect(self._take_snapshot, Qt.ConnectionType.QueuedConnection)

    def send(self, action: Action, *, note: str = "") -> bool:
        """False, with nothing done, if the flow has moved on from what the operator clicked on."""
        if action == Resume():
            self.watch.fault = None
        was_sent = self.flow.send_if_still(self.snapshot.state, action, note=note)
        self._take_snapshot()
        return was_sent

    def stop(self) -> None:
        self.flow.stop()

    def notice_faults(self) -> None:
        """A camera can fail while nothing is running."""
        if isinstance(fault := self.station.stream.fault or self.watch.fault, Exception):
            self.flow.report_fault(fault)

    def close(self) -> None:
        self.stop()
        self._is_closed = True
        try:
            self.watch.close()
        finally:
            self.flow.close()

    def _take_snapshot(self) -> None:
        if (snapshot := self.flow.snapshot) is not self.snapshot and not self._is_closed:
            self.snapshot = snapshot
            self.watch.exposure_is_held = snapshot.takes_frames
            self.watch.is_resting = _sweeps_or_reviews(snapshot)
            self.watch.segmenter = snapshot.segmenter
            self.changed.emit()


def _sweeps_or_reviews(snapshot: Snapshot) -> bool:
    if snapshot.state is not State.WORKING or not (current := snapshot.current):
        return False
    return current.is_sweeping or not current.stops_to_take()
