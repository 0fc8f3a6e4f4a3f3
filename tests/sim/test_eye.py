"""The rendered eye, against published optics, a measured real eye and its own pixels."""

from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.simulator_calibration import REAL_EYE, distances_to_frontal, outlines
from processing.geometry import Ellipse
from processing.images import read_image
from processing.match import compare
from processing.method import Method
from processing.pipeline import analyse
from rig.sim import IrisTexture, Lens, Pose, Sensor, pose_at, render_view, simulated_eye
from rig.sim.anatomy import draw_anatomy

LENS = Lens(320, 256, 16.0)
WIDE_OPEN = Pose(openness=1.5)


def plain(eye):
    """No pattern, lashes, glint or shadow, so that a threshold finds the boundaries."""
    look = replace(
        eye.appearance, iris_contrast=0, limbal_ring=0, lash_count=0, lid_shadow=0, glint_mm=1e-4
    )
    return replace(eye, appearance=look, anatomy=replace(eye.anatomy, nose_mm=5))


def aspect(ellipse):
    return Ellipse(*ellipse).half_width_px / Ellipse(*ellipse).half_height_px


@pytest.fixture(scope="module")
def population():
    return [simulated_eye(f"test-{index}") for index in range(16)]


@pytest.mark.parametrize("angle_deg", REAL_EYE)
def test_shapes_follow_the_real_eye_and_the_published_pupil_law(population, angle_deg):
    limbus, pupil, offset = np.mean([outlines(eye, angle_deg) for eye in population], 0)
    assert (limbus, pupil) == pytest.approx(REAL_EYE[angle_deg][:2], abs=0.04)
    assert offset == pytest.approx(REAL_EYE[angle_deg][2], abs=3)
    assert pupil == pytest.approx(0.99 * np.cos(np.radians((angle_deg + 5.3) / 1.121)), abs=0.04)


@pytest.mark.parametrize("angle_deg", [-50, 50])
def test_the_off_angle_distance_is_the_real_eyes_and_mostly_the_domes(population, angle_deg):
    """Eyes with the real eye's bow of 0.3 mm are as far from their frontal view as it is."""
    eyes = [replace(e, anatomy=replace(e.anatomy, iris_bow_mm=0.3)) for e in population]
    plain, traced = distances_to_frontal(
        eyes, angle_deg, [Method(how, code="paper") for how in ("none", "optics+warp")]
    )
    assert plain.diagonal().mean() == pytest.approx(0.33, abs=0.04)
    assert 0.47 < plain[~np.eye(len(eyes), dtype=bool)].mean() < 0.49
    assert traced.diagonal().mean() < 0.21


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize("angle_deg", [-50, 0, 30, 50])
def test_true_ellipses_lie_on_the_drawn_edges(side, angle_deg):
    view = render_view(plain(simulated_eye("a", side)), angle_deg, camera=LENS, pose=WIDE_OPEN)
    y, x = np.indices(view.image.shape)
    pupil, iris = (Ellipse(*e).relative_radius(x, y) for e in (view.truth.pupil, view.truth.iris))

    edge_level = (np.median(view.image[pupil < 0.5]) + np.median(view.image[view.truth.mask])) / 2
    dark = (view.image < edge_level) & (iris < 0.9)
    assert (dark & (pupil < 1)).sum() / (dark | (pupil < 1)).sum() > 0.96

    ring = (iris < 1) & (pupil > 1) & view.truth.opening
    assert (ring & view.truth.mask).sum() / (ring | view.truth.mask).sum() > 0.96
    inside, outside = (view.truth.opening & (abs(iris - r) < 0.03) for r in (0.88, 1.12))
    assert np.median(view.image[outside]) > 1.25 * np.median(view.image[inside])


@pytest.mark.parametrize("side", ["left", "right"])
@pytest.mark.parametrize(("turn", "on_screen_deg"), [(0.1, 36), (0.6, 216)])
def test_a_painted_mark_shows_where_it_was_painted_and_turns_with_torsion(
    side, turn, on_screen_deg
):
    eye = plain(simulated_eye("a", side))
    shade = np.zeros_like(eye.iris.shade)
    shade[30:50, round(768 * turn) - 8 : round(768 * turn) + 8] = 1
    look = replace(eye.appearance, iris_contrast=1.5)
    eye = replace(eye, appearance=look, iris=IrisTexture(shade, 0 * shade))
    for torsion_deg in (0, 10):
        view = render_view(eye, camera=LENS, pose=replace(WIDE_OPEN, torsion_deg=torsion_deg))
        rows, columns = np.nonzero(view.truth.mask & (view.image > 200))
        cx, cy, *_ = view.truth.pupil
        found_deg = np.degrees(np.arctan2(cy - rows.mean(), columns.mean() - cx)) % 360
        assert found_deg == pytest.approx(on_screen_deg + torsion_deg, abs=2.5)


def traced_to_dome(eye, u_mm, gaze_deg, pupil_mm, bow_mm):
    """The radius at which a level ray, `u_mm` beside the cornea's centre, meets the iris."""
    radius_mm, depth_mm = eye.anatomy.cornea_radius_mm, eye.anatomy.limbus_height_mm
    pupil_z = np.sqrt(radius_mm**2 - eye.anatomy.limbus_half_width_mm**2) - depth_mm
    incidence = np.arcsin(u_mm / radius_mm)
    normal = incidence - np.radians(gaze_deg)
    heading = normal - np.arcsin(np.sin(incidence) / 1.331)  # Snell's law
    run_mm = np.linspace(0, 12, 6000)
    x = radius_mm * np.sin(normal) - run_mm * np.sin(heading)
    z = radius_mm * np.cos(normal) - run_mm * np.cos(heading)
    t = np.clip((np.abs(x) - pupil_mm) / (5 - pupil_mm), 0, 1)
    return x[np.argmax(z < pupil_z + 4 * bow_mm * t * (1 - t))]


@pytest.mark.parametrize("bow_mm", [-0.15, 0.0, 0.45])
def test_a_ring_on_the_iris_shows_where_snells_law_and_the_dome_put_it(bow_mm):
    eye = plain(simulated_eye("a"))
    zeroed = ["cornea_asphericity", "kappa_deg", "pupil_x_mm", "pupil_y_mm", "pupil_ovality"]
    anatomy = replace(
        eye.anatomy,
        **dict.fromkeys([*zeroed, "iris_slope_mm", "iris_bow_mm"], 0.0),
        **dict.fromkeys(["limbus_half_width_mm", "limbus_half_height_mm"], 5.9),
        iris_waves_mm=(0.0, 0.0, 0.0, 0.0),
        pupil_ratio=0.38,
    )
    shade = np.zeros_like(eye.iris.shade)
    shade[35:38] = 1
    look = replace(eye.appearance, iris_contrast=1.0)
    eye = replace(eye, anatomy=anatomy, appearance=look, iris=IrisTexture(shade, 0 * shade))
    pose = replace(WIDE_OPEN, bow_change_mm=bow_mm)
    view = render_view(eye, 40, camera=Lens(801, 41, 50.0), pose=pose)

    pupil_mm = 0.38 * 5.9 / 1.13
    ring_mm = pupil_mm + 36 / 95 * (6.2 - pupil_mm)
    u_mm = np.linspace(-1, 7.3, 800)
    landed_mm = [traced_to_dome(eye, u, 40, pupil_mm, bow_mm) for u in u_mm]
    expected_mm = np.interp([-ring_mm, ring_mm], landed_mm, u_mm)
    expected_mm -= np.interp([-pupil_mm, pupil_mm], landed_mm, u_mm).mean()
    level = view.image[18:23].mean(axis=0) * view.truth.mask[20]
    bright = np.flatnonzero(level > 1.45 * np.median(level[level > 0])) - view.truth.pupil.cx
    bright = bright[np.abs(bright) < 190]
    seen_mm = [bright[bright < 0].mean() / 50, bright[bright > 0].mean() / 50]
    assert seen_mm == pytest.approx(expected_mm, abs=0.04)


def test_irises_run_from_concave_to_well_bowed_and_change_between_sessions():
    bows_mm = [draw_anatomy(f"test-{n}", "left", "default").iris_bow_mm for n in range(200)]
    assert min(bows_mm) < -0.05
    assert max(bows_mm) > 0.5
    eye = simulated_eye("a")
    sessions_mm = [pose_at(eye, session, 0).bow_change_mm for session in range(40)]
    one_sweep_mm = [pose_at(eye, 0, time_s).bow_change_mm for time_s in range(40)]
    assert np.std(sessions_mm) > 0.02 > 2 * np.std(one_sweep_mm)


def test_a_subject_stored_by_the_first_release_is_still_the_same_person():
    stored = analyse(read_image(Path(__file__).with_name("test_eye_s042_v1.png"))).template
    same, other = (
        compare(stored, analyse(render_view(simulated_eye(subject), camera=LENS).image).template)
        for subject in ("s042", "s043")
    )
    assert same.distance < 0.3 < 0.4 < other.distance


def test_the_lids_follow_a_vertical_gaze_and_a_squint_crosses_the_pupil():
    eye = simulated_eye("a")
    lens = Lens(320, 320, 12.0)
    level, raised, squinting = (
        render_view(eye, camera=lens, pose=pose).truth
        for pose in (Pose(), Pose(gaze_up_deg=20), Pose(squint_mm=eye.anatomy.lower_lid_mm))
    )
    assert raised.gaze_up_deg == pytest.approx(20)
    assert raised.pupil.cy < level.pupil.cy - 30
    assert raised.mask.sum() > 0.75 * level.mask.sum()
    lowest_row = np.flatnonzero(squinting.opening[:, round(squinting.pupil.cx)]).max()
    assert lowest_row == pytest.approx(squinting.pupil.cy, abs=6)


def test_kappa_adds_on_the_side_of_the_nose():
    for side, nasal in (("left", 1), ("right", -1)):
        eye = simulated_eye("a", side)
        towards, away = (
            render_view(eye, sign * 40, camera=LENS, pose=Pose()).truth for sign in (nasal, -nasal)
        )
        assert towards.gaze_deg == pytest.approx(nasal * (40 + eye.anatomy.kappa_deg))
        assert aspect(towards.pupil) < aspect(away.pupil) - 0.03


def test_looking_at_the_camera_undoes_the_table_angle():
    for side in ("left", "right"):
        view = render_view(simulated_eye("a", side), 20, camera=LENS, pose=Pose(gaze_right_deg=20))
        assert abs(view.truth.gaze_deg) == pytest.approx(simulated_eye("a", side).anatomy.kappa_deg)


@pytest.mark.parametrize(("side", "nasal_deg"), [("left", 50), ("right", -50)])
def test_a_high_nose_hides_the_iris_from_its_own_side_only(side, nasal_deg):
    eye = simulated_eye("a", side)

    def visible(nose_mm, angle_deg):
        nosed = replace(eye, anatomy=replace(eye.anatomy, nose_mm=nose_mm, midline_mm=29))
        return render_view(nosed, angle_deg, camera=LENS).truth.mask.sum()

    assert visible(22, nasal_deg) < 0.9 * visible(8, nasal_deg)
    assert visible(22, -nasal_deg) == pytest.approx(visible(8, -nasal_deg), rel=0.01)


def test_a_shut_eye_shows_no_iris():
    truth = render_view(simulated_eye("a"), camera=LENS, pose=Pose(openness=0)).truth
    assert not truth.opening.any()


def test_the_papers_lenses_give_the_thin_lens_scale():
    eye = simulated_eye("a")
    for camera, px_per_mm in (("moving", 40 / 440 / 0.0053), ("fixed", 108 / 712 / 0.0053)):
        view = render_view(eye, camera=camera, pose=Pose())
        assert view.image.shape == (1024, 1280)
        height_px = Ellipse(*view.truth.iris).half_height_px
        assert height_px == pytest.approx(eye.anatomy.limbus_half_height_mm * px_per_mm, rel=0.01)


def test_an_eye_depends_on_its_id_and_population_and_a_visit_on_its_number():
    first = render_view(simulated_eye("a"), camera=LENS)
    simulated_eye.cache_clear()
    assert np.array_equal(first.image, render_view(simulated_eye("a"), camera=LENS).image)
    assert render_view(simulated_eye("a"), camera=LENS, visit=1).truth.pose != first.truth.pose
    pattern = simulated_eye("a").iris.shade
    for other in (("b",), ("a", "right"), ("a", "left", "wide")):
        difference = simulated_eye(*other).iris.shade - pattern
        assert difference.std() > 0.8 * pattern.std()


def test_defocus_blurs():
    views = (render_view(simulated_eye("a"), camera=LENS, focus_error_mm=mm) for mm in (0, 60))
    sharp, soft = (cv2.Laplacian(cv2.blur(v.image, (3, 3)), cv2.CV_32F).std() for v in views)
    assert soft < 0.5 * sharp


@pytest.mark.parametrize(("exposure_ms", "gain_percent", "gain"), [(10, 0, 1), (2.5, 100, 4)])
def test_sensor_noise_is_shot_noise_plus_read_noise(exposure_ms, gain_percent, gain):
    sensor = Sensor(exposure_ms, gain_percent, full_well_electrons=5000, read_noise_electrons=20)
    pixels = sensor.expose(np.full((200, 300), 0.5, np.float32), np.random.default_rng(0))
    assert pixels.mean() == pytest.approx(127.5, abs=0.3)
    assert pixels.std() == pytest.approx((2500 / gain + 400) ** 0.5 * gain * 255 / 5000, rel=0.03)


@settings(max_examples=25)
@given(
    subject=st.text(max_size=5),
    angle_deg=st.floats(-60, 60),
    pupil_ratio=st.floats(0.2, 0.7),
    openness=st.floats(0, 1.5),
    offset_mm=st.tuples(*[st.floats(-200, 200)] * 3),
)
def test_any_eye_in_any_pose_has_its_pupil_inside_its_limbus(
    subject, angle_deg, pupil_ratio, openness, offset_mm
):
    pose = Pose(pupil_ratio, openness=openness, offset_mm=offset_mm)
    eye = simulated_eye(subject, "right", "wide")
    truth = render_view(eye, angle_deg, camera=Lens(131, 97, 6.0), pose=pose).truth
    pupil, iris = Ellipse(*truth.pupil), Ellipse(*truth.iris)
    assert pupil.half_height_px / iris.half_height_px == pytest.approx(pupil_ratio, rel=0.2)
    assert iris.relative_radius(*pupil.centre) < 0.5
    assert not (truth.mask & ~truth.opening).any()
