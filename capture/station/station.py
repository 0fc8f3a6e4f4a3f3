"""The operator's controls of the rig: preview, arm, lamp, pause and Stop. It needs no session."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

from capture.plan import Eye
from capture.station.burst import Burst, FrameAngle
from capture.station.stream import Pair, Stream
from rig.camera import CameraRole
from rig.errors import CancelledError, TableError
from rig.rig import Rig

_PAUSE_POLL_S = 0.02


@dataclass(frozen=True)
class Exposure:
    """The cameras' bursts at one angle."""

    reported_deg: float
    settled_s: float
    bursts: dict[CameraRole, Burst]


class Station:
    """One thread makes the blocking calls. Any thread may pause, stop or read the preview.

    Stop latches, like a stop switch: nothing moves or is taken again until `rearm`. A Stop that
    comes just before an action starts therefore stops that action too.
    """

    def __init__(
        self,
        rig: Rig,
        *,
        preview: bool = False,
        present: Callable[[str, Eye, int], None] = lambda subject, eye, visit: None,
        population: str = "",
        seed: int = 0,
    ) -> None:
        self.rig = rig
        # Only a simulated rig has these: whose eye to show, and where its subjects come from.
        self.present, self.population, self.seed = present, population, seed
        self.stream = Stream(rig, preview=preview)
        self.cancel = threading.Event()  # pass it to the arm's methods
        self.paused = False  # set it to hold before the next move or burst
        self.is_sweeping = False  # other work should then leave the processor alone

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def confirm_angle(self) -> None:
        """The operator has turned the table to the angle asked for. Any thread may call it."""
        if hand := self.rig.arm.hand:
            hand.confirm()

    def open(self) -> None:
        """Open any device that is still closed, and start the preview. Nothing moves."""
        self.stream.start(lambda: self.rig.open(self.cancel))

    def recover(self) -> None:
        """After a fault: reopen the cameras, and the table if it no longer answers."""
        self.stream.start(lambda: self.rig.recover(self.cancel))

    def stop(self) -> None:
        """Brake at once, and put the lamp out. The pending call raises `CancelledError`."""
        self.cancel.set()
        self.rig.arm.halt()

    def rearm(self) -> None:
        """Call when the operator asks for the next action, and the last one has returned."""
        self.paused = False
        self.cancel.clear()

    def close(self) -> None:
        self.stop()
        try:
            self.stream.close()
        finally:
            self.rig.close()

    def light(self, on: bool) -> None:
        """Switch the lamp, if the rig can. Raises `LampError` once its time is used up."""
        if on:
            self.rig.lamp.switch_on(self.cancel)
        else:
            self.rig.lamp.switch_off()

    def go_to(self, angle_deg: float) -> float:
        """Move, once any pause is over, and return the reported angle."""
        self.hold_while_paused()
        return self.rig.arm.move_to(angle_deg, self.cancel)

    def expose(
        self,
        angle_deg: float,
        *,
        settle_s: float,
        frames: int = 1,
        cameras: Sequence[CameraRole] | None = None,
        on_pair: Callable[[Pair], None] = lambda pair: None,
    ) -> Exposure:
        """Move, light, settle, take paired bursts, and prove that the table stood still.

        `cameras` are all of the rig's unless named. The lamp is left on for the next stop.
        """
        reported_deg = self.go_to(angle_deg)
        self.light(True)
        self.rig.clock.sleep(settle_s, self.cancel)
        while self.paused:
            self.hold_while_paused()
            self.light(True)
            self.rig.clock.sleep(settle_s, self.cancel)
        roles = list(cameras or self.rig.cameras)
        settled_s, pairs = self.take_pairs(frames, roles, on_pair)
        self._confirm_still_at(angle_deg, reported_deg)
        angle = FrameAngle(reported_deg, self.rig.profile.table.angle_uncertainty_deg)
        bursts = {
            role: Burst(
                self.rig.cameras[role].settings,
                [pair[role] for pair in pairs],
                [angle] * frames,
                blocked=self.is_blocked(role, angle_deg),
            )
            for role in roles
        }
        return Exposure(reported_deg, settled_s, bursts)

    def take_pairs(
        self,
        count: int,
        roles: Sequence[CameraRole],
        on_pair: Callable[[Pair], None],
        wait_for_start: Callable[[], None] = lambda: None,
    ) -> tuple[float, list[Pair]]:
        """Drop stale frames and take new ones. Returns the earliest start, and the pairs."""

        def take() -> tuple[float, list[Pair]]:
            self.stream.flush()
            wait_for_start()
            began_s = self.rig.clock.now_s()
            pairs = []
            for _ in range(count):
                if self.cancel.is_set():
                    raise CancelledError
                pairs.append(self.stream.next_pair(roles, began_s))
                self.rig.lamp.require_lit()  # or a Stop or the limit has darkened the pair
                on_pair(pairs[-1])
            return began_s, pairs

        return self.stream.run(take)

    def is_blocked(self, role: CameraRole, angle_deg: float) -> bool:
        """Whether the moving camera, at this angle, hides the eye from this camera."""
        return role == "fixed" and self.rig.profile.is_fixed_view_blocked(angle_deg)

    def hold_while_paused(self) -> None:
        """Wait, with the lamp out, until a pause is over. Raises `CancelledError` after a Stop."""
        if self.paused:
            self.light(False)
        while self.paused and not self.cancel.wait(_PAUSE_POLL_S):
            pass
        if self.cancel.is_set():
            raise CancelledError

    def _confirm_still_at(self, angle_deg: float, arrived_deg: float) -> None:
        now_deg = self.rig.arm.read_angle_deg()  # raises if the controller rebooted meanwhile
        if abs(now_deg - arrived_deg) > 1.5 * self.rig.profile.table.angle_uncertainty_deg:
            raise TableError(
                f"The table stood at {now_deg:+.2f}° after the frames for {angle_deg:+g}° were "
                "taken, so they are not kept. Check that nothing else drives the table."
            )
