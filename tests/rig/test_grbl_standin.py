"""Holds the simulated controller to exchanges recorded from GRBL 1.1h.

The firmware (gnea/grbl bfb67f0) ran on an emulated ATmega328P, at 100 steps a degree, with a switch
at +60°. Replies must match in full, except for positions that depend on the emulator's timing.
"""

import re

import pytest

from tests.standins.grbl import Grbl

ROTARY = {1: 255, 100: 100.0, 110: 1200.0, 120: 40.0, 130: 120.0}
HOMING = ROTARY | {20: 1, 22: 1, 24: 120.0, 25: 1200.0, 27: 2.0}
BANNER = ["", "Grbl 1.1h ['$' for help]"]
LOCKED = [*BANNER, "[MSG:'$H'|'$X' to unlock]"]
UNLOCKED = ["[MSG:Caution: Unlocked]", "ok"]


class Line:
    def __init__(self, settings=ROTARY, **options):
        self.grbl = Grbl(settings, switch_steps=6000, **options)
        self._now_s = 0.0
        self.boot = self.send("")

    def send(self, text, wait_s=0.0):
        self.grbl.receive(text.encode("latin-1"))
        for _ in range(round(wait_s * 100)):
            self._now_s += 0.01
            self.grbl.advance(self._now_s)
        replies = self.grbl.output.decode().split("\r\n")
        self.grbl.output.clear()
        assert replies.pop() == ""
        return replies

    def status(self, wait_s=0.0):
        assert self.send("", wait_s) == []
        [report] = self.send("?")
        state, position = re.match(r"<([\w:]+)\|MPos:([^,]+)", report).groups()
        return state, float(position)


def near(position_deg):
    return pytest.approx(position_deg, abs=0.6)


def test_boot_identity_and_the_fields_that_come_and_go():
    line = Line({})
    assert line.boot == BANNER
    assert line.send("$I\n") == ["[VER:1.1h.20190830:]", "[OPT:V,15,128]", "ok"]
    idle = "<Idle|MPos:0.000,0.000,0.000|FS:0,0{}>".format
    for extra in ("|WCO:0.000,0.000,0.000", "|Ov:100,100,100", ""):
        assert line.send("?") == [idle(extra)]
    assert line.send("?\n") == [idle(""), "ok"]
    assert line.send("G90\r\n") == ["ok", "ok"]
    settings = line.send("$$\n")
    assert len(settings) == 34 + 1
    assert {"$1=25", "$10=1", "$11=0.010", "$25=500.000", "$100=250.000"} < set(settings)


@pytest.mark.parametrize(
    ("command", "code"),
    {
        "G1 X1": 22,
        "G1 X F10": 2,
        "hello": 2,
        "G99": 20,
        "$Z": 2,
        "$H": 5,
        "$20=1": 10,
        "$100=-1": 4,
        "$999=1": 3,
        "$J=X1": 22,
        "$J=G1 X1 F100": 16,
        "G0 A10": 20,
        "G0 X1 X2": 25,
        "G0 X" + "0" * 90: 11,
    }.items(),
)
def test_errors(command, code):
    assert Line().send(f"{command}\n") == [f"error:{code}"]


def test_ok_comes_before_the_motion_and_a_dwell_after_it():
    line = Line()
    assert line.send("G21 G90 G1 X10 F600\n") == ["ok"]
    for position_deg in (2.43, 5.91, 9.42):
        assert line.status(0.36) == ("Run", near(position_deg))
    assert line.status(0.36) == ("Idle", 10)
    assert line.send("G1 X20\nG4 P0\n", 1.2) == ["ok"]
    assert line.send("", 0.1) == ["ok"]


def test_a_report_can_overtake_the_move():
    report, ok = Line().send("G1 X12 F600\n?")
    assert (report[:6], ok) == ("<Idle|", "ok")


def test_a_jog_runs_to_its_end():
    line = Line()
    line.send("G1 X12 F600\n", 2)
    assert line.send("$J=G90 G21 X0 F1200\n") == ["ok"]
    for position_deg in (9.36, 3.01, 0.03):
        assert line.status(0.36) == ("Jog", near(position_deg))
    assert line.status(0.36) == ("Idle", 0)


@pytest.mark.parametrize("brake", ["\x85", "!"])
def test_a_jog_refuses_gcode_and_brakes_to_idle(brake):
    line = Line()
    line.send("$J=G90 G21 X50 F600\n", 0.6)
    assert line.send("G4 P0\n") == ["error:9"]
    assert line.send(brake) == []
    assert line.status(0.11) == ("Jog", near(5.46))
    assert line.status(0.22) == ("Idle", near(6.19))


def test_jog_cancel_does_not_stop_a_g1_but_a_hold_does():
    line = Line()
    line.send("G1 X-20 F600\n", 0.4)
    line.send("\x85")
    assert line.status(0.41) == ("Run", near(5.12 - 11.98))
    assert line.send("$$\n") == ["error:8"]
    line.send("!")
    assert line.status(0.11)[0] == "Hold:1"
    assert line.status(0.22) == ("Hold:0", near(3.38 - 11.98))
    assert line.send("~G4 P0\n", 2.7) == ["ok"]
    assert line.status() == ("Idle", -20)


def test_a_hold_at_rest_makes_lines_wait():
    line = Line()
    line.send("!")
    assert line.status() == ("Hold:0", 0)
    assert line.send("$J=G91 X1 F600\n", 1) == []
    assert line.send("~") == ["ok"]
    assert line.status(0.8) == ("Idle", 1)


def test_a_reset_in_a_hold_answers_the_dwell_and_keeps_the_position():
    line = Line()
    assert line.send("G1 X30 F600\nG4 P0\n", 0.8) == ["ok"]
    line.send("!")
    _, held_deg = line.status(0.33)
    assert line.send("\x18") == ["ok", *BANNER]
    assert line.status() == ("Idle", held_deg)


def test_a_reset_in_motion_locks_it():
    line = Line()
    line.send("G1 X30 F600\n", 0.8)
    assert line.send("\x18") == ["ALARM:3", *LOCKED]
    assert line.status(1) == ("Alarm", near(10.51 - 3.84))
    assert line.send("G1 X0 F600\n$J=G90 X0 F600\n$X\n") == ["error:9", "error:8", *UNLOCKED]


def test_work_coordinates_and_a_reboot():
    line = Line()
    line.send("G1 X-3.84 F600\n", 1)
    assert line.send("G10 L20 P1 X0\n") == ["ok"]
    assert line.send("?") == ["<Idle|MPos:-3.840,0.000,0.000|FS:0,0|WCO:-3.840,0.000,0.000>"]
    line.send("?$10=0\n")
    assert line.send("?") == ["<Idle|WPos:0.000,0.000,0.000|FS:0,0>"]
    line.send("$10=3\n")
    assert line.send("?") == ["<Idle|MPos:-3.840,0.000,0.000|Bf:15,128|FS:0,0>"]
    line.grbl.reboot()
    assert line.send("") == BANNER
    assert (line.status(), line.grbl.axis.position) == (("Idle", 0), -384)


def test_stock_firmware_cannot_home_one_axis():
    line = Line(homes_x_only=False)
    assert line.send("$22=1\n$HX\n") == ["ok", "error:3"]
    assert line.status() == ("Home", 0)
    assert line.send("$H\n") == ["error:8"]
    assert line.send("\x18") == ["ALARM:6", *LOCKED]
    assert line.send("$H\n", 2) == ["ALARM:9", "ok", *LOCKED]


def test_homing_and_soft_limits():
    line = Line(HOMING)
    assert line.boot == LOCKED
    assert line.send("G0 X-1\n") == ["error:9"]
    assert line.send("$H\n", 0.7) == line.send("?", 0.6) == line.send("?") == []
    report, ok = line.send("", 5)
    assert (report.split("|")[:2], ok) == (["<Home", "MPos:-2.000,0.000,0.000"], "ok")
    assert (line.status(), line.grbl.axis.position) == (("Idle", -2), 5800)
    assert line.send("$J=G90 X5 F600\n") == ["error:15"]
    assert line.send("$J=G53 G90 G21 X-10 F1200\n", 1.1) == ["ok"]
    assert line.send("G1 X5 F600\n") == ["ALARM:2", "[MSG:Reset to continue]"]
    assert line.send("?$X\n", 1) == []
    assert line.send("\x18") == ["ok", *LOCKED]
    assert line.status() == ("Alarm", -10)
    assert line.send("$X\n$H\n", 0.3) == UNLOCKED
    assert line.send("\x18") == ["ALARM:6", "ok", *LOCKED]


def test_a_hard_limit_makes_it_deaf_until_a_reset():
    line = Line(ROTARY | {21: 1})
    assert line.send("G91 G1 X70 F600\n", 8) == ["ok", "ALARM:1", "[MSG:Reset to continue]"]
    assert line.send("?") == []
    assert line.send("\x18") == [*BANNER, "[MSG:Check Limits]", LOCKED[-1]]
    assert line.send("?") == ["<Alarm|MPos:60.000,0.000,0.000|FS:0,0|Pn:X|WCO:0.000,0.000,0.000>"]
