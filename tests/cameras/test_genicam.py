"""The Basler and GenICam drivers on their makers' emulators, beyond the camera contract."""

import signal
import sys
import threading
import tomllib

import cv2
import numpy as np
import pytest

from rig.camera_profile import MovingCameraProfile
from rig.drivers.cameras import basler, gentl, list_cameras, standard
from rig.drivers.cameras.link import BUFFER_COUNT
from rig.errors import CameraError, DriverMissingError, RigError
from tests.cameras.emulators import emulated_rig, needs, viky
from tests.rig.helpers import take_pair, wait_until
from tests.test_manual import blocks


def pylon_feature(rig, role, name):
    return rig.cameras[role]._link._adapter.feature(name)


def test_every_installed_driver_lists_its_cameras(monkeypatch):
    needs("pypylon")
    monkeypatch.setenv("PYLON_CAMEMU", "2")
    monkeypatch.setenv("GENICAM_GENTL64_PATH", str(viky().parent))
    monkeypatch.setattr("rig.drivers.cameras.ueye_api.list_cameras", list)
    cameras, faults = list_cameras()
    assert not faults
    assert [(each.driver, each.serial, each.model) for each in cameras] == [
        *[("basler", f"0815-000{number}", "Emulation") for number in range(2)],
        *[("genicam", str(number), "Viky") for number in range(3)],
    ]
    assert cameras[-1].cti == str(viky())


def test_pixels_arrive_byte_for_byte(monkeypatch, tmp_path):
    picture = np.random.default_rng(1).integers(0, 256, (128, 160), np.uint8)
    cv2.imwrite(str(tmp_path / "only.png"), picture)
    features = {"TestImageSelector": "Off", "ImageFileMode": "On", "ImageFilename": str(tmp_path)}
    with emulated_rig("basler", monkeypatch, features=features) as rig:
        np.testing.assert_array_equal(take_pair(rig)["moving"].pixels, picture)


def test_settings_reach_the_standard_features(monkeypatch):
    keys = {"exposure_ms": 2.5, "gain_percent": 100, "trigger_edge": "falling"}
    with emulated_rig("basler", monkeypatch, "cable", **keys) as rig:
        wanted = {
            "fixed": {"TriggerSource": "Line1", "TriggerActivation": "FallingEdge"},
            "moving": {"TriggerSource": "Software", "LineSource": "ExposureActive"},
        }
        for role, values in wanted.items():
            values |= {"TriggerMode": "On", "ExposureTime": 2500, "OffsetX": (4096 - 160) // 2}
            values["Gain"] = pytest.approx(12.04, abs=0.06)  # four times, in decibels
            assert {name: pylon_feature(rig, role, name).get() for name in values} == values


def test_triggers_keep_to_the_frame_rate(monkeypatch):
    with emulated_rig("basler", monkeypatch, frame_rate_hz=40) as rig:
        times_s = [take_pair(rig)["moving"].exposed_after_s for _ in range(4)]
    assert min(np.diff(times_s)) >= 1 / 40


def test_a_failed_transfer_is_named_and_counted(monkeypatch):
    with emulated_rig("basler", monkeypatch) as rig:
        pylon_feature(rig, "fixed", "ForceFailedBufferCount").set(1)
        pylon_feature(rig, "fixed", "ForceFailedBuffer").execute()
        with pytest.raises(CameraError, match=r"fixed camera.*lost a frame"):
            take_pair(rig)
        assert rig.cameras["fixed"].dropped_frames == 1
        rig.recover(threading.Event())
        assert take_pair(rig)


def test_a_camera_whose_queue_overflowed_is_restarted_by_a_flush(monkeypatch):
    with emulated_rig("basler", monkeypatch, "free_run", frame_rate_hz=1000) as rig:
        camera = rig.cameras["moving"]
        adapter, restarts = camera._link._adapter, []
        wait_until(lambda: adapter._camera.NumReadyBuffers.Value == BUFFER_COUNT)
        start = adapter.start
        monkeypatch.setattr(adapter, "start", lambda: restarts.append(start()))
        camera.flush()
        assert len(restarts) == 1
        assert camera.next_frame(5, threading.Event())


def test_a_count_that_wraps_and_a_slow_tick_are_put_right(monkeypatch):
    with emulated_rig("basler", monkeypatch, "free_run") as rig:
        link = rig.cameras["moving"]._link
        link._ticks_per_s, pixels = 125e6, np.zeros((2, 2), np.uint8)
        sent = iter([(65_534, 125e6), (65_535, 250e6), (1, 375e6), (4, 500e6)])
        monkeypatch.setattr(link._adapter, "grab", lambda _: standard.Grabbed(pixels, *next(sent)))
        frames = [link.take(0) for _ in range(4)]
        assert list(np.diff([frame.counter for frame in frames])) == [1, 1, 3]
        assert ([frame.camera_time_s for frame in frames], link.dropped_frames) == ([1, 2, 3, 4], 2)


@pytest.mark.parametrize(
    ("driver", "pairing", "keys", "named"),
    [
        ("basler", "software", {"width_px": 5000}, r"cameras\.fixed\.width_px between 1 and 4096"),
        ("basler", "software", {"features": {"Nope": 1}}, r"no feature Nope.*fixed\.features"),
        ("basler", "software", {"features": {"Gamma": "high"}}, "refused Gamma"),
        ("basler", "cable", {"cable_line": "Line9"}, r"cameras\.fixed\.cable_line"),
        ("genicam", "software", {}, 'no feature TriggerMode. Set pairing = "free_run"'),
        ("genicam", "free_run", {"features": {"Width": "wide"}}, "refused Width"),
        ("genicam", "free_run", {"cti": "/no/such.cti"}, "no GenTL producer"),
        ("genicam", "free_run", {"cti": __file__}, "Cannot load"),
    ],
)
def test_what_a_camera_cannot_do_is_named(monkeypatch, driver, pairing, keys, named):
    rig = emulated_rig(driver, monkeypatch, pairing, **keys)
    with pytest.raises(RigError, match=named), rig:
        pass
    assert not gentl._harvesters


@pytest.mark.parametrize("driver", ["basler", "genicam"])
def test_a_wrong_serial_lists_the_right_ones(monkeypatch, driver):
    camera = emulated_rig(driver, monkeypatch, "free_run").cameras["moving"]
    wanted = camera._at.wanted.model_copy(update={"serial": "77"})
    monkeypatch.setitem(vars(camera._at), "wanted", wanted)
    with pytest.raises(CameraError, match=r"\(77\) is unplugged.*Connected cameras: 0"):
        camera.open(threading.Event())


def test_harvesters_leaves_ctrl_c_alone_and_one_camera_reopens_beside_the_other(monkeypatch):
    on_ctrl_c = signal.getsignal(signal.SIGINT)
    with emulated_rig("genicam", monkeypatch, "free_run") as rig:
        assert signal.getsignal(signal.SIGINT) is on_ctrl_c
        assert rig.cameras["fixed"].settings.unsupported == ("exposure_ms", "gain_percent")
        rig.close_device("fixed")
        rig.open(threading.Event())
        assert set(take_pair(rig)) == {"fixed", "moving"}


def test_a_missing_library_names_its_extra(monkeypatch):
    for name in ("pypylon.genicam", "harvesters"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(DriverMissingError, match=r'pip install "\.\[basler\]'):
        basler._pypylon.__wrapped__()
    with pytest.raises(DriverMissingError, match=r'pip install "\.\[genicam\]'):
        gentl._library()


@pytest.mark.parametrize(
    ("keys", "named"),
    [
        ({"driver": "flir"}, "'ueye', 'basler' or 'genicam'"),
        ({"driver": "genicam"}, "needs cti"),
        ({"driver": "genicam", "cti": "ids.cti"}, "full path"),
        ({"cti": "/a.cti"}, 'cti is not a key of driver = "ueye"'),
        ({"driver": "basler", "log_mode": "auto"}, "log_mode is not a key"),
    ],
)
def test_a_key_that_the_driver_would_ignore_is_refused(keys, named):
    with pytest.raises(ValueError, match=named):
        MovingCameraProfile(serial="1", **keys)


def test_the_manuals_section_is_valid():
    section = tomllib.loads(blocks("docs/cameras.md", "toml")[0])["cameras"]["moving"]
    assert MovingCameraProfile(**section).features == {"DeviceLinkThroughputLimit": 160_000_000}
