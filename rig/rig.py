"""The cameras, the arm and the lamp, opened and closed as one."""

import hashlib
import os
import threading
from collections.abc import Mapping
from contextlib import ExitStack
from typing import Literal, Self, assert_never

import filelock
import platformdirs

from rig.arm import Arm
from rig.camera import CAMERA_ROLES, Camera, CameraRole
from rig.clock import Clock, WallClock
from rig.diagnostics import log, logged_call, recording
from rig.drivers.hand import HandTable
from rig.errors import ProfileError, RigBusyError, RigError, TableError
from rig.light import require_safe_light
from rig.profile import RigProfile
from rig.table import MotorTable, Table

Device = CameraRole | Literal["table"]


class Rig:
    """Use it in a `with` block. If `open` or `preflight` opens it instead, call `close` later."""

    def __init__(
        self,
        profile: RigProfile,
        cameras: Mapping[CameraRole, Camera],
        table: MotorTable | HandTable,
        clock: Clock,
        *,
        simulated: bool,
    ) -> None:
        self.profile = profile
        self.cameras = cameras
        self.arm = Arm(table, profile.table, clock, profile.light)
        self.lamp = self.arm.lamp
        self.clock = clock
        self.simulated = simulated
        # The fixed camera comes first because a cabled one must be armed before its master.
        self._devices: dict[Device, Camera | Table] = {"table": table}
        self._devices.update((role, cameras[role]) for role in CAMERA_ROLES if role in cameras)
        self._opened: set[Device] = set()
        self._held: ExitStack | None = None  # the locks and the log

    def __enter__(self) -> Self:
        try:
            self.open(threading.Event())
        except BaseException:
            self.close()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def is_open(self) -> bool:
        return self._opened == self._devices.keys()

    def require_safe_light(self) -> None:
        """Call before anybody sits down."""
        if not self.simulated:
            require_safe_light(self.profile.light)

    def open(self, cancel: threading.Event) -> None:
        """Open whatever is not open, and raise all faults as one. Nothing moves."""
        if faults := list(self.try_open(cancel).values()):
            raise faults[0] if len(faults) == 1 else RigError("\n".join(map(str, faults)))

    def try_open(self, cancel: threading.Event) -> dict[Device, RigError]:
        """Open whatever is not open, and return the faults of the devices that would not."""
        if self._held is None:
            self._held = ExitStack() if self.simulated else _lock_devices(self.profile)
            self._held.enter_context(recording(simulated=self.simulated))
            log.info("rig with a %s table", self.profile.table.controller)
        faults: dict[Device, RigError] = {}
        for name, device in self._devices.items():
            if name not in self._opened:
                try:
                    with logged_call(name, "open"):
                        device.open(cancel)
                    self._opened.add(name)
                    if name == "table":
                        self.lamp.switch_off()  # a killed program may have left it on
                except RigBusyError:
                    raise
                except RigError as fault:
                    faults[name] = fault
        return faults

    def recover(self, cancel: threading.Event) -> None:
        """After a fault: reopen the cameras, and the table only if its zero is gone.

        Opening the port reboots most controllers, which would cost the zero for nothing.
        """
        self.lamp.switch_off()
        for role in self.cameras:
            self.close_device(role)
        try:
            self.arm.read_angle_deg()
        except TableError:
            self.close_device("table")
        self.open(cancel)

    def close_device(self, name: Device) -> None:
        """Close one device, so that the next `open` opens it afresh."""
        was_open = name in self._opened
        self._opened.discard(name)
        try:
            if name == "table" and was_open:
                self.arm.table.halt()
                self.lamp.switch_off()
        finally:
            self._devices[name].close()

    def close(self) -> None:
        """Brake, put the lamp out, and release everything, whatever fails. Safe to call twice."""
        with self._held or ExitStack() as closing:
            self._held = None
            for name in reversed(self._devices):
                closing.callback(self.close_device, name)
            self.arm.halt()


def real_rig(profile: RigProfile) -> Rig:
    """The hardware that a profile names, not yet opened."""
    from rig.drivers.cameras import make_camera
    from rig.drivers.grbl import GrblTable
    from rig.drivers.vxm import VxmTable

    clock = WallClock()
    table: MotorTable | HandTable
    match profile.table.controller:
        case "grbl":
            table = GrblTable(profile.table)
        case "vxm":
            table = VxmTable(profile.table)
        case "hand":
            table = HandTable()
        case "simulated":
            raise ProfileError(
                'table.controller is "simulated". Pass --simulate to use this profile.'
            )
        case other:
            assert_never(other)
    cameras = {role: make_camera(role, profile, clock) for role in profile.cameras.roles}
    return Rig(profile, cameras, table, clock, simulated=False)


def _lock_devices(profile: RigProfile) -> ExitStack:
    """Lock each device rather than the profile, since two profiles can name one rig.

    The system frees these locks when a program dies. Other users are kept out by the serial port,
    which is opened exclusively, and first.
    """
    folder = platformdirs.user_state_path("irisrig", appauthor=False, ensure_exists=True)
    names = [f"camera {profile.cameras[role].serial}" for role in profile.cameras.roles]
    if not profile.table.by_hand:
        port = profile.table.port
        names.insert(0, f"port {os.path.realpath(port) if os.name == 'posix' else port.upper()}")
    with ExitStack() as locks:
        for name in names:
            path = folder / f"{hashlib.sha256(name.encode()).hexdigest()[:16]}.lock"
            try:
                locks.enter_context(filelock.FileLock(path, timeout=0, thread_local=False))
            except filelock.Timeout as error:
                raise RigBusyError(
                    f"Another program is using the rig ({name}). Close it and try again."
                ) from error
        return locks.pop_all()
