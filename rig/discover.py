"""What is plugged in, and a starter profile made from it."""

from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import tomlkit
from serial.tools.list_ports import comports

from rig.drivers.cameras import ListedCamera, list_cameras
from rig.errors import CameraError

_STARTER = """\
# An irisrig rig profile. Fill in the gaps, then run rig-check again.
# The values given are the defaults.
version = 2
pairing = "software"            # or "cable", or "free_run"
fixed_view_blocked_deg = [0]    # stops where the moving camera hides the eye from the fixed one

[cameras.fixed]                 # with only one camera, delete this section
{fixed}
exposure_ms = 10
gain_percent = 0
frame_rate_hz = 30
distance_mm = 820
focal_length_mm = 108

[cameras.moving]
{moving}
exposure_ms = 10
gain_percent = 0
frame_rate_hz = 30
distance_mm = 480
focal_length_mm = 40

[table]
controller = ""                 # "grbl", "vxm", or "hand" for a table without a motor
port = {port}
steps_per_deg = ""              # motor steps per turn x microsteps x gear ratio / 360
reversed = false                # true if the controller counts upward to the subject's left
min_deg = -55
max_deg = 55
speed_deg_per_s = 10
acceleration_deg_per_s2 = 40
run_up_deg = 2                  # more than the backlash
# home_deg = 58                 # to home against an end stop: the angle at which that ends

[light]
# Measure at the eye's position, with the lamp as it will be used. It must be below 75.
# irradiance_w_per_m2 =
# measured_on =                 # YYYY-MM-DD
# meter = ""
switched = false                # true if the lamp is wired to the controller's output
"""


@dataclass(frozen=True)
class Connected:
    cameras: list[ListedCamera]
    camera_faults: dict[str, CameraError]  # by driver: what kept it from listing
    ports: dict[str, str]  # device: description
    usb_ports: tuple[str, ...]

    def starter_profile(self) -> str:
        """A profile to fill in. Which camera moves is a guess, which rig-check later tests."""
        # Two drivers can list one camera. The maker's own is listed first, and wins.
        by_serial = {camera.serial: camera for camera in reversed(self.cameras)}
        found = [by_serial[serial] for serial in sorted(by_serial)]
        unknown = ListedCamera("ueye", "", "")
        fixed, moving = [unknown, unknown, *found][-2:] if len(found) <= 2 else (unknown, unknown)
        port = self.usb_ports[0] if len(self.usb_ports) == 1 else ""
        return _STARTER.format(
            fixed=_camera_keys(fixed),
            moving=_camera_keys(moving),
            port=tomlkit.string(port).as_string(),
        )


def discover(cti_files: Iterable[Path] = ()) -> Connected:
    """List the cameras and ports. None is opened, since that can reboot a controller."""
    ports = sorted(comports())
    return Connected(
        *list_cameras(cti_files),
        {port.device: port.description for port in ports},
        tuple(port.device for port in ports if port.vid is not None),
    )


def _camera_keys(camera: ListedCamera) -> str:
    keys = {"driver": camera.driver, "serial": camera.serial}
    return tomlkit.dumps(keys | ({"cti": camera.cti} if camera.cti else {})).strip()
