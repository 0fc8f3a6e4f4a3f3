"""The checks of a rig before a volunteer sits down. All faults are reported together."""

import os
import shutil
import tempfile
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from rig.camera import CameraRole, CameraSettings
from rig.errors import (
    CameraError,
    DriverMissingError,
    ProfileError,
    RigBusyError,
    RigError,
    TableError,
)
from rig.light import irradiance_limit_w_per_m2
from rig.profile import RigProfile
from rig.rig import Rig
from rig.table import end_stop_error

Level = Literal["ok", "warning", "fault"]

CONFIRMATION = "Direction and scale"
END_STOPS = "End stops"
LAMP = "Lamp"
DARKENED_SHARE = 0.5  # a picture has gone dark if less than this is left of its mean level

_TIMED_FRAMES = 10
_SLOW_RATE_SHARE = 0.8
_DARK_LEVEL = 20.0  # of 255: a picture this dark shows no lamp
_WRITE_TEST_BYTES = 16_000_000
_NEEDED_BYTES_PER_S = 15e6  # a full-size stop is 26 MB, and one comes about every 1.8 s


@dataclass(frozen=True)
class Finding:
    subject: str
    level: Level
    message: str


@dataclass(frozen=True)
class Preflight:
    findings: tuple[Finding, ...]

    @property
    def faults(self) -> tuple[Finding, ...]:
        return tuple(finding for finding in self.findings if finding.level == "fault")

    @property
    def ok(self) -> bool:
        return not self.faults

    def raise_faults(self) -> None:
        if self.faults:
            lines = "".join(f"\n  {fault.subject}: {fault.message}" for fault in self.faults)
            raise RigError(f"The rig is not ready:{lines}")


def preflight(rig: Rig, folder: Path, needed_bytes: int, cancel: threading.Event) -> Preflight:
    """Open and test every device, without moving the arm. No other thread may use the cameras.

    A switched lamp is lit for a moment, if its irradiance is known to be safe, and is left off.
    """
    try:
        findings = list(_check_devices(rig, cancel))
    except RigBusyError as error:
        findings = [Finding("Rig", "fault", str(error))]
    if not rig.simulated:
        findings += [_check_confirmed(rig.profile), _check_light(rig)]
    if rig.lamp.is_switched and rig.is_open and _may_light(rig):
        findings.append(check_lamp(rig, cancel))
    return Preflight((*findings, *check_disk(folder, needed_bytes)))


def _check_devices(rig: Rig, cancel: threading.Event) -> Iterator[Finding]:
    faults = rig.try_open(cancel)
    missing = next((f for f in faults.values() if isinstance(f, DriverMissingError)), None)
    if missing:
        yield Finding("Camera driver", "fault", str(missing))
    else:
        yield Finding("Camera driver", "ok", f"{_driver_names(rig)}.")
        for role in rig.cameras:
            if role in faults:
                yield Finding(f"{role.capitalize()} camera", "fault", str(faults[role]))
        roles = [role for role in rig.cameras if role not in faults]
        if "moving" in roles or rig.profile.pairing != "cable":
            yield from _check_cameras(rig, roles, cancel)
    if "table" in faults:
        yield Finding("Table", "fault", str(faults["table"]))
    else:
        yield from _check_table(rig)


def _driver_names(rig: Rig) -> str:
    if rig.simulated:
        return "Simulated"
    from rig.drivers.cameras import DRIVER_NAMES

    drivers = {rig.profile.cameras[role].driver for role in rig.cameras}
    return ", ".join(sorted(DRIVER_NAMES[driver] for driver in drivers))


def _check_cameras(rig: Rig, roles: list[CameraRole], cancel: threading.Event) -> Iterator[Finding]:
    """Run the cameras together, as a burst does, since they may share one USB controller."""
    working = {role: rig.cameras[role] for role in roles}
    times_s: dict[CameraRole, list[float]] = {role: [] for role in roles}
    dropped_before = {role: camera.dropped_frames for role, camera in working.items()}
    # The first pair is not timed, since it includes start-up.
    rounds = ["flush"] + ["trigger", "take"] * (1 + _TIMED_FRAMES)
    for action, role in ((action, role) for action in rounds for role in roles):
        if (camera := working.get(role)) is None:
            continue
        try:
            if action == "flush":
                camera.flush()
            elif action == "trigger":
                camera.trigger()
            else:
                timeout_s = 1.0 + 4 / camera.settings.frame_rate_hz
                times_s[role].append(camera.next_frame(timeout_s, cancel).camera_time_s)
        except CameraError as error:
            del working[role]
            rig.close_device(role)
            yield Finding(f"{role.capitalize()} camera", "fault", str(error))
    for role, camera in working.items():
        yield _describe_camera(role, camera.settings)
    if len(working) == len(rig.cameras):
        slowest_s = max(times[-1] - times[1] for times in times_s.values())
        rate_hz = (_TIMED_FRAMES - 1) / max(slowest_s, 1e-6)
        dropped = sum(working[role].dropped_frames - dropped_before[role] for role in roles)
        yield _judge_rate(rig.profile, rate_hz, dropped)


def _describe_camera(role: CameraRole, got: CameraSettings) -> Finding:
    facts = {
        "serial": f"{got.model} {got.serial}",
        "width_px": f"{got.width_px}×{got.height_px}",
        "exposure_ms": f"{got.exposure_ms:.3g} ms",
        "gain_percent": f"gain {got.gain_percent}%",
        "pixel_clock_mhz": f"{got.pixel_clock_mhz} MHz" if got.pixel_clock_mhz else "",
    }
    text = ", ".join(fact for key, fact in facts.items() if fact and key not in got.unsupported)
    subject = f"{role.capitalize()} camera"
    if got.unsupported:
        return Finding(subject, "warning", f"{text}. It cannot set {', '.join(got.unsupported)}.")
    return Finding(subject, "ok", f"{text}.")


def _judge_rate(profile: RigProfile, rate_hz: float, dropped: int) -> Finding:
    wanted_hz = min(profile.cameras[role].frame_rate_hz for role in profile.cameras.roles)
    advice = "Give each camera a USB 3 port of its own, or lower frame_rate_hz or exposure_ms."
    if dropped:
        return Finding("Frame rate", "fault", f"{dropped} frames were dropped. {advice}")
    seen = f"{rate_hz:.0f} {'pairs' if profile.cameras.fixed else 'frames'} a second"
    if rate_hz < _SLOW_RATE_SHARE * wanted_hz:
        return Finding("Frame rate", "warning", f"Only {seen}, not {wanted_hz:g}. {advice}")
    return Finding("Frame rate", "ok", f"{seen}, none dropped.")


def _check_table(rig: Rig) -> Iterator[Finding]:
    table = rig.profile.table
    if table.by_hand:
        yield Finding("Table", "ok", f"Turned by hand, {table.min_deg:+g}° to {table.max_deg:+g}°.")
        return
    try:
        end_stop = rig.arm.read_end_stop()
        angle_deg = rig.arm.read_angle_deg() if rig.arm.is_zeroed else None
    except TableError as error:
        rig.close_device("table")
        yield Finding("Table", "fault", str(error))
        return
    name = "Simulated" if rig.simulated else f"{table.controller.upper()} on {table.port}"
    travel = f"{table.min_deg:+g}° to {table.max_deg:+g}° at {table.speed_deg_per_s:g}°/s"
    yield Finding("Table", "ok", f"{name}, {travel}.")
    if end_stop:
        yield Finding(END_STOPS, "fault", str(end_stop_error(end_stop)))
        return
    yield Finding(END_STOPS, "ok", "The controller obeys them, and neither is open.")
    if angle_deg is None:
        yield Finding("Zero", "warning", "Not set yet: each run sets it, with the chair empty.")
    else:
        yield Finding("Zero", "ok", f"Set; the arm is at {angle_deg:+.1f}°.")


def _check_confirmed(profile: RigProfile) -> Finding:
    """A swapped camera or a wrong scale would mislabel every frame, and move the limits."""
    if profile.confirmed == profile.facts_to_confirm:
        return Finding(CONFIRMATION, "ok", f"Confirmed: {profile.confirmed}.")
    return Finding(
        CONFIRMATION,
        "fault",
        "Nobody has confirmed the table's direction and scale, that each switch works, and which "
        "camera moves. Run rig-check in a terminal, with the chair empty.",
    )


def _check_light(rig: Rig) -> Finding:
    try:
        rig.require_safe_light()
    except ProfileError as error:
        return Finding("Light", "fault", str(error))
    light = rig.profile.light
    limit = irradiance_limit_w_per_m2(light.source_size_mrad)
    measured = f"{light.irradiance_w_per_m2:g} W/m² on {light.measured_on} ({light.meter})"
    switching = (
        f"The controller switches it, for at most {light.max_lit_s:g} s a session."
        if light.switched
        else "irisrig cannot switch it."
    )
    return Finding("Light", "ok", f"{measured}; the limit is {limit:g}. {switching}")


def _may_light(rig: Rig) -> bool:
    return not rig.arm.end_stop and (rig.simulated or _check_light(rig).level == "ok")


def check_lamp(rig: Rig, cancel: threading.Event) -> Finding:
    """Light the lamp and put it out, and see whether the picture follows."""
    try:
        try:
            rig.lamp.switch_on(cancel)
            lit = mean_levels(rig, cancel)
        finally:
            rig.lamp.switch_off()
        dark = mean_levels(rig, cancel)
    except RigError as error:
        return Finding(LAMP, "fault", str(error))
    role = max(lit, key=lambda role: lit[role])
    seen = f"The picture's mean level is {lit[role]:.0f} with it on, and {dark[role]:.0f} off."
    went_dark = dark[role] < DARKENED_SHARE * lit[role]
    rig.lamp.is_distrusted = not went_dark
    if went_dark:
        return Finding(LAMP, "ok", f"It goes dark when told to. {seen}")
    if dark[role] > _DARK_LEVEL:
        return Finding(
            LAMP,
            "fault",
            f"It may not go off. {seen} Check its wiring and that its driver is in trigger mode, "
            "keep daylight out, and put a sheet of paper at the chin rest.",
        )
    return Finding(
        LAMP,
        "warning",
        f"The cameras cannot see it. {seen} Check its power, or put paper at the chin rest.",
    )


def mean_levels(rig: Rig, cancel: threading.Event) -> dict[CameraRole, float]:
    """How bright each camera's picture is now, from 0 to 255."""
    for camera in rig.cameras.values():
        camera.flush()
    levels = {}
    for _ in range(3):  # a free-running camera may deliver frames that began before the flush
        for camera in rig.cameras.values():
            camera.trigger()
        for role, camera in rig.cameras.items():
            levels[role] = float(camera.next_frame(3.0, cancel).pixels.mean())
    return levels


def check_disk(folder: Path, needed_bytes: int) -> Iterator[Finding]:
    """Check the free space and the write speed. `folder` need not exist, and is not created."""
    try:
        existing = [path for path in (folder, *folder.absolute().parents) if path.exists()]
        if not existing:
            yield Finding("Disk", "fault", f"The drive of {folder} is not there. Connect it.")
            return
        folder = existing[0]
        free_bytes = shutil.disk_usage(folder).free
        space = f"{free_bytes / 1e6:,.0f} MB free in {folder}; {needed_bytes / 1e6:,.0f} MB needed."
        if free_bytes < needed_bytes:
            yield Finding("Disk space", "fault", f"{space} Free some, or use another disk.")
            return
        yield Finding("Disk space", "ok", space)
        bytes_per_s = _write_speed(folder, max(min(needed_bytes, _WRITE_TEST_BYTES), 1))
    except OSError as error:
        yield Finding("Disk", "fault", f"Cannot write in {folder}: {error.strerror}.")
        return
    speed = f"{bytes_per_s / 1e6:.0f} MB/s."
    if bytes_per_s < _NEEDED_BYTES_PER_S and needed_bytes > _WRITE_TEST_BYTES:
        yield Finding("Write speed", "warning", f"{speed} Sweeps will wait: use a local disk.")
    else:
        yield Finding("Write speed", "ok", speed)


def _write_speed(folder: Path, size_bytes: int) -> float:
    payload = os.urandom(size_bytes)  # zeros would flatter a disk that compresses
    with tempfile.TemporaryFile(dir=folder) as file:
        started_s = time.perf_counter()
        file.write(payload)
        file.flush()
        os.fsync(file.fileno())
        return size_bytes / (time.perf_counter() - started_s)
