"""rig-process evaluate on twelve simulated images: four eyes, two frontal views and one turned."""

import csv
import json
import os
import sys
from dataclasses import astuple, replace
from pathlib import Path

import numpy as np
import pytest

from processing.extract import extract
from processing.images import read_image, write_png
from processing.manifest import cache_folder, load_manifest
from processing.match import compare
from processing.pipeline import make_template
from processing.segmentation import segment

PAIRS = 8 * 7 // 2 + 8 * 4


def rows(name):
    return list(csv.DictReader(Path("out", name).read_text("utf-8").splitlines()))


@pytest.fixture
def evaluate(run, manifest):
    def evaluate(*options):
        output = run("evaluate", manifest, "--out", "out", *options).stdout
        summary = json.loads(Path("out/summary.json").read_text())
        assert output.startswith(f"{summary['pairs']} pairs")
        assert len(rows("scores.csv")) + len(rows("not_compared.csv")) == summary["pairs"]
        return summary | {"made": None}

    return evaluate


def test_every_pair_once_with_visits_apart(evaluate, eyes):
    summary = evaluate()
    scores = rows("scores.csv")
    assert len({frozenset((row["gallery"], row["probe"])) for row in scores}) == PAIRS
    for row in scores:
        same_eye = row["gallery"].split("_")[0] == row["probe"].split("_")[0]
        assert row["match"] == str(same_eye).lower()
    assert (summary["genuine"]["pairs"], summary["other_eye_pairs"]) == (12, 8)
    assert summary["impostor"]["pairs"] == PAIRS - 12 - 8
    assert summary["by_visit"]["same_visit"]["genuine"]["pairs"] == 4
    assert summary["by_visit"]["cross_visit"]["genuine"]["pairs"] == 8
    assert [(row["angle_deg"], row["eer"]) for row in summary["by_angle"]] == [(0, 0), (30, 0)]
    assert summary["simulated"]
    assert "Simulated eyes" in Path("out/report.html").read_text("utf-8")

    last = scores[-1]
    gallery = make_template([read_image(eyes / last["gallery"])], angle_deg=0, eye="left")
    probe = make_template([read_image(eyes / last["probe"])], angle_deg=30, eye="left")
    assert float(last["distance"]) == pytest.approx(compare(gallery, probe).distance, abs=1e-6)


def test_frames_of_one_burst_are_not_compared(evaluate, manifest):
    manifest.write_text(manifest.read_text().replace(",2,true", ",1,true"))
    assert evaluate()["pairs"] == PAIRS - 4


def test_empty_angles_are_estimated(evaluate, manifest):
    manifest.write_text(manifest.read_text().replace(",30,1,", ",,,").replace(",0,2,", ",,2,"))
    summary = evaluate()
    assert summary["estimated_angles"] == 8
    pairs = {row["angle_deg"]: row["genuine"]["pairs"] for row in summary["by_angle"]}
    assert pairs.pop(0) >= 4
    assert pairs
    assert all(20 <= abs(angle) <= 50 for angle in pairs)


def test_a_visit_without_angles_is_not_one_burst(evaluate, manifest):
    header, *lines = manifest.read_text().splitlines()
    manifest.write_text("\n".join([header, *(f"{x.rsplit(',', 3)[0]},,1,true" for x in lines)]))
    assert evaluate()["genuine"]["pairs"] >= 4
    for row in rows("scores.csv"):
        if row["gallery"].split("_")[0] == row["probe"].split("_")[0]:
            assert "+30" in row["probe"]


def test_bad_images_count_as_errors_and_their_names_stay_text(evaluate, manifest, eyes):
    write_png(eyes / "s002/left_+0_1.png", np.zeros((99, 99), np.uint8))
    with manifest.open("a") as file:
        file.write("=1+<script>.png,s003,left,30,1,true\n")
    summary = evaluate()
    assert [f["image"] for f in summary["failures"]] == ["s002/left_+0_1.png", "=1+<script>.png"]
    assert (summary["false_non_matches"], summary["genuine"]["pairs"]) == (4, 14)
    assert summary["eer"] == pytest.approx(4 / 14)
    assert rows("not_compared.csv")[-1]["probe"] == "'=1+<script>.png"
    assert "<script>" not in Path("out/report.html").read_text("utf-8")


def test_the_files_are_the_same_in_pieces_of_any_size(evaluate, eyes, monkeypatch):
    (eyes / "s002/left_+0_1.png").unlink()
    evaluate()
    whole = rows("scores.csv"), rows("not_compared.csv")
    monkeypatch.setattr("processing.report.pair_files._LINES_AT_ONCE", 3)
    evaluate()
    assert (rows("scores.csv"), rows("not_compared.csv")) == whole


def test_one_eye_gives_distances_but_no_rates(evaluate, manifest):
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:4]))
    summary = evaluate()
    assert (summary["pairs"], summary["eer"]) == (3, None)


@pytest.mark.parametrize(
    ("lines", "message"),
    [
        ("a.png,s,L,0\nb.png,s,L,0", "No image could be used"),
        ("a.png,s,L,0\ns001/left_+30_1.png,s,L,30", "No pair could be compared"),
        ("s001/left_+0_1.png,s,L,0", "nothing to compare"),
        ("s001/left_+30_1.png,s,L,30", "no frontal image"),
    ],
)
def test_an_empty_result_is_an_error(run, eyes, lines, message):
    (eyes / "m.csv").write_text(f"path,subject,eye,angle_deg\n{lines}")
    assert message in run("evaluate", eyes / "m.csv", "--out", "out", status=1).stderr
    assert not Path("out/summary.json").exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no permission bits")
def test_everything_written_is_private(evaluate, manifest):
    evaluate()
    for folder in (Path("out"), cache_folder(manifest)):
        assert {path.stat().st_mode & 0o77 for path in (folder, *folder.rglob("*"))} == {0}


def test_the_cache_is_used_but_never_stale(manifest, eyes, monkeypatch):
    def remade(**changes):
        loaded = []
        samples = [
            replace(s, load=lambda s=s: loaded.append(s.name) or s.load(), **changes)
            for s in load_manifest(manifest)[:3]
        ]
        assert not extract(samples).failures
        return len(loaded)

    assert (remade(), remade()) == (3, 0)
    image = eyes / "s001/left_+0_1.png"
    before = image.stat()
    image.write_bytes((eyes / "s002/left_+0_1.png").read_bytes())
    os.utime(image, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert remade() == 1
    stored = next(cache_folder(manifest).iterdir())
    stored.write_bytes(stored.read_bytes()[:-8] + b"damaged!")
    assert remade() == 1
    assert remade(angle_deg=30.0) == 2


def test_cached_distances_are_used_but_never_stale(evaluate, eyes, monkeypatch):
    first = evaluate()
    with monkeypatch.context() as patch:
        patch.delattr("processing.match.scores")
        assert evaluate() == first
    assert evaluate("--mask-quadrants", "6")["genuine"] != first["genuine"]
    assert evaluate() == first
    (eyes / "s001/left_+30_1.png").write_bytes((eyes / "s002/left_+30_1.png").read_bytes())
    assert evaluate()["false_matches"] == 2


def test_no_template_outlives_its_row(evaluate, manifest):
    evaluate("--no-cache")
    assert not cache_folder(manifest).exists()
    evaluate()
    manifest.write_text("\n".join(manifest.read_text().splitlines()[:-3]))
    evaluate()
    assert len(list(cache_folder(manifest).glob("*.template"))) == 9


def test_known_boundaries_and_masks_replace_segmentation(eyes):
    write_png(eyes / "shut.png", np.zeros((360, 480), np.uint8))
    (eyes / "copy.png").write_bytes((eyes / "s001/left_+0_1.png").read_bytes())
    seen = segment(read_image(eyes / "copy.png"))
    given = ",".join(" ".join(f"{n:.0f}" for n in astuple(e)) for e in (seen.pupil, seen.iris))
    (eyes / "m.csv").write_text(
        "path,subject,eye,angle_deg,pupil,iris,mask\n"
        f"s001\\left_+0_1.png,s,L,0,{given}\ncopy.png,s,L,0,{given},shut.png\n"
    )
    samples = load_manifest(eyes / "m.csv")
    found = extract(samples)
    (frame,) = samples[0].load()
    assert frame.known.iris.rx == round(seen.iris.rx)
    expected = make_template([frame.image], angle_deg=0, known=[frame.known])
    assert np.array_equal(found.templates[0].words, expected.words)
    assert [failure.sample.name for failure in found.failures] == ["copy.png"]
