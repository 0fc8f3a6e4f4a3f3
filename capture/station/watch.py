"""Measurements on the live preview, for focusing and exposing before a sweep."""

import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from capture.station.auto_exposure import next_exposure
from capture.station.station import Station
from processing.errors import UnusableImageError
from processing.quality.preview import quick_look
from processing.segmentation import Segmentation
from processing.stages import Segmenter, segment_with
from rig.camera import CAMERA_ROLES, CameraRole, Frame

READINGS_PER_S = 10
_READINGS_PER_SEGMENTATION = 4
_REST_PER_WORK = 3  # on a busy computer readings come less often, and leave it to the capture
_HISTOGRAM_BINS = 64
_FRAMES_TO_TAKE_EFFECT = 3


@dataclass(frozen=True)
class Reading:
    segmentation: Segmentation | None  # up to half a second older than the rest
    sharpness: float
    histogram: NDArray[np.intp]


class Watch:
    """One thread that reads the newest frames. Any thread may use the public attributes."""

    def __init__(self, station: Station) -> None:
        self.readings: dict[CameraRole, Reading] = {}
        self.auto_exposed: set[CameraRole] = set()
        self.exposure_is_held = False  # while stops are taken, so that they are comparable
        self.is_resting = False  # while other work needs the processor, and nobody is focusing
        self.segmenter: Segmenter | None = None  # the study's own, if it has one
        self.fault: BaseException | None = None
        self._station = station
        self._trust_after_s = dict.fromkeys(CAMERA_ROLES, -np.inf)
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name="watch", daemon=True)
        self._thread.start()

    def set_exposure(self, role: CameraRole, exposure_ms: float, gain_percent: int) -> None:
        rig = self._station.rig

        def applied(request: Future[None]) -> None:
            self.fault = self.fault or request.exception()
            lag_s = _FRAMES_TO_TAKE_EFFECT / rig.profile.cameras[role].frame_rate_hz
            self._trust_after_s[role] = rig.clock.now_s() + lag_s

        self._trust_after_s[role] = np.inf
        self._station.stream.set_exposure(role, exposure_ms, gain_percent).add_done_callback(
            applied
        )

    def close(self) -> None:
        self._closing.set()
        self._thread.join()

    def _run(self) -> None:
        seen: dict[CameraRole, Frame] = {}
        tick, rest_s = 0, 0.0
        while not self._closing.wait(max(1 / READINGS_PER_S, rest_s)):
            if self.is_resting:
                self.readings.clear()
                continue
            tick, began_s = tick + 1, time.perf_counter()
            for turn, (role, frame) in enumerate(self._station.stream.newest.items()):
                if frame is not seen.get(role):
                    seen[role] = frame
                    try:
                        self._read(role, frame, (tick + 2 * turn) % _READINGS_PER_SEGMENTATION == 0)
                    except Exception as fault:
                        self.fault = fault
            rest_s = _REST_PER_WORK * (time.perf_counter() - began_s)

    def _read(self, role: CameraRole, frame: Frame, look_for_eye: bool) -> None:
        found = self.readings[role].segmentation if role in self.readings else None
        if look_for_eye:
            found = None
            with suppress(UnusableImageError):
                found = segment_with(self.segmenter, frame.pixels)
        look = quick_look(frame.pixels, found.iris if found else None)
        levels = frame.pixels[::8, ::8].ravel() // (256 // _HISTOGRAM_BINS)
        histogram = np.bincount(levels, minlength=_HISTOGRAM_BINS)
        self.readings[role] = Reading(found, look.sharpness, histogram)

        station = self._station
        if (
            role in self.auto_exposed
            and not (self.exposure_is_held or station.is_sweeping)
            and (station.rig.lamp.state == "on" or not station.rig.lamp.is_switched)
            and not station.is_blocked(role, station.rig.arm.last_angle_deg)
            and frame.exposed_after_s >= self._trust_after_s[role]
            # With no eye in sight, correct only a picture too dark or bright to find one in.
            and (found or not 30 < look.iris_level < 230)
            and (step := next_exposure(station.rig.cameras[role].settings, look.iris_level))
        ):
            self.set_exposure(role, *step)
