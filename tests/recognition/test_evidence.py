"""Strangers never match, whatever fault their images share. The eyes are simulated."""

import json
from dataclasses import replace
from functools import cache
from itertools import permutations

import cv2
import numpy as np
import pytest
from typer.testing import CliRunner

from benchmarks.hard_eyes.degradations import DEGRADATIONS, degraded
from cli.process.command import app
from processing import Gallery, Method, analyse, compare, match
from processing.encoding.template import Templates
from processing.images import write_png
from processing.matching import checks, iris_codes
from processing.matching.doubt import Doubt
from processing.segmentation import segment
from rig.sim import Lens, render_view, simulated_eye

LENS = Lens(320, 240, 17.15)
SUBJECTS = range(5)
# These eyes are in the middle already, and moving them would leave their boundaries behind.
FAULTS = sorted({each.removeprefix("centred + ") for each in DEGRADATIONS})


@cache
def photograph(subject, visit=1):
    eye = simulated_eye(f"test-{subject}")
    image = render_view(eye, 0, camera=LENS, visit=visit).image
    return image, segment(image)


def spoilt(subject, fault, visit=1):
    image, found = photograph(subject, visit)
    return degraded(image, fault, found.iris, seed=10 * visit + subject)


def template(subject, fault="clean", visit=1, **options):
    options = {"angle_deg": 0, "known": photograph(subject, visit)[1]} | options
    return analyse(spoilt(subject, fault, visit), **options).template


def strangers(fault):
    made = [template(subject, fault) for subject in SUBJECTS]
    return [compare(one, other) for one, other in permutations(made, 2)]


def gallery_of(templates):
    labels = [f"s{number}" for number in range(len(templates))]
    return Gallery(Templates.of(templates), labels, labels, ["left"] * len(labels), True)


@pytest.mark.parametrize("fault", FAULTS)
def test_strangers_do_not_match_whether_searched_or_not(fault):
    made = Templates.of([template(subject, fault) for subject in SUBJECTS])
    for row in SUBJECTS[1:]:
        for angle_deg in (0, 50):
            found = match.scores(made[:row], replace(made[row], angle_deg=angle_deg))
            assert not (found.distance <= match.threshold()).any()


@pytest.mark.parametrize(
    ("fault", "doubt"),
    [
        ("blur 3 + mottle 20%", Doubt.CAMERA_PATTERN),
        ("blur 3 + reflected room", Doubt.REFLECTION),
        ("printed lens", Doubt.OUTER_RING),
    ],
)
def test_a_check_stops_strangers_who_would_match_and_gives_its_cause(monkeypatch, fault, doubt):
    assert doubt.cause in {result.cause for result in strangers(fault)}
    monkeypatch.setattr(iris_codes, "_check", lambda *_: None)
    assert any(result.match for result in strangers(fault))


@pytest.mark.parametrize(
    ("fault", "demand", "doubt"),
    [
        ("clean", "_MOST_ASKED_OF_CLEAR", Doubt.PARTLY_ALIKE),
        ("noise + noise", "_MOST_ASKED_OF_POOR", Doubt.NO_TEXTURE),
    ],
)
def test_strangers_under_a_film_that_no_check_knows_do_not_match(monkeypatch, fault, demand, doubt):
    blotches = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(240, 320)), (0, 0), 2)

    def under_one_film(grey):
        made = []
        for subject in SUBJECTS:
            image, found = spoilt(subject, fault), photograph(subject)[1]
            film = np.roll(blotches, np.rint(found.pupil.centre[::-1]).astype(int), (0, 1))
            filmed = (image + grey * film / film.std() * found.mask).clip(0, 255).astype(np.uint8)
            made.append(analyse(filmed, angle_deg=0, known=found).template)
        return [compare(one, other) for one, other in permutations(made, 2)]

    with monkeypatch.context() as patch:
        patch.setattr(checks, demand, 0)
        grey = next(g for g in np.arange(2, 20, 0.5) if any(r.match for r in under_one_film(g)))
    results = under_one_film(grey)
    assert not any(result.match for result in results)
    assert doubt.cause in {result.cause for result in results}


def test_strangers_whose_irises_one_pattern_drowns_do_not_match_though_no_bit_differs(monkeypatch):
    found = photograph(0)[1]
    blotches = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(240, 320)), (0, 0), 2)
    made = []
    for subject in (0, 1):
        image = photograph(subject)[0]
        drowned = np.where(found.mask, 100 + 0.05 * image + 25 * blotches / blotches.std(), image)
        made.append(analyse(drowned.clip(0, 255).astype(np.uint8), angle_deg=0, known=found))
    one, other = (each.template for each in made)
    assert compare(one, other).cause == Doubt.CAMERA_PATTERN.cause
    assert compare(one, one).distance == 0
    monkeypatch.setattr(iris_codes, "_check", lambda *_: None)
    assert compare(one, other).distance == 0


@pytest.mark.parametrize("fault", ["clean", "blur 3", "bands 10%", "lost rows", "vignette"])
def test_an_eye_still_matches_itself(fault):
    for subject in SUBJECTS:
        assert compare(template(subject, fault), template(subject, fault, visit=2)).match


@pytest.mark.parametrize("angle_deg", [10, 20, 30])
def test_an_eye_that_stays_on_the_same_pixels_through_a_sweep_keeps_its_distance(angle_deg):
    for subject in SUBJECTS[:3]:
        image = render_view(simulated_eye(f"test-{subject}"), angle_deg, camera=LENS, visit=1).image
        turned = analyse(image, angle_deg=angle_deg).template
        assert compare(template(subject), turned).distance < 0.06


def test_clear_strangers_are_no_match_and_not_in_doubt():
    assert {result.decision for result in strangers("clean")} == {"no match"}


def test_a_near_miss_is_searched_for_wrong_boundaries():
    found, gained = photograph(0, 2)[1], []
    for shift_px in range(6, 22, 2):
        astray = replace(found, iris=found.iris.moved(0, shift_px).grown(shift_px / 2))
        pair = template(0), replace(template(0, visit=2, known=astray), angle_deg=10)
        plain, searched = compare(*pair, Method("none")), compare(*pair)
        assert searched.distance <= plain.distance
        if searched.match and not plain.match:
            gained.append(searched.frontalizer)
    assert set(gained) == {"warp"}


def test_identify_cannot_tell_when_the_nearest_pair_is_in_doubt():
    fault = "printed lens"
    gallery = gallery_of([template(0, fault), template(1), template(2), template(3)])
    found = gallery.identify(template(4, fault))
    assert (found.decision, found.cause) == ("cannot tell", Doubt.OUTER_RING.cause)
    assert gallery.identify(template(4)).decision == "no match"


def test_a_match_that_is_too_weak_for_a_large_gallery_is_not_called_nobody():
    found, rng = photograph(0, 2)[1], np.random.default_rng(0)
    crowd = gallery_of([template(0), *[template(1)] * 2000])
    limit = match.threshold(gallery_size=len(crowd))
    image, decisions = photograph(0, 2)[0], set()
    for noise_sd in range(20, 90, 3):
        noisy = (image + rng.normal(0, noise_sd, image.shape)).clip(0, 255).astype(np.uint8)
        probe = analyse(noisy, angle_deg=0, known=found).template
        if limit < compare(template(0), probe).distance <= match.threshold():
            decisions.add(crowd.identify(probe).decision)
    assert decisions == {"cannot tell"}


def test_the_command_says_cannot_tell_with_the_cause(tmp_path):
    paths = [tmp_path / f"{subject}.png" for subject in (0, 1)]
    for subject, path in enumerate(paths):
        write_png(path, spoilt(subject, "blur 3 + bands 30%"))
    result = CliRunner().invoke(app, ["compare", *map(str, paths), "--json"])
    answer = json.loads(result.stdout)
    assert (answer["match"], answer["decision"]) == (False, "cannot tell")
    assert answer["cause"] == Doubt.STRIPES.cause
    assert "a lamp flickers" in result.stderr
