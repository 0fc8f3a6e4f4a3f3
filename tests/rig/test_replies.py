"""The reply parsers: anything may arrive on a serial line, and nothing wrong may pass for right."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rig.drivers.grbl_replies import Refusal, Setting, Status, parse_reply
from rig.drivers.vxm import parse_report

STATES = ["Idle", "Run", "Jog", "Hold:0", "Hold:1", "Home", "Alarm", "Door:2", "Check", "Sleep"]
FIELDS = ["FS:600,0", "WCO:-3.840,0.000,0.000", "Ov:100,100,100", "Pn:X", "Bf:15,128"]
NOISE = st.integers(128, 255).map(lambda byte: bytes([byte])) | st.just(b"\0")
VXM_STEPS = st.integers(-8_388_608, 8_388_607)


@st.composite
def statuses(draw):
    state, kind = draw(st.sampled_from(STATES)), draw(st.sampled_from("MW"))
    position = draw(st.integers(-999_999, 999_999)) / 1000
    fields = draw(st.lists(st.sampled_from(FIELDS), unique=True))
    line = "|".join([f"<{state}", f"{kind}Pos:{position:.3f},0.000,0.000", *fields]) + ">"
    return line.encode(), Status(
        state.split(":")[0], position, kind == "M", False, "Pn:X" in fields
    )


@pytest.mark.parametrize(
    ("line", "reply"),
    [
        (b"ok\r", "ok"),
        (b"error:15\r", Refusal("error", 15)),
        (b"ALARM:3\r", Refusal("ALARM", 3)),
        (b"$100=250.000\r", Setting(100, 250)),
        (b"Grbl 1.1h ['$' for help]\r", "banner"),
        (b"GrblHAL 1.1f ['$' or '$HELP' for help]\r", "banner"),
        (b"[MSG:'$H'|'$X' to unlock]\r", "remark"),
        (b">:error:7\r", "remark"),
        (b"\r", "remark"),
        (b"okay\r", "garbled"),
        (b"<Idle|MPos:nan,0,0>\r", "garbled"),
    ],
)
def test_grbl_lines(line, reply):
    assert parse_reply(line) == reply


@given(statuses())
def test_a_grbl_status_is_read_whatever_fields_it_has(example):
    line, status = example
    assert parse_reply(line + b"\r") == status


@given(statuses(), st.data())
def test_a_cut_or_noisy_grbl_status_gives_no_position(example, data):
    line, _ = example
    at = data.draw(st.integers(1, len(line) - 1))
    for damaged in (line[:at], line[at:], line[:at] + data.draw(NOISE) + line[at:]):
        assert parse_reply(damaged) == "garbled"


@given(st.binary() | st.text("<>|:,.-$=[]0129MPosIdleok").map(str.encode))
def test_any_bytes_are_some_grbl_reply(line):
    reply = parse_reply(line)
    assert reply != "ok" or line.strip(b"\r\n") == b"ok"


@given(st.sampled_from("RBJb"), VXM_STEPS, st.integers(0, 9))
def test_a_vxm_report_is_read_wherever_the_program_ends(state, steps, at):
    answer = f"{state}{steps:+08d}\r".encode()
    assert parse_report(answer[:at]) is None
    assert parse_report(answer[:at] + b"^" + answer[at:]) == (state, steps)


@given(VXM_STEPS, st.integers(0, 8), NOISE)
def test_a_vxm_report_with_a_byte_lost_or_added_is_refused(steps, at, noise):
    answer = f"R{steps:+08d}\r".encode()
    for damaged in (answer[:at] + answer[at + 1 :], answer[:at] + noise + answer[at:]):
        with pytest.raises(ValueError, match="b'"):
            parse_report(damaged)
