"""compare and inspect, and the manual's examples."""

import json
import re
import shlex
import sys
from pathlib import Path

import numpy as np
import pytest

from cli.common.tables import print_table
from processing.images import read_image, write_png
from processing.pictures import agreement_picture

MANUAL = Path(__file__).parents[2] / "docs" / "processing.md"
FRONTAL, TURNED = "eyes/s001/left_+0_1.png", "eyes/s001/left_+30_1.png"


@pytest.mark.parametrize(
    "method", [[], ["--code", "paper", "--frontalize", "none"], ["--mask-quadrants", "6,12"]]
)
def test_compare(eyes, run, method):
    same = json.loads(run("compare", FRONTAL, TURNED, "--json", *method).stdout)
    other = json.loads(run("compare", FRONTAL, "eyes/s002/left_+0_1.png", "--json", *method).stdout)
    assert (same["match"], other["match"]) == (True, False)
    assert same["distance"] < same["threshold"]
    assert (same["frontalizer"] == "none") == ("none" in method)
    assert (same["decision"], other["decision"]) == ("match", "no match")


@pytest.mark.parametrize("quadrants", ["5", "3,6,9,12", "six"])
def test_wrong_quadrants_are_wrong_usage(run, quadrants):
    run("compare", "a", "b", "--mask-quadrants", quadrants, status=2)


@pytest.mark.parametrize("fault", ["blank", "eye was found", "truncated", "does not exist"])
def test_a_bad_image_is_named_and_gives_nothing(eyes, run, fault):
    bad = eyes / "bad.png"
    if fault == "blank":
        write_png(bad, np.full((240, 320), 90, np.uint8))
    elif fault == "eye was found":
        write_png(bad, np.random.default_rng(0).integers(0, 256, (240, 320), np.uint8))
    elif fault == "truncated":
        bad.write_bytes(Path(FRONTAL).read_bytes()[:9000])
    for command in (["compare", FRONTAL, bad, "--json"], ["inspect", bad, "--out", "look"]):
        result = run(*command, status=1)
        assert "bad.png" in result.stderr
        assert fault in result.stderr.lower()
        assert not result.stdout
    assert not Path("look").exists()


def test_inspect(eyes, run):
    assert "Estimated gaze" in run("inspect", TURNED, "--out", "look").stdout
    figures = json.loads(Path("look/inspection.json").read_text())
    assert 20 < abs(figures["estimated_gaze_deg"]) < 48  # the table's 30 and this eye's kappa
    assert read_image("look/overlay.png").shape == read_image(TURNED).shape
    assert read_image("look/strip.png").shape == (64, 512)
    assert set(np.unique(read_image("look/code.png"))) == {0, 150, 255}


def test_inspect_names_its_frontalizer(eyes, run):
    assert "Pix2Pix" in run("inspect", TURNED, "--out", "look", "--frontalize", "pix2pix").stdout
    plain = json.loads(run("inspect", FRONTAL, "--out", "look", "--json").stdout)
    assert plain["frontalizer"] == "none"


def test_a_folder_of_images_is_told_how_to_get_a_manifest(eyes, run):
    assert "rig-process manifest" in run("evaluate", eyes, "--out", "out", status=1).stderr


@pytest.mark.parametrize("is_terminal", [False, True])
def test_a_wide_table_loses_no_digit(capsys, monkeypatch, is_terminal):
    monkeypatch.setenv("COLUMNS", "80")
    monkeypatch.setattr(sys.stdout, "isatty", lambda: is_terminal)
    print_table("", ["False matches"] * 8, [["7/77,777,777"] * 8])
    shown = capsys.readouterr().out
    assert shown.count("7") == 8 * 9
    assert is_terminal or shown.count("7/77,777,777") == 8


def test_agreement_is_white_red_and_grey():
    white, red, grey = agreement_picture(np.array([[1, -1, 0]], np.int8))[0].tolist()
    assert white == [255] * 3
    assert red[0] > 3 * max(red[1:])
    assert len(set(grey)) == 1


def test_the_manuals_examples_run(eyes, run):
    blocks = re.findall(r"```(sh|python)\n(.*?)```", MANUAL.read_text("utf-8"), re.DOTALL)
    assert {language for language, _ in blocks} == {"sh", "python"}
    names = {}
    for language, code in blocks:
        if language == "python":
            exec(code, names)
        else:
            for line in code.splitlines():
                run(*shlex.split(line)[1:])


def test_inspect_never_overwrites_its_image(eyes, run):
    image = Path(FRONTAL).rename(eyes / "mask.png")
    before = image.read_bytes()
    assert "overwrite" in run("inspect", image, "--out", eyes, status=1).stderr
    assert image.read_bytes() == before
