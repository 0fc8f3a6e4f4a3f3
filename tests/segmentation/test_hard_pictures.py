"""Hard pictures of simulated eyes that training never saw, and pictures of no eye."""

from dataclasses import replace

import cv2
import numpy as np
import pytest

from processing.errors import UnusableImageError
from processing.geometry import Ellipse, Gaze
from processing.segmentation import segment
from processing.segmentation.gaze import estimate_gaze
from rig.sim import Lens, Pose, Sensor, render_view, simulated_eye

LENS = Lens(480, 360, 16.0)


def view(subject="test-1", angle_deg=0, look=None, **options):
    eye = simulated_eye(subject)
    eye = replace(eye, appearance=replace(eye.appearance, **look or {}))
    return render_view(eye, angle_deg, camera=LENS, **options)


def errors(found, truth):
    """Of the pupil and the limbus, in iris radii."""
    pupil, iris = Ellipse(*truth.pupil), Ellipse(*truth.iris)
    return np.array([found.pupil.gap_px(pupil), found.iris.gap_px(iris)]) / iris.radius_px


def banded(image):
    return np.uint8(image * (0.85 + 0.15 * np.sin(np.arange(len(image)) / 2))[:, None])


HARD = {
    "a lid across the pupil": ({"pose": Pose(squint_mm=4.5, openness=0.85)}, None),
    "a faint limbus": ({"look": {"iris_level": 0.4, "sclera_level": 0.47}}, None),
    "noise": ({"sensor": Sensor(full_well_electrons=40, read_noise_electrons=2)}, None),
    "blur": ({}, lambda image: cv2.GaussianBlur(image, (0, 0), 5)),
    "weak contrast": ({}, lambda image: image // 4 + 130),
    "bands": ({}, banded),
    "a steep view": ({"angle_deg": -60}, None),
}


@pytest.mark.parametrize("kind", HARD)
def test_hard_eyes_are_outlined(kind):
    options, spoil = HARD[kind]
    views = [view(f"test-{number}", **options) for number in range(3)]
    found = [errors(segment(spoil(v.image) if spoil else v.image), v.truth) for v in views]
    assert (np.mean(found, axis=0) < (0.02, 0.04)).all()


def test_a_crop_with_all_but_the_iris_blacked_out_is_outlined():
    for angle_deg in (-50, 0, 40):
        seen = view(angle_deg=angle_deg)
        kept = Ellipse(*seen.truth.iris).fill(np.zeros_like(seen.image), 1) & seen.truth.opening
        found = segment((seen.image * kept)[52:308, 112:368])
        found = replace(found, pupil=found.pupil.moved(112, 52), iris=found.iris.moved(112, 52))
        assert (errors(found, seen.truth) < (0.01, 0.04)).all()


@pytest.mark.parametrize(("angle_deg", "up_deg"), [(0, 25), (0, -25), (30, 20), (-30, -20)])
def test_gaze_has_two_components(angle_deg, up_deg):
    for number in range(3):
        seen = view(f"test-{number}", angle_deg, pose=Pose(gaze_up_deg=up_deg))
        true = Gaze(seen.truth.gaze_deg, seen.truth.gaze_up_deg)
        agreement = estimate_gaze(segment(seen.image)).direction @ true.direction
        assert np.degrees(np.arccos(agreement)) < 7


def test_lost_rows_are_masked():
    seen = view()
    image = seen.image.copy()
    image[225:245] = 0
    found = segment(image)
    assert not found.mask[225:245].any()
    assert (errors(found, seen.truth) < (0.01, 0.03)).all()


def test_of_two_eyes_the_one_nearer_the_middle_is_taken_and_the_other_is_reported():
    first, second = view("test-1"), view("test-2")
    assert segment(first.image).other_iris is None
    for image, taken_x, other_x in (
        (np.hstack([first.image, second.image[:, :380]]), 240, 720),
        (np.hstack([first.image[:, 100:], second.image]), 620, 140),
    ):
        found = segment(image)
        assert (found.iris.cx, found.other_iris.cx) == pytest.approx((taken_x, other_x), abs=20)


def test_an_upside_down_eye_is_outlined_and_noticed():
    for number, angle_deg in enumerate((-40, 0, 30)):
        image = view(f"test-{number}", angle_deg).image
        upright, turned = segment(image), segment(cv2.rotate(image, cv2.ROTATE_180))
        assert (upright.is_upside_down, turned.is_upside_down) == (False, True)
        assert turned.iris.radius_px == pytest.approx(upright.iris.radius_px, rel=0.03)


def test_the_expected_error_grows_as_the_limbus_fades():
    clear = segment(view().image)
    faded = view(
        look={"iris_level": 0.4, "sclera_level": 0.43, "limbal_ring": 0, "iris_contrast": 0.01},
        pose=Pose(squint_mm=4, openness=0.8),
        sensor=Sensor(full_well_electrons=60),
    )
    assert clear.is_sure
    assert segment(faded.image).limbus_error > 2 * clear.limbus_error


@pytest.mark.parametrize("noise", [0, 3, 10])
@pytest.mark.parametrize(("ground", "ring", "squeeze"), [(200, 110, 1), (150, 70, 0.7)])
def test_a_washer_is_no_eye(noise, ground, ring, squeeze):
    image = np.full((480, 640), ground, np.uint8)
    for radius_px, level in ((150, ring), (55, 20)):
        Ellipse(300, 250, squeeze * radius_px, radius_px).fill(image, level)
    image = cv2.GaussianBlur(image, (0, 0), 1.2) + np.random.default_rng(0).normal(
        0, noise, image.shape
    )
    with pytest.raises(UnusableImageError, match="no open eye"):
        segment(np.uint8(image.clip(0, 255)))


def test_a_lash_that_hangs_over_the_iris_is_masked_and_a_crypt_as_dark_is_not():
    image = view(look={"lash_count": 0}, pose=Pose(openness=0.8)).image.copy()
    found = segment(image)
    aside_px = (found.pupil.rx + found.iris.rx) / 2
    left, right, y = np.rint([found.iris.cx - aside_px, found.iris.cx + aside_px, found.iris.cy])
    left, right, y = int(left), int(right), int(y)
    dark = int(0.55 * np.median(image[found.mask]))
    cv2.line(image, (left, 0), (left, y), dark, 7)
    cv2.circle(image, (right, y), 5, dark, -1)
    mask = segment(image).mask
    assert not mask[y - 10 : y, left].any()
    assert mask[y, right]
