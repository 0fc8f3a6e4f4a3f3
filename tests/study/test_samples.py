import shutil

import pytest

from capture.connect import make_station
from capture.plan import Stop
from capture.session import open_session
from capture.study.corrections import correct, frame_key
from capture.study.findings import examine
from capture.study.samples import load_samples
from capture.visit import resume_visit
from processing.extract import extract
from processing.geometry import Boundaries
from processing.segmentation import segment
from tests.study.sittings import PLAN, SMALL_RIG, sit
from tests.study.test_commands import manifest_rows

FRONTAL = PLAN.changed(angles_deg=[0], cameras=["moving"])


def test_a_study_gives_one_sample_a_stop_and_no_blocked_view(original):
    samples = load_samples(original.folder)
    assert len({sample.name for sample in samples}) == 2 * len(PLAN.stops)
    fixed = load_samples(original.folder, camera="fixed", every_frame=True)
    assert {(sample.angle_deg, sample.table_deg) for sample in fixed} == {(0, 20)}
    assert {len(sample.load()) for sample in fixed} == {1}


def test_templates_are_cached_only_where_a_withdrawal_reaches(study, tmp_path):
    [visit] = study.visits("s001")
    assert load_samples(visit.file)[0].cache_dir.parent == visit.subject_folder
    assert load_samples(shutil.copy(visit.file, tmp_path / "copy.h5"))[0].cache_dir is None


def test_a_flagged_stop_is_a_failure_until_it_is_retaken(study):
    visit = sit(study, "s9", plan=FRONTAL, eyes=["left"], eyes_closed=True, finish=False)
    [failure] = extract(load_samples(visit.file)).failures
    assert "quality gate" in failure.reason
    with make_station(SMALL_RIG, simulate=True, fast=True) as station:
        station.open()
        with resume_visit(study, visit, station, lambda event: None) as runner:
            runner.seat("left")
            runner.retake([Stop("left", 0)])
    retaken = extract(load_samples(visit.file))
    assert (len(retaken.samples), retaken.failures) == (1, [])


def test_a_correction_reaches_processing_and_exports_but_not_raw_data(study, rig_study, tmp_path):
    [visit] = study.visits("s001")
    raw, session = visit.file.read_bytes(), open_session(visit.file)
    take = session.takes[Stop("left", 20)]
    automatic = examine(study, visit).distances["left"][20]
    found = segment(session.read_frames(take, "moving", [1])[0])
    key = frame_key(take.number, "moving", 1)

    correct(visit.file, key, Boundaries(found.pupil, found.iris.grown(-20)))
    assert examine(study, visit).distances["left"][20] > automatic + 0.05
    rig_study("export", study.folder, "--out", tmp_path / "out")
    [row] = [row for row in manifest_rows(tmp_path / "out") if row["iris"]]
    assert (row["eye"], row["angle_deg"], row["frame"]) == ("left", "20", "1")

    correct(visit.file, key, None)
    assert examine(study, visit).distances["left"][20] == automatic
    assert visit.file.read_bytes() == raw


@pytest.mark.parametrize(
    ("subject", "really", "expected"),
    [
        ("s001", {}, []),
        ("new", {}, []),
        ("s001", {"left": ("stranger", "left")}, ["left eye does not match s001's earlier"]),
        ("new", {"right": ("s002", "right")}, ["right eye matches s002's right eye"]),
        ("new", {"right": ("new", "left")}, ["the same eye"]),
        ("s001", {"right": ("s001", "left")}, ["the same eye", "does not match", "swapped"]),
    ],
)
def test_identity_warnings(study, subject, really, expected):
    warnings = examine(study, sit(study, subject, really=really, plan=FRONTAL)).warnings
    assert len(warnings) == len(expected), warnings
    assert all(part in warning for part, warning in zip(expected, warnings, strict=True))
