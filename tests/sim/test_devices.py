"""The simulated cameras and table, driven as the runner drives them."""

import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from rig.clock import VirtualClock, WallClock
from rig.errors import CameraError, CancelledError, ZeroLostError
from rig.profile import SIMULATED_PROFILE
from rig.sim import simulated_rig

SMALL = SIMULATED_PROFILE.with_cameras(width_px=320, height_px=256)
NEVER = threading.Event()


def seated(profile=SMALL, clock=None, seed=0):
    rig = simulated_rig(profile, clock=clock or VirtualClock(), seed=seed)
    rig.open(NEVER)
    rig.scene.present("s001", "left")
    rig.scene.natural_blinks = False
    return rig


def grab(rig, role="moving"):
    rig.cameras[role].trigger()
    return rig.cameras[role].next_frame(1.0, NEVER)


class HookedClock(VirtualClock):
    """Calls `hook` once, from within the first sleep that ends after `at_s`."""

    def __init__(self, at_s):
        super().__init__()
        self.at_s, self.hook = at_s, None

    def sleep(self, duration_s, cancel):
        super().sleep(duration_s, cancel)
        if self.hook and self.now_s() > self.at_s - 1e-9:
            hook, self.hook = self.hook, None
            hook()


@pytest.mark.parametrize(("to_deg", "expected_s"), [(30, 30 / 10 + 10 / 40), (0.9, 0.3)])
def test_a_move_takes_the_time_that_speed_and_acceleration_allow(to_deg, expected_s):
    rig = seated()
    assert rig.arm.table.move_to(to_deg, NEVER) == to_deg
    assert rig.clock.now_s() == pytest.approx(expected_s, abs=0.021)


def test_a_halt_brakes_over_the_stopping_distance_and_keeps_the_zero():
    rig = seated(clock=HookedClock(1.0))
    rig.clock.hook = rig.arm.table.halt
    with pytest.raises(CancelledError):
        rig.arm.table.move_to(50, NEVER)
    assert rig.true_angle_deg == pytest.approx(8.75)
    rig.clock.sleep(5, NEVER)
    assert rig.arm.read_angle_deg() == pytest.approx(8.75 + 10**2 / (2 * 40))
    assert rig.arm.move_to(20, NEVER) == 20


def test_a_frame_taken_in_motion_shows_the_angle_of_that_moment():
    rig = seated(clock=HookedClock(2.0))
    frames = []
    rig.clock.hook = lambda: frames.append(grab(rig))
    rig.arm.move_to(50, NEVER)
    truth = rig.truth("moving")
    kappa_deg = rig.scene.occupant.eye.anatomy.kappa_deg
    assert truth.gaze_deg - kappa_deg + truth.pose.gaze_right_deg == pytest.approx(18.75, abs=0.1)
    rows, columns = np.nonzero(frames[0].pixels < 30)
    assert np.median(columns) == pytest.approx(truth.pupil.cx, abs=3)
    assert np.median(rows) == pytest.approx(truth.pupil.cy, abs=3)


@pytest.mark.parametrize(
    ("lost_deg", "scale", "true_deg"), [(8, 1, 22), (0, -1, -30), (0, 0.5, 15)]
)
def test_table_faults_move_the_camera_but_not_the_report(lost_deg, scale, true_deg):
    rig = seated()
    rig.scene.lost_deg, rig.scene.table_scale = lost_deg, scale
    assert rig.arm.move_to(30, NEVER) == 30
    grab(rig)
    kappa_deg = rig.scene.occupant.eye.anatomy.kappa_deg
    assert rig.truth("moving").gaze_deg == pytest.approx(true_deg + kappa_deg, abs=2)


def test_a_lost_zero_is_set_again_where_the_arm_stands():
    rig = seated()
    rig.arm.move_to(5, NEVER)
    rig.scene.lose_zero()
    with pytest.raises(ZeroLostError):
        rig.arm.read_angle_deg()
    rig.arm.set_zero(chair_is_empty=True)
    assert rig.arm.move_to(10, NEVER) == 10
    assert rig.true_angle_deg == pytest.approx(15)


def test_the_moving_camera_blocks_the_fixed_one_only_at_the_listed_stops():
    for blocked_deg in ((0.0,), (10.0,), ()):
        rig = seated(SMALL.model_copy(update={"fixed_view_blocked_deg": blocked_deg}))
        for angle_deg in (-10, 0, 10):
            rig.arm.move_to(angle_deg, NEVER)
            assert (grab(rig, "fixed").pixels.max() < 40) == (angle_deg in blocked_deg)


@pytest.mark.parametrize("eye", ["left", "right"])
@pytest.mark.parametrize("angle_deg", [-40, 0, 40])
def test_an_eye_off_the_axis_drifts_as_the_table_turns(eye, angle_deg):
    places = []
    for offset_mm in ((0, 0, 0), (2, 1, 3)):
        rig = seated()
        rig.scene.present("s001", eye)
        rig.scene.offset_mm = offset_mm
        rig.arm.move_to(angle_deg, NEVER)
        grab(rig)
        places.append(np.array(rig.truth("moving").pupil[:2]) / (320 / 26))
    turn = np.radians(angle_deg)
    assert places[1] - places[0] == pytest.approx(
        (3 * np.sin(turn) - 2 * np.cos(turn), -1), abs=0.01
    )


def test_exposure_scales_the_image_and_is_read_back_within_the_frame_time():
    rig = seated()
    usual = np.median(grab(rig).pixels)
    rig.cameras["moving"].set_exposure(5, 0)
    assert np.median(grab(rig).pixels) == pytest.approx(usual / 2, abs=1.5)
    rig.cameras["moving"].set_exposure(500, 0)
    assert rig.cameras["moving"].settings.exposure_ms == pytest.approx(1000 / 30, abs=0.01)


def test_scene_controls_spoil_the_next_frame():
    rig = seated()
    assert (grab(rig).pixels == 255).mean() < 0.01
    rig.scene.glare = True
    assert (grab(rig).pixels == 255).mean() > 0.03
    rig.scene.eyes_closed = True
    grab(rig)
    assert not rig.truth("moving").opening.any()


def test_the_subject_blinks_now_and_then_and_both_cameras_see_it():
    rig = seated(SIMULATED_PROFILE.with_cameras(width_px=64, height_px=48))
    rig.scene.natural_blinks = True
    blinks = []
    for _ in range(720):
        grab(rig), grab(rig, "fixed")
        assert rig.truth("moving").pose == rig.truth("fixed").pose
        blinks.append(rig.truth("moving").pose.openness < 0.5)
    assert 0.01 < np.mean(blinks) < 0.03


def test_an_unplugged_camera_fails_until_it_is_plugged_in_and_reopened():
    rig = seated()
    rig.scene.unplugged.add("fixed")
    with pytest.raises(CameraError, match=r"fixed camera .* not connected"):
        grab(rig, "fixed")
    with pytest.raises(CameraError):
        rig.recover(NEVER)
    rig.scene.unplugged.clear()
    rig.recover(NEVER)
    assert grab(rig, "fixed").counter == 1


@pytest.mark.parametrize("clock", [VirtualClock, WallClock])
@pytest.mark.parametrize("pairing", ["software", "cable", "free_run"])
def test_frames_are_counted_and_come_no_faster_than_the_frame_rate(pairing, clock):
    grab(seated())  # compile first, or free-running frames would be dropped meanwhile
    rig = seated(SMALL.model_copy(update={"pairing": pairing}), clock())
    frames = []
    for _ in range(4):
        for camera in rig.cameras.values():
            camera.trigger()
        frames.append([camera.next_frame(1.0, NEVER) for camera in rig.cameras.values()])
    for burst, camera in zip(zip(*frames, strict=True), rig.cameras.values(), strict=True):
        assert burst[-1].counter == 4 + camera.dropped_frames
        assert np.diff([frame.camera_time_s for frame in burst]).min() > 1 / 30 - 1e-6
        assert all(frame.exposed_after_s + 0.009 < frame.host_time_s for frame in burst)
    if pairing == "cable":
        assert all(a.exposed_after_s == b.exposed_after_s for a, b in frames)


def test_a_seed_gives_the_same_frames_whatever_the_threads_do():
    def burst(seed, threads):
        rig = seated(seed=seed)
        rig.clock.sleep(0.37 * threads, NEVER)
        rig.arm.move_to(20, NEVER)

        def take(role):
            rig.cameras[role].flush()
            return [grab(rig, role).pixels for _ in range(15)]

        with ThreadPoolExecutor(threads) as pool:
            return np.array(list(pool.map(take, rig.cameras)))

    first = burst(0, 1)
    assert np.array_equal(first, burst(0, 2))
    assert not np.array_equal(first, burst(1, 1))
    assert not np.array_equal(first[0, 0], first[0, 1])
