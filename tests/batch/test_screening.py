"""What `enrol` leaves out by default."""

import re
from pathlib import Path
from unittest.mock import Mock

import cv2
import pytest

from processing import Gallery, read_image, screening
from processing.images import write_png
from processing.segmentation import segmenter


@pytest.fixture
def enrol(eyes, run):
    def enrol(*rows, options=(), status=0):
        """A row is an image and its subject, and perhaps a session. Gives what was left out."""
        lines = [f"{image}.png,{subject},left,0,{''.join(rest)}" for image, subject, *rest in rows]
        (eyes / "m.csv").write_text("\n".join(["path,subject,eye,angle_deg,session", *lines]))
        result = run("enrol", eyes / "m.csv", "--out", "g", *options, status=status)
        return dict(re.findall(r"Left out (\S+)\.png: (.*)", result.stderr))

    return enrol


A1, A2, B1, B2 = (f"s00{subject}/left_+0_{session}" for subject in "12" for session in "12")
C1 = "s003/left_+0_1"


def test_a_stranger_under_an_enrolled_id(enrol):
    enrol((A1, "a"))
    assert enrol((B1, "a"), (B2, "a"), (A2, "a")).keys() == {B1, B2}
    assert Gallery.load("g").names == [f"{A1}.png", f"{A2}.png"]


def test_a_stranger_among_new_images_even_if_first(enrol):
    assert enrol((C1, "a"), (A1, "a"), (A2, "a")) == {
        C1: f"it is not the same eye as {A1}.png (a, left eye)"
    }


def test_a_misfiled_image_costs_neither_owner_their_own(enrol):
    assert enrol((A2, "b"), (B1, "b"), (A1, "a")).keys() == {A2}


def test_one_eye_under_two_ids_unless_the_check_is_off(enrol):
    assert enrol((A1, "a"), (A2, "z")) == {A2: f"it shows the same eye as {A1}.png (a, left eye)"}
    assert enrol((A2, "z"), status=1).keys() == {A2}
    assert not enrol((A2, "z"), options=["--no-check"])


def test_a_frame_that_does_not_match_its_burst(enrol):
    left_out = enrol((B1, "a", "1"), (A1, "a", "1"), (A2, "a", "1"))
    assert left_out == {B1: "it does not match the other frames of its burst"}
    assert Gallery.load("g").names == [f"{A1}.png"]


@pytest.mark.parametrize("cached", [False, True])
def test_an_image_that_is_unfit_to_match(enrol, eyes, cached):
    write_png(eyes / "soft.png", cv2.GaussianBlur(read_image(eyes / f"{B1}.png"), (0, 0), 7))
    if cached:
        enrol((A1, "a"), ("soft", "b"), options=["--no-check"])
        Path("g").unlink()
    assert "blurred" in enrol((A1, "a"), ("soft", "b"))["soft"]
    assert Gallery.load("g").subjects == ["a"]


def test_each_image_is_segmented_once(enrol, monkeypatch):
    searches = Mock(wraps=segmenter.find_eyes)
    monkeypatch.setattr(segmenter, "find_eyes", searches)
    assert enrol((B1, "a", "1"), (A1, "a", "1"), (A2, "a", "1"), (C1, "c")).keys() == {B1}
    assert searches.call_count == 4


def test_too_many_labels_to_check_are_refused_at_once(enrol, monkeypatch):
    monkeypatch.setattr(screening, "MAX_CHECKED_PAIRS", 2)
    rows = (A1, "a"), (B1, "b"), (C1, "c")
    enrol(*rows, status=1)
    assert not Path("g").exists()
    enrol(*rows, options=["--no-check"])
    assert len(Gallery.load("g")) == 3
