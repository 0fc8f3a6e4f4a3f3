import errno
import io
import os
import re
import shutil
import stat
import sys
from contextlib import chdir
from pathlib import Path
from unittest.mock import Mock

import h5py
import numpy as np
import pytest

from capture.errors import CaptureError
from capture.plan import Plan, Stop
from capture.session import (
    DamagedSessionError,
    Header,
    SessionWriter,
    has_begun,
    merge,
    open_session,
    read_summary,
    verify_session,
)
from capture.session.writer import writing_part
from capture.station.burst import Attempt, Burst, FrameAngle, FrameVerdict
from rig.camera import CameraSettings, Frame

PLAN = Plan(eyes=["left"], angles_deg=[-50, 0], frames=3)
OFF_ANGLE, FRONTAL = PLAN.stops
SETTINGS = CameraSettings("model", "1", 24, 16, 86, 30.0, 9.98, 0, "software")
SAMPLE = Path(__file__).with_name("session-v1.h5")


def pixels_of(seed):
    return np.random.default_rng(seed).integers(0, 256, (3, 16, 24), np.uint8)


def attempt(stop, seed, bad_frames=()):
    frames = [
        Frame(each, 7 + 2 * i, i / 30, 5 + i, 4 + i) for i, each in enumerate(pixels_of(seed))
    ]
    verdicts = [FrameVerdict(50.0 + i, ("blur",) * (i in bad_frames)) for i in range(3)]
    angles = [FrameAngle(stop.angle_deg + (i - 1) / 4, 0.05) for i in range(3)]
    blocked = stop.angle_deg == 0
    bursts = {
        "moving": Burst(SETTINGS, frames, angles, verdicts=verdicts),
        "fixed": Burst(SETTINGS, frames, angles, blocked, () if blocked else verdicts),
    }
    return Attempt(stop, stop.angle_deg + 0.01, 3.0, bursts, flag="blur" if bad_frames else "")


def begin(path):
    header = Header(subject="s042", simulated=True, plan=PLAN, rig_profile={"pairing": "software"})
    writer = SessionWriter.create(path, header)
    writer.save(attempt(OFF_ANGLE, 1), seated_s=2)
    writer.save(attempt(FRONTAL, 2), seated_s=4)
    return writer


@pytest.fixture
def path(tmp_path):
    return tmp_path / "sübject one" / "s042-v001.h5"


@pytest.fixture
def writer(path):
    with begin(path) as writer:
        yield writer


@pytest.mark.parametrize("finished", [False, True])
def test_what_was_saved_is_read_back(writer, path, finished):
    if finished:
        writer.finish()
    session = open_session(path)
    take = session.takes[OFF_ANGLE]
    assert np.array_equal(session.read_frames(take, "moving"), pixels_of(1))
    assert (take.reported_deg, take.bursts["moving"].settings) == (-49.99, SETTINGS)
    assert (take.bursts["moving"].dropped_frames, take.bursts["moving"].sharpness) == (2, 51)
    summary = read_summary(path)
    assert (summary.finished, summary.complete, summary.seated_s) == (finished, True, 4)
    assert verify_session(path) == []


def test_a_retake_supersedes_and_the_earlier_frames_stay(writer, path):
    writer.save(attempt(OFF_ANGLE, 3))
    writer.finish()
    assert [each.name for each in path.parent.iterdir()] == [path.name]
    with h5py.File(path) as file:
        assert np.array_equal(file["left/-50/moving/pixels"], pixels_of(3))
        assert np.array_equal(file["takes/0001/moving/pixels"], pixels_of(1))
        assert list(file["left/-50/moving/counter"]) == [7, 9, 11]


def test_blocked_and_failed_frames_are_not_for_enrolment(writer):
    assert writer.session.usable_frames(writer.session.takes[FRONTAL], "fixed") == []
    partly, wholly = (
        writer.save(attempt(FRONTAL, 3, [1])),
        writer.save(attempt(OFF_ANGLE, 4, [0, 1, 2])),
    )
    assert writer.session.usable_frames(partly, "moving") == [0, 2]
    assert writer.session.usable_frames(wholly, "moving") == []
    writer.log("accepted", "cannot do better", take=wholly.number)
    assert writer.session.usable_frames(wholly, "moving") == [0, 1, 2]
    assert writer.session.summary.flagged == (FRONTAL,)


def test_a_session_is_neither_shared_nor_overwritten_nor_changed(writer, path):
    with pytest.raises(CaptureError, match="Another program"):
        SessionWriter.resume(path)
    writer.finish()
    with pytest.raises(CaptureError, match="never overwritten"):
        begin(path)
    with pytest.raises(CaptureError, match="nothing to resume"):
        SessionWriter.resume(path)
    with pytest.raises(CaptureError, match="cannot change"):
        writer.save(attempt(FRONTAL, 3))


def test_a_session_for_which_nobody_sat_down_leaves_nothing(writer, tmp_path):
    with SessionWriter.create(tmp_path / "empty" / "a.h5", writer.session.header) as unused:
        assert has_begun(unused.session.path)
    assert not list((tmp_path / "empty").iterdir())


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no mode bits")
def test_only_the_owner_can_read_it(writer, path):
    def shared():
        everything = [path.parent, *path.parent.rglob("*")]
        return [each for each in everything if stat.S_IMODE(each.stat().st_mode) & 0o077]

    assert not shared()
    writer.finish()
    assert not shared()


def test_a_stop_is_synced_before_it_gets_its_name_and_its_folder_after(writer, path, monkeypatch):
    part, seen = path.with_suffix(".parts") / "0003.h5", []
    monkeypatch.setattr(os, "fsync", lambda _: seen.append(part.exists()))
    writer.save(attempt(FRONTAL, 3))
    assert seen == [False, True][: 1 if sys.platform == "win32" else 2]


@pytest.mark.parametrize("room_bytes", [0, 90, 3_000, 12_000, 20_000])
def test_the_merge_survives_a_full_disk(writer, path, monkeypatch, room_bytes):
    class SmallDisk(io.FileIO):
        def write(self, content):
            if self.tell() >= room_bytes:
                raise OSError(errno.ENOSPC, "No space left on device")
            return super().write(content[: room_bytes - self.tell()])

    with monkeypatch.context() as patch:
        patch.setattr(merge, "_ShieldedFile", type("File", (merge._ShieldedFile, SmallDisk), {}))
        with pytest.raises(CaptureError, match="is full"):
            writer.finish()
    assert not path.exists()
    assert verify_session(path) == []
    assert writer.finish().summary.complete


def test_a_crash_just_after_the_merge_is_mended_by_resuming(writer, path):
    def crash():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        writer.finish(crash)
    writer.close()
    assert not read_summary(path).finished
    registered = []
    SessionWriter.resume(path).finish(lambda: registered.append(path))
    assert registered
    assert [each.name for each in path.parent.iterdir()] == [path.name]


def flip_a_bit(file, near):
    content = bytearray(file.read_bytes())
    content[content.index(near) + 2] ^= 1
    file.write_bytes(content)


def test_parts_that_do_not_verify_are_kept_and_can_be_taken_again(writer, path):
    part = path.with_suffix(".parts") / "0001.h5"
    flip_a_bit(part, pixels_of(1)[1].tobytes())
    with pytest.raises(DamagedSessionError, match=r"frame 1 .* left eye at -50°"):
        writer.finish()
    assert not path.exists()
    writer.close()
    with pytest.raises(DamagedSessionError, match=r"0001\.h5 is damaged.*move it away"):
        SessionWriter.resume(path)
    part.unlink()
    assert "0001.h5 is missing" in verify_session(path)[0]
    with SessionWriter.resume(path) as resumed:
        assert resumed.session.summary.missing == (OFF_ANGLE,)
        resumed.save(attempt(OFF_ANGLE, 5))
        resumed.finish()
    assert verify_session(path) == []


@pytest.mark.parametrize("near", [pixels_of(2)[0].tobytes(), b"-49.99", b'"s042"'], ids=range(3))
def test_one_flipped_bit_is_found(writer, path, near):
    writer.finish()
    flip_a_bit(path, near)
    assert "checksum" in verify_session(path)[0]


@pytest.mark.parametrize(
    "edit",
    [
        lambda file: file["left/0"].attrs.modify("commanded_deg", 10.0),
        lambda file: file["left/0/moving/counter"].write_direct(np.arange(3)),
        lambda file: file.pop("takes/0002"),
        lambda file: (file.move("left/0", "left/1"), file.move("left/-50", "left/0")),
    ],
)
def test_an_edit_with_h5py_is_found(writer, path, edit):
    writer.finish()
    with h5py.File(path, "r+") as file:
        edit(file)
    assert "damaged" in verify_session(path)[0]


def test_newer_truncated_and_foreign_files_are_named_as_such(writer, path):
    writer.finish()
    with h5py.File(path, "r+") as file:
        file.attrs["format_version"] = 3
    with pytest.raises(CaptureError, match="newer session format 3"):
        open_session(path)
    path.write_bytes(path.read_bytes()[:5000])
    with pytest.raises(DamagedSessionError, match="damaged"):
        open_session(path)
    h5py.File(path, "w").close()
    with pytest.raises(DamagedSessionError, match="not an irisrig session"):
        read_summary(path)


def test_the_sample_of_format_1_still_opens():
    session = open_session(SAMPLE)
    assert verify_session(SAMPLE) == []
    assert list(session.takes) == [Stop("left", -50), Stop("left", 0)]
    assert session.accepted == {3: "cannot do better"}
    assert session.read_frames(session.takes[FRONTAL], "moving")[0].shape == (16, 24)


def test_the_sample_of_format_2_still_opens():
    path = SAMPLE.with_name("session-v2.h5")
    session = open_session(path)
    assert verify_session(path) == []
    assert (session.header.conditions, session.header.series_number) == ({"lens": "soft"}, 1)
    assert (session.notes, session.summary.lit_s) == (("Mascara, left side",), 3.5)
    assert [(each.right_mm, each.forward_mm) for each in session.alignments] == [(0.4, -1.1)]
    assert session.angle_checks["left"].outcome == "unchecked"
    passed, standing = session.takes.values()
    assert (passed.table_deg("moving", [1, 2]), standing.table_deg("moving", [2])) == (-49.88, 0)
    with h5py.File(path) as file:
        assert list(file["left/-50/moving/angle_deg"]) == [-50.25, -50, -49.75]


def test_an_unfinished_session_of_format_1_is_resumed_and_finished(path):
    shutil.copytree(SAMPLE.with_suffix(".parts"), path.with_suffix(".parts"))
    with SessionWriter.resume(path) as writer:
        assert writer.session.summary.missing == (FRONTAL,)
        writer.save(attempt(FRONTAL, 2))
        writer.finish()
    session = open_session(path)
    assert verify_session(path) == []
    assert np.array_equal(session.read_frames(session.takes[OFF_ANGLE], "moving"), pixels_of(1))
    assert [take.bursts["moving"].frames[1].angle_deg for take in session.all_takes] == [None, 0]


def test_the_manuals_example_runs(tmp_path, capsys):
    page = Path(__file__).parents[2] / "docs" / "session-format.md"
    example = re.search(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.S)[1]
    shutil.copy(SAMPLE, tmp_path / "s042-v001.h5")
    with chdir(tmp_path):
        exec(example, {})
    assert capsys.readouterr().out == "(3, 16, 24) -49.99 [ 7  9 11]\n"


def test_a_part_that_cannot_be_written_lets_go_of_its_memory(tmp_path, monkeypatch):
    """The error keeps the frames of its traceback, and collecting a view in use would fail."""
    full_disk = Mock(side_effect=OSError(errno.ENOSPC, "No space left on device"))
    monkeypatch.setattr("capture.session.writer.write_private", full_disk)
    with pytest.raises(OSError, match="No space"), writing_part(tmp_path / "0001.h5"):
        pass
    with pytest.raises(ValueError, match="released"):
        len(full_disk.call_args.args[1])
