"""The infrared lamp: switched through the table's controller, timed, and put out when in doubt."""

import atexit
import threading
from contextlib import suppress
from typing import Literal

from rig.clock import Clock
from rig.diagnostics import log
from rig.errors import CancelledError, LampError, TableError
from rig.profile import LightProfile
from rig.table import MotorTable

LampState = Literal["on", "off", "unknown"]


class Lamp:
    """Switches the lamp and counts its lit time, from any thread. An unwired lamp is "unknown".

    It counts as lit from the command that lights it until the controller has confirmed that it
    is off, so a lost controller makes the lit time too long rather than too short.
    """

    def __init__(self, profile: LightProfile, table: MotorTable | None, clock: Clock) -> None:
        self._max_lit_s, self._clock = profile.max_lit_s, clock
        self._table = table if profile.switched else None
        self.is_distrusted = False  # set it if the cameras saw light while it should be off
        self._state: LampState = "unknown"
        self._switching = threading.Lock()
        self._wanted_on = False
        # Earlier lit time, and when this lighting began. One tuple, since readers take no lock.
        self._count: tuple[float, float | None] = (0.0, None)
        self._watchdog: threading.Timer | None = None

    @property
    def is_switched(self) -> bool:
        return self._table is not None

    @property
    def state(self) -> LampState:
        """What the controller last confirmed, unless a fault or the cameras have cast doubt."""
        return "unknown" if self.is_distrusted else self._state

    @property
    def lit_s(self) -> float | None:
        """Seconds lit since `start_count`; None if the lamp is not switched."""
        return self._counted_s() if self.is_switched else None

    def start_count(self, already_lit_s: float = 0.0) -> None:
        """Begin a session's lit time, which `light.max_lit_s` limits, or go on with it."""
        with self._switching:
            self._count = (already_lit_s, None if self._count[1] is None else self._clock.now_s())
            if self._state == "on":
                self._watch()

    def require_time_left(self) -> None:
        """Raise `LampError` if the session has used up `light.max_lit_s`."""
        if self.is_switched and self._counted_s() >= self._max_lit_s:
            self.switch_off_soon()
            raise LampError(
                f"The lamp has been lit for the {self._max_lit_s:g} s that light.max_lit_s allows "
                "in one session. Finish without the missing stops, or have the limit raised."
            )

    def require_lit(self) -> None:
        """Call after taking a frame. Raises if the limit or a Stop may have darkened it."""
        self.require_time_left()
        if self.is_switched and not self._wanted_on:
            raise CancelledError

    def switch_on(self, cancel: threading.Event | None = None) -> None:
        """Light it, with the arm at rest. Costs nothing if it is lit, or is not switched.

        Raises `LampError` past the limit, `TableError` if the controller fails, and
        `CancelledError` if `cancel` is set.
        """
        if self._table is None:
            return
        self.require_time_left()
        try:
            with self._switching:
                is_lit = self._wanted_on and self._state == "on"  # a fault may have put it out
                self._wanted_on = True
                if cancel is not None and cancel.is_set():
                    raise CancelledError
                if not is_lit:
                    self._count = (self._counted_s(), self._clock.now_s())
                    self._enter("unknown")
                    atexit.register(self.switch_off)  # for a program that never closes the rig
                    self._table.set_output(True)
                    self._enter("on")
                    self._watch()
        except BaseException:
            self.switch_off_soon()
            raise

    def switch_off(self) -> None:
        """Put it out once the arm is at rest. Never raises: `state` tells whether it worked."""
        self._wanted_on = False
        self._put_out()

    def switch_off_soon(self) -> None:
        """As `switch_off`, but without waiting."""
        self._wanted_on = False
        if self.is_switched and (self._state != "off" or self._switching.locked()):
            threading.Thread(target=self._put_out, name="lamp off").start()

    def _put_out(self) -> None:
        with self._switching:
            if self._table is None or self._wanted_on or self._state == "off":
                return
            if self._watchdog:
                self._watchdog.cancel()
            for _ in range(2):  # after a fault, the second attempt reconnects
                with suppress(TableError):
                    self._table.set_output(False)
                    self._count = (self._counted_s(), None)
                    self._enter("off")
                    atexit.unregister(self.switch_off)
                    return
                self._enter("unknown")

    def _watch(self) -> None:
        """Enforce the limit even on a caller that has hung."""
        if self._watchdog:
            self._watchdog.cancel()
        self._watchdog = threading.Timer(self._max_lit_s - self._counted_s(), self._time_is_up)
        self._watchdog.daemon = True
        self._watchdog.start()

    def _time_is_up(self) -> None:
        with self._switching:
            if self._table is None or self._state != "on":
                return
            if self._counted_s() < self._max_lit_s:  # the rig's clock is not the timer's
                self._watch()
                return
        self._table.halt()  # a controller switches its output only at rest
        self.switch_off()

    def _counted_s(self) -> float:
        earlier_s, since_s = self._count
        return earlier_s if since_s is None else earlier_s + self._clock.now_s() - since_s

    def _enter(self, state: LampState) -> None:
        self._state = state
        log.info("lamp %s", state)
