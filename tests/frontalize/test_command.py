import csv
import os
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from benchmarks import simulated_set
from cli.process.command import app
from processing import analyse, compare, load_manifest
from processing.images import read_image, read_mask
from rig.sim import simulated_eye

TURNED = "eyes/s001/left_0_+45_0.png"


@pytest.fixture(scope="module")
def rendered(tmp_path_factory):
    folder = tmp_path_factory.mktemp("eyes")
    simulated_set.main(folder, subjects=2, angles="-45,0,45")
    return folder


@pytest.fixture(autouse=True)
def _eyes(rendered, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(rendered, "eyes")


def run(line, status=0):
    result = CliRunner().invoke(app, line.split(), catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def rows(path):
    return list(csv.DictReader(Path(path).read_text(encoding="utf-8-sig").splitlines()))


def test_a_pictures_name_does_not_become_a_folder():
    assert "front.png" in run(f"frontalize {TURNED} --out front.jpg", status=1).stderr
    assert not Path("front.jpg").exists()


def test_a_data_set_becomes_frontal_pictures_that_match_as_ordinary_images():
    Path("eyes/s002/left_0_-45_0.png").write_bytes(b"not a picture")
    result = run("frontalize eyes/manifest.csv --out front")
    assert "Left out s002/left_0_-45_0.png" in result.stderr
    assert "simulated" in result.stdout

    written = rows("front/manifest.csv")
    assert [row["source_deg"] for row in written] == ["-45", "0", "45", "0", "45"]
    assert {(row["angle_deg"], row["simulated"]) for row in written} == {("0", "true")}
    assert len({sample.burst for sample in load_manifest("front/manifest.csv")}) == 5
    own, stranger = (
        analyse(read_image(f"eyes/{who}/left_0_+0_0.png"), angle_deg=0).template
        for who in ("s001", "s002")
    )
    for row in written[:3]:
        path = Path("front", row["path"])
        assert read_mask(Path("front", row["mask"])).shape == read_image(path).shape == (480, 640)
        assert os.name == "nt" or not path.stat().st_mode & 0o077
        probe = analyse(read_image(path), angle_deg=0).template
        assert (compare(own, probe).match, compare(stranger, probe).match) == (True, False)
    run("frontalize eyes/manifest.csv --out front --frontalize optics")
    assert rows("front/manifest.csv")[0]["frontalizer"] == "optics"


def test_one_image_goes_to_a_folder_or_to_a_file():
    run(f"frontalize {TURNED} --out front --eye left")
    assert float(rows("front/manifest.csv")[0]["source_deg"]) == pytest.approx(50, abs=7)
    assert "from +45°" in run(f"frontalize {TURNED} --out one.png --angle 45").stdout
    assert read_mask(Path("one_mask.png")).any()


def test_each_swept_eye_gets_its_shape():
    Path("eyes/s002/left_0_-45_0.png").write_bytes(b"not a picture")
    assert "s001" in run("anatomy eyes/manifest.csv --out shapes.csv").stdout
    fitted, unfitted = rows("shapes.csv")
    true = simulated_eye("s001", "left").anatomy
    assert float(fitted["bow_mm"]) == pytest.approx(true.iris_bow_mm, abs=0.15)
    assert float(fitted["kappa_deg"]) == pytest.approx(true.kappa_deg, abs=2)
    assert unfitted["bow_mm"] == ""
    assert "2 of 3 views are usable" in unfitted["problem"]


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("frontalize eyes/manifest.csv --out eyes", 1, "overwrite the input"),
        ("frontalize eyes/manifest.csv --out eyes/s001", 1, "holds other files"),
        (f"frontalize {TURNED} --out {TURNED}", 1, "overwrite the input"),
        (f"frontalize {TURNED} --out front --frontalize warp", 2, "name optics"),
        ("frontalize eyes/manifest.csv --out front --angle 30", 2, "for one image"),
        ("frontalize missing.png --out front", 1, "does not exist"),
        ("anatomy eyes/manifest.csv --out eyes/manifest.csv", 1, "overwrite the input"),
    ],
)
def test_mistakes_are_named(line, status, message):
    assert message in run(line, status).output


def test_a_second_run_leaves_no_picture_of_someone_who_is_no_longer_listed():
    run("frontalize eyes/manifest.csv --out front")
    Path("front/mine.png").touch()
    lines = Path("eyes/manifest.csv").read_text().splitlines()
    Path("eyes/manifest.csv").write_text("\n".join(line for line in lines if "s002" not in line))
    run("frontalize eyes/manifest.csv --out front")
    assert {path.name[:4] for path in Path("front").rglob("*.png")} == {"s001", "mine"}
