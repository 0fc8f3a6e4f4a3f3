"""A researcher's own segmenter, frontalizer, encoder and matcher."""

import json
import re
import shlex
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import processing
from processing import IrisCode, Method, analyse, compare, read_image
from processing._support import workers
from processing.encoding.template import Template
from processing.extract import extract
from processing.stages import features
from processing.stages.loading import load_object

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")
[DOG] = re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL)
SAME = "eyes/s001/left_+0_1.png", "eyes/s001/left_+0_2.png"
OTHER = "eyes/s002/left_+0_1.png"


@pytest.fixture(autouse=True)
def _forget_modules(monkeypatch):
    monkeypatch.setattr(sys, "path", list(sys.path))
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    yield
    for name in ("dog", "sigma"):
        sys.modules.pop(name, None)


class Embedding:
    threshold = 0.3

    def encode(self, strip):
        means = strip.pixels[8:40, 288:480].reshape(8, 4, 16, 12).mean(axis=(1, 3))
        return np.diff(means, axis=1).astype(np.float32)


class Plain:
    threshold = 0.3

    def distance(self, gallery, probe):
        return np.mean((gallery.bits != probe.bits)[gallery.valid & probe.valid])


class Mirror:
    name = "mirror"

    def frontalize(self, image, segmentation, angle_deg):
        strip = processing.unwrap(image, segmentation)
        return processing.Strip(strip.pixels[:, ::-1], strip.mask[:, ::-1])


class Shrinking:
    def segment(self, image):
        found = processing.segment(image)
        return processing.Boundaries(found.pupil, found.iris.grown(-2))


def template(path, method):
    return analyse(read_image(path), method, angle_deg=0).template


def test_the_manuals_encoder_gets_the_usual_report(eyes, run):
    Path("dog.py").write_text(DOG)
    for line in re.search(r"```sh\n(.*?)```", PAGE, re.DOTALL)[1].splitlines():
        run(*shlex.split(line)[1:])
    assert "DifferenceOfGaussians" in Path("report/report.html").read_text("utf-8")
    assert "coarser" in Path("both/report.html").read_text("utf-8")


def test_a_gallery_of_a_foreign_code_needs_that_very_encoder(manifest, run):
    Path("dog.py").write_text(DOG)
    own = ("--encoder", "dog.py:DifferenceOfGaussians")
    run("enrol", manifest, "--out", "g", *own)
    identify = ("identify", OTHER, "--gallery", "g")
    assert json.loads(run(*identify, *own, "--json").stdout)["subject"] == "s002"
    assert "DifferenceOfGaussians" in run(*identify, status=1).stderr
    assert "other settings" in run(*identify, "--method", "dog:COARSER", status=1).stderr


@pytest.mark.parametrize(
    "stage", [{"encoder": Embedding()}, {"frontalizer": Mirror()}, {"segmenter": Shrinking()}]
)
def test_each_stage_runs_and_tells_eyes_apart(eyes, stage):
    method = Method(**stage)
    one, again, other = (template(path, method) for path in (*SAME, OTHER))
    assert compare(one, again, method).distance < compare(one, other, method).distance - 0.1
    assert not np.array_equal(one.words, template(SAME[0], Method()).words)


def test_a_matcher_gets_the_built_in_code(eyes):
    method = Method(matcher=Plain())
    one, other = template(SAME[0], method), template(OTHER, method)
    result = compare(one, other, method)
    assert result.distance == pytest.approx(Plain().distance(one.unpacked(), other.unpacked()))
    assert result.threshold == Plain.threshold


def test_a_result_names_only_what_ran(eyes):
    plain = [template(path, Method()) for path in SAME]
    assert compare(*plain, Method.named("pix2pix+warp")).frontalizer == "none"
    mirrored = [template(path, Method(frontalizer=Mirror())) for path in SAME]
    assert compare(*mirrored).frontalizer == "mirror"


@given(st.lists(st.integers(1, 70), min_size=1, max_size=3), st.integers(0, 99))
def test_bits_of_any_shape_come_back_and_get_the_textbook_distance(shape, seed):
    rng = np.random.default_rng(seed)
    codes = [IrisCode(rng.random(shape) < 0.5, np.ones(shape, bool)) for _ in range(2)]
    one, other = (
        Template("own", "own", 0, words, traits=traits)
        for words, traits in map(features.packed, codes)
    )
    assert np.array_equal(features.features_of(one).bits, codes[0].bits)
    most = round(17 * shape[-1] / 360)
    turned = [np.roll(codes[1].bits, shift, -1) for shift in range(-most, most + 1)]
    expected = min(np.mean(codes[0].bits != bits) for bits in turned)
    found = features.scores(processing.Templates.of([one]), other, None)
    assert found.distance[0] == pytest.approx(expected, abs=1e-6)


def test_a_stage_from_the_working_folder_reaches_worker_processes(manifest, monkeypatch):
    Path("dog.py").write_text(DOG)
    method, samples = load_object("dog:COARSER"), processing.load_manifest(manifest, cache=False)
    here = extract(samples[:2], method).templates
    monkeypatch.setattr(workers, "_WORTH_PROCESSES", 1)
    there = extract(samples[:2], method, workers=workers.Workers(processes=2)).templates
    assert (here.settings, here.words.tobytes()) == (there.settings, there.words.tobytes())


def test_the_fingerprint_follows_source_imports_and_attributes(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("sigma.py").write_text("SIGMA = 1")
    Path("dog.py").write_text(f"import sigma\n{DOG}")
    encoder = load_object("dog:DifferenceOfGaussians")
    seen = [Method(encoder=encoder).fingerprint]
    assert Method(encoder=type(encoder)()).fingerprint == seen[0]
    for file in ("dog.py", "sigma.py"):
        Path(file).write_text(Path(file).read_text() + "\nCHANGED = True")
        seen.append(Method(encoder=encoder).fingerprint)
    seen.append(Method(encoder=type(encoder)(9)).fingerprint)
    built_in = [Method(), Method("none"), Method(code="paper"), Method("auto", frozenset({6}))]
    seen += [method.fingerprint for method in built_in]
    monkeypatch.setattr("processing.method.package_digest", lambda: "a later release")
    seen.append(replace(built_in[0]).fingerprint)
    assert len(set(seen)) == len(seen)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--encoder", "absent:Thing"], "cannot be imported"),
        (["--encoder", "dog:Absent"], "has no Absent"),
        (["--encoder", "dog"], "module:object"),
        (["--matcher", "dog:DifferenceOfGaussians"], "no method distance()"),
        (["--method", "dog:COARSER", "--mask-quadrants", "6"], "built-in encoder"),
    ],
)
def test_what_is_wrong_with_a_stage_is_named(eyes, run, options, message):
    Path("dog.py").write_text(DOG)
    assert message in run("compare", *SAME, *options, status=1).stderr


def test_a_frontalizer_beside_a_whole_method_is_refused_and_not_ignored(eyes, run):
    Path("dog.py").write_text(DOG)
    both = ("--method", "dog:COARSER", "--frontalize", "none")
    assert "--method already says" in run("compare", *SAME, *both, status=2).stderr


def test_two_files_of_one_name_are_never_taken_for_each_other(tmp_path):
    for folder in ("old", "new"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "dog.py").write_text(DOG)
    load_object(f"{tmp_path}/old/dog.py:COARSER")
    with pytest.raises(processing.InputError, match="has the name of"):
        load_object(f"{tmp_path}/new/dog.py:COARSER")


def test_a_researchers_own_folders_still_import(tmp_path):
    for folder in ("models", "gui", "cli"):
        (tmp_path / folder).mkdir()
        (tmp_path / folder / "mine.py").write_text("")
    program = "import models.mine, gui.mine, cli.mine, processing.match"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
