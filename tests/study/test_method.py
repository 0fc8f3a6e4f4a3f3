"""A study's own segmenter serves its gate and its processing."""

from unittest.mock import Mock

import pytest
from typer.testing import CliRunner

from capture.data import load_data, method_named
from capture.errors import CaptureError
from capture.session import open_session
from capture.study.folder import Study
from capture.study.method import study_segmenter
from cli import launch
from processing.errors import UnusableImageError
from processing.extract import extract
from processing.segmentation.model_file import SegmenterCard, TrainedSegmenter, save_segmenter
from processing.segmentation.networks import shipped_networks
from tests.study.sessions import PLAN, take_session


@pytest.fixture
def own(study, rig_study, monkeypatch):
    """Named by the study, and blind, so that any use of it shows."""
    file = study.folder / "lab.segmenter"
    card = SegmenterCard(subjects=(), simulated=True, images=0, steps=0)
    save_segmenter(file, card, shipped_networks())
    assert str(file) in rig_study("segmenter", study.folder, file).stdout
    monkeypatch.setattr(TrainedSegmenter, "segment", Mock(side_effect=UnusableImageError("blind")))
    return file


def test_the_gate_and_processing_use_it_until_the_shipped_one_is_named(study, rig_study, own):
    plan = PLAN.changed(eyes=["left"], angles_deg=[0], retakes=0)
    assert open_session(take_session(study, "s003", plan=plan).file).summary.flagged == plan.stops
    made = extract(load_data(study.sessions("s001")[0].file), method_named("auto", study.folder))
    assert {failure.reason for failure in made.failures} == {"blind"}

    assert "the shipped one" in rig_study("segmenter", study.folder, "auto").stdout
    assert open_session(take_session(study, "s003", plan=plan).file).summary.complete


@pytest.mark.parametrize(
    ("program", "words"),
    [
        ("train", "--approach warp"),
        ("process", "reproduce quadrants"),
        ("process", "frontalize"),
        ("process", "anatomy"),
    ],
)
def test_every_command_that_reads_the_study_uses_it(study, own, tmp_path, program, words):
    arguments = [*words.split(), str(study.folder), "--out", str(tmp_path / "out.csv")]
    result = CliRunner().invoke(getattr(launch, program), arguments, catch_exceptions=False)
    assert result.exit_code == 1
    assert TrainedSegmenter.segment.called


def test_it_moves_with_the_study_and_serves_no_real_one(study, own, tmp_path):
    moved = Study.open(study.folder.rename(tmp_path / "moved"))
    assert study_segmenter(moved).path == moved.folder / own.name
    with pytest.raises(CaptureError, match="adapted to simulated eyes"):
        study_segmenter(Study(moved.folder, simulated=False))
