"""A rotary table on the X axis of a GRBL 1.1 controller, with one unit to the degree.

Every move is a jog. Unlike a G1 it brakes on one byte and keeps its position, and a soft limit
refuses it without an alarm.
"""

import math
import time
from contextlib import suppress

from rig.drivers.grbl_replies import Refusal, Setting, Status, parse_reply
from rig.drivers.serial_table import REPLY_TIMEOUT_S, Report, SerialTable
from rig.errors import TableError, ZeroLostError
from rig.profile import TableProfile

_JOG_CANCEL = b"\x85"
_RESET = b"\x18"
_RESUME = b"~"
_BOOT_ATTEMPTS = 4  # of a second each; an Arduino's boot loader takes about two
_LONGEST_LINE = 256
_HARD_LIMIT = Refusal("ALARM", 1)
_PULL_OFF_FAILED = Refusal("ALARM", 8)
_SETTING_STEP = 0.001  # settings are printed with three decimals


class GrblTable(SerialTable):
    _brake = _JOG_CANCEL
    _kill = _RESET

    def __init__(self, profile: TableProfile) -> None:
        super().__init__(profile, factory_baud=115_200)
        self._received = b""
        self._awaiting_ok = False
        self._settings: dict[int, float] = {}
        self._coordinates = "G53"
        self._is_locked = False

    def _greet(self) -> None:
        # Where opening the port did not reboot it, a killed program's move may still be running.
        self._link.write(_JOG_CANCEL)
        for _ in self._waiting():
            self._link.write(b"?")
            if b"<Jog" not in self._link.read_until_quiet():
                break
        self._reset()
        self._settings.clear()
        self._command("$$")
        self._check_settings()
        status = self._status()
        self._is_locked = status.state == "Alarm"
        # Hard limits fire only when a switch changes, so unlocked on an open one it would run on.
        if not status.end_stop_open:
            self._unlock()  # safe, because the zero is void and `Arm` moves nobody without one

    def _unlock(self) -> None:
        if self._is_locked:
            self._command("$X")
            self._is_locked = False

    def _reset(self) -> None:
        """Reset it, which clears half-sent lines, holds and alarms, and wait for its banner."""
        heard = b""
        for _ in range(_BOOT_ATTEMPTS):
            self._link.write(_RESET)
            for _ in self._waiting(1.0):
                heard = heard[-_LONGEST_LINE:] + self._link.read()
                if b"Grbl" in heard:
                    self._link.read_until_quiet()
                    self._received, self._awaiting_ok = b"", False
                    return
        raise self._link.garbled(heard) if heard else self._link.silent()

    def _check_settings(self) -> None:
        """Refuse settings that disagree with the profile. Rewriting them could hide a mistake."""
        profile, found = self._profile, self._settings
        if not found.keys() >= {1, 13, 21, 22, 23, 24, 25, 27, 100, 110, 120, 130}:
            raise TableError(f"{self._link.name} lacks GRBL 1.1's settings. Install GRBL 1.1.")
        scale, acceleration = profile.steps_per_deg, profile.acceleration_deg_per_s2
        feed, top_feed = profile.speed_deg_per_s * 60, profile.speed_cap_deg_per_s * 60
        # Homed on the wrong side, the way to 0° would lead through the switch.
        homes_downward = int((profile.home_deg or 0) * self._steps_per_deg < 0)
        homing_side_agrees = not profile.home_deg or found[23] % 2 == homes_downward
        homes = profile.home_deg is not None
        scale_agrees = math.isclose(found[100], scale, rel_tol=1e-6, abs_tol=_SETTING_STEP)

        def at_most(number: int, most: float) -> bool:
            return 0 < found[number] <= most + _SETTING_STEP

        rules = [
            (1, 255, found[1] == 255, "hold the motor at rest"),
            (13, 0, found[13] == 0, "no inches"),
            (21, 1, found[21] % 2 == 1, "obey the end stops"),
            (100, scale, scale_agrees, "table.steps_per_deg"),
            (110, feed, found[110] > 0, "table.speed_deg_per_s"),
            (120, acceleration, at_most(120, acceleration), "table.acceleration_deg_per_s2"),
            (22, 1, not homes or found[22] > 0, "table.home_deg"),
            (23, homes_downward, homing_side_agrees, "table.home_deg's sign and table.reversed"),
            (24, feed / 5, not homes or at_most(24, top_feed), "the speed cap, in homing"),
            (25, feed, not homes or at_most(25, top_feed), "the speed cap, in homing"),
        ]
        if wrong := [
            f"${number}={round(wanted, 3):.10g} ({reason}; it is {found[number]:.10g})"
            for number, wanted, holds, reason in rules
            if not holds
        ]:
            raise TableError(
                f"{self._link.name} disagrees with the profile. Correct the profile, or send "
                f"{', '.join(wrong)} from a serial terminal."
            )
        if profile.home_deg is not None:
            self._require_end_stop_beyond_limit(profile.home_deg, found[27])
        self.speed_deg_per_s = min(feed, found[110]) / 60
        self.acceleration_deg_per_s2 = found[120]

    def _report(self) -> Report:
        self._listen()  # notice a reset, and discard any old report
        unanswered = self._awaiting_ok  # a report that overtakes the move's `ok` still says Idle
        asked_s = time.perf_counter()
        status = self._status()
        answered_s = time.perf_counter()
        if status.stop_pressed:  # it would count steps that the unpowered motor never makes
            raise self._zero_lost("has its stop switch pressed")
        if status.state not in {"Idle", "Jog"} and not self._is_locked:
            raise ZeroLostError(
                f"{self._link.name} is in its {status.state} state. Have the volunteer sit back, "
                "check the stop switch and the end stops, then set zero."
            )
        self._coordinates = "G53" if status.in_machine_coordinates else ""
        moving = status.state == "Jog" or unanswered
        steps = round(status.position_deg * self._profile.steps_per_deg)
        return Report(steps, moving, status.end_stop_open or self._is_locked, asked_s, answered_s)

    def _start_move(self, steps: int, speed_deg_per_s: float) -> None:
        position_deg = steps / self._profile.steps_per_deg
        self._send(f"$J={self._coordinates}G90G21X{position_deg:.4f}F{speed_deg_per_s * 60:.2f}")

    def _stopped_short(self, short_deg: float) -> TableError:
        return self._zero_lost(f"stopped {short_deg:.2f}° short without an alarm")

    def _listen(self) -> None:
        self._digest(self._link.read(wait=False))

    def _brake_may_be_early(self) -> bool:
        return self._awaiting_ok

    def _after_braking(self) -> None:
        """A brake that lands just as a jog ends leaves it on hold, though it reports Idle."""
        self._link.write(_RESUME)  # no move is queued, so nothing resumes
        self._command("")

    def _switch_output(self, on: bool) -> None:
        if not self._is_locked:  # the alarm that locks it has also switched its outputs off
            self._command("M8" if on else "M9")

    def _seek_home(self, home_deg: float) -> None:
        seeking_s = 1.5 * self._settings[130] / (self._settings[25] / 60)
        self._brake = _RESET  # nothing else interrupts homing
        try:
            with self._starting_motion():
                self._send("$H")
            self._await_ok(seeking_s + 60)
        except BaseException:
            with suppress(TableError):
                self._brake_once()
            self._raise_if_stopped()  # the alarm that answers a Stop is no fault
            raise
        finally:
            with self._link.writing:
                self._brake, self._needs_brake = _JOG_CANCEL, False
        self._steps = self._look().steps

    def _status(self) -> Status:
        asked_s = -math.inf
        for _ in self._waiting():
            if time.perf_counter() > asked_s + 1.0:  # noise can swallow the question
                asked_s = time.perf_counter()
                self._link.write(b"?")
            if status := self._digest(self._link.read()):
                return status
        raise self._link.garbled(self._received) if self._received else self._link.silent()

    def _command(self, line: str) -> None:
        self._send(line)
        self._await_ok(REPLY_TIMEOUT_S)

    def _send(self, line: str) -> None:
        self._awaiting_ok = True
        self._link.write(line.encode() + b"\n")  # with a carriage return it would answer twice

    def _await_ok(self, timeout_s: float) -> None:
        for _ in self._waiting(timeout_s):
            self._digest(self._link.read())
            if not self._awaiting_ok:
                return
        raise self._link.silent()

    def _digest(self, data: bytes) -> Status | None:
        """Act on every whole line, and return the last status among them."""
        *lines, self._received = (self._received + data).split(b"\n")
        if len(self._received) > _LONGEST_LINE:
            raise self._link.garbled(self._received)
        status = None
        for line in lines:
            match parse_reply(line):
                case Status() as reported:
                    status = reported
                case Setting(number, value):
                    self._settings[number] = value
                case "ok":
                    self._awaiting_ok = False
                case "banner":
                    raise self._zero_lost("was reset")
                case Refusal() as refusal if refusal in {_HARD_LIMIT, _PULL_OFF_FAILED}:
                    raise self._met_end_stop()
                case Refusal() as refusal:
                    raise self._zero_lost(f"reported {refusal}")
                case "garbled":
                    raise self._link.garbled(line)
        return status

    def _zero_lost(self, event: str) -> ZeroLostError:
        return ZeroLostError(
            f"{self._link.name} {event}, so its zero is void. Have the volunteer sit back, then "
            "set zero."
        )
