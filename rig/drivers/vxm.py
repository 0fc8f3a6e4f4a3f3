"""A rotary table on motor 1 of a Velmex VXM controller."""

import math
import re
import time
from collections.abc import Callable
from contextlib import suppress

from rig.drivers.serial_table import Report, SerialTable
from rig.errors import EndStopError, TableError, ZeroLostError
from rig.profile import TableProfile

PULL_OFF_DEG = 2.0  # homing ends this far short of the end stop

_TOP_STEPS_PER_S = 6000
_TOP_HOMING_STEPS_PER_S = 1000
_STEPS_PER_S2_PER_LEVEL = 4000  # Velmex application note AN106
_HOMING_AGREEMENT_DEG = 0.5
_LIMITS_NORMALLY_CLOSED = 1  # the one limit mode in which a cut wire stops the motor


def parse_report(received: bytes) -> tuple[str, int] | None:
    """The answers to `V` and `X`; None while they are incomplete; ValueError for anything else.

    `^`, the end of a program, can come anywhere. It proves nothing, since a kill sends it too.
    So can `O`, if the controller was once told to announce limits.
    """
    received = received.translate(None, b"^O")
    if report := re.fullmatch(rb"([RBJb])([+-]\d{7})\r", received):
        return report[1].decode(), int(report[2])
    if re.fullmatch(rb"([RBJb]([+-]\d{0,7})?)?", received):
        return None
    raise ValueError(received)


def _parse_pins(received: bytes) -> bytes | None:
    """The raw byte that answers `?` or `$`, or b"" if the controller ignored the question.

    `X` is asked straight after it, so the answer is complete once a position has arrived.
    """
    if inputs := re.fullmatch(rb"\^*(.?)[+-]\d{7}\r", received, re.DOTALL):
        return inputs[1]
    if len(received) > len(b"^?+0000000\r"):
        raise ValueError(received)
    return None


def _parse_limit_mode(received: bytes) -> int | None:
    if mode := re.fullmatch(rb"\^*\s*([+-]?\d+)\r\n?", received):
        return int(mode[1])
    if re.fullmatch(rb"\^*\s*[+-]?\d*", received):
        return None
    raise ValueError(received)


class VxmTable(SerialTable):
    _brake = b"D"  # goes on to the program's next command, so a program holds only one move
    _kill = b"K"

    def __init__(self, profile: TableProfile) -> None:
        super().__init__(profile, factory_baud=9600)
        self.speed_deg_per_s = min(
            profile.speed_deg_per_s, _TOP_STEPS_PER_S / profile.steps_per_deg
        )
        level = profile.acceleration_deg_per_s2 * profile.steps_per_deg // _STEPS_PER_S2_PER_LEVEL
        self._level = min(max(int(level), 1), 127)
        self.acceleration_deg_per_s2 = self._level * _STEPS_PER_S2_PER_LEVEL / profile.steps_per_deg
        self._received = b""
        self._unread: Callable[[bytes], object] | None = None  # parses the answer that is due

    def _greet(self) -> None:
        heard = b""
        for _ in self._waiting():
            self._link.write(b"FDV")  # on line without echo; brake what a killed program left
            heard = self._link.read_until_quiet()
            if heard.replace(b"^", b"").endswith(b"R"):
                self._received, self._unread = b"", None
                self._check_settings()
                return
        raise self._link.garbled(heard) if heard else self._link.silent()

    def _check_settings(self) -> None:
        mode = self._ask(b"CgetL1M\r", _parse_limit_mode)
        if mode != _LIMITS_NORMALLY_CLOSED:
            raise TableError(
                f"{self._link.name} has limit mode {mode}, in which an end stop or a cut wire may "
                "not stop the arm. Wire both end stops normally closed to the limit inputs, in "
                "place of any home switch. Then send F, setL1M1 and rsm from a serial terminal."
            )
        if self._profile.home_deg is not None:
            self._require_end_stop_beyond_limit(self._profile.home_deg, PULL_OFF_DEG)

    def _report(self) -> Report:
        self._drop_stale_answer()
        asked_s = time.perf_counter()
        state, steps = self._ask(b"VX", parse_report)
        answered_s, moving = time.perf_counter(), state == "B"
        at_end_stop = None
        # The manual leaves open which level means "pressed". But the arm cannot be at both ends,
        # and with both wires cut the controller itself refuses every move.
        if not moving and (inputs := self._ask(b"?X", _parse_pins)):
            at_end_stop = inputs[0] & 0b11 in {0b01, 0b10}
        return Report(steps, moving, at_end_stop, asked_s, answered_s)

    def _drop_stale_answer(self) -> None:
        if self._unread:  # a stop interrupted the last question
            self._read_answer(self._unread)

    def _ask[Answer](self, question: bytes, parse: Callable[[bytes], Answer | None]) -> Answer:
        self._unread = parse
        self._link.write(question)
        return self._read_answer(parse)

    def _read_answer[Answer](self, parse: Callable[[bytes], Answer | None]) -> Answer:
        for _ in self._waiting():
            self._received += self._link.read()
            # There is no banner: the only sign of a reboot is that it is off line again.
            if parse is parse_report and self._received.lstrip(b"^")[:1] in {b"J", b"b"}:
                raise ZeroLostError(
                    f"{self._link.name} was reset or taken off line, so its zero is void. Have "
                    "the volunteer sit back, then set zero."
                )
            try:
                answer = parse(self._received)
            except ValueError:
                raise self._link.garbled(self._received) from None
            if answer is not None:
                self._received, self._unread = b"", None
                return answer
        raise self._link.silent()

    def _start_move(self, steps: int, speed_deg_per_s: float) -> None:
        steps_per_s = max(int(speed_deg_per_s * self._profile.steps_per_deg), 1)
        # Without the C, every earlier move would run again. An int is never "-0", which re-zeroes.
        self._link.write(f"C,S1M{steps_per_s},A1M{self._level},IA1M{steps:d},R".encode())

    def _stopped_short(self, short_deg: float) -> TableError:
        return self._met_end_stop()  # it stops at one without a word

    def _switch_output(self, on: bool) -> None:
        self._link.write(b"C,U5,R" if on else b"C,U4,R")  # user output 1 high, or low
        for _ in self._waiting():
            if not self._report().moving:  # still on line, and the program has run
                outputs = self._ask(b"$X", _parse_pins)  # firmware before 1.22 does not answer
                if outputs and outputs[0] & 1 != on:
                    raise TableError(f"{self._link.name} did not switch the lamp's output.")
                return
        raise self._link.silent()

    def _seek_home(self, home_deg: float) -> None:
        """Meet the end stop twice, since a wire that breaks on the way also stops the arm."""
        outward = math.copysign(1, home_deg)
        far_limit_deg = -self._profile.min_deg if home_deg > 0 else self._profile.max_deg
        travel_deg = abs(home_deg) + max(abs(home_deg), far_limit_deg) + 4 * PULL_OFF_DEG
        speed = min(self.speed_deg_per_s, _TOP_HOMING_STEPS_PER_S / self._profile.steps_per_deg)
        met_at_steps = []
        for reach_deg in (travel_deg, PULL_OFF_DEG + _HOMING_AGREEMENT_DEG):
            with self._ignoring_end_stops():
                with suppress(EndStopError):
                    # Unlike I1M0, a move of this length also ends if the PC hangs.
                    self._move(self._steps + self._to_steps(outward * reach_deg), speed)
                if not self.end_stop:
                    raise TableError("Homing found no end stop. Check it, and table.home_deg.")
                met_at_steps.append(self._steps)
                self._move(self._steps - self._to_steps(outward * PULL_OFF_DEG), speed)
            self._look()
            self.end_stop = None
        if abs(met_at_steps[1] - met_at_steps[0]) > abs(self._to_steps(_HOMING_AGREEMENT_DEG)):
            raise TableError("The end stop opened at two different angles. Check its wiring.")
