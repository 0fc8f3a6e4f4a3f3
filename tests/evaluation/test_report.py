"""The files of an evaluation, against what pandas makes of its scores."""

import re
import shutil
from dataclasses import astuple, replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import PIL.Image
import pytest
from matplotlib.colors import to_rgb
from typer.testing import CliRunner

import processing
from benchmarks import simulated_set
from cli.process.command import app as process_app
from cli.study.command import app as study_app
from processing import match
from processing.errors import InputError
from processing.evaluation.metrics import Verdict
from processing.manifest import load_manifest, read_rows
from processing.manifest.row import write_manifest
from processing.matching.doubt import Doubt
from processing.method import Method
from processing.report import plots


class Embedding:
    """A real-valued code of its own shape."""

    threshold = 0.5

    def encode(self, strip):
        return np.diff(strip.pixels[8:56].reshape(6, 8, 64, 8).mean(axis=(1, 3))).ravel()


def joined(out):
    captures = pd.read_csv(f"{out}/captures.csv").set_index("name")
    return pd.read_csv(f"{out}/scores.csv").join(captures, on="probe")


def test_labels_and_sides_reach_the_tables_and_the_charts(evaluate, labelled, rows):
    summary = evaluate(labelled, "--by", "lens")
    pairs = joined("out")
    genuine = pairs[pairs.genuine]
    assert list(pairs.columns[:5]) == ["gallery", "probe", "distance", "match", "genuine"]
    assert set(pairs["label:name"]) == {-n - 0.5 for n in range(1, 9)}
    for breakdown, column in (
        (summary["by_label"]["lens"], "Lens"),
        (summary["by_side"], "seen_from"),
    ):
        for value, figures in breakdown.items():
            own = genuine[genuine[column] == value].distance
            assert figures["genuine"]["pairs"] == len(own)
            assert (figures["genuine"]["mean"] or np.nan) == pytest.approx(own.mean(), nan_ok=True)
    nasal = genuine[genuine.seen_from == "nasal"]
    assert set(zip(nasal.eye, nasal.angle_deg, strict=True)) == {("left", 30), ("right", -30)}
    crossed = summary["by_gallery_and_probe_label"]["lens"]
    assert [(c["gallery"], c["probe"], c["genuine"]["pairs"]) for c in crossed] == [
        ("none", "soft", 27),
        ("soft", "soft", 18),
    ]

    page = Path("out/report.html").read_text("utf-8")
    assert f"{summary['made']['date'][:10]} at" in page
    assert f"irisrig {summary['made']['version']}" in page
    charts = list(Path("out/figures").glob("*.svg"))
    assert len(charts) == page.count("image/svg+xml") > 5
    for chart in charts:
        assert "Simulated eyes" in "".join(ElementTree.parse(chart).getroot().itertext())
        assert rows(chart.with_suffix(".csv"))

    # Another run there leaves nothing of this one, and nothing of the user's is lost.
    Path("out/figures/mine.svg").touch()
    evaluate(labelled, "--gallery", "lens=none", "--probe", "angle=30")
    assert set(joined("out").angle_deg) == {30}
    assert not list(Path("out").rglob("*lens*"))
    assert Path("out/figures/mine.svg").exists()


def test_groups_are_compared_only_at_the_angles_that_they_share(labelled):
    # The easiest pairs, frontal against frontal, all fall to one of the groups.
    samples = load_manifest(labelled)
    found = processing.evaluate(samples, by=["lens"])
    contrast = found.by_label["lens"].contrast
    assert contrast.left_out_deg == [0]
    turned = processing.evaluate(samples, gallery={"lens": "none"}, probes={"angle": [-30, 30]})
    alone, among = turned.pooled.overall.genuine, contrast.groups["none to soft"].genuine
    assert (among.pairs, among.mean) == (alone.pairs, pytest.approx(alone.mean))
    assert found.side_contrast.left_out_deg == []


def test_what_is_too_much_for_memory_gives_the_same_scores(labelled, tmp_path, monkeypatch):
    def scores():
        found = processing.evaluate(load_manifest(labelled)[:8], scratch=tmp_path / "not yet made")
        return b"".join(row.tobytes() for *_, row in found.rows())

    in_memory = scores()
    monkeypatch.setattr("processing.evaluation.stored._IN_MEMORY_BYTES", 1)
    assert scores() == in_memory
    assert not list(tmp_path.iterdir())


def test_long_tick_labels_leave_room_for_the_axis_title():
    svg = plots.curves("", "x", "Title", {"": [(0, 0.0123451), (1, 0.0123459)]}).drawn(
        simulated=False
    )
    [title] = (each for each in ElementTree.fromstring(svg).iter() if each.text == "Title")
    assert 10 < float(title.get("x")) < 30  # its baseline; the letters are 10 points high


def test_every_colour_survives_print():
    for colour in plots.COLOURS:
        luminance = np.array(to_rgb(colour)) ** 2.2 @ [0.2126, 0.7152, 0.0722]
        assert 1.05 / (luminance + 0.05) > 4.5  # WCAG's contrast, against white paper


def test_methods_and_other_matchers_are_set_side_by_side(evaluate, labelled, rows):
    evaluate(labelled, "--frontalize", "none", out="plain")
    ours = pd.read_csv("plain/scores.csv")
    lacking = pd.concat([ours[ours.genuine][:2], ours[~ours.genuine][-3:]])
    listed = ours.drop(lacking.index)
    # The same scores as another program writes them: reversed, rescaled, and with other paths.
    theirs = {
        "Probe": "C:\\eyes\\" + listed.gallery.str.replace("/", "\\"),
        "Gallery": listed.probe,
    }
    theirs["Similarity"] = 1000 - 2000 * listed.distance
    pd.DataFrame(theirs).to_csv("Veri Eye.csv", sep=";", decimal=",", index=False)

    summary = evaluate(labelled, "--method", "none", "--method", "auto", "--scores", "Veri Eye.csv")
    plain, corrected, other = summary["side_by_side"]
    assert (plain["frontalizer"], other["method"]) == ("none", "Veri Eye")
    assert corrected["frontalizer"] != "none"
    assert {each["genuine"]["pairs"] for each in summary["side_by_side"]} == {
        ours.genuine.sum() - 2
    }
    assert (other["file"]["lacking_genuine"], other["file"]["lacking_impostor"]) == (2, 3)
    named = rows("out/methods/3-Veri-Eye-not_compared.csv")
    assert {(r["gallery"], r["probe"]) for r in named} == set(
        zip(lacking.gallery, lacking.probe, strict=True)
    )
    assert other["d_prime"] == pytest.approx(plain["d_prime"], rel=1e-4)
    assert other["gain_over_first"]["eer"]["verdict"] == Verdict.UNCLEAR
    low, high = corrected["gain_over_first"]["d_prime"]["interval"]
    assert low < corrected["d_prime"] - plain["d_prime"] < high


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("gallery,probe,score\na,b,1", "exactly one of the columns distance"),
        ("gallery,probe,distance,similarity\na,b,1,1", "exactly one of the columns distance"),
        ("gallery,distance\na,1", "no probe column"),
        ("gallery,probe,distance\na,b,near", "line 2: distance is 'near'"),
        ('gallery,probe,similarity\na,b,12\na,c,"1,234"', "line 3.*thousands or decimals"),
        ("gallery,probe,distance\na.png,b.png,0.3", "none of the pairs.*It has a.png"),
    ],
)
def test_an_unclear_file_of_scores_is_refused(labelled, tmp_path, text, message):
    (tmp_path / "theirs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        processing.evaluate(load_manifest(labelled)[:4], versus=[tmp_path / "theirs.csv"])


@pytest.mark.parametrize("at_once", [1, 100])
def test_a_files_rows_are_laid_over_the_pairs(labelled, tmp_path, monkeypatch, at_once):
    monkeypatch.setattr("processing.evaluation.score_files._SLOTS_AT_ONCE", at_once)
    a, b, c = (
        replace(s, name=name, other_names=(f"x/{name}1.png", f"x/{name}2.png"))
        for s, name in zip(
            [s for s in load_manifest(labelled, cache=False) if s.is_frontal], "abc", strict=False
        )
    )
    (tmp_path / "theirs.csv").write_text(
        "gallery,probe,distance\nb,a,9\na1.png,b1.png,1\na2,x/b1.bmp,2\nc,a,4\nb,c,\na,a,0\nq,a,0"
    )
    found = processing.evaluate([a, b, c], versus=[tmp_path / "theirs.csv"])
    theirs = found.methods[1]
    scores = np.concatenate([row for *_, row in found.rows(theirs)])
    np.testing.assert_equal(scores["distance"], [1.5, 4, np.nan])
    assert astuple(theirs.fit) == (0, 0, 1, 2, ["q"])


def test_a_real_valued_encoder_gets_the_usual_report(labelled, tmp_path):
    samples = load_manifest(labelled, cache=False)[:12]
    found = processing.evaluate(samples, Method(encoder=Embedding()))
    assert found.pooled.overall.genuine.mean < found.pooled.overall.impostor.mean
    assert "warp" not in found.methods[0].frontalizer
    assert "Embedding" in processing.write_report(found, tmp_path).read_text("utf-8")


def test_frontal_images_name_no_frontalizer(labelled):
    frontal = [sample for sample in load_manifest(labelled) if sample.is_frontal]
    assert processing.evaluate(frontal).methods[0].frontalizer == "none"


def test_undecided_pairs_carry_their_cause_and_errors_show_their_eyes(
    labelled, tmp_path, monkeypatch
):
    def doubtful(*arguments, scores=match.scores):
        found = scores(*arguments)
        found.doubt[0] = Doubt.TOO_LITTLE_OVERLAP
        return found

    monkeypatch.setattr(match, "scores", doubtful)
    samples = [sample for sample in load_manifest(labelled) if sample.is_frontal]
    samples[-1] = replace(samples[-1], subject="s002", eye="left")
    found = processing.evaluate(samples)
    page = processing.write_report(found, tmp_path).read_text("utf-8")
    pairs = pd.read_csv(tmp_path / "scores.csv")
    undecided = pairs[pairs.cannot_tell.notna()]
    assert set(undecided.cannot_tell) == {Doubt.TOO_LITTLE_OVERLAP.cause}
    assert (set(undecided.gallery), undecided.match.any()) == ({samples[0].name}, False)
    assert len(undecided) == found.totals.doubts.total() == len(samples) - 2
    assert Doubt.TOO_LITTLE_OVERLAP.cause in page
    assert re.findall(r'data:image/png[^>]*alt="(False [\w-]+)', page) == [
        "False match",
        "False non-match",
    ]


def test_given_boundaries_are_shown_or_stop_the_run(evaluate, tmp_path):
    simulated_set.main(tmp_path, subjects=2, angles="-40,0,40", truth=True)
    manifest = tmp_path / "manifest.csv"
    assert evaluate(manifest)["given_boundaries"] == {"checked": 6, "disagreeing": {}}
    assert "data:image/png" in Path("out/report.html").read_text("utf-8")

    def doubled(ellipse):
        return replace(ellipse, rx=2 * ellipse.rx, ry=2 * ellipse.ry)

    wrong = [replace(r, pupil=doubled(r.pupil), iris=doubled(r.iris)) for r in read_rows(manifest)]
    write_manifest(manifest, wrong)
    assert "diameters" in evaluate(manifest, out="again", status=1)
    assert not Path("again/report.html").exists()

    image, look = tmp_path / wrong[0].path, tmp_path / "look"
    line = ["inspect", str(image), "--manifest", str(manifest), "--out", str(look)]
    refusal = CliRunner().invoke(process_app, line, catch_exceptions=False)
    assert (refusal.exit_code, "overlay.png shows" in refusal.stderr) == (1, True)
    x, y = np.rint(wrong[0].pupil.outline(4)[0]).astype(int)
    red, _, blue = np.asarray(PIL.Image.open(look / "overlay.png"), int)[y, x]
    assert red > blue + 80  # the given pupil, in yellow


def test_no_input_is_overwritten_and_a_bad_folder_is_refused_first(evaluate, labelled, monkeypatch):
    monkeypatch.delattr("processing.evaluation.StoredTemplates")
    for name in ("scores.csv", "captures.csv"):
        shutil.copy(labelled, name)
        assert "would overwrite the input" in evaluate(name, out=".", status=1)
        assert "would overwrite the input" in evaluate(
            labelled, "--scores", name, out=".", status=1
        )
        assert Path(name).read_bytes() == labelled.read_bytes()
    for out in ("scores.csv", "scores.csv/report"):
        assert "cannot be written" in evaluate(labelled, out=out, status=1)


def test_a_damaged_cache_of_distances_is_made_again(labelled, tmp_path):
    samples, cache = load_manifest(labelled)[:4], tmp_path / "distances.npz"

    def distances():
        found = processing.evaluate(samples, distance_cache=cache)
        return b"".join(row.tobytes() for *_, row in found.rows()), found.methods[0].frontalizer

    right, whole = distances(), cache.read_bytes()
    assert distances() == right
    for place in range(0, len(whole), 13):
        flipped = whole[:place] + bytes([whole[place] ^ 0xFF]) + whole[place + 1 :]
        cache.write_bytes(flipped if place % 3 else whole[:place])
        assert distances() == right


def test_an_export_evaluates_exactly_like_its_study(evaluate):
    for line in (
        "simulate lab --subjects 2 --frames 2 --eye left --angles 0,30",
        "describe lab --subject s001 iris=blue",
        "export lab --out shared",
    ):
        result = CliRunner().invoke(study_app, line.split(), catch_exceptions=False)
        assert result.exit_code == 0, result.output
    cameras = ("--gallery", "camera=fixed", "--by", "iris")
    for options, pairs in (((), 5), (cameras, 8)):
        assert evaluate("lab", *options, out="a")["pairs"] == pairs
        evaluate("shared", *options, out="b")
        for name in ("scores.csv", "captures.csv"):
            assert Path("a", name).read_text("utf-8") == Path("b", name).read_text("utf-8")
