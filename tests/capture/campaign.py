"""One seeded run of the fault campaign: break rig-capture at random, resume it, audit the disk.

The truth comes from beneath the drivers: each frame is stamped with its camera's serial number
and the table's true angle, and bears the mark of the eye that the operator had seated. The
stand-in table knows how far its arm ever swung, and its controller whether the lamp is lit.
"""

import functools
import os
import random
import re
import shutil
import signal
import time
from collections import Counter
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field

import h5py
import tomlkit

from capture.plan import Plan, Stop
from capture.session import has_begun, open_session
from capture.study.folder import Study
from capture.study.verify import verify
from rig.sim import Lens, render_view, simulated_eye
from tests.capture.terminal import EYE_MARKS, HangError, Terminal
from tests.standins.bench import (
    MEASURED_LIGHT,
    PATIENT_RATE,
    QUICK_TABLE,
    SMALL_FRAMES,
    SWITCH_DEG,
    Bench,
)
from tests.standins.ueye import HEIGHT, SERIALS, WIDTH, read_stamp

SMALL_PLAN = Plan(angles_deg=(-10, 0, 10), frames=2, settle_s=0.01, retakes=0)
WIDE_PLAN = SMALL_PLAN.changed(angles_deg=(-50, 0, 50))  # a wrong zero takes it to an end stop
EYE_FRAMES = SMALL_FRAMES | {"width_px": 400, "height_px": 300}
FULL_PLAN = Plan(settle_s=0.05, retakes=0)
ANGLE_TOLERANCE_DEG = 0.06  # a step of the stand-in table is 0.05°, and its backlash 0.3°
STAMP_LAG_DEG = 0.2  # the stand-in notes a moving arm's angle only every few milliseconds

# The exit status if the fault ends the program, and the words that must then name the cause.
FAULTS = {
    "kill": (-9, ""),
    "ctrl-c": (130, "Interrupted"),
    "terminate": (130, "Interrupted"),
    "full disk": (1, "is full|No space left|File too large"),
    "unplugged camera": (1, "camera .*unplugged"),
    "frozen camera": (1, "frozen"),
    "lost frame": (1, "lost a frame|stalled"),
    "controller reset": (1, "reboot|reset|restart"),
    "serial garbage": (1, "garbled|garbage|noise"),
    "unplugged table": (1, "unplugged|no such port|cable"),
    "cut wire": (1, "end stop"),
    "cut wire at start": (1, "end stop"),
    "arm on an end stop": (0, ""),  # the operator backs it off
    "wrong zero": (0, ""),  # the cameras show it, and the operator sets it again
    "unseen wrong zero": (1, "end stop"),  # the cameras find no eye, so the end stop must act
}
WRONG_ZEROS = {"wrong zero", "unseen wrong zero"}
FAULTS_AT_START = WRONG_ZEROS | {"cut wire at start", "arm on an end stop"}
MERGE_FAULTS = ("kill", "ctrl-c", "full disk")


@dataclass
class Outcome:
    seed: int
    faults: Counter = field(default_factory=Counter)  # (fault, when, whether it ended the program)
    saved_stops: int = 0
    audited_frames: int = 0
    failures: list = field(default_factory=list)  # (kind, details)


@functools.cache
def _eye_picture():
    lens = Lens(EYE_FRAMES["width_px"], EYE_FRAMES["height_px"], px_per_mm=11)
    return render_view(simulated_eye("s1", "left"), camera=lens).image


class _Operator(Terminal):
    """Also backs the arm off, and can take the wrong angle for the 0° mark, once."""

    mistaken_deg = 0.0
    eye_is_visible = False

    def _answer(self, prompt):
        bench = self.bench
        if "these words:" in prompt and "back off" in prompt:
            return "right" if bench.true_angle_deg > 0 else "left"
        if "on the 0° mark:" in prompt:
            bench.put_arm_at(self.mistaken_deg)
            self.mistaken_deg = 0.0
            self._show_fixed_view(is_clear=abs(bench.true_angle_deg) > 5 and self.eye_is_visible)
            return "zero"
        return super()._answer(prompt)

    def _show_fixed_view(self, is_clear):
        scene = self.bench.lit_scene("fixed")
        scene[:] = self.bench.lit_scene("moving")  # noise, in which no eye is found
        if is_clear:
            height, width = _eye_picture().shape
            top, left = (HEIGHT - height) // 2, (WIDTH - width) // 2
            scene[top : top + height, left : left + width] = _eye_picture()


class Run:
    """`small_disk` is a small file system of the campaign's own, which it really fills.

    Without one, a limit on the size of files makes the program's writes fail instead.
    """

    def __init__(self, seed, folder, *, full_size=False, small_disk=None):
        self.outcome = Outcome(seed)
        self._random = random.Random(seed)
        self._folder = folder / f"run-{seed}"
        self._study = (small_disk or folder) / f"study-{seed}"
        self._small_disk = small_disk
        self._plan = FULL_PLAN if full_size else SMALL_PLAN
        self._cameras = {} if full_size else SMALL_FRAMES
        self._stop_s, self._merge_s = (0.6, 1.5) if full_size else (0.1, 0.03)
        self._session = self._study / "subjects" / "s1" / "s1-v001.h5"
        self._parts = self._session.with_suffix(".parts")
        self._reported = {}  # stop: its frames' checksums when first seen

    def go(self, faults=None):
        """`faults` has a (fault, in the merge?) for each start of the program, or is drawn."""
        draw = self._random
        if faults is None:
            faults = [(draw.choice(list(FAULTS)), False) for _ in range(draw.randint(1, 2))]
            faults += [(draw.choice(MERGE_FAULTS), True)] * (draw.random() < 0.5)
        table = QUICK_TABLE
        if WRONG_ZEROS & {fault for fault, _ in faults}:
            faults = sorted(faults, key=lambda each: each[0] != "unseen wrong zero")
            self._plan, self._cameras = WIDE_PLAN, EYE_FRAMES
        elif draw.random() < 0.25:
            table = QUICK_TABLE | {"home_deg": draw.choice([-58, 58]), "steps_per_deg": 10}
        elif draw.random() < 0.3 and self._plan is SMALL_PLAN:
            self._plan = SMALL_PLAN.changed(continuous=True)
            table = QUICK_TABLE | {"speed_deg_per_s": 20}
        light = MEASURED_LIGHT | {"switched": draw.random() < 0.5}
        self._folder.mkdir()
        plan = self._folder / "plan.toml"
        plan.write_text(tomlkit.dumps(self._plan.model_dump()), encoding="utf-8")
        self._arguments = ["--subject", "s1", "--study", self._study, "--plan", plan]
        controller = draw.choice(["grbl", "vxm"])
        pairing = draw.choice(["software", "cable", "free_run"])
        if pairing == "free_run":
            self._cameras = self._cameras | PATIENT_RATE
        try:
            rig = {"pairing": pairing, "cameras": self._cameras, "table": table, "light": light}
            with Bench(self._folder, controller, **rig) as bench:
                for fault, in_merge in [*faults, (None, False)]:
                    if self._sit(bench, fault, in_merge) == 0:
                        break
            if bench.farthest_deg > SWITCH_DEG:
                self._fail("past an end stop", f"{bench.farthest_deg:g}°")
            self._audit_finished()
        except HangError as hang:
            self._fail("hang", hang)
        finally:
            shutil.rmtree(self._folder)
            shutil.rmtree(self._study, ignore_errors=True)
        return self.outcome

    def _sit(self, bench, fault, in_merge):
        option = ["--resume"] if has_begun(self._session) else ["--consent", "form 1"]
        if fault in FAULTS_AT_START:
            while bench.axis.moving:  # a killed program leaves its last move running
                time.sleep(0.005)
        if fault == "cut wire at start":
            bench.port.hold_open(self._random.choice([-1, 1]))
        elif fault == "arm on an end stop":
            bench.put_arm_at(self._random.choice([-1, 1]) * SWITCH_DEG)
        with _Operator(bench, self._arguments + option) as terminal:
            if fault in FAULTS_AT_START:
                status = self._start_badly(terminal, fault)
                self.outcome.faults[fault, "start", status != 0] += 1
            elif fault and self._wait_for_moment(terminal, fault, in_merge):
                with self._injected(fault, bench, terminal.process.pid, in_merge):
                    status = terminal.wait()
                self.outcome.faults[fault, "merge" if in_merge else "sweep", status != 0] += 1
            else:
                fault, status = None, terminal.wait()
        expected, cause = FAULTS.get(fault, (0, ""))
        if fault == "terminate" and status == -signal.SIGTERM and not self._parts.exists():
            expected, cause = status, ""  # the session and the rig were closed by then
        named = status == expected and re.search(cause, terminal.stderr)
        if "Traceback" in terminal.stderr or not (status == 0 or named):
            self._fail("unexplained exit", f"{fault}: status {status}: {terminal.stderr[-900:]}")
        if bench.controller.lamp_on and status != -9 and fault != "unplugged table":
            self._fail("lamp left on", fault)
        self._audit([Stop(e["eye"], e["angle_deg"]) for e in terminal.named("stop_saved")])
        return status

    def _start_badly(self, operator, fault):
        if fault in WRONG_ZEROS:
            # Unseen, only a mistake that sends the first move into an end stop can be noticed.
            operator.eye_is_visible = fault == "wrong zero"
            side = self._random.choice([-1, 1]) if operator.eye_is_visible else -1
            operator.mistaken_deg = side * self._random.randint(11, 50)
        status = operator.wait()
        operator.bench.port.hold_open()
        return status

    def _wait_for_moment(self, terminal, fault, in_merge):
        if not terminal.serve_until(lambda: terminal.named("session_started")):
            return False
        [started] = terminal.named("session_started")
        self._stops_left = started["stops"] - started["saved_stops"]
        if fault == "full disk":
            return True  # the room that is left chooses the moment
        if in_merge:
            draft = f".{self._session.name}.*"
            ready = terminal.serve_until(lambda: any(self._session.parent.glob(draft)))
        else:
            count = self._random.randrange(max(self._stops_left, 1))
            ready = terminal.serve_until(lambda: len(terminal.named("stop_saved")) >= count)
        due_s = time.perf_counter() + self._random.uniform(
            0, self._merge_s if in_merge else self._stop_s
        )
        return ready and terminal.serve_until(lambda: time.perf_counter() >= due_s)

    @contextmanager
    def _injected(self, fault, bench, pid, in_merge):
        camera = bench.cameras[self._random.choice(list(SERIALS))]
        signals = {"kill": signal.SIGKILL, "ctrl-c": signal.SIGINT, "terminate": signal.SIGTERM}
        with suppress(ProcessLookupError):
            match fault:
                case "kill" | "ctrl-c" | "terminate":
                    os.kill(pid, signals[fault])
                case "full disk":
                    self._fill_disk(bench, pid, in_merge)
                case "unplugged camera":
                    camera.unplugged = 1
                case "frozen camera":
                    camera.frozen = 1
                case "lost frame":
                    camera.frames_to_lose = 1
                case "controller reset":
                    bench.port.reboot()
                case "serial garbage":
                    bench.port.garble(self._random.randbytes(12) + b"\xfe\r\n")
                case "unplugged table":
                    bench.port.unplug()
                case "cut wire":
                    bench.port.hold_open(self._random.choice([-1, 1]))
        try:
            yield
        finally:
            camera.unplugged = camera.frozen = camera.frames_to_lose = 0
            bench.port.plug_in()
            bench.port.hold_open()
            (self._study / "ballast").unlink(missing_ok=True)

    def _fill_disk(self, bench, pid, in_merge):
        import resource

        camera = bench.profile.cameras.moving
        stop_bytes = 2 * self._plan.frames * camera.width_px * camera.height_px
        share = self._random.random()
        merge_bytes = share * len(self._plan.stops) * stop_bytes
        if self._small_disk:
            sweep_bytes = self._stops_left * (stop_bytes + 30_000)
            room = sweep_bytes + merge_bytes if in_merge else share * sweep_bytes
            with (self._study / "ballast").open("wb") as ballast, suppress(OSError):
                free = shutil.disk_usage(self._small_disk).free
                os.posix_fallocate(ballast.fileno(), 0, free - int(room))
        else:
            limit = int(max(merge_bytes, stop_bytes + 30_000) if in_merge else share * stop_bytes)
            resource.prlimit(pid, resource.RLIMIT_FSIZE, (limit, limit))

    def _audit(self, newly_reported):
        takes = open_session(self._session).takes if has_begun(self._session) else {}
        for stop in newly_reported:
            if stop in self._reported:
                self._fail("repeated stop", stop)
            self._reported[stop] = _checksums(takes.get(stop))
        for stop, checksums in self._reported.items():
            if not checksums or checksums != _checksums(takes.get(stop)):
                self._fail("lost stop", stop)
        self.outcome.saved_stops = len(self._reported)

    def _audit_finished(self):
        left = {path.name for path in self._session.parent.iterdir()} - {"cache", "consent.json"}
        left.discard(self._session.with_suffix(".lock").name)  # empty; a kill can leave it
        if left != {self._session.name}:
            self._fail("unfinished", sorted(left))
            return
        for problem in verify(Study.open(self._study)).problems:
            self._fail("lost stop", problem)
        with h5py.File(self._session) as file:  # as a researcher would, without our reader
            if len(file["takes"]) != len(self._plan.stops):
                self._fail("repeated stop", f"{len(file['takes'])} takes")
            for stop in self._plan.stops:
                for role in SERIALS:
                    self._audit_burst(file[f"{stop.eye}/{stop.angle_deg:g}/{role}"], stop, role)

    def _audit_burst(self, burst, stop, role):
        if len(burst["pixels"]) != self._plan.frames:
            self._fail("lost stop", f"{stop} has {len(burst['pixels'])} frames")
        for index, (pixels, counter) in enumerate(
            zip(burst["pixels"], burst["counter"], strict=True)
        ):
            stamp = read_stamp(pixels)
            mark = pixels[pixels.shape[0] // 2, pixels.shape[1] // 2]
            off_deg = max(abs(angle - stop.angle_deg) for angle in (stamp.start_deg, stamp.end_deg))
            if self._plan.continuous and "angle_deg" in burst:
                off_deg = abs((stamp.start_deg + stamp.end_deg) / 2 - burst["angle_deg"][index])
                off_deg -= burst["angle_uncertainty_deg"][index] + STAMP_LAG_DEG
            truth = stamp.serial, stamp.counter, mark
            if off_deg > ANGLE_TOLERANCE_DEG or truth != (
                SERIALS[role],
                counter,
                EYE_MARKS[stop.eye],
            ):
                self._fail("mislabelled frame", f"{stop}, {role}: {stamp}, mark {mark}")
            self.outcome.audited_frames += 1

    def _fail(self, kind, details):
        self.outcome.failures.append((kind, str(details)))


def _checksums(take):
    return take and [frame.sha256 for burst in take.bursts.values() for frame in burst.frames]
