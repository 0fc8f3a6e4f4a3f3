"""A serial table's move on a thread of its own, so that its reports never hold up a frame."""

import threading
from collections.abc import Callable, Sequence

from rig.table import PositionReport

OnReport = Callable[[PositionReport], None]


class SerialGlide:
    """A `Glide` on a serial table. Its waits need no deadline, since the move has one."""

    def __init__(self, move: Callable[[OnReport, Callable[[], None]], None]) -> None:
        """Run `move(on_report, on_start)`, and return once it has started or failed."""
        self._reports: list[PositionReport] = []
        self._changed = threading.Condition()
        self._has_started = self._is_over = False
        self._fault: BaseException | None = None
        self._thread = threading.Thread(target=self._run, args=[move], name="glide")
        self._thread.start()
        with self._changed:
            self._changed.wait_for(lambda: self._has_started or self._is_over)
        if not self._has_started:
            self.wait()

    def reports(self, until_s: float) -> Sequence[PositionReport]:
        def is_covered() -> bool:
            return self._reports[-1].earliest_s >= until_s

        with self._changed:
            self._changed.wait_for(lambda: is_covered() or self._is_over)
            if self._fault and not (is_covered() and until_s > self._reports[0].earliest_s):
                raise self._fault
            return list(self._reports)

    def wait(self) -> None:
        self._thread.join()
        if self._fault:
            raise self._fault

    def _run(self, move: Callable[[OnReport, Callable[[], None]], None]) -> None:
        try:
            move(self._add, self._start)
        except BaseException as fault:  # raised again on the caller's thread
            self._fault = fault
        with self._changed:
            self._is_over = True
            self._changed.notify_all()

    def _add(self, report: PositionReport) -> None:
        with self._changed:
            self._reports.append(report)
            self._changed.notify_all()

    def _start(self) -> None:
        with self._changed:
            self._has_started = True
            self._changed.notify_all()
