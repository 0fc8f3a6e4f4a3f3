"""One camera, a table turned by hand, and a lamp that the controller switches."""

import threading
from types import SimpleNamespace

import pytest

from capture.errors import CaptureError
from capture.plan import Plan, Stop, load_plan
from capture.runner import Runner
from capture.session import SessionWriter
from capture.sweep import angle_check
from capture.sweep.events import AngleWanted, Approaching, Retaking, StopSaved
from processing.geometry import Ellipse
from rig.errors import CameraError, CancelledError, LampError
from rig.profile import RigProfile
from tests.flow.driver import changed_rig

ANGLES_DEG = [-50, -30, -10, 10, 30, 50]
# One real pupil's width over its height, from -50° to +50°.
REAL_WIDTHS = [0.77, 0.87, 0.94, 0.98, 1.00, 1.02, 0.98, 0.94, 0.87, 0.78, 0.67]


ONE_CAMERA = changed_rig(cameras={"fixed": None})
BY_HAND = RigProfile.model_validate(ONE_CAMERA.model_dump() | {"table": {"controller": "hand"}})
SWITCHED = changed_rig(cameras={"fixed": None}, light={"switched": True, "max_lit_s": 12})


def test_one_camera_takes_the_default_plans_cameras_that_it_has(seated):
    it = seated(profile=ONE_CAMERA, preview=True)
    it.runner.sweep("left")
    session = it.runner.finish()
    assert session.summary.complete
    assert {camera for take in session.all_takes for camera in take.bursts} == {"moving"}


def test_a_plan_that_the_rig_cannot_carry_out_is_refused():
    with pytest.raises(CaptureError, match="only the fixed camera"):
        Plan(cameras=["fixed"]).for_rig(ONE_CAMERA)
    with pytest.raises(CaptureError, match="needs a motor"):
        load_plan("continuous").for_rig(BY_HAND)


def turned_by_hand(seated, mistakes_deg, **plan):
    """The operator's mistakes, by angle, are each made once. Returns what was asked for."""
    it = seated(profile=BY_HAND, angles_deg=ANGLES_DEG, frames=1, **plan)

    def turn(event):
        if isinstance(event, AngleWanted):
            it.scene.lost_deg = -mistakes_deg.pop(event.angle_deg, 0)
            it.station.confirm_angle()

    it.on_event = turn
    it.runner.sweep("left")
    return it, [event.angle_deg for event in it.of(AngleWanted)]


def test_by_hand_each_angle_is_asked_for_once_and_the_session_says_so(seated):
    it, asked = turned_by_hand(seated, {})
    session = it.runner.finish()
    assert (asked, session.header.angles_by_hand) == (ANGLES_DEG, True)
    assert session.angle_checks["left"].outcome == "agrees"
    assert session.all_takes[0].bursts["moving"].frames[0].angle_uncertainty_deg == 1


@pytest.mark.parametrize(
    ("mistakes_deg", "asked_deg"),
    [
        ({30: -20}, [-50, -30, -10, 10, 30, 30, 50]),  # not turned at all
        ({-30: 60}, [-50, -30, -30, -10, 10, 30, 50]),  # the wrong side
        ({-30: -20}, [*ANGLES_DEG, -30]),  # shows only beside the later stops
        ({-30: 10}, [*ANGLES_DEG, -30]),  # one mark of the scale too far
        ({50: -10}, [*ANGLES_DEG, 50]),  # the arm is said to be there already
    ],
)
def test_an_angle_that_was_set_wrongly_is_asked_for_again(seated, mistakes_deg, asked_deg):
    it, asked = turned_by_hand(seated, dict(mistakes_deg))
    assert asked == asked_deg
    assert "set wrongly" in it.of(Retaking)[0].reason
    assert it.runner.session.summary.complete


def test_a_wrong_angle_that_is_not_put_right_is_flagged_and_not_enrolled(seated):
    it, _ = turned_by_hand(seated, {30: -20}, retakes=0)
    session = it.runner.session
    assert session.summary.flagged == (Stop("left", 30),)
    assert session.usable_frames(session.takes[Stop("left", 30)], "moving") == []


def misplaced(monkeypatch, gaze_errors_deg, pupil_widths):
    monkeypatch.setattr(angle_check, "estimate_gaze_deg", lambda eye: eye.gaze_deg)
    stops = zip(range(-50, 51, 10), gaze_errors_deg, pupil_widths, strict=True)
    seen = {
        deg: SimpleNamespace(gaze_deg=deg + error_deg, pupil=Ellipse(0, 0, 30 * width, 30))
        for deg, error_deg, width in stops
    }
    return list(angle_check.HandCheck(seen).misplaced())


@pytest.mark.parametrize(
    ("errors_deg", "misplaced_deg"),
    [
        ([4, 2, 6, 10, 12, 13, 13, 12, 10, 10, 9], []),  # an estimate that drifts with the angle
        ([-4, 5, -6, 0, 3, -7, 6, -2, 8, -3, 1], []),  # a noisy one
        ([-4, 5, -6, 0, 3, -7, 26, -2, 8, -3, 1], [10]),
        ([5, 4, 6, 5, 6, 4, -5, 5, 6, 4, 5], [10]),  # beside good ones, a step left out shows
    ],
)
def test_a_stop_is_misplaced_only_beyond_the_scatter_of_the_gaze(
    monkeypatch, errors_deg, misplaced_deg
):
    assert misplaced(monkeypatch, errors_deg, REAL_WIDTHS) == misplaced_deg


@pytest.mark.parametrize("angle_deg", [-40, -30, 30, 40])
@pytest.mark.parametrize("marks", [-1, 1])
def test_one_mark_out_shows_in_a_real_pupils_shape(monkeypatch, angle_deg, marks):
    widths, place = list(REAL_WIDTHS), (angle_deg + 50) // 10
    widths[place] = widths[place + marks]
    assert misplaced(monkeypatch, [0] * 11, widths) == [angle_deg]


def test_stop_ends_the_wait_for_the_operator(seated):
    it = seated(profile=BY_HAND)
    it.on_event = lambda event: isinstance(event, AngleWanted) and it.station.stop()
    with pytest.raises(CancelledError):
        it.runner.sweep("left")
    assert not it.of(StopSaved)


def test_the_lamp_is_lit_from_the_first_stop_to_the_last_and_the_time_is_stored(seated):
    it = seated(profile=SWITCHED)
    clock, lamp = it.station.rig.clock, it.station.rig.lamp
    clock.sleep(100, threading.Event())
    it.runner.sweep("left")
    assert (lamp.state, it.scene.lamp_on) == ("off", False)
    clock.sleep(100, threading.Event())
    summary = it.runner.finish().summary
    assert summary.complete
    assert summary.header.lamp_switched
    # Two moves of 20°, and three times settling and two frames.
    assert summary.lit_s == pytest.approx(2 * 2.25 + 3 * (0.5 + 0.05), abs=0.15)


@pytest.mark.parametrize("continuous", [False, True])
@pytest.mark.parametrize("cause", [CancelledError, CameraError])
def test_a_stop_or_a_fault_puts_the_lamp_out(seated, cause, continuous):
    it = seated(profile=SWITCHED, frames=1, continuous=continuous)

    def interrupt(event):
        if event == Approaching(Stop("left", 0)):
            assert it.scene.lamp_on
            it.station.stop() if cause is CancelledError else it.scene.unplugged.add("moving")

    it.on_event = interrupt
    with pytest.raises(cause):
        it.runner.sweep("left")
    assert (it.station.rig.lamp.state, it.scene.lamp_on) == ("off", False)


@pytest.mark.parametrize("continuous", [False, True])
def test_a_last_frame_that_a_stop_darkened_is_not_kept(seated, monkeypatch, continuous):
    it = seated(profile=SWITCHED, angles_deg=[10], frames=1, retakes=0, continuous=continuous)
    rig = it.station.rig
    trigger = rig.cameras["moving"].trigger

    def halt_during_the_exposure():
        rig.arm.halt()  # as a signal does, some time before it interrupts the sweep
        trigger()

    monkeypatch.setattr(rig.cameras["moving"], "trigger", halt_during_the_exposure)
    with pytest.raises(CancelledError):
        it.runner.sweep("left")
    assert not it.runner.session.all_takes


@pytest.mark.parametrize("continuous", [False, True])
def test_the_limit_on_lit_time_holds_across_a_resume(seated, continuous):
    it = seated(profile=SWITCHED, angles_deg=[-40, 0, 40], frames=1, continuous=continuous)
    it.runner.sweep("left")
    it.runner.close()
    it.station.rig.lamp.start_count(0)  # as in a new program
    with Runner(it.station, SessionWriter.resume(it.files.file)) as runner:
        runner.seat("left")
        with pytest.raises(LampError, match="max_lit_s"):
            runner.sweep("left", again=True)
        assert not runner.session.summary.flagged  # no dark frame was stored
    assert not it.scene.lamp_on
