"""A camera that looks at the scene from wherever the table has put it."""

import dataclasses
import math
import threading
from collections import deque
from dataclasses import dataclass

import cv2
import numpy as np

from rig.camera import CameraRole, CameraSettings, Frame
from rig.clock import Clock, VirtualClock
from rig.errors import CameraError
from rig.profile import RigProfile
from rig.sim.anatomy import seeded
from rig.sim.optics import Lens, Sensor
from rig.sim.rendering import BACKGROUND_LEVEL, Rendering, Truth
from rig.sim.scene import Scene
from rig.sim.table import SimulatedTable
from rig.sim.textures import Map

BODY_HALF_WIDTH_MM = 25.0  # of the moving camera, as an obstacle to the fixed one
SHORTEST_EXPOSURE_MS = 0.01
BUFFERS = 8
ROOM_LIGHT = 0.03  # what passes the filter with the lamp out, as a share of the lamp's light
IRIS_RADIUS_MM = 6.0


@dataclass(frozen=True)
class _Exposure:
    start_s: float
    counter: int


class SimulatedCamera:
    """Draws a frame when it is fetched, so that frames nobody takes cost nothing."""

    def __init__(
        self,
        role: CameraRole,
        profile: RigProfile,
        clock: Clock,
        scene: Scene,
        table: SimulatedTable,
        cabled: SimulatedCamera | None = None,
    ) -> None:
        """`cabled` is the camera that this one's flash output triggers."""
        camera = profile.cameras[role]
        self._role, self._profile, self._clock = role, profile, clock
        self._scene, self._table, self._cabled = scene, table, cabled
        self._lens = Lens.of(camera)
        self._settings = CameraSettings(
            model="Simulated camera",
            serial=camera.serial,
            width_px=camera.width_px,
            height_px=camera.height_px,
            pixel_clock_mhz=camera.pixel_clock_mhz or 86,
            frame_rate_hz=camera.frame_rate_hz,
            exposure_ms=camera.exposure_ms,
            gain_percent=camera.gain_percent,
            pairing=profile.pairing,
        )
        self.set_exposure(camera.exposure_ms, camera.gain_percent)
        self._is_open = False
        self._waiting: deque[_Exposure] = deque()
        self._opened_s = self._ready_s = 0.0
        self._counter = self._dropped = 0
        self._stop: object = None
        self._flushes = self._frames = 0
        self._moves_at_flush: int | None = None
        self._rendering: Rendering | None = None

    @property
    def settings(self) -> CameraSettings:
        return self._settings

    @property
    def dropped_frames(self) -> int:
        return self._dropped

    @property
    def truth(self) -> Truth | None:
        """Of the latest frame; None if it showed an empty chair."""
        return self._rendering.truth if self._rendering else None

    def open(self, cancel: threading.Event) -> None:
        self._is_open = self._role not in self._scene.unplugged
        self._require_working()
        self._waiting.clear()
        self._opened_s = self._ready_s = self._clock.now_s()
        self._counter = 0

    def close(self) -> None:
        self._is_open = False

    def set_exposure(self, exposure_ms: float, gain_percent: int) -> None:
        longest_ms = 1000 / self._settings.frame_rate_hz
        self._settings = dataclasses.replace(
            self._settings,
            exposure_ms=round(min(max(exposure_ms, SHORTEST_EXPOSURE_MS), longest_ms), 2),
            gain_percent=min(max(gain_percent, 0), 100),
        )

    def flush(self) -> None:
        self._require_working()
        self._waiting.clear()
        if self._profile.pairing == "free_run":
            self._skip_to(self._clock.now_s())
        self._notice_new_stop()
        self._flushes, self._frames = self._flushes + 1, 0
        self._moves_at_flush = self._scene.moves

    def trigger(self) -> None:
        self._require_working()
        pairing = self._profile.pairing
        if pairing == "software" or (pairing == "cable" and self._role == "moving"):
            start_s = max(self._clock.now_s(), self._ready_s)
            self._expose(start_s)
            if self._cabled:
                self._cabled._expose(start_s)

    def next_frame(self, timeout_s: float, cancel: threading.Event) -> Frame:
        self._require_working()
        exposure = self._wait_for_exposure(timeout_s, cancel)
        settings = self._settings
        scene_time_s = self._scene_time_s(exposure.start_s)
        occupant = self._scene.occupant
        who = occupant and (occupant.eye.subject, occupant.eye.side, occupant.visit)
        radiance = self._radiance(exposure.start_s, scene_time_s)
        pixels = Sensor(settings.exposure_ms, settings.gain_percent).expose(
            radiance if self._scene.lamp_on else radiance * np.float32(ROOM_LIGHT),
            seeded("frame", who, self._role, scene_time_s),
        )
        # Drawing takes the place of the exposure, so only what is left of that is waited out.
        end_s = exposure.start_s + settings.exposure_ms / 1000
        self._clock.sleep(end_s - self._clock.now_s(), cancel)
        camera_time_s = exposure.start_s - self._opened_s
        began_s = exposure.start_s
        return Frame(pixels, exposure.counter, camera_time_s, self._clock.now_s(), began_s, began_s)

    def _require_working(self) -> None:
        name = f"The {self._role} camera ({self._settings.serial})"
        if self._role in self._scene.unplugged:
            self._is_open = False
            raise CameraError(f"{name} is not connected. Plug it in again.")
        if not self._is_open:
            raise CameraError(f"{name} is not open. Open it again.")

    def _expose(self, start_s: float) -> None:
        self._counter += 1
        self._ready_s = start_s + 1 / self._settings.frame_rate_hz
        if len(self._waiting) < BUFFERS:
            self._waiting.append(_Exposure(start_s, self._counter))
        else:
            self._dropped += 1

    def _skip_to(self, time_s: float) -> int:
        """Let the free-running frames that began before this time go by, and count them."""
        skipped = max(math.ceil((time_s - self._ready_s) * self._settings.frame_rate_hz), 0)
        self._counter += skipped
        self._ready_s += skipped / self._settings.frame_rate_hz
        return skipped

    def _wait_for_exposure(self, timeout_s: float, cancel: threading.Event) -> _Exposure:
        now_s = self._clock.now_s()
        if self._profile.pairing == "free_run":
            self._dropped += self._skip_to(now_s - BUFFERS / self._settings.frame_rate_hz)
            self._expose(self._ready_s)
        while not self._waiting:
            if self._clock.now_s() >= now_s + timeout_s:
                raise CameraError(
                    f"The {self._role} camera sent no frame within {timeout_s:g} s. "
                    "Check that it is being triggered."
                )
            self._clock.sleep(0.002, cancel)
        return self._waiting.popleft()

    def _notice_new_stop(self) -> None:
        stop = (self._scene.occupant, self._scene.moves)
        if stop != self._stop:
            self._stop, self._flushes, self._frames = stop, 0, 0

    def _scene_time_s(self, start_s: float) -> float:
        """The time that sets the eye's pose.

        Threads advance a virtual clock in no fixed order, so there it is made from a count of
        moves, flushes and frames, which repeats from run to run.
        """
        if not isinstance(self._clock, VirtualClock):
            return start_s
        self._notice_new_stop()
        self._frames += 1
        within_s = (self._frames - 0.5) / self._settings.frame_rate_hz
        return 2.0 * self._scene.moves + 0.6 * self._flushes + within_s

    def _radiance(self, start_s: float, scene_time_s: float) -> Map:
        end_s = start_s + self._settings.exposure_ms / 1000
        arm_deg = self._table.true_angle_deg((start_s + end_s) / 2)
        angle_deg = arm_deg if self._role == "moving" else 0.0
        rendering = self._scene.rendering(self._role, self._lens, angle_deg, scene_time_s)
        if rendering != self._rendering:
            self._rendering = rendering
        if self._rendering is None:
            shape = (self._lens.height_px, self._lens.width_px)
            return np.full(shape, BACKGROUND_LEVEL, np.float32)
        if self._role == "moving":
            if not self._table.is_moving(start_s):
                return self._rendering.radiance
            if self._moves_at_flush != self._scene.moves:  # only the preview sees this move
                return self._rendering.hurried_radiance
            turn_deg = self._table.true_angle_deg(end_s) - self._table.true_angle_deg(start_s)
            return _smeared(self._rendering, turn_deg)
        clear = self._clear_of_arm(arm_deg)
        if clear.min() == 1:
            return self._rendering.radiance
        return self._rendering.radiance * clear + BACKGROUND_LEVEL * (1 - clear)

    def _clear_of_arm(self, arm_deg: float) -> Map:
        """For each column, the part of the fixed camera's view that passes the moving camera."""
        fixed, moving = self._profile.cameras["fixed"], self._profile.cameras.moving
        enlarged = fixed.distance_mm / max(fixed.distance_mm - moving.distance_mm, 1)
        width_px = self._lens.width_px
        across_mm = (np.arange(width_px) - width_px / 2) / self._lens.px_per_mm / enlarged
        clear = np.ones(width_px)
        for blocked_deg in self._profile.fixed_view_blocked_deg:
            body_mm = -moving.distance_mm * math.radians(arm_deg - blocked_deg)
            clear *= ((np.abs(across_mm - body_mm) - BODY_HALF_WIDTH_MM) / 8 + 0.5).clip(0, 1)
        return clear.astype(np.float32)


def _smeared(rendering: Rendering, turn_deg: float) -> Map:
    """Motion blur, everywhere as long as at the point of the iris that is furthest off the axis."""
    right_mm, _, forward_mm = rendering.pose.offset_mm
    radius_mm = math.hypot(right_mm, forward_mm) + IRIS_RADIUS_MM
    length_px = radius_mm * math.radians(abs(turn_deg)) * rendering.lens.px_per_mm
    # A streak of that length, shared between the pixels that each of its points lies between.
    reach = math.ceil(length_px / 2)
    points = np.linspace(-length_px / 2, length_px / 2, 16 * reach + 1)
    streak = (1 - np.abs(np.arange(-reach, reach + 1)[:, None] - points)).clip(0).mean(axis=1)
    return np.asarray(cv2.filter2D(rendering.radiance, -1, streak[None]), np.float32)
