"""Blocking work, kept off the window's thread."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor

from PySide6.QtCore import QObject, Qt, Signal

from capture.flow.flow import EXPECTED_ERRORS
from rig.errors import CancelledError


class Worker(QObject):
    """Runs jobs in order on one thread, and answers on the window's."""

    _posted = Signal(object)

    def __init__(self, name: str) -> None:
        super().__init__()
        self.closed = False
        self._may_start = threading.Event()
        self._may_start.set()
        self._thread = ThreadPoolExecutor(1, name)
        self._posted.connect(self._deliver, Qt.ConnectionType.QueuedConnection)

    def run[T](
        self,
        job: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[Exception], object],
        *,
        saves: bool = False,
    ) -> None:
        """A job that `saves` the operator's work runs even if the window closes first."""

        def work() -> None:
            self._may_start.wait()
            if self.closed and not saves:
                return
            try:
                result = job()
            except Exception as error:
                if not isinstance(error, EXPECTED_ERRORS):
                    logging.getLogger(__name__).exception("A job of the console failed")
                self.post(lambda error=error: failed(error))  # type: ignore[misc]
            else:
                self.post(lambda: done(result))

        self._thread.submit(work)

    def hold(self, held: bool) -> None:
        """While held, no further job starts."""
        if held and not self.closed:
            self._may_start.clear()
        else:
            self._may_start.set()

    def post(self, call: Callable[[], object]) -> None:
        """From any thread: have the window's thread make this call."""
        self._posted.emit(call)

    def close(self) -> None:
        """Wait for the running job and any saves. No answer is delivered after this."""
        self.closed = True
        self.hold(False)
        self._thread.shutdown()

    def _deliver(self, call: Callable[[], object]) -> None:
        if not self.closed:
            call()


class Latest:
    """For a view that shows one thing: a newer request makes the older ones pointless."""

    def __init__(self, worker: Worker, failed: Callable[[Exception], object]) -> None:
        self.worker = worker
        self._failed = failed
        self._requests = 0

    def run[T](self, job: Callable[[], T], done: Callable[[T], object]) -> None:
        self._requests += 1
        mine = self._requests

        def unless_replaced() -> T:
            if mine != self._requests:
                raise CancelledError
            return job()

        self.worker.run(
            unless_replaced,
            lambda result: mine == self._requests and done(result),
            lambda error: mine == self._requests and self._failed(error),
        )
