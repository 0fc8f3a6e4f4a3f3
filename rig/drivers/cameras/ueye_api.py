"""The IDS uEye library through pyueye: return codes become errors, and structs become values."""

import ctypes
import functools
import warnings
from typing import Any

from rig.drivers.cameras.link import ListedCamera
from rig.errors import CameraError, DriverMissingError

_MEANINGS = {
    1: "the camera is no longer open",
    2: "the connection failed",
    3: "the camera cannot be opened. Close any other program that uses it, such as uEye Cockpit",
    125: "the value is not allowed",
    140: "a capture is still running",
    155: "this camera does not support it",
    178: "the transfer failed",
    213: "another program is using it",
}


@functools.cache
def load_ueye() -> Any:
    """Import pyueye, which loads IDS's library. Raises `DriverMissingError` without that."""
    try:
        with warnings.catch_warnings():
            # It warns of every function that the installed driver lacks, and of its own syntax.
            for category in (DeprecationWarning, ImportWarning, SyntaxWarning):
                warnings.simplefilter("ignore", category)
            from pyueye import ueye
    except ImportError as error:
        raise DriverMissingError(
            f"The IDS camera driver is missing: {error}. Install IDS Software Suite 4.96 or later "
            "from ids-imaging.com (IDS peak alone is not enough). If it is installed, set "
            "PYUEYE_DLL_PATH to the folder that holds ueye_api_64.dll or libueye_api.so."
        ) from error
    return ueye


def list_cameras() -> list[ListedCamera]:
    return list(device_ids())


def device_ids() -> dict[ListedCamera, int]:
    """The connected cameras, each with the number by which it is opened."""
    ueye = load_ueye()
    library = Handle("The IDS driver")
    count = ueye.INT()
    library.check("is_GetNumberOfCameras", ueye.is_GetNumberOfCameras(count))
    if count.value == 0:
        return {}

    # pyueye's own list type raises from its destructor on Python 3.14.
    class CameraList(ctypes.Structure):
        _fields_ = (("count", ctypes.c_uint), ("cameras", ueye.UEYE_CAMERA_INFO * count.value))

    found = CameraList(count.value)
    library.check("is_GetCameraList", ueye.is_GetCameraList(found))
    return {
        ListedCamera(
            "ueye",
            camera.SerNo.decode("latin-1"),
            camera.FullModelName.decode("latin-1"),
        ): camera.dwDeviceID.value
        for camera in found.cameras[: found.count]
    }


class Handle:
    """One camera's handle, and the name that its errors carry."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.id = load_ueye().HIDS()

    def check(self, function: str, code: int) -> None:
        if code != 0:
            meaning = _MEANINGS.get(code, "see the uEye manual")
            raise CameraError(f"{self.name} failed in {function} with code {code}: {meaning}.")

    def attempt(self, function: str, *arguments: object) -> int:
        """Call a function that may return a value, or whose failure the caller deals with."""
        try:
            return int(getattr(load_ueye(), function)(self.id, *arguments))
        except NotImplementedError as error:
            raise DriverMissingError(
                f"The IDS driver lacks {function}. Install IDS Software Suite 4.96 or later."
            ) from error

    def call(self, function: str, *arguments: object) -> None:
        self.check(function, self.attempt(function, *arguments))

    def exchange(self, function: str, command: int, parameter: Any) -> Any:
        """Call one of the functions that take a command and a block to read or to fill."""
        self.call(function, command, parameter, ctypes.sizeof(parameter))
        return parameter
