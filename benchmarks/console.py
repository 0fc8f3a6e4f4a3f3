"""The console in a window of 1366x768. Without a display, set QT_QPA_PLATFORM=offscreen."""

import os
import resource
import subprocess
import sys
import tempfile
import time
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Annotated

import numpy as np
import psutil
import typer
from PySide6.QtCore import Qt, QTimer

from capture.connect import make_station
from capture.plan import Plan
from capture.station.station import Station
from capture.study.amend.withdraw import withdraw
from capture.study.folder import Study
from capture.study.simulate import Simulation
from gui.app import new_application, open_console
from gui.session.eye_view import EyeView
from rig.profile import SIMULATED_PROFILE
from tests.gui.operator import Operator, wait
from tests.standins.bench import Bench

app = typer.Typer(add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False)

Busy = Annotated[int, typer.Option(help="Other processes that each fill a core meanwhile.")]

_TICK_MS = 5
_UNTIL_FIRST_PAINT = """
import os, sys
from gui.session.eye_view import EyeView
EyeView.paintEvent = lambda *_: os._exit(0)
from cli.gui import app
app(sys.argv[1:])
"""


@contextmanager
def console(station: Station, study: Study) -> Iterator[Operator]:
    window = open_console(new_application(), station, study, Plan())
    window.showNormal()
    window.resize(1366, 768)
    window.activateWindow()  # there may be no window manager to do it
    try:
        yield Operator(window, patience_s=600)
    finally:
        window.close()


@contextmanager
def busy_cores(count: int) -> Iterator[None]:
    spinners = [subprocess.Popen([sys.executable, "-c", "while True: pass"]) for _ in range(count)]
    try:
        yield
    finally:
        for spinner in spinners:
            spinner.kill()
            spinner.wait()


@app.command()
def picture(out: Path = Path("docs/console.png")) -> None:
    """The manual's picture: a simulated session, just before it is finished."""
    with tempfile.TemporaryDirectory() as folder:
        study = Study.for_capture(Path(folder, "pilot"), simulated=True)
        station = make_station(SIMULATED_PROFILE, simulate=True, fast=True, preview=True)
        with console(station, study) as operator:
            station.rig.scene.natural_blinks = False
            operator.choose("Continue")
            operator.start("s042")
            operator.sweep()
            operator.choose("Go on to the right eye")
            operator.sweep()
            for _ in range(2):
                operator.until_idle()
                operator.click(operator.page.table.jogs[-10])
            operator.click(operator.page.cameras["moving"].zoom)
            wait(8)  # for the focus traces to fill
            operator.window.grab().save(str(out))


@app.command()
def start(runs: int = 5) -> None:
    """From launching rig-gui to its window's first paint."""
    times_s = []
    with tempfile.TemporaryDirectory() as folder:
        command = [sys.executable, "-c", _UNTIL_FIRST_PAINT, "--simulate", "--study", folder]
        for _ in range(runs):
            began_s = time.perf_counter()
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
            times_s.append(time.perf_counter() - began_s)
    print(f"Window after {np.median(times_s):.2f} s (median of {runs}; worst {max(times_s):.2f} s)")


@app.command()
def sweep(
    minutes: Annotated[float, typer.Option(help="Begin further sessions until then.")] = 0,
    busy: Busy = 0,
) -> None:
    """Full-size simulated two-eye sessions in real time: preview rate, stalls and memory."""
    painted, last_pixels, paint = Counter(), {}, EyeView.paintEvent

    def counting_paint(view, event):
        paint(view, event)
        painted[view] += view._pixels is not last_pixels.get(view)
        last_pixels[view] = view._pixels

    EyeView.paintEvent = counting_paint
    station, ticks_s = make_station(SIMULATED_PROFILE, simulate=True, preview=True), []
    with tempfile.TemporaryDirectory() as folder:
        study = Study.for_capture(Path(folder), simulated=True)
        with busy_cores(busy), console(station, study) as operator:
            operator.choose("Continue")
            timer = QTimer(interval=_TICK_MS, timerType=Qt.TimerType.PreciseTimer)
            timer.timeout.connect(lambda: ticks_s.append(time.perf_counter()))
            timer.start()
            began_s = time.perf_counter()
            for number in count(1):
                ticks_s.clear()
                operator.start(f"s{number}")
                rates, stalls_ms = [], []
                for leave in ("Go on to the right eye", "Finish the session"):
                    operator.sweep()
                    painted.clear()
                    first_tick, from_s = len(ticks_s), time.perf_counter()
                    operator.until(lambda: not operator.snapshot.current.stops_to_take())
                    rates += [n / (time.perf_counter() - from_s) for n in painted.values()]
                    stalls_ms.append(1000 * np.diff(ticks_s[first_tick:]).max())
                    operator.choose(leave)
                operator.choose("Next volunteer")
                operator.until_idle()
                gaps_ms = 1000 * np.diff(ticks_s)
                elapsed_min = (time.perf_counter() - began_s) / 60
                print(
                    f"{elapsed_min:5.1f} min: slowest preview {min(rates):.1f} frames/s; "
                    f"longest stall {max(stalls_ms):.0f} ms in sweeps, "
                    f"{gaps_ms.max():.0f} ms in all "
                    f"({np.sum(gaps_ms > 50)} over 50 ms); "
                    f"memory {psutil.Process().memory_info().rss / 1e6:.0f} MB, "
                    f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6:.0f} MB; "
                    f"load {psutil.getloadavg()[0]:.1f} on {os.cpu_count()} cores",
                    flush=True,
                )
                withdraw(study, f"s{number}")  # or a long run would fill the disk
                if elapsed_min >= minutes:
                    break


@app.command()
def stop(presses: int = 20, busy: Busy = 0) -> None:
    """From when Esc is due, in a sweep on the real drivers, to the brake byte at the port."""
    delays_ms = []
    with tempfile.TemporaryDirectory() as folder, Bench(folder, cameras={}, table={}) as bench:
        study = Study.for_capture(Path(folder, "study"), simulated=False)
        station = make_station(bench.profile, simulate=False, preview=True)
        with busy_cores(busy), console(station, study) as operator:
            operator.choose("Continue")
            operator.until_idle()
            operator.step.chair_is_empty.click()
            operator.choose("Set zero here")
            study.record_consent("s1", "stand-in")
            operator.start("s1")
            # The stand-ins show no eye, so the cameras cannot confirm the zero.
            operator.choose("The volunteer is seated", "The arm is on its", "Sweep without")
            random = np.random.default_rng(0)
            while len(delays_ms) < presses:
                # Soon after the arm starts, so that every press falls in its way to the first stop.
                stood_deg = bench.true_angle_deg
                operator.until(lambda stood_deg=stood_deg: bench.true_angle_deg != stood_deg)
                after_s = round(random.uniform(0.03, 0.15), 3)
                due_s = time.perf_counter() + after_s  # so that a busy event loop counts
                wait(after_s)
                operator.press(Qt.Key.Key_Escape)
                operator.reads("Stopped")
                # Between moves there is nothing to brake.
                brakes_s = [time_s for time_s in bench.brake_times_s() if time_s > due_s - 0.002]
                delays_ms += [1000 * (time_s - due_s) for time_s in brakes_s[:1]]
                operator.choose("Resume")
    print(f"Stop at the port: median {np.median(delays_ms):.1f} ms, worst {max(delays_ms):.1f} ms")


@app.command(name="list")
def list_study(subjects: int = 1000) -> None:
    """Listing a large study, in the console and with rig-study status."""
    with tempfile.TemporaryDirectory() as folder:
        study = Study.for_capture(Path(folder), simulated=True)
        small = SIMULATED_PROFILE.with_cameras(width_px=320, height_px=256)
        Simulation(study, Plan(frames=1, cameras=("moving",)), small).run(1)
        # Listing reads no frames, so the other subjects are links to the one simulated session.
        [files], [entry] = study.all_sessions(), study.ledger.entries()
        outcome = {key: entry[key] for key in ("bytes", "sha256", "date", "planned", "good")}
        for subject in (f"t{number}" for number in range(1, subjects)):
            study.subject_folder(subject).mkdir()
            (study.subject_folder(subject) / f"{subject}-v001.h5").hardlink_to(files.file)
            study.ledger.add("session", subject=subject, session=f"{subject}-v001", **outcome)

        began_s = time.perf_counter()
        command = [
            sys.executable,
            "-c",
            "from cli.study.command import app; app()",
            "status",
            folder,
        ]
        subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        print(f"rig-study status, {subjects} subjects: {time.perf_counter() - began_s:.2f} s")
        with console(make_station(SIMULATED_PROFILE, simulate=True, preview=True), study) as user:
            user.until_idle()
            began_s = time.perf_counter()
            user.press(Qt.Key.Key_2, Qt.KeyboardModifier.ControlModifier)
            user.until(lambda: user.window.study_page.subjects.topLevelItemCount() == subjects)
            print(f"The console's Study tab: {time.perf_counter() - began_s:.2f} s")


if __name__ == "__main__":
    app()
