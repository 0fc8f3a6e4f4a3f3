"""Stored galleries: enrol, identify, and what they refuse."""

import json
import shutil
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from capture.study.folder import Study
from capture.study.method import name_frontalizer
from processing.encoding.codes import CODES, settings_id
from processing.enrolment import enrol
from processing.errors import IncomparableError, InputError
from processing.extract import extract
from processing.frontalize.model_file import load_model, save_model
from processing.gallery import Gallery
from processing.manifest import load_manifest
from processing.method import Method
from tests.study.sessions import PLAN, take_session

STORED = Path(__file__).with_name("version-1.gallery")


def part(manifest, subject):
    header, *lines = manifest.read_text().splitlines()
    path = manifest.with_name(f"{subject}.csv")
    path.write_text("\n".join([header, *(line for line in lines if line.startswith(subject))]))
    return path


def who(run, probe, gallery="g"):
    found = json.loads(run("identify", f"eyes/{probe}", "--gallery", gallery, "--json").stdout)
    assert found["match"] == (found["subject"] is not None)
    return found["subject"], found["eye"]


def test_a_gallery_grows_without_repeats_and_shrinks(run, manifest):
    run("enrol", part(manifest, "s001"), "--out", "g")
    assert who(run, "s001/right_+30_1.png") == ("s001", "right")
    assert run("identify", "eyes/s002/left_+30_1.png", "--gallery", "g").stdout.startswith("nobody")

    assert "enrolled: 4; already there: 4" in run("enrol", manifest, "--out", "g").stdout
    assert "enrolled: 0; already there: 8" in run("enrol", manifest, "--out", "g").stdout
    assert who(run, "s002/left_+30_1.png") == ("s002", "left")
    assert "holds 12" in run("enrol", manifest, "--out", "g", "--all-angles").stdout

    run("unenrol", "g", "--subject", "S002")
    assert who(run, "s002/left_+30_1.png") == (None, None)
    assert who(run, "s003/left_+30_1.png") == ("s003", "left")
    assert b"s002" not in Path("g").read_bytes()


def test_unenrolling_from_a_mistyped_path_leaves_nothing_there(run, tmp_path):
    refusal = run("unenrol", tmp_path / "typo" / "g", "--subject", "s001", status=1).stderr
    assert "does not exist" in refusal
    assert not list(tmp_path.iterdir())


def test_identify_searches_a_manifest_directly(run, manifest):
    assert who(run, "s003/left_+30_1.png", manifest) == ("s003", "left")


def test_a_burst_is_one_template_even_with_a_file_missing(run, manifest, eyes):
    manifest.write_text(manifest.read_text().replace(",2,true", ",1,true"))
    (eyes / "s002/left_+0_1.png").unlink()
    assert "Left out s002/left_+0_1.png" in run("enrol", manifest, "--out", "g").stderr
    assert Gallery.load("g").subjects == ["s001", "s001", "s002", "s003"]


@pytest.mark.parametrize(
    ("edit", "options", "message"),
    [
        ((",true", ",false"), [], "holds simulated eyes"),
        ((",2,true", ",2,false"), [], "partly real"),
        ((",s002,", ",s009,"), [], "enrolled as s002"),
        (("", ""), ["--code", "paper"], "holds the default code"),
    ],
)
def test_what_does_not_belong_leaves_the_gallery_as_it_was(run, manifest, edit, options, message):
    data = part(manifest, "s002")
    run("enrol", data, "--out", "g")
    before = Path("g").read_bytes()
    data.write_text(data.read_text().replace(*edit))
    assert message in run("enrol", data, "--out", "g", *options, status=1).stderr
    assert Path("g").read_bytes() == before


def test_a_gallery_remembers_a_labs_model_that_changed_its_views(run, manifest):
    model, probe = load_model("pix2pix"), "eyes/s001/left_+30_1.png"
    for name in ("own", "other"):
        save_model(Path(name), model.card.model_copy(update={"subjects": (name,)}), model.arrays)
    own = ("--frontalize", "own+warp")
    assert "Frontalizer none" in run("enrol", manifest, "--out", "g", *own).stdout
    assert who(run, "s001/left_+30_1.png") == ("s001", "left")

    assert "Pix2Pix" in run("enrol", manifest, "--out", "g", "--all-angles", *own).stdout
    run("unenrol", "g", "--subject", "s002")
    assert run("identify", probe, "--gallery", "g", *own).stdout.startswith("s001, left")
    for other in ("auto", "other"):
        for command in (["identify", probe, "--gallery"], ["enrol", manifest, "--out"]):
            assert "model own" in run(*command, "g", "--frontalize", other, status=1).stderr
    with pytest.raises(IncomparableError, match="model own"):
        enrol("g", Gallery.of(extract(load_manifest(manifest), Method.named("other"))))


def test_the_shipped_model_does_not_tie_a_gallery_to_its_release(run, manifest):
    run("enrol", manifest, "--out", "g", "--all-angles", "--frontalize", "pix2pix+warp")
    assert Gallery.load("g").model is None
    assert who(run, "s001/left_+30_1.png") == ("s001", "left")


def test_a_killed_enrolments_draft_goes_with_the_next_change(run, manifest):
    run("enrol", manifest, "--out", "g")
    draft = Path(".g.k1lled_0.draft")
    draft.write_bytes(Path("g").read_bytes())
    run("unenrol", "g", "--subject", "s002")
    assert not draft.exists()


def test_a_simulated_studys_model_does_not_reach_a_probe_unasked(run, eyes):
    study = Study.for_capture(Path("study"), simulated=True)
    take_session(study, "s001", plan=PLAN.changed(eyes=["left"], cameras=["moving"]))
    shutil.copy(load_model("pix2pix").path, "lab.model")
    name_frontalizer(study, "lab.model")
    identify = ("identify", "eyes/s001/left_+30_1.png", "--gallery", "study", "--json")
    assert "lab.model" not in run(*identify).stdout
    assert "lab.model" in run(*identify, "--frontalize", "lab.model").stdout


def test_a_model_that_saw_only_simulated_eyes_says_so_on_real_ones(run, eyes):
    shutil.copy(load_model("pix2pix").path, "lab.model")
    run("manifest", eyes, "--pattern", "{subject}/{eye}_*")
    assert "rig-train" in run("enrol", eyes, "--out", "g", "--frontalize", "lab.model").stderr


def test_another_file_is_never_overwritten(run, manifest):
    before = manifest.read_bytes()
    assert "not a gallery" in run("enrol", manifest, "--out", manifest, status=1).stderr
    assert "exists" in run("manifest", "eyes", "--pattern", "*", status=1).stderr
    assert manifest.read_bytes() == before


def test_enrolments_at_the_same_time_all_arrive(manifest):
    parts = [Gallery.of(extract([sample])) for sample in load_manifest(manifest)[:6]]
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda new: enrol("g", new), parts))
    assert sorted(Gallery.load("g").names) == sorted(new.names[0] for new in parts)


def test_the_threshold_tightens_and_other_settings_are_refused(manifest):
    samples = load_manifest(manifest)
    small, large = Gallery.of(extract(samples[:1])), Gallery.of(extract(samples))
    probe = small.templates[0]
    assert large.identify(probe).threshold <= small.identify(probe).threshold
    crowd = Gallery(
        small.templates[np.zeros(999, int)], ["a"] * 999, ["s"] * 999, ["left"] * 999, True
    )
    assert crowd.identify(probe).threshold < small.identify(probe).threshold
    with pytest.raises(IncomparableError, match="other settings"):
        small.identify(replace(probe, settings="a later release"))


@pytest.mark.parametrize(
    ("change", "keeps_galleries"),
    [
        ({"threshold": 0.35, "impostor_sd": 0.011, "rotation_deg": 20}, True),
        ({"bandwidth": 0.6}, False),
        ({"fragile_below": 0.01}, False),
    ],
)
def test_only_a_change_to_the_bits_outdates_a_gallery(monkeypatch, change, keeps_galleries):
    before = settings_id("default")
    monkeypatch.setitem(CODES, "default", replace(CODES["default"], **change))
    assert (settings_id("default") == before) == keeps_galleries


def test_version_1_still_opens():
    gallery = Gallery.load(STORED)
    assert (gallery.subjects, gallery.eyes) == (["s001", "José"], ["left", "right"])
    assert gallery.templates.angles_deg.tolist() == [0, -30]
    assert gallery.templates.words.ravel().tolist() == list(range(1, 9))


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda content: content[:-8], "damaged"),
        (lambda content: content[:40], "damaged"),
        (lambda content: content[:-1] + b"\x01", "damaged"),
        (lambda content: content.replace(b"s001", b"s002"), "damaged"),
        (lambda content: content.replace(b"templates 1", b"templates 3"), "newer format"),
    ],
)
def test_a_spoilt_gallery_is_named_so(tmp_path, spoil, message):
    (tmp_path / "g").write_bytes(spoil(STORED.read_bytes()))
    with pytest.raises(InputError, match=message):
        Gallery.load(tmp_path / "g")
