"""What every camera must do, in every way of pairing."""

import time
from itertools import pairwise

import numpy as np
import pytest

from rig.errors import CameraError, CancelledError
from tests.rig.helpers import take_pair


@pytest.fixture(params=["simulated", "ueye"])
def back_end(request):
    return "grbl" if request.param == "ueye" else request.param


@pytest.fixture(params=["software", "cable", "free_run"])
def rig(request, open_rig, back_end):
    return open_rig(back_end, pairing=request.param, cameras={"frame_rate_hz": 50})[0]


def test_frames_come_in_order_and_belong_to_the_caller(rig):
    for camera in rig.cameras.values():
        camera.flush()
    first = take_pair(rig)
    kept = {role: frame.pixels.copy() for role, frame in first.items()}
    pairs = [first] + [take_pair(rig) for _ in range(4)]
    for role, camera in rig.cameras.items():
        assert camera.settings.serial == rig.profile.cameras[role].serial
        assert camera.settings.pairing == rig.profile.pairing
        np.testing.assert_array_equal(first[role].pixels, kept[role])
        for before, frame in pairwise(pair[role] for pair in pairs):
            assert (frame.pixels.shape, frame.pixels.dtype) == ((128, 160), np.uint8)
            assert frame.counter > before.counter
            assert frame.camera_time_s > before.camera_time_s
            assert before.exposed_after_s < frame.exposed_after_s < frame.host_time_s
        unseen = pairs[-1][role].counter - first[role].counter - 4
        assert unseen <= camera.dropped_frames


def test_flush_discards_what_waits(rig):
    for camera in rig.cameras.values():
        camera.trigger()
    time.sleep(0.2)
    flushed_s = rig.clock.now_s()
    for camera in rig.cameras.values():
        camera.flush()
    for frame in take_pair(rig).values():
        assert frame.exposed_after_s > flushed_s - 0.1


def test_exposure_is_read_back_and_survives_reopening(rig, cancel):
    camera = rig.cameras["moving"]
    camera.set_exposure(4.0, 30)
    for _ in range(2):
        assert camera.settings.exposure_ms == pytest.approx(4.0, abs=0.05)
        assert camera.settings.gain_percent == 30
        take_pair(rig)
        rig.recover(cancel)


def test_a_closed_camera_says_so(rig, cancel):
    camera = rig.cameras["moving"]
    camera.close()
    camera.close()
    with pytest.raises(CameraError, match=r"moving camera.*not open"):
        camera.next_frame(1, cancel)


def test_every_wait_ends(open_rig, back_end, cancel):
    camera = open_rig(back_end)[0].cameras["moving"]
    with pytest.raises(CameraError, match="no frame"):
        camera.next_frame(0.05, cancel)
    cancel.set()
    with pytest.raises(CancelledError):
        camera.next_frame(1000, cancel)
