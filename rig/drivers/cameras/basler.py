"""Basler cameras through pypylon."""

import functools
import os
import threading
import warnings
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

from rig.drivers.cameras.link import BUFFER_COUNT, Installation, Link, ListedCamera
from rig.drivers.cameras.standard import Grabbed, StandardLink, translated
from rig.errors import DriverMissingError

_TRANSPORTS = {"usb": "BaslerUsb", "gige": "BaslerGigE"}


def list_cameras() -> list[ListedCamera]:
    """The Basler cameras on USB. Looking for GigE ones would broadcast to the network."""
    with (
        translated(_errors(), "pylon could not list its cameras", "Reinstall pypylon."),
        _transport("usb") as transport,
    ):
        return [
            ListedCamera("basler", each.GetSerialNumber(), each.GetModelName())
            for each in transport.EnumerateDevices()
        ]


def connect(at: Installation, undo: ExitStack, cancel: threading.Event) -> Link:
    advice = "Close any other program that uses it, such as pylon Viewer."
    with translated(_errors(), f"{at.name} cannot be opened", advice):
        transport = undo.enter_context(_transport(at.wanted.transport))
        listed = {each.GetSerialNumber(): each for each in transport.EnumerateDevices()}
        if (found := listed.get(at.wanted.serial)) is None:
            on_usb = at.wanted.transport == "usb"
            gige = f'A GigE camera needs cameras.{at.role}.transport = "gige".'
            raise at.not_found(listed, gige if on_usb else "")
        camera = _pypylon().pylon.InstantCamera(transport.CreateDevice(found))
        undo.callback(camera.DestroyDevice)
        camera.Open()
    return StandardLink(at, _PylonAdapter(camera, found.GetModelName()), undo)


@functools.cache
def _pypylon() -> Any:
    try:
        # Its bindings warn as they load, and crash if warnings are errors.
        with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
            import pypylon.genicam
            import pypylon.pylon
    except ImportError as error:
        raise DriverMissingError(
            f'The Basler driver is missing: {error}. In the checkout: pip install ".[basler]"'
        ) from error
    return pypylon


def _errors() -> tuple[type[Exception], ...]:
    return (_pypylon().genicam.GenericException,)


@contextmanager
def _transport(name: str) -> Iterator[Any]:
    """Load just the named transport layer, or Basler's emulator if PYLON_CAMEMU is set."""
    factory = _pypylon().pylon.TlFactory.GetInstance()
    is_emulated = os.environ.get("PYLON_CAMEMU", "0") not in ("", "0")
    transport = factory.CreateTl("BaslerCamEmu" if is_emulated else _TRANSPORTS[name])
    if transport is None:
        raise DriverMissingError(f"This pypylon has no {name} transport. Reinstall it.")
    try:
        yield transport
    finally:
        factory.ReleaseTl(transport)


class _PylonFeature:
    def __init__(self, node: Any) -> None:
        self._node = node
        self.is_writable = bool(_pypylon().genicam.IsWritable(node))

    def get(self, attribute: str = "value") -> Any:
        return getattr(self._node, attribute.capitalize())

    def set(self, value: object) -> None:
        self._node.SetValue(value)

    def execute(self) -> None:
        self._node.Execute()


class _PylonAdapter:
    def __init__(self, camera: Any, model: str) -> None:
        self.model, self.errors = model, _errors()
        self._camera = camera
        camera.MaxNumBuffer.Value = BUFFER_COUNT

    def feature(self, name: str) -> _PylonFeature | None:
        node = self._camera.GetNodeMap().GetNode(name)
        return _PylonFeature(node) if _pypylon().genicam.IsAvailable(node) else None

    def start(self) -> None:
        self._camera.StartGrabbing(_pypylon().pylon.GrabStrategy_OneByOne)

    def stop(self) -> None:
        self._camera.StopGrabbing()

    def grab(self, timeout_s: float) -> Grabbed | None:
        on_timeout = _pypylon().pylon.TimeoutHandling_Return
        result = self._camera.RetrieveResult(round(timeout_s * 1e3), on_timeout)
        try:
            if not result.IsValid():
                return None
            if not result.GrabSucceeded():
                return Grabbed(None)
            return Grabbed(result.GetArray(), result.BlockID, result.TimeStamp)
        finally:
            result.Release()

    def is_connected(self) -> bool:
        return not self._camera.IsCameraDeviceRemoved()
