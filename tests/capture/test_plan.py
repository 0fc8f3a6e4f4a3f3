import pytest

from capture.errors import CaptureError
from capture.plan import PRESETS, Plan, Stop, load_plan, needed_bytes
from rig.profile import SIMULATED_PROFILE


def test_the_default_plan_sweeps_the_left_eye_first_from_minus_fifty():
    stops = load_plan("default").stops
    assert [stop.angle_deg for stop in stops] == [*range(-50, 51, 10)] * 2
    assert [stop.eye for stop in stops] == ["left"] * 11 + ["right"] * 11
    assert PRESETS["paper"].stops[0] == Stop("left", 50)


def test_room_is_asked_for_the_parts_and_for_the_merged_file():
    session_bytes = 440 * 1280 * 1024
    assert 2 * session_bytes < needed_bytes(Plan(), SIMULATED_PROFILE) < 2.5 * session_bytes
    assert session_bytes < needed_bytes(Plan(), SIMULATED_PROFILE, 22) < 1.5 * session_bytes


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_notepad_changes_only_its_own_keys(tmp_path, encoding):
    path = tmp_path / "plan.toml"
    path.write_bytes("angles_deg = [+7.5, -0.0]  # in °\r\nframes = 4\r\n".encode(encoding))
    plan = load_plan(path)
    assert (plan.frames, plan.settle_s) == (4, Plan().settle_s)
    assert [str(stop) for stop in plan.stops[:2]] == ["left eye at +7.5°", "left eye at +0°"]


@pytest.mark.parametrize(
    ("text", "named"),
    [
        ("angles_deg = [10, 10.0]", "angles_deg.*twice"),
        ("angles_deg = [nan]", "angles_deg"),
        ("angles_deg = []", "angles_deg"),
        ("frame = 3", "frame"),
        ("frames = 100000", "frames"),
        ("frames = = 3", "line 1"),
        ("a = " + "[" * 5000, "Cannot use"),
        ("#" * 70_000, "too large"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_plan_is_refused_by_name(tmp_path, text, named):
    (tmp_path / "plan.toml").write_text(text)
    with pytest.raises(CaptureError, match=named):
        load_plan(tmp_path / "plan.toml")


def test_an_unknown_preset_lists_the_known_ones():
    with pytest.raises(CaptureError, match="default, paper, short"):
        load_plan("papers")
