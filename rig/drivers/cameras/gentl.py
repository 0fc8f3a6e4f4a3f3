"""Cameras of any make through Harvesters, and the maker's GenTL producer (a .cti file)."""

import os
import signal
import threading
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import numpy as np

from rig.drivers.cameras.link import BUFFER_COUNT, Installation, Link, ListedCamera
from rig.drivers.cameras.standard import Grabbed, StandardLink, translated
from rig.errors import DriverMissingError

# A producer can be loaded only once in a process, so cameras that share one share its Harvester.
_harvesters: dict[Path, Any] = {}
_users: Counter[Path] = Counter()
_loading = threading.Lock()


def installed_files() -> list[Path]:
    """The .cti files in the folders of GENICAM_GENTL64_PATH, which makers' installers set."""
    folders = filter(None, os.environ.get("GENICAM_GENTL64_PATH", "").split(os.pathsep))
    return [file for folder in folders for file in sorted(Path(folder).glob("*.cti"))]


def list_cameras(files: Iterable[Path]) -> list[ListedCamera]:
    """The cameras of these producers. One that fails to load is an error only if none is found."""
    cameras, faults = [], []
    for file in files:
        try:
            with _producer(file) as harvester:
                cameras += [
                    ListedCamera("genicam", each.serial_number, each.model, str(file))
                    for each in harvester.device_info_list
                ]
        except DriverMissingError as fault:
            faults.append(fault)
    if faults and not cameras:
        raise faults[0]
    return cameras


def connect(at: Installation, undo: ExitStack, cancel: threading.Event) -> Link:
    harvester = undo.enter_context(_producer(Path(at.wanted.cti or "")))
    listed = {each.serial_number: each for each in harvester.device_info_list}
    if (found := listed.get(at.wanted.serial)) is None:
        raise at.not_found(listed)
    advice = "Close any other program that uses it, such as the maker's viewer."
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    try:
        with translated(_library().errors, f"{at.name} cannot be opened", advice):
            acquirer = harvester.create(found)
    finally:
        # Harvesters takes Ctrl-C for itself, and Ctrl-C has to stop the arm.
        if signal.getsignal(signal.SIGINT) is not on_ctrl_c:
            signal.signal(signal.SIGINT, on_ctrl_c)
    adapter = _HarvestersAdapter(acquirer, found.model)
    undo.callback(adapter.close)
    return StandardLink(at, adapter, undo)


def _library() -> Any:
    try:
        from genicam import genapi, gentl
        from harvesters import core
    except ImportError as error:
        raise DriverMissingError(
            f'The GenICam driver is missing: {error}. In the checkout: pip install ".[genicam]"'
        ) from error
    errors = (genapi.GenericException, gentl.GenericException)
    return SimpleNamespace(core=core, genapi=genapi, errors=errors)


@contextmanager
def _producer(file: Path) -> Iterator[Any]:
    """The shared Harvester of a .cti file. It lists cameras once, since doing so closes them."""
    file = file.resolve()
    with _loading:
        if not _users[file]:
            _harvesters[file] = _load(file)
        _users[file] += 1
    try:
        yield _harvesters[file]
    finally:
        with _loading:
            _users[file] -= 1
            if not _users[file]:
                _harvesters.pop(file).reset()


def _load(file: Path) -> Any:
    library = _library()
    advice = "Install the camera maker's software, and set cti to its 64-bit .cti file."
    if not file.is_file():
        raise DriverMissingError(f"There is no GenTL producer {file}. {advice}")
    harvester = library.core.Harvester()
    try:
        harvester.add_file(str(file), check_validity=True)
        harvester.update()
    except (OSError, *library.errors) as error:
        harvester.reset()
        raise DriverMissingError(f"Cannot load {file}: {error}. {advice}") from error
    return harvester


class _HarvestersFeature:
    def __init__(self, node: Any, is_writable: bool) -> None:
        self._node, self.is_writable = node, is_writable

    def get(self, attribute: str = "value") -> Any:
        return getattr(self._node, attribute)

    def set(self, value: object) -> None:
        self._node.value = value

    def execute(self) -> None:
        self._node.execute()


class _HarvestersAdapter:
    def __init__(self, acquirer: Any, model: str) -> None:
        library = _library()
        self.model, self.errors, self._genapi = model, library.errors, library.genapi
        self._acquirer = acquirer
        acquirer.num_buffers = max(BUFFER_COUNT, acquirer.min_num_buffers)
        # Harvesters drops an incomplete buffer, and tells only this callback.
        self._incomplete = threading.Event()
        on_incomplete = library.core.Callback()
        on_incomplete.emit = lambda context=None: self._incomplete.set()
        acquirer.add_callback(acquirer.Events.INCOMPLETE_BUFFER, on_incomplete)

    def feature(self, name: str) -> _HarvestersFeature | None:
        nodes, genapi = self._acquirer.remote_device.node_map, self._genapi
        if not nodes.has_node(name) or not genapi.is_available(node := nodes.get_node(name)):
            return None
        return _HarvestersFeature(node, genapi.is_writable(node))

    def start(self) -> None:
        self._acquirer.start()

    def stop(self) -> None:
        self._acquirer.stop()

    def close(self) -> None:
        with suppress(*self.errors):  # an unplugged camera cannot be told
            self._acquirer.destroy()

    def grab(self, timeout_s: float) -> Grabbed | None:
        self._incomplete.clear()
        if (buffer := self._acquirer.try_fetch(timeout=timeout_s)) is None:
            return Grabbed(None) if self._incomplete.is_set() else None
        with buffer:
            image = buffer.payload.components[0]
            rows = np.asarray(image.data)[: image.height * (image.width + image.x_padding)]
            pixels = rows.reshape(image.height, -1)[:, : image.width].copy()
            return Grabbed(pixels, buffer.frame_id, buffer.timestamp)

    def is_connected(self) -> bool:
        """GenTL has no call for this that every producer answers."""
        return True
