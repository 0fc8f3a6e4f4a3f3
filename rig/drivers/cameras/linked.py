"""What all camera drivers share: timing each exposure, and noticing when frames stop."""

import dataclasses
import math
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

import numpy as np

from rig.camera import CameraSettings, Frame
from rig.diagnostics import log, logged_call
from rig.drivers.cameras.link import Connect, Installation, Link, RawFrame
from rig.errors import CameraError, CancelledError

_WAIT_SLICE_S = 0.02
_TRANSFER_S = 0.01  # allowance from the end of readout to the frame's arrival in the queue
_TRIGGER_DELAY_S = 0.005  # allowance from a trigger call's return to the start of the exposure
_CLOCK_DRIFT = 1e-3  # ten times what two quartz clocks are likely to differ by
_FRAMES_WITH_OLD_SETTINGS = 3  # in free run
_SLOW_CALL_S = 0.25  # calls made for every frame are logged only beyond this, or if they fail


class LinkedCamera:
    """A `Camera` over any maker's `Link`."""

    def __init__(self, installation: Installation, connect: Connect) -> None:
        self._at = installation
        self._connect = connect
        self._clock = installation.clock
        self._log_name = f"{installation.role} camera"
        self._undo = ExitStack()
        self._link: Link | None = None
        self._settings: CameraSettings | None = None
        self._dropped_before = 0
        self._last_rows = np.empty(0, np.uint8)

    @property
    def settings(self) -> CameraSettings:
        if self._settings is None:
            raise CameraError(f"{self._at.name} has not been opened.")
        return self._settings

    @property
    def dropped_frames(self) -> int:
        link = self._link
        return self._dropped_before + (link.dropped_frames if link else 0)

    def open(self, cancel: threading.Event) -> None:
        self.close()
        self._awaiting_frame = False
        self._frames_to_skip = 0
        self._last_camera_time_s: float | None = None
        # The latest exposure began between these two times.
        self._after_s, self._before_s = self._clock.now_s(), math.inf
        self._empty_s = self._after_s
        with logged_call(self._log_name, "open"), ExitStack() as undo:
            link = self._connect(self._at, undo, cancel)
            self._link, self._settings, self._undo = link, link.settings, undo.pop_all()
        log.info("%s: %s", self._log_name, self._settings)

    def close(self) -> None:
        if self._link is not None:
            self._dropped_before, self._link = self.dropped_frames, None
            with logged_call(self._log_name, f"close, {self._dropped_before} frames dropped"):
                self._undo.close()

    def set_exposure(self, exposure_ms: float, gain_percent: int) -> None:
        wanted = self._at.wanted.with_exposure(exposure_ms, gain_percent)
        self._at = dataclasses.replace(self._at, wanted=wanted)
        if self._link is None:
            return
        with self._calling(f"set {exposure_ms:.3g} ms, gain {gain_percent}%", 0) as link:
            link.set_timing(wanted)
            self._settings = link.settings
        self.flush()
        if self._at.pairing == "free_run":
            self._frames_to_skip = _FRAMES_WITH_OLD_SETTINGS
            # Timestamps may mark the exposure's end, which has just moved.
            self._after_s, self._before_s = self._after_s - exposure_ms / 1e3, math.inf

    def flush(self) -> None:
        if self._link is not None and self._awaiting_frame:
            # Left in flight, this frame would later pass for the answer to another trigger.
            self.next_frame(self._longest_delay_s(self._link) + 1.0, threading.Event())
        with self._calling("flush") as link:
            flushed_s = self._clock.now_s()
            link.flush()
            self._empty_s = flushed_s

    def trigger(self) -> None:
        if self._at.is_triggered_here and self._link is not None and self._awaiting_frame:
            self.flush()
        with self._calling("trigger") as link:
            if not self._at.is_triggered_here:
                self._note_if_empty(link)
                return
            link.wait_until_ready()
            self._after_s = self._clock.now_s()
            link.trigger()
            self._before_s = self._clock.now_s() + _TRIGGER_DELAY_S
            self._awaiting_frame = True

    def next_frame(self, timeout_s: float, cancel: threading.Event) -> Frame:
        at, deadline_s = self._at, self._clock.now_s() + timeout_s
        with self._calling("next frame") as link:
            dropped = link.dropped_frames
            while not cancel.is_set():
                if not at.is_triggered_here:
                    self._note_if_empty(link)
                if (raw := link.take(_WAIT_SLICE_S)) is not None:
                    frame = self._accept(link, raw)
                    if not self._frames_to_skip:
                        return frame
                    self._frames_to_skip -= 1
                elif at.is_triggered_here and link.dropped_frames > dropped:
                    self._awaiting_frame = False
                    raise CameraError(
                        f"{at.name} lost a frame in transfer. Give it a port of its own, "
                        f"or lower cameras.{at.role}.frame_rate_hz."
                    )
                elif self._clock.now_s() >= deadline_s:
                    raise self._stalled(timeout_s)
            raise CancelledError

    def _longest_delay_s(self, link: Link) -> float:
        """From the start of an exposure to its frame's arrival."""
        return link.settings.exposure_ms / 1e3 + link.readout_s[1] + _TRANSFER_S

    def _note_if_empty(self, link: Link) -> None:
        """Remember when the queue was last empty, which bounds how old any later frame can be."""
        now_s = self._clock.now_s()
        if link.is_empty():
            self._empty_s = now_s

    def _accept(self, link: Link, raw: RawFrame) -> Frame:
        self._awaiting_frame = False
        now_s, camera_time_s = self._clock.now_s(), raw.camera_time_s
        if camera_time_s is not None:
            self._require_fresh(raw)
        elif self._at.is_triggered_here:
            camera_time_s = self._after_s
        else:
            camera_time_s = raw.counter / link.settings.frame_rate_hz
        last_s, self._last_camera_time_s = self._last_camera_time_s, camera_time_s
        if not self._at.is_triggered_here:
            # Frames that queued up are dated from the one before, by the camera's own clock.
            elapsed_s = 0.0 if last_s is None else camera_time_s - last_s
            self._after_s = max(
                self._after_s + elapsed_s * (1 - _CLOCK_DRIFT),
                self._empty_s - self._longest_delay_s(link),
            )
            is_timed = raw.camera_time_s is not None and elapsed_s > 0
            self._before_s += elapsed_s * (1 + _CLOCK_DRIFT) if is_timed else math.inf
        began_by_s = now_s - link.settings.exposure_ms / 1e3 - link.readout_s[0]
        self._before_s = max(min(self._before_s, began_by_s), self._after_s)
        return Frame(raw.pixels, raw.counter, camera_time_s, now_s, self._after_s, self._before_s)

    def _require_fresh(self, raw: RawFrame) -> None:
        rows, self._last_rows = self._last_rows, raw.pixels[::16].copy()
        # Noise changes every live picture, unless it is flat black or white.
        if raw.camera_time_s == self._last_camera_time_s or (
            np.array_equal(rows, self._last_rows) and rows.std() > 1
        ):
            raise CameraError(f"{self._at.name} is frozen: it sent one frame twice. Reconnect it.")

    def _stalled(self, timeout_s: float) -> CameraError:
        if self._link is not None and not self._link.is_connected():
            return self._unplugged()
        if self._awaiting_frame:
            self._dropped_before += 1
            self.close()  # or the frame might still come, and pass for a later one
        advice = (
            "Check the trigger cable and cameras.fixed.trigger_edge"
            if self._at.is_cabled
            else "Check its cable, or reconnect it"
        )
        return CameraError(
            f"{self._at.name} has stalled: no frame came in {timeout_s:g} s. {advice}."
        )

    def _unplugged(self) -> CameraError:
        return CameraError(f"{self._at.name} was unplugged. Plug it in again.")

    @contextmanager
    def _calling(self, call: str, slower_than_s: float = _SLOW_CALL_S) -> Iterator[Link]:
        """Log the call, and name unplugging as the cause of whichever one happened to fail."""
        if (link := self._link) is None:
            raise CameraError(f"{self._at.name} is not open.")
        try:
            with logged_call(self._log_name, call, slower_than_s=slower_than_s):
                yield link
        except CameraError as error:
            if self._link is not None and not link.is_connected():
                raise self._unplugged() from error
            raise
