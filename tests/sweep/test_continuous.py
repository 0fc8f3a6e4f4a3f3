"""Bursts taken as the arm passes: on the simulated rig, and through the real drivers."""

import threading

import numpy as np
import pytest

from benchmarks.continuous import angle_errors, swept
from capture.plan import Plan, Stop, load_plan
from capture.session import verify_session
from capture.station.station import Station
from capture.sweep import gate
from capture.sweep.events import Approaching, ReopeningCameras, Retaking
from processing.quality import Problem, Quality
from rig.errors import CancelledError, ZeroLostError
from rig.rig import real_rig
from rig.sim import table as simulated_table
from rig.sim.camera import _smeared
from rig.sim.optics import Lens
from rig.sim.scene import Scene
from tests.capture.conftest import SMALL
from tests.standins.bench import SMALL_FRAMES, Bench

TINY = SMALL.with_cameras(width_px=32, height_px=24)
CONTINUOUS = {"profile": TINY, "continuous": True, "angles_deg": range(-50, 51, 10), "frames": 10}


@pytest.fixture
def no_gate(monkeypatch):
    """Every frame passes. The chair is empty, since drawing an eye is slow."""
    monkeypatch.setattr(gate, "assess", lambda pixels, **_: Quality(()))
    monkeypatch.setattr(Scene, "present", lambda *_: None)


def in_motion(it):
    return {stop.angle_deg: take.in_motion for stop, take in it.runner.session.takes.items()}


def test_each_frame_has_its_own_angle_and_the_burst_is_centred_on_its_stop(seated, no_gate):
    it = seated(**CONTINUOUS)
    it.runner.sweep("left")
    table = it.station.rig.table
    assert list(in_motion(it).values()) == [True] * 11
    for take in it.runner.session.all_takes:
        frames = take.bursts["moving"].frames
        angles_deg = [frame.angle_deg for frame in frames]
        assert np.median(np.diff(angles_deg)) == pytest.approx(10 / 30, abs=0.02)  # at 10°/s
        assert np.mean(angles_deg) == pytest.approx(take.commanded_deg, abs=0.2)
        assert take.bursts["fixed"].blocked == (take.commanded_deg == 0)
        for frame in frames:
            true_deg = table.true_angle_deg(frame.exposed_after_s + 0.005)
            assert abs(frame.angle_deg - true_deg) <= frame.angle_uncertainty_deg <= 0.3
    assert verify_session(it.runner.finish().path) == []


def test_both_eyes_take_under_half_the_seated_time(seated, no_gate):
    seated_s = []
    for continuous in (False, True):
        plan = CONTINUOUS | {"continuous": continuous, "cameras": ["moving"]}
        runner = seated(eyes=["left", "right"], **plan).runner
        for eye in ("left", "right"):
            runner.park(eye)
            runner.seat(eye)
            runner.sweep(eye)
        seated_s.append(runner.seated_s)
    # 107° at 10°/s and a ramp, for each eye.
    assert seated_s == [pytest.approx(60, abs=1), pytest.approx(2 * 10.95, abs=0.6)]


def test_a_failed_stop_is_retaken_standing_and_the_pass_goes_on(seated, no_gate, monkeypatch):
    it = seated(**CONTINUOUS, retakes=0)

    def blink_at_ten(pixels, angle_deg, **_):
        return Quality((Problem.COVERED,) * (angle_deg == 10 and not it.of(Retaking)))

    monkeypatch.setattr(gate, "assess", blink_at_ten)
    it.runner.sweep("left")
    assert in_motion(it) == {deg: deg != 10 for deg in range(-50, 51, 10)}
    assert it.of(Retaking)[0].reason == f"moving camera: {Problem.COVERED} (10 of 10 frames)"
    assert not it.runner.session.summary.flagged


@pytest.mark.parametrize("mishap", ["stop", "reboot", "camera", "pause"])
def test_a_mishap_in_mid_pass_loses_nothing_and_the_rest_is_taken(seated, no_gate, mishap):
    it = seated(**CONTINUOUS | {"angles_deg": [-20, -10, 0, 10, 20], "frames": 2})
    station, causes = it.station, {"stop": CancelledError, "reboot": ZeroLostError}

    def pause():
        station.paused = True
        threading.Timer(0.05, setattr, [station, "paused", False]).start()

    happenings = {"stop": station.stop, "reboot": it.scene.lose_zero, "pause": pause}
    to_happen = [happenings.get(mishap, lambda: it.scene.unplugged.add("fixed"))]

    def happen(event):
        if event == Approaching(Stop("left", 0)) and to_happen:
            station.rig.clock.sleep(0.2, threading.Event())
            to_happen.pop()()
        elif isinstance(event, ReopeningCameras):
            it.scene.unplugged.clear()

    it.on_event = happen
    if mishap in causes:
        with pytest.raises(causes[mishap]):
            it.runner.sweep("left")
        assert 0 not in in_motion(it)
        station.rig.clock.sleep(60, threading.Event())
        assert station.rig.true_angle_deg < 5
        station.rearm()
        it.scene.has_zero = True
        it.runner.note_new_zero()
        it.runner.seat("left")
    it.runner.sweep("left")
    assert in_motion(it) == dict.fromkeys([-20, -10, 0, 10, 20], True)
    assert len(it.runner.session.all_takes) == 5


def test_a_slow_serial_line_slows_the_arm_until_the_angles_are_sure(seated, no_gate, monkeypatch):
    monkeypatch.setattr(simulated_table, "REPLY_S", 0.08)  # ±0.4° at full speed
    it = seated(**CONTINUOUS | {"frames": 2})
    it.runner.sweep("left")
    assert in_motion(it) == {deg: deg != -50 for deg in range(-50, 51, 10)}
    frames = [f for take in it.runner.session.all_takes for f in take.bursts["moving"].frames]
    assert 0.2 < max(frame.angle_uncertainty_deg for frame in frames) <= 0.3


def test_a_stop_with_no_room_for_a_run_in_is_taken_standing(seated, no_gate):
    it = seated(**CONTINUOUS | {"angles_deg": [55, 0, -53], "frames": 2})
    it.runner.sweep("left")
    assert in_motion(it) == {55: False, 0: True, -53: False}


def test_every_degree_is_taken_in_one_pass(seated, no_gate):
    it = seated(profile=TINY, **load_plan("every-degree").changed(eyes=["left"]).model_dump())
    it.runner.park("left")
    it.runner.seat("left")
    it.runner.sweep("left")
    takes = it.runner.session.takes.values()
    assert [take.reported_deg for take in takes] == pytest.approx(range(-50, 51), abs=0.2)
    blocked = [take.commanded_deg for take in takes if take.bursts["fixed"].blocked]
    assert (blocked, it.runner.seated_s) == (list(range(-4, 5)), pytest.approx(10.7, abs=0.4))


def test_rendered_eyes_pass_the_gate_and_the_angle_check_in_motion(seated):
    it = seated(continuous=True, angles_deg=[-45, -15, 15, 45], frames=1)
    it.runner.sweep("left")
    assert all(in_motion(it).values())
    assert it.runner.check_angles("left").outcome == "agrees"


def test_motion_blur_is_a_streak_as_long_as_the_eye_moves():
    line = np.zeros((1, 41), np.float32)
    line[0, 20] = 1
    pose = type("Pose", (), {"offset_mm": (0.0, 0.0, 4.0)})
    rendering = type(
        "Rendering", (), {"radiance": line, "pose": pose, "lens": Lens(41, 1, 10.0, 0.0)}
    )
    streak = _smeared(rendering, np.degrees(0.08))[0]  # 10 mm off the axis, at 10 px/mm: 8 px
    assert streak[17:24] == pytest.approx(1 / 8, abs=0.002)
    assert (streak.sum(), streak[:16].sum()) == (pytest.approx(1), 0)


@pytest.mark.parametrize("controller", ["grbl", "vxm"])
def test_stored_angles_are_true_through_the_real_drivers(tmp_path, no_gate, controller):
    plan = Plan(eyes=["left"], angles_deg=[5, 10, 15], frames=4, settle_s=0, continuous=True)
    cameras = SMALL_FRAMES | {"frame_rate_hz": 30}
    with (
        Bench(tmp_path, controller, cameras=cameras, table={}) as bench,
        Station(real_rig(bench.profile)) as station,
    ):
        bench.port.delay_s = bench.port.jitter_s = 0.004
        station.open()
        station.rig.arm.set_zero(chair_is_empty=True)
        with swept(station, plan, "s042") as (session, _):
            assert any(take.in_motion for take in session.all_takes)
            errors_deg, bounds_deg = np.array(list(angle_errors(session, bench))).T
    assert len(errors_deg) == 24
    assert max(errors_deg.max(), bounds_deg.max()) <= 0.3
