import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from capture.study.folder import Study
from capture.study.review.findings import examine
from processing.frontalize.model_file import load_model
from processing.method import Method

SAMPLE = Path(__file__).with_name("flow-v1.model")
FRONTAL, TURNED = "eyes/s001/left_0_+0_0.png", "eyes/s001/left_0_+50_0.png"


def manual(language):
    page = (Path(__file__).parents[2] / "docs/training.md").read_text(encoding="utf-8")
    return "".join(re.findall(rf"```{language}\n(.*?)```", page, re.DOTALL))


def summary(run, options, data="eyes/manifest.csv"):
    run(f"rig-process evaluate {data} --out report {options}")
    return json.loads(Path("report/summary.json").read_text())


def test_train_then_use_a_model_with_its_own_code(manifest, run):
    train = (
        "rig-train eyes/manifest.csv --out m --approach 1r2r3r1i --angles 50 --epochs 1 --width 1"
    )
    assert "Validation on 2 other simulated subjects" in run(train).stdout
    card = load_model("m").card
    assert (card.approach, card.angles_deg, card.eyes) == ("1R2R3R1I", (50,), ("left",))
    assert (len(card.subjects), card.simulated, card.code) == (8, True, "paper-1R2R3R1I")
    assert "<img" in Path("m.training/report.html").read_text(encoding="utf-8")
    assert not list(Path("m.training").glob("*.checkpoint"))
    assert os.name == "nt" or not Path("m").stat().st_mode & 0o077
    assert "already exists" in run(train, status=1).stderr

    evaluate = "rig-process evaluate eyes/manifest.csv --out report --frontalize m"
    assert "trained on 8 of these subjects" in run(evaluate, status=1).stderr
    assert "for lack of a generator: 2" in run(evaluate, "--unseen-only").stderr

    compare = f"rig-process compare {FRONTAL} {TURNED} --angle-a 0 --angle-b 50 --frontalize m"
    assert "--eye" in run(compare, status=1).stderr
    assert "paper-1R2R3R1I code, frontalizer m (Pix2Pix" in run(compare, "--eye", "left").stdout
    run("rig-process enrol eyes/manifest.csv --out g --frontalize m")
    identify = f"rig-process identify {FRONTAL} --gallery g --eye left"
    assert run(identify, "--frontalize", "m").stdout.startswith("s001")
    assert run(identify).stdout.startswith("s001")  # the gallery says how to encode a probe


def test_a_command_that_has_loaded_torch_ends_in_silence():
    program = "import cli.launch, torch._dynamo"
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr) == (0, "")


def test_the_manuals_python_runs(manifest):
    shutil.copy(FRONTAL.replace("s001", "s002"), "frontal.png")
    shutil.copy(TURNED.replace("s001", "s002"), "turned.png")
    names = {}
    exec(manual("python"), names)
    assert names["turned"].angle_deg == 50


def test_a_warp_is_calibrated_and_used(manifest, run):
    run("rig-train eyes/manifest.csv --out w --approach warp")
    found = summary(run, "--frontalize w --unseen-only")
    assert found["frontalizer"] == "optics + w (calibrated warp, trained on simulated eyes)"
    assert found["subjects"] == 2


def test_cached_templates_follow_the_model(manifest, run):
    def distance(model):
        return summary(run, f"--frontalize {model}")["genuine"]["mean"]

    plain, shipped = distance("none"), distance("pix2pix")
    assert shipped < 0.85 * plain
    shutil.copy(load_model("pix2pix").path, "m")
    assert distance("m") == shipped
    shutil.copy(SAMPLE, "m")
    assert distance("m") > shipped
    assert distance("none") == plain


def test_the_shipped_model_serves_an_ordinary_gallery(manifest, run):
    run("rig-process enrol eyes/manifest.csv --out g")
    identify = f"rig-process identify {TURNED} --gallery g --json --frontalize"
    plain, made = (json.loads(run(identify, name).stdout) for name in ("none", "pix2pix"))
    assert (made["candidates"][0]["subject"], made["code"]) == ("s001", "default")
    assert made["distance"] < plain["distance"]


def test_real_eyes_get_no_simulated_model_but_the_shipped_one_unless_asked(manifest, run):
    lines = re.sub(r",s(\d+),", r",train-\1,", manifest.read_text().replace(",true,", ",false,"))
    manifest.write_text("\n".join(lines.splitlines()[:7]))
    evaluate = "rig-process evaluate eyes/manifest.csv --out report"
    by_default = run(evaluate)
    assert "optics + pix2pix" in by_default.stdout
    assert "rig-train" not in by_default.stderr
    # A real train-001 is not the simulated one that the model has seen.
    assert "only simulated eyes" in run(evaluate, "--frontalize", SAMPLE).stderr

    Study.for_capture(Path("real"), simulated=False)
    assert "rig-train" in run("rig-study model real", SAMPLE, status=1).stderr
    run("rig-study model real pix2pix")


def test_a_study_names_its_model_and_records_what_is_trained_on_it(tmp_path, monkeypatch, run):
    monkeypatch.chdir(tmp_path)
    run("rig-study simulate lab --subjects 4 --frames 1 --eye left --cameras moving --angles 0,40")
    assert "warp" in run("rig-study model lab").stdout
    for line in manual("sh").splitlines():
        run(line + " --epochs 1 --width 1" * line.startswith("rig-train"))
    trained = load_model("lab/own.model").card.subjects[0]
    study = Study.open(Path("lab").rename("moved"))
    session = study.all_sessions()[0]
    assert examine(study, session).frontalizer.startswith("optics + own.model (Pix2Pix residual")
    assert summary(run, "--unseen-only", "moved")["frontalizer"].startswith("optics + own.model")

    Path("moved/own.model").unlink()
    findings = examine(study, session)
    assert findings.frontalizer == Method().label
    assert "model cannot be used" in findings.concerns[0].text
    assert "rig-study model" in run("rig-process evaluate moved --out r", status=1).stderr
    run("rig-study model moved auto")
    assert "own.model" in run("rig-study withdraw moved --yes --subject", trained).stdout


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("rig-train eyes/manifest.csv --out m --approach 1R2R", 2, "--approach"),
        ("rig-train eyes/manifest.csv --out pix2pix", 2, "--out"),
        ("rig-train eyes/manifest.csv --out m --angles 30", 1, "takes off-angle images"),
        (f"rig-process compare {FRONTAL} {TURNED} --frontalize wrap", 1, "no model file wrap"),
        (f"rig-process compare {FRONTAL} {TURNED} --frontalize {FRONTAL}", 1, "is not a model"),
        ("rig-train eyes/manifest.csv --out m --approach warp --epochs 3", 2, "no network"),
        ("rig-process reproduce quadrants eyes/manifest.csv --out m --width 8", 2, "no network"),
    ],
)
def test_mistakes_are_named(manifest, run, line, status, message):
    assert message in run(line, status=status).stderr
    assert not Path("m.training").exists()


def test_data_with_no_view_to_train_on_is_named(manifest, run):
    header, *lines = manifest.read_text().splitlines()
    manifest.write_text("\n".join([header, *(line for line in lines if "_+50_" in line)]))
    refusal = run("rig-train eyes/manifest.csv --out m --angles 30", status=1).stderr
    assert "no frontal images, and none at +30°" in refusal
