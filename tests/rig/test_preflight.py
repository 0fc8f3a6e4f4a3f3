from contextlib import closing
from itertools import count

import pytest

from capture.connect import make_station
from rig.errors import RigBusyError, RigError
from rig.preflight import check_disk, preflight
from rig.profile import SIMULATED_PROFILE
from rig.rig import real_rig


@pytest.fixture
def check(tmp_path, cancel):
    def check(profile, needed_bytes=1000):
        with closing(real_rig(profile)) as rig:
            return preflight(rig, tmp_path / "new" / "study", needed_bytes, cancel)

    return check


def faults(report):
    return {fault.subject: fault.message for fault in report.faults}


@pytest.mark.parametrize("pairing", ["software", "cable", "free_run"])
def test_a_good_rig_passes_and_nothing_moves_or_is_left(make_bench, check, tmp_path, pairing):
    bench = make_bench(pairing=pairing, cameras={"width_px": 64, "height_px": 64})
    report = check(bench.profile)
    report.raise_faults()
    assert report.ok
    assert {"Frame rate", "Zero", "Write speed"} < {finding.subject for finding in report.findings}
    assert bench.axis.top_speed == 0
    assert list(tmp_path.iterdir()) == [bench.folder]


def test_every_fault_is_reported_at_once(make_bench, check):
    bench = make_bench(light={})
    bench.cameras["fixed"].unplugged = bench.cameras["moving"].frozen = 1
    bench.port.unplug()
    report = check(bench.profile.model_copy(update={"confirmed": None}), needed_bytes=10**18)
    causes = {
        "Fixed camera": "unplugged",
        "Moving camera": "frozen",
        "Table": "no such port",
        "Direction and scale": "rig-check",
        "Light": "light.irradiance_w_per_m2",
        "Disk space": "MB needed",
    }
    assert faults(report).keys() == causes.keys()
    with pytest.raises(RigError) as raised:
        report.raise_faults()
    assert all(cause in str(raised.value) for cause in causes.values())


def test_dropped_frames_are_a_fault_and_a_slow_rate_is_noted(make_bench, check):
    bench = make_bench(pairing="free_run", cameras={"pixel_clock_mhz": 14})
    [rate] = [f for f in check(bench.profile).findings if f.subject == "Frame rate"]
    assert (rate.level, rate.message[:8]) == ("warning", "Only 10 ")
    bench.cameras["moving"].frames_to_lose = 7
    assert "dropped" in faults(check(bench.profile))["Frame rate"]


@pytest.mark.parametrize(("slow_frame", "level"), [(0, "ok"), (1, "warning")])
def test_start_up_is_not_taken_for_a_slow_rate(tmp_path, cancel, monkeypatch, slow_frame, level):
    with closing(make_station(SIMULATED_PROFILE, simulate=True, fast=True).rig) as rig:
        camera, numbers = rig.cameras["moving"], count()
        next_frame = camera.next_frame

        def delayed(*arguments):
            frame = next_frame(*arguments)
            if next(numbers) == slow_frame:
                rig.clock.sleep(0.3, cancel)
            return frame

        monkeypatch.setattr(camera, "next_frame", delayed)
        findings = preflight(rig, tmp_path, 0, cancel).findings
    assert [finding.level for finding in findings if finding.subject == "Frame rate"] == [level]


@pytest.mark.parametrize("was", [{"reversed": True}, {"controller": "vxm"}])
def test_a_changed_direction_or_controller_voids_the_confirmation(make_bench, check, was):
    profile = make_bench().profile
    earlier = profile.model_copy(update={"table": profile.table.model_copy(update=was)})
    report = check(profile.model_copy(update={"confirmed": earlier.facts_to_confirm}))
    assert [*faults(report)] == ["Direction and scale"]


def test_a_second_preflight_sees_the_cure(make_bench, cleanup, tmp_path, cancel):
    bench = make_bench()
    rig = cleanup.enter_context(closing(real_rig(bench.profile)))
    bench.cameras["fixed"].frozen = 1
    assert not preflight(rig, tmp_path, 0, cancel).ok
    assert preflight(rig, tmp_path, 0, cancel).ok


def test_a_folder_that_cannot_be_written_is_named(tmp_path):
    (tmp_path / "file").touch()
    assert "Cannot write" in [*check_disk(tmp_path / "file" / "study", 10)][-1].message


def test_a_drive_that_is_not_there_is_named(tmp_path, monkeypatch):
    with monkeypatch.context() as windows:  # where not even a path's root need exist
        windows.setattr(type(tmp_path), "exists", lambda path: False)
        [finding] = check_disk(tmp_path / "study", 10)
    assert (finding.level, "drive" in finding.message) == ("fault", True)


def test_one_rig_cannot_be_taken_twice_under_another_name(make_bench, check, cancel):
    bench = make_bench()
    alias = bench.folder / "alias"
    alias.symlink_to(bench.port.path)
    elsewhere = bench.profile.table.model_copy(update={"port": str(bench.folder / "other")})
    aliased = bench.profile.table.model_copy(update={"port": str(alias)})
    with real_rig(bench.profile) as rig:
        rig.arm.set_zero(chair_is_empty=True)
        for table, held in ((aliased, "port"), (elsewhere, "camera")):
            with pytest.raises(RigBusyError, match=held):
                real_rig(bench.profile.model_copy(update={"table": table})).open(cancel)
        assert "Another program" in faults(check(bench.profile))["Rig"]
        assert rig.arm.move_to(5, cancel) == 5  # none of that rebooted the controller
    assert check(bench.profile).ok
