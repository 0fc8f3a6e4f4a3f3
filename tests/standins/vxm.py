"""A Velmex VXM with one motor, byte by byte, from its manual. No real one was recorded."""

import math
import re

from tests.standins.axis import Axis

_FAR_STEPS = 16_000_000


class Vxm:
    brake_byte = b"D"
    reboots_on_open = False

    def __init__(self, *, axis=None, switch_steps=math.inf):
        self.axis = axis or Axis()
        self.switch_steps = switch_steps  # a home switch, which stops only a search
        self.end_stop_steps = math.inf  # stops any move, silently
        self.output = bytearray()
        self._now_s = 0.0
        self.reboot()

    def reboot(self):
        self.axis.stop_dead()
        self.origin = self.axis.position
        self._on_line = self._seeking = False
        self._command, self._program, self._running = "", [], None
        self._speed, self._level = 2000, 2

    def advance(self, now_s):
        self._now_s = now_s
        switch = self.switch_steps if self._seeking else math.inf
        self.axis.advance(now_s, highest=min(switch, self.end_stop_steps))
        while self._running is not None and not self.axis.moving:
            if self._running:
                self._execute(*self._running.pop(0))
            else:
                self._running = None
                self.output += b"^"

    def receive(self, data):
        for character in data.decode("latin-1"):
            busy = self._running is not None
            if character == "V":
                self.output += b"J" if not self._on_line else b"B" if busy else b"R"
            elif character == "X":
                self.output += f"{round(self.axis.position - self.origin):+08d}\r".encode()
            elif character == "F":
                self._on_line = True
            elif character == "D":
                self.axis.brake()
            elif character == "K" and busy:
                self.axis.stop_dead()
                self._running = []
            elif self._on_line and not busy:
                self._take(character)
            self.advance(self._now_s)

    def _take(self, character):
        if character == "C":
            self._command, self._program = "", []
        elif character == "R":
            self._running = list(self._program)  # it stays stored, and runs again unless cleared
        elif character in ",.\r":
            if command := re.fullmatch(r"(IA|I|S|A)1M(-?\d+)", self._command):
                self._program.append(command.groups())
            self._command = ""
        else:
            self._command += character

    def _execute(self, kind, text):
        value = int(text)
        if kind == "S":
            self._speed = value if 1 <= value <= 6000 else self._speed
        elif kind == "A":
            self._level = value if 1 <= value <= 127 else self._level
        elif (kind, text) == ("IA", "-0"):
            self.origin = self.axis.position
        else:
            self._seeking = kind == "I" and value == 0
            if self._seeking:
                value = -_FAR_STEPS if text == "-0" else _FAR_STEPS
            start = self.origin if kind == "IA" else self.axis.position
            self.axis.start(start + value, self._speed, self._level * 4000)
