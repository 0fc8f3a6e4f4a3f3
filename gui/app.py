"""Starting the console."""

import ctypes
import gc
import platform
import signal
import sys
from contextlib import closing
from pathlib import Path

import cv2
from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QApplication

from capture.plan import Plan
from capture.station.station import Station
from capture.study.folder import Study
from gui.widgets.theme import apply_theme
from gui.widgets.worker import Worker
from gui.window import ConsoleWindow
from rig.signals import halting_on_signals

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


def new_application() -> QApplication:
    # glibc gives each thread a heap that keeps its freed frames, so memory would creep up with
    # every session. The limit has to be set before Qt starts threads.
    if platform.libc_ver()[0] == "glibc":
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_ARENA_MAX, 1)
        # The one heap keeps a stop's memory for the next. Asking the system for it again would
        # stall the window, because the writer holds the interpreter's lock meanwhile.
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 256 << 20)
    return QApplication(["irisrig"])


def open_console(app: QApplication, station: Station, study: Study, plan: Plan) -> ConsoleWindow:
    # The window's thread, and so Stop, waits this long for the interpreter at every call.
    sys.setswitchinterval(0.0005)
    # Or each picture would wait for helper threads, which a busy computer is slow to run.
    cv2.setNumThreads(1)
    apply_theme(app)
    window = ConsoleWindow(station, study, plan)
    window.resize(app.primaryScreen().availableSize())
    window.showMaximized()

    def freeze_once_loaded() -> None:
        """Walking the libraries' objects would stall the window at every full collection."""
        if window.control.snapshot.rig_is_ready:
            window.control.changed.disconnect(freeze_once_loaded)
            gc.freeze()

    gc.freeze()
    window.control.changed.connect(freeze_once_loaded)
    return window


def run_image_viewer(manifest: Path) -> None:
    """A window with a manifest's images, to view and correct them. It needs no rig or study."""
    from gui.study.manifest_page import ManifestPage

    app = new_application()
    apply_theme(app)
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Python's handler would wait for Qt's loop
    with closing(Worker("desk")) as worker:
        page = ManifestPage(worker)
        page.back.hide()
        page.open(manifest)
        page.resize(app.primaryScreen().availableSize())
        page.showMaximized()
        app.exec()


def run_console(station: Station, study: Study, plan: Plan) -> bool:
    """Returns when the window is closed: true if a signal closed it."""
    app = new_application()
    window = open_console(app, station, study, plan)
    signals: list[bool] = []

    def interrupt() -> None:
        window.control.stop()
        signals.append(True)
        QTimer.singleShot(0, app.quit)

    def fail_safely(*error: object) -> None:
        window.control.stop()
        report(*error)  # type: ignore[arg-type]

    report, sys.excepthook = sys.excepthook, fail_safely
    with halting_on_signals(station.rig.arm, interrupt):
        app.exec()
        window.shut_down()
    return bool(signals)
