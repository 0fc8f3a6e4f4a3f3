"""rig-check: set a rig up, and find everything that is wrong with it."""

import shutil
import sys
import textwrap
import threading
from collections.abc import Sequence
from contextlib import closing, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common.failure import logging_failures, reporting_failures
from cli.common.program import Program
from rig.errors import ProfileError, RigError

if TYPE_CHECKING:
    from rig.discover import Connected
    from rig.preflight import Finding
    from rig.profile import RigProfile
    from rig.rig import Rig

app = Program()

_MARKS = {"ok": ("ok", "green"), "warning": ("note", "yellow"), "fault": ("FAULT", "red")}


@app.command()
@reporting_failures()
def check(
    path: Annotated[
        Path | None,
        typer.Option(
            "--rig",
            metavar="PROFILE.toml",
            help="The rig profile. A starter is written if missing.",
        ),
    ] = None,
    study: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The study folder whose disk to check.")
    ] = None,
    simulate: Annotated[bool, typer.Option("--simulate", help="Check the simulated rig.")] = False,
    reconfirm: Annotated[
        bool,
        typer.Option("--reconfirm", help="Confirm direction, scale and switches after rewiring."),
    ] = False,
    lamp: Annotated[
        bool, typer.Option("--lamp", help="Keep a switched lamp lit, to measure its irradiance.")
    ] = False,
    pack: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE.zip",
            help="Also pack the report, the device log, the profile and versions, to send to "
            "whoever helps you. It holds no images and no subject ids.",
        ),
    ] = None,
) -> None:
    """List cameras and ports, write a starter profile, and report every fault at once.

    The arm moves only to be confirmed or to back off an end stop, once you say the chair is empty.
    """
    from capture.study.folder import default_folder
    from rig.preflight import Finding
    from rig.profile import default_profile_path
    from rig.support import write_support_file

    if pack and (pack.suffix.lower() != ".zip" or pack.exists()):
        raise typer.BadParameter("name a .zip file that does not exist yet", param_hint="--pack")
    folder = study or default_folder(simulated=simulate)
    findings: Sequence[Finding] = []
    try:
        with logging_failures():
            if simulate:
                findings = _check_simulated(path, folder)
            else:
                path = path or default_profile_path()
                findings = _check_real(path, folder, reconfirm=reconfirm, lamp=lamp)
    except RigError as error:
        findings = [Finding("Check", "fault", str(error))]
        raise
    finally:
        if pack:  # most wanted when the check itself fails
            write_support_file(pack, path, findings)
            print(f"Packed the log, the profile and the versions into {pack}.")
    if faults := [finding.subject for finding in findings if finding.level == "fault"]:
        raise RigError(f"The rig is not ready. See above for: {', '.join(faults).lower()}.")
    print(f"The {'simulated ' if simulate else ''}rig is ready.")


def _check_simulated(path: Path | None, folder: Path) -> Sequence[Finding]:
    from rig.clock import VirtualClock
    from rig.preflight import preflight
    from rig.profile import choose_profile
    from rig.sim import simulated_rig

    profile = choose_profile(path, simulate=True)
    print("Simulated rig: no hardware is checked.")
    with closing(simulated_rig(profile, clock=VirtualClock())) as rig:
        return _show(preflight(rig, folder, _session_bytes(profile), threading.Event()).findings)


def _check_real(path: Path, folder: Path, *, reconfirm: bool, lamp: bool) -> Sequence[Finding]:
    from cli.check.confirm import light_for_measuring, record_confirmation
    from rig.discover import discover
    from rig.preflight import Finding, check_disk
    from rig.profile import SIMULATED_PROFILE, load_profile
    from rig.rig import real_rig
    from rig.signals import halting_on_signals

    connected = discover(_cti_files(path))
    _list(connected)
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(connected.starter_profile(), encoding="utf-8")
        print(f"Wrote a starter profile to {path}. Fill it in, or try rig-check --simulate.")
    print(f"Profile: {path}\n")
    try:
        profile = load_profile(path)
    except ProfileError as error:
        findings = [Finding("Profile", "fault", str(error))]
        if not connected.cameras:
            reasons = [str(fault) for fault in connected.camera_faults.values()]
            subject = "Camera driver" if reasons else "Cameras"
            findings.append(Finding(subject, "fault", "\n".join(reasons) or "None is plugged in."))
        return _show([*findings, *check_disk(folder, _session_bytes(SIMULATED_PROFILE))])
    if reconfirm and profile.confirmed:
        profile = profile.model_copy(update={"confirmed": None})
        record_confirmation(path, "")
    with closing(real_rig(profile)) as rig, halting_on_signals(rig.arm):
        if lamp:
            light_for_measuring(rig, threading.Event())
        return _check_devices(rig, path, folder)


def _check_devices(rig: Rig, path: Path, folder: Path) -> Sequence[Finding]:
    from cli.check import confirm
    from cli.common import prompts
    from rig.preflight import CONFIRMATION, LAMP, Finding, preflight

    cancel, profile = threading.Event(), rig.profile
    findings = _show(preflight(rig, folder, _session_bytes(profile), cancel).findings)
    if not prompts.has_operator():
        return findings
    if rig.arm.end_stop and confirm.back_off_with_operator(rig, cancel):
        findings = _show(preflight(rig, folder, _session_bytes(profile), cancel).findings)
    if profile.confirmed == profile.facts_to_confirm or not rig.is_open or rig.arm.end_stop:
        return findings
    confirm.confirm_with_operator(rig, cancel)
    confirm.record_confirmation(path, profile.facts_to_confirm)
    confirmed = _show([Finding(CONFIRMATION, "ok", f"Confirmed, and recorded in {path}.")])
    return [*(each for each in findings if each.subject not in {CONFIRMATION, LAMP}), *confirmed]


def _cti_files(path: Path) -> list[Path]:
    from rig.profile import load_profile

    with suppress(ProfileError):  # reported later, beside what is plugged in
        cameras = load_profile(path).cameras
        return [Path(cti) for role in cameras.roles if (cti := cameras[role].cti)]
    return []


def _session_bytes(profile: RigProfile) -> int:
    from capture.plan import PRESETS, needed_bytes

    return needed_bytes(PRESETS["default"], profile)


def _list(connected: Connected) -> None:
    from rig.drivers.cameras.ueye import DAEMON_ADVICE

    print("Cameras:" + ("" if connected.cameras else " none found"))
    for camera in connected.cameras:
        through = f", cti = {camera.cti}" if camera.cti else ""
        print(f"  {camera.serial}  {camera.model}  (driver = {camera.driver}{through})")
    if not connected.cameras and "ueye" not in connected.camera_faults and DAEMON_ADVICE:
        print(f"  {DAEMON_ADVICE}")
    print("Serial ports:" + ("" if connected.ports else " none found"))
    for name, description in connected.ports.items():
        print(f"  {name}  {description}")


def _show(findings: Sequence[Finding]) -> Sequence[Finding]:
    # Only a terminal gets its lines wrapped, so that a log can be searched.
    width = max(shutil.get_terminal_size().columns - 28, 30) if sys.stdout.isatty() else sys.maxsize
    for finding in findings:
        mark, colour = _MARKS[finding.level]
        lines = [
            wrapped
            for line in finding.message.splitlines()
            for wrapped in textwrap.wrap(
                line, width, break_long_words=False, break_on_hyphens=False
            )
        ]
        message = ("\n" + " " * 27).join(lines)
        typer.echo(f"{typer.style(f'{mark:5}', fg=colour)} {finding.subject:20} {message}")
    print()
    return findings
