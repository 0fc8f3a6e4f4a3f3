"""The one thread that owns the cameras: paired bursts on request, and a preview between them."""

import threading
import time
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress

from rig.camera import CameraRole, Frame
from rig.errors import CameraError, CancelledError
from rig.rig import Rig

Pair = Mapping[CameraRole, Frame]

FRAME_TIMEOUT_S = 2.0
_PREVIEW_PACE = 0.95  # of a frame period: a little early, since a wait always overruns
_MAX_STALE_FRAMES = 100  # more than any camera's ring of buffers holds


class Stream:
    """`newest` and `fault` may be read from any thread. Requests are served in order."""

    def __init__(self, rig: Rig, *, preview: bool) -> None:
        self.newest: Pair = {}
        self.fault: Exception | None = None  # what ended the preview
        self._rig = rig
        self._wants_preview = preview
        self._previewing = False
        self._closing = threading.Event()
        self._wanted = threading.Event()  # a job is waiting, so the preview has to give way
        self._preview_due_s = 0.0
        self._thread = ThreadPoolExecutor(1, "cameras")

    def start(self, connect: Callable[[], None]) -> None:
        """Open or reopen the cameras through `connect`, then go on with the preview."""

        def start() -> None:
            connect()
            self.fault = None
            if self._wants_preview and not self._previewing:
                self._previewing = True
                self._thread.submit(self._preview)

        self._thread.submit(start).result()

    def set_exposure(self, role: CameraRole, exposure_ms: float, gain_percent: int) -> Future[None]:
        """Returns at once. It is applied between bursts, never within one."""
        return self._thread.submit(self._rig.cameras[role].set_exposure, exposure_ms, gain_percent)

    def run[Result](self, job: Callable[[], Result]) -> Result:
        """Run `job` on the cameras' thread, where it may call `flush` and `next_pair`."""

        def run() -> Result:
            self._wanted.clear()
            try:
                return job()
            finally:
                self._put_off_preview()  # the job's frames were shown, and another may follow

        self._wanted.set()
        return self._thread.submit(run).result()

    def flush(self) -> None:
        if self.fault:
            raise self.fault
        for camera in self._rig.cameras.values():
            camera.flush()

    def next_pair(self, roles: Sequence[CameraRole], not_before_s: float) -> Pair:
        """One frame from each of `roles`, taken together and wholly after `not_before_s`."""
        # A cabled camera takes no frame without its master.
        everyone = self._wants_preview or self._rig.profile.pairing == "cable"
        active = [role for role in self._rig.cameras if everyone or role in roles]
        for _ in range(_MAX_STALE_FRAMES):
            pair = self._grab(active)
            if all(frame.exposed_after_s >= not_before_s for frame in pair.values()):
                return {role: pair[role] for role in roles}
        raise CameraError(
            "The cameras deliver only frames from before the table settled. Reconnect them."
        )

    def close(self) -> None:
        self._closing.set()
        self._wanted.set()
        self._thread.shutdown()

    def _grab(self, roles: Sequence[CameraRole]) -> Pair:
        for role in roles:
            self._rig.cameras[role].trigger()
        pair = {role: self._next_frame(role) for role in roles}
        if self._rig.profile.pairing == "free_run":
            self._catch_up(pair)
        self.newest = pair
        return pair

    def _catch_up(self, pair: dict[CameraRole, Frame]) -> None:
        """Free-running cameras drift apart, and one may lose a frame."""
        period_s = 1 / min(self._rig.cameras[role].settings.frame_rate_hz for role in pair)
        for _ in range(_MAX_STALE_FRAMES):
            times_s = {role: frame.exposed_after_s for role, frame in pair.items()}
            behind = min(times_s, key=times_s.__getitem__)
            if max(times_s.values()) - times_s[behind] < period_s:
                return
            pair[behind] = self._next_frame(behind)
        raise CameraError(f"The {behind} camera lags behind the other one. Reconnect it.")

    def _next_frame(self, role: CameraRole) -> Frame:
        # Stop does not cut this short: an abandoned exposure would turn up in the next pair.
        camera = self._rig.cameras[role]
        timeout_s = FRAME_TIMEOUT_S + camera.settings.exposure_ms / 1000
        return camera.next_frame(timeout_s, self._closing)

    def _preview(self) -> None:
        if not self._wanted.wait(self._preview_due_s - time.perf_counter()):
            self._put_off_preview()
            try:
                self._grab(list(self._rig.cameras))
            except CancelledError:
                return
            except Exception as fault:
                self.fault, self._previewing = fault, False
                return
        if not self._closing.is_set():
            with suppress(RuntimeError):  # shut down this instant
                self._thread.submit(self._preview)

    def _put_off_preview(self) -> None:
        rate_hz = self._rig.profile.cameras.moving.frame_rate_hz
        self._preview_due_s = time.perf_counter() + _PREVIEW_PACE / rate_hz
