"""A whole session through pypylon, on Basler's emulator and the GRBL stand-in."""

import cv2
import numpy as np

from capture.plan import Plan
from capture.session import open_session, verify_session
from capture.station.station import Station
from capture.study.folder import Study
from capture.study.opening import begin_session, finish_session
from rig.profile import RigProfile
from rig.rig import real_rig
from rig.sim import Lens, render_view, simulated_eye
from tests.cameras.emulators import emulated_cameras
from tests.standins.bench import Bench

PLAN = Plan(eyes=["left"], angles_deg=[-40, -20, 10, 20, 40], frames=2, settle_s=0)
SIZE = {"width_px": 320, "height_px": 256}


def serve(folder, camera, angles_deg):
    """Have an emulated camera show these views, one after another, and return them."""
    folder.mkdir()
    eye, lens = simulated_eye("s042", "left"), Lens.of(camera)
    images = [render_view(eye, angle_deg, camera=lens).image for angle_deg in angles_deg]
    for number, image in enumerate(images):
        cv2.imwrite(str(folder / f"{number:02d}.png"), image)
    return images


def test_a_session_through_pypylon_stores_what_the_cameras_saw(tmp_path, monkeypatch):
    cameras = emulated_cameras("basler", monkeypatch, **SIZE)
    for role, camera in cameras.items():
        camera["features"] = {
            "TestImageSelector": "Off",
            "ImageFileMode": "On",
            "ImageFilename": str(tmp_path / role),
        }
    with Bench(tmp_path) as bench:
        profile = RigProfile.model_validate(bench.profile.model_dump() | {"cameras": cameras})
        table_deg = np.repeat(PLAN.angles_deg, PLAN.frames).tolist()
        served = {
            "moving": serve(tmp_path / "moving", profile.cameras["moving"], table_deg),
            "fixed": serve(tmp_path / "fixed", profile.cameras["fixed"], [0]) * len(table_deg),
        }
        study = Study.for_capture(tmp_path / "study", simulated=False)
        study.record_consent("s042", "form 1")
        with Station(real_rig(profile)) as station:
            station.open()
            station.rig.arm.set_zero(chair_is_empty=True)
            files, runner = begin_session(study, "s042", PLAN, station)
            with runner:
                runner.seat("left")
                runner.sweep("left")
                finish_session(study, files, runner)

    session = open_session(files.file)
    assert verify_session(files.file) == []
    assert session.summary.complete
    assert session.angle_checks["left"].outcome == "agrees"
    for role, images in served.items():
        stored = [f for take in session.all_takes for f in session.read_frames(take, role)]
        np.testing.assert_array_equal(stored, images)
        assert session.all_takes[0].bursts[role].settings.model == "Emulation"
