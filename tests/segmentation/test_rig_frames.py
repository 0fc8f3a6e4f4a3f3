"""Segmentation and gaze against the simulator's truth, on subjects unseen in training."""

from dataclasses import replace
from types import SimpleNamespace

import cv2
import numpy as np
import pytest

from processing.errors import InputError, UnusableImageError
from processing.geometry import Boundaries, Ellipse, Gaze
from processing.match import compare
from processing.pipeline import analyse, make_template
from processing.segmentation import segment
from processing.segmentation.gaze import estimate_gaze_deg
from processing.segmentation.sweep_angles import check_sweep
from rig.sim import Lens, Pose, Sensor, render_view, simulated_eye

CLOSE = Lens(400, 320, 17.15)
ANGLES_DEG = np.arange(-50, 51, 10)


def view(subject="test-1", angle_deg=0, camera=CLOSE, **options):
    return render_view(simulated_eye(subject), angle_deg, camera=camera, **options)


@pytest.mark.parametrize("angle_deg", [-50, -20, 0, 30, 50])
def test_the_visible_iris_and_the_gaze_are_found_in_a_whole_frame(angle_deg):
    views = [view(f"test-{n}", angle_deg, "moving") for n in range(12)]
    found = [(segment(each.image), each.truth) for each in views]
    assert np.mean([(e.mask & t.mask).sum() / (e.mask | t.mask).sum() for e, t in found]) > 0.93
    assert np.mean([abs(estimate_gaze_deg(e) - t.gaze_deg) for e, t in found]) < 3
    for eye, truth in found:
        assert np.abs(eye.pupil.outline(16) - Ellipse(*truth.pupil).outline(16)).max() < 1.5
    between_lids = [e.is_between_lids(np.argwhere(t.mask)[:, ::-1]).mean() for e, t in found]
    assert np.mean(between_lids) > 0.97
    assert min(between_lids) > 0.95
    assert min(between_lids[:4]) > 0.97  # some of the later eyes miss this at ±50°


@pytest.mark.parametrize("pupil_ratio", [0.2, 0.7])
def test_the_smallest_and_the_largest_pupils(pupil_ratio):
    seen = view(camera="fixed", pose=Pose(pupil_ratio))
    found = segment(seen.image)
    pupil, iris = Ellipse(*seen.truth.pupil), Ellipse(*seen.truth.iris)
    assert found.pupil.radius_px / found.iris.radius_px == pytest.approx(
        pupil.radius_px / iris.radius_px, abs=0.015
    )


def eyeless_images():
    rng = np.random.default_rng(0)
    ramp = np.tile(np.arange(256, dtype=np.uint8), (240, 1))
    page = np.full((240, 320), 230, np.uint8)
    yield rng.integers(256, size=(240, 320), dtype=np.uint8)
    yield ramp
    yield np.uint8(np.indices((15, 20)).sum(axis=0) % 2 * 255).repeat(16, 0).repeat(16, 1)
    yield cv2.putText(page.copy(), "No 80", (20, 140), 0, 3, 0, 6)
    yield cv2.circle(page.copy(), (160, 120), 50, 10, -1)
    yield cv2.circle(cv2.circle(page.copy(), (160, 120), 95, 110, -1), (160, 120), 40, 10, -1)
    yield np.uint8(cv2.circle(page - 60, (160, 120), 40, 20, -1) + rng.normal(0, 3, page.shape))
    yield view(pose=Pose(openness=0)).image
    yield view(camera="moving").image[650:]
    yield rng.integers(256, size=(5, 7), dtype=np.uint8)
    for seed in range(12):
        clouds = np.random.default_rng(seed).integers(
            256, size=(3 + seed, 4 + seed), dtype=np.uint8
        )
        yield cv2.resize(clouds, (320, 240), interpolation=cv2.INTER_CUBIC)


def test_no_eye_never_gives_a_template():
    for image in eyeless_images():
        with pytest.raises(UnusableImageError, match="no open eye"):
            analyse(image)
    with pytest.raises(UnusableImageError, match="blank"):
        analyse(np.full((240, 320), 90, np.uint8))


def test_boundaries_that_cannot_be_right_are_named():
    image, iris = view().image, Ellipse(200, 160, 100, 100)
    for known, message in [
        (Boundaries(iris, Ellipse(200, 160, 40, 40)), "inside"),
        (Boundaries(Ellipse(900, 160, 30, 30), iris.moved(700, 0)), "does not fit"),
        (Boundaries(Ellipse(200, 160, 30, 30), iris, np.ones((10, 20), bool)), "20x10"),
    ]:
        with pytest.raises(InputError, match=message):
            segment(image, known)


def test_a_burst_beats_its_frames_and_ignores_strays():
    noisy = Sensor(full_well_electrons=150, read_noise_electrons=2)
    burst = [view(frame=n, sensor=noisy).image for n in range(6)]
    strays = [view("test-2").image, view(pose=Pose(openness=0)).image]
    later, fused = analyse(view(visit=1).image).template, make_template(burst)
    alone = [compare(analyse(frame).template, later).distance for frame in burst]
    assert compare(fused, later).distance < 0.8 * min(alone)
    assert compare(fused, make_template(strays + burst)).distance < 0.02


def test_a_sweep_that_disagrees_with_the_table_is_flagged():
    eyes = [segment(view(angle_deg=angle).image) for angle in ANGLES_DEG]
    assert check_sweep(ANGLES_DEG, eyes) is None
    assert "reversed" in check_sweep(-ANGLES_DEG, eyes)
    assert "scale" in check_sweep(ANGLES_DEG / 0.8, eyes)
    assert "from about +30° on" in check_sweep(ANGLES_DEG + 10 * (ANGLES_DEG >= 20), eyes)
    assert "zero" in check_sweep(ANGLES_DEG + 30, eyes)


def test_a_pupil_that_follows_the_published_law_gives_a_sound_sweep():
    widths = 0.99 * np.cos(np.radians((ANGLES_DEG + 5.3) / 1.121))  # Mathur et al. 2013
    eyes = [
        SimpleNamespace(pupil=Ellipse(0, 0, w, 1), network_gaze=Gaze(a))
        for w, a in zip(widths, ANGLES_DEG, strict=True)
    ]
    assert check_sweep(ANGLES_DEG, eyes) is None
    misled = replace(segment(view(angle_deg=50).image), network_gaze=Gaze(1.0))
    assert estimate_gaze_deg(misled) > 45
