"""An IDS uEye camera, such as the UI-3240ML-NIR."""

import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from rig.camera import CameraRole, CameraSettings, Frame, Pairing
from rig.clock import Clock
from rig.drivers import ueye_setup
from rig.drivers.ueye_api import Handle, list_cameras, load_ueye
from rig.drivers.ueye_ring import RawFrame, Ring
from rig.errors import CameraError, CancelledError
from rig.profile import CameraProfile

IN_USE_PATIENCE_S = 20.0  # how long the driver may hold the camera of a killed program
_WAIT_SLICE_MS = 20
_TRANSFER_S = 0.01  # allowance from the end of readout to the frame's arrival in the ring
_CLOCK_DRIFT = 1e-3  # ten times what two quartz clocks are likely to differ by
_FRAMES_WITH_OLD_SETTINGS = 3  # in free run


class UeyeCamera:
    def __init__(
        self, role: CameraRole, profile: CameraProfile, pairing: Pairing, clock: Clock
    ) -> None:
        self._role = role
        self._wanted = profile
        self._pairing = pairing
        self._clock = clock
        self._name = f"The {role} camera ({profile.serial})"
        self._cabled = pairing == "cable" and role == "fixed"
        self._triggered_here = pairing != "free_run" and not self._cabled
        self._undo = ExitStack()
        self._ring: Ring | None = None
        self._settings: CameraSettings | None = None
        self._dropped_before = 0
        self._last_rows = np.empty(0, np.uint8)

    @property
    def settings(self) -> CameraSettings:
        if self._settings is None:
            raise CameraError(f"{self._name} has not been opened.")
        return self._settings

    @property
    def dropped_frames(self) -> int:
        ring = self._ring
        return self._dropped_before + (ring.dropped_frames if ring else 0)

    def open(self, cancel: threading.Event) -> None:
        self.close()
        with ExitStack() as undo:
            self._handle = handle = Handle(self._name)
            model = self._claim(cancel)
            undo.callback(handle.attempt, "is_ExitCamera")
            self._settings = ueye_setup.configure(
                handle, model, self._role, self._wanted, self._pairing
            )
            self._readout_s = ueye_setup.readout_s(handle)
            ring = Ring(handle, self._wanted.width_px, self._wanted.height_px, undo)
            self._awaiting_frame = False
            self._frames_to_skip = 0
            self._last_camera_time_s: float | None = None
            self._exposed_after_s = self._empty_s = self._clock.now_s()
            undo.callback(handle.attempt, "is_StopLiveVideo", load_ueye().IS_FORCE_VIDEO_STOP)
            self._start()
            self._ring, self._undo = ring, undo.pop_all()

    def close(self) -> None:
        self._dropped_before, self._ring = self.dropped_frames, None
        self._undo.close()

    def set_exposure(self, exposure_ms: float, gain_percent: int) -> None:
        self._wanted = self._wanted.with_exposure(exposure_ms, gain_percent)
        if self._ring is None:
            return
        with self._open_ring():
            self._settings = ueye_setup.set_timing(self._handle, self._wanted, self.settings)
        self.flush()
        if self._pairing == "free_run":
            self._frames_to_skip = _FRAMES_WITH_OLD_SETTINGS
            self._exposed_after_s -= exposure_ms / 1e3  # here timestamps mark the exposure's end

    def flush(self) -> None:
        if self._ring is not None and self._awaiting_frame:
            # Left in flight, this frame would later pass for the answer to another trigger.
            self.next_frame(self._frame_s() + 1.0, threading.Event())
        with self._open_ring() as ring:
            ring.flush()

    def trigger(self) -> None:
        if self._triggered_here and self._ring is not None and self._awaiting_frame:
            self.flush()
        with self._open_ring() as ring:
            if not self._triggered_here:
                self._note_if_empty(ring)
                return
            self._exposed_after_s = self._clock.now_s()
            self._handle.call("is_FreezeVideo", load_ueye().IS_DONT_WAIT)
            self._awaiting_frame = True

    def next_frame(self, timeout_s: float, cancel: threading.Event) -> Frame:
        deadline_s = self._clock.now_s() + timeout_s
        with self._open_ring() as ring:
            dropped = ring.dropped_frames
            while not cancel.is_set():
                if not self._triggered_here:
                    self._note_if_empty(ring)
                raw = ring.take(_WAIT_SLICE_MS)
                if self._cabled:
                    ring.count_missed_triggers()
                if raw is not None:
                    frame = self._accept(raw)
                    if not self._frames_to_skip:
                        return frame
                    self._frames_to_skip -= 1
                elif self._triggered_here and ring.dropped_frames > dropped:
                    self._awaiting_frame = False
                    raise CameraError(
                        f"{self._name} lost a frame in transfer. Give it a USB 3 port of its own, "
                        f"or lower cameras.{self._role}.frame_rate_hz."
                    )
                elif self._clock.now_s() >= deadline_s:
                    raise self._stalled(timeout_s)
            raise CancelledError

    def _claim(self, cancel: threading.Event) -> str:
        """Open by serial number: every camera leaves the factory with the same camera id."""
        ueye = load_ueye()
        deadline_s = self._clock.now_s() + IN_USE_PATIENCE_S
        while True:
            listed = {camera.serial: camera for camera in list_cameras()}
            if (camera := listed.get(self._wanted.serial)) is None:
                raise CameraError(
                    f"{self._name} is unplugged, or cameras.{self._role}.serial is wrong. "
                    f"Connected cameras: {', '.join(listed) or 'none'}."
                )
            self._handle.id.value = camera.device_id | ueye.IS_USE_DEVICE_ID
            code = self._handle.attempt("is_InitCamera", None)
            if code != ueye.IS_DEVICE_IN_USE or self._clock.now_s() > deadline_s:
                self._handle.check("is_InitCamera", code)
                return camera.model
            self._clock.sleep(0.25, cancel)

    def _start(self) -> None:
        ueye = load_ueye()
        if self._triggered_here:
            self._handle.call("is_SetExternalTrigger", ueye.IS_SET_TRIGGER_SOFTWARE)
            if self._pairing == "cable":
                ueye_setup.flash_during_exposure(self._handle)
            return
        rising = self._wanted.trigger_edge == "rising"
        edge = ueye.IS_SET_TRIGGER_LO_HI if rising else ueye.IS_SET_TRIGGER_HI_LO
        self._handle.call(
            "is_SetExternalTrigger", edge if self._cabled else ueye.IS_SET_TRIGGER_OFF
        )
        self._handle.call("is_CaptureVideo", ueye.IS_DONT_WAIT)

    def _frame_s(self) -> float:
        return self.settings.exposure_ms / 1e3 + self._readout_s + _TRANSFER_S

    def _note_if_empty(self, ring: Ring) -> None:
        """What has not arrived yet cannot have been exposed long ago."""
        now_s = self._clock.now_s()
        if ring.is_empty():
            self._empty_s = now_s

    def _accept(self, raw: RawFrame) -> Frame:
        self._awaiting_frame = False
        last_s, self._last_camera_time_s = self._last_camera_time_s, raw.camera_time_s
        rows, self._last_rows = self._last_rows, raw.pixels[::16].copy()
        # Noise changes every live picture, unless it is flat black or white.
        if raw.camera_time_s == last_s or (
            np.array_equal(rows, self._last_rows) and rows.std() > 1
        ):
            raise CameraError(f"{self._name} is frozen: it sent one frame twice. Reconnect it.")
        if not self._triggered_here:
            # Frames that queued up are dated from the one before, by the camera's own clock.
            elapsed_s = 0.0 if last_s is None else (raw.camera_time_s - last_s) * (1 - _CLOCK_DRIFT)
            self._exposed_after_s = max(
                self._exposed_after_s + elapsed_s, self._empty_s - self._frame_s()
            )
        return Frame(*raw, self._clock.now_s(), self._exposed_after_s)

    def _stalled(self, timeout_s: float) -> CameraError:
        if self._awaiting_frame:
            self._dropped_before += 1
            self.close()  # or the frame might still come, and pass for a later one
        advice = "Check the trigger cable and cameras.fixed.trigger_edge" if self._cabled else ""
        return CameraError(
            f"{self._name} has stalled: no frame came in {timeout_s:g} s. "
            f"{advice or 'Check its cable, or reconnect it'}."
        )

    @contextmanager
    def _open_ring(self) -> Iterator[Ring]:
        """Name unplugging as the cause, whichever call happened to fail."""
        if self._ring is None:
            raise CameraError(f"{self._name} is not open.")
        try:
            yield self._ring
        except CameraError as error:
            if all(camera.serial != self._wanted.serial for camera in list_cameras()):
                raise CameraError(f"{self._name} was unplugged. Plug it in again.") from error
            raise
