"""A rotary table on motor 1 of a Velmex VXM controller."""

import math
import re

from rig.drivers.serial_table import Report, SerialTable
from rig.errors import TableError, ZeroLostError
from rig.profile import TableProfile

_TOP_STEPS_PER_S = 6000
_TOP_HOMING_STEPS_PER_S = 1000
_STEPS_PER_S2_PER_LEVEL = 4000  # unverified; it only sets how briskly a move starts and ends
_HOME_BACK_OFF_DEG = 20.0


def parse_report(received: bytes) -> tuple[str, int] | None:
    """The answers to `V` and `X`; None while they are incomplete; ValueError for anything else.

    `^`, the end of a program, can come anywhere. It proves nothing, since a kill sends it too.
    """
    received = received.replace(b"^", b"")
    if report := re.fullmatch(rb"([RBJb])([+-]\d{7})\r", received):
        return report[1].decode(), int(report[2])
    if re.fullmatch(rb"([RBJb]([+-]\d{0,7})?)?", received):
        return None
    raise ValueError(received)


class VxmTable(SerialTable):
    _brake = b"D"  # goes on to the program's next command, so a program holds only one move
    _kill = b"K"

    def __init__(self, profile: TableProfile) -> None:
        super().__init__(profile, factory_baud=9600)
        self._speed_deg_per_s = min(
            profile.speed_deg_per_s, _TOP_STEPS_PER_S / profile.steps_per_deg
        )
        level = profile.acceleration_deg_per_s2 * profile.steps_per_deg // _STEPS_PER_S2_PER_LEVEL
        self._level = min(max(int(level), 1), 127)
        self._acceleration_deg_per_s2 = (
            self._level * _STEPS_PER_S2_PER_LEVEL / profile.steps_per_deg
        )
        self._received = b""
        self._asked = False

    def _greet(self) -> None:
        heard = b""
        for _ in self._waiting():
            self._link.write(b"FDV")  # on line without echo; brake what a killed program left
            heard = self._link.read_until_quiet()
            if heard.replace(b"^", b"").endswith(b"R"):
                self._received, self._asked = b"", False
                return
        raise self._link.garbled(heard) if heard else self._link.silent()

    def _report(self) -> Report:
        if self._asked:  # a stop interrupted the last question, whose answer is now stale
            self._read_answer()
        self._asked = True
        self._link.write(b"VX")
        state, steps = self._read_answer()
        return Report(steps, moving=state == "B")

    def _read_answer(self) -> tuple[str, int]:
        for _ in self._waiting():
            self._received += self._link.read()
            try:
                answer = parse_report(self._received)
            except ValueError:
                raise self._link.garbled(self._received) from None
            # There is no banner: the only sign of a reboot is that it is off line again.
            if self._received.lstrip(b"^")[:1] in {b"J", b"b"}:
                raise ZeroLostError(
                    f"{self._link.name} was reset or taken off line, so its zero is void. Have "
                    "the volunteer sit back, then set zero."
                )
            if answer is not None:
                self._received, self._asked = b"", False
                return answer
        raise self._link.silent()

    def _start_move(self, steps: int) -> None:
        self._run(f"IA1M{steps:d}", self._speed_deg_per_s)  # an int is never "-0", which re-zeroes

    def _run(self, move: str, speed_deg_per_s: float) -> None:
        steps_per_s = max(int(speed_deg_per_s * self._profile.steps_per_deg), 1)
        # Without the C, every earlier move would run again.
        self._link.write(f"C,S1M{steps_per_s},A1M{self._level},{move},R".encode())

    def _seek_home(self) -> None:
        """Seek, back off and seek again, so that the switch is always met from one side."""
        profile = self._profile
        towards = int(math.copysign(1, (profile.home_deg or 1) * self._steps_per_deg))
        back_off_steps = abs(self._to_steps(_HOME_BACK_OFF_DEG))
        travel_steps = abs(self._to_steps(profile.max_deg - profile.min_deg)) + back_off_steps
        usual_speed = self._speed_deg_per_s
        self._speed_deg_per_s = min(usual_speed, _TOP_HOMING_STEPS_PER_S / profile.steps_per_deg)
        try:
            self._seek_switch(towards, travel_steps)
            first_steps = self._steps
            self._move(first_steps - towards * back_off_steps)
            self._seek_switch(towards, 2 * back_off_steps)
        finally:
            self._speed_deg_per_s = usual_speed
        if abs(self._steps - first_steps) > profile.steps_per_deg:
            raise TableError("The home switch closed at two different angles. Check its wiring.")

    def _seek_switch(self, towards: int, at_most_steps: int) -> None:
        farthest_steps = self._steps + towards * at_most_steps
        with self._motion():
            self._run("I1M0" if towards > 0 else "I1M-0", self._speed_deg_per_s)
        try:
            self._follow(farthest_steps)
        except TableError as error:
            if (self._steps - farthest_steps) * towards <= 0:
                raise
            raise TableError("Homing found no switch. Check it, and table.home_deg.") from error
