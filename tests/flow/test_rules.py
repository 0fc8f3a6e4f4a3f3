"""The rules that protect a volunteer, whichever front end is used."""

from dataclasses import replace
from unittest.mock import Mock

import pytest

from capture.connect import make_station
from capture.flow import actions as do
from capture.flow.flow import NotAllowedError
from capture.flow.state import ALLOWED, State
from capture.flow.unattended import unattended_action
from capture.plan import Stop
from capture.study.folder import Study
from capture.study.review.findings import ConcernKind
from capture.study.status import list_subjects
from capture.sweep.events import Approaching
from tests.flow.driver import BOTH_EYES, LEFT_EYE, SMALL_RIG, changed_rig
from tests.standins.bench import Bench

SWEEP = (do.Seat(), do.StartSweep())


def kinds(driver):
    return [concern.kind for concern in driver.snapshot.current.findings.concerns]


def test_every_state_allows_something_and_every_action_is_allowed_somewhere():
    assert ALLOWED.keys() == set(State)
    assert {kind for kinds in ALLOWED.values() for kind in kinds} == set(do.Action.__subclasses__())


def test_a_snapshot_never_changes_and_a_step_cannot_be_skipped(open_flow):
    driver = open_flow().do(do.Begin("s001"))
    before = driver.snapshot
    for early in (do.StartSweep(), do.Align(), do.Finish(), do.Begin("s002")):
        with pytest.raises(NotAllowedError):
            driver.flow.send(early)
    driver.do(*SWEEP)
    assert (before.state, before.current.session.takes) == (State.SEAT, {})
    assert (driver.state, len(driver.session.takes)) == (State.REVIEW, 2)


def test_no_session_begins_or_resumes_without_consent(open_flow, tmp_path):
    study = Study.for_capture(tmp_path / "real", simulated=False)
    with Bench(tmp_path) as bench:
        driver = open_flow(station=make_station(bench.profile, simulate=False), study=study)
        driver.do(do.Begin("s001"))
        assert "No consent" in driver.screen
        assert not study.sessions("s001")

        driver.do(do.Begin("s001", "F-1"), do.AddNote("so that it is kept"), do.Leave())
        (study.subject_folder("s001") / "consent.json").unlink()
        driver.do(do.Reopen("s001", 1))
        assert "No consent" in driver.screen
        assert driver.snapshot.current is None
        driver.flow.close()


def test_finishing_early_is_asked_again_with_the_identity_check_shown(open_flow, study):
    driver = open_flow(BOTH_EYES)
    driver.do(do.Begin("s002", eyes=("left",)), *SWEEP, do.Finish(), do.Leave())
    driver.do(do.Begin("s001"), do.Seat())
    driver.scene.present("s002", "left", 2)
    driver.flow._steps.session._on_event = lambda event: driver.session.takes and driver.flow.stop()
    driver.do(do.StartSweep())
    assert not driver.snapshot.allows(do.Finish())

    driver.do(do.AskToFinish())
    assert driver.state is State.CONFIRM_FINISH
    assert "matches s002's left eye" in driver.screen
    assert "Missing, right eye: +0°, +20°" in driver.screen
    assert study.unfinished("s001")

    driver.do(do.AskToAmend(), do.Reassign("typed the wrong id", "s002"))
    assert driver.snapshot.current.files.name == "s002-v002"
    driver.do(do.AskToFinish())
    assert kinds(driver) == []
    driver.do(do.Finish())
    assert [(each.subject, each.sessions) for each in list_subjects(study)] == [("s002", 2)]


def test_a_missing_model_is_no_reason_to_doubt_the_id(open_flow, study):
    (study.folder / "frontalizer.json").write_text(
        '{"version": 1, "frontalize": "auto", "file": "gone.model"}'
    )
    driver = open_flow().do(do.Begin("s001"), *SWEEP)
    assert kinds(driver) == [ConcernKind.MODEL_UNUSABLE]
    assert "gone.model" in driver.screen
    assert "Wrong subject id" not in driver.screen


def test_an_identity_that_cannot_be_checked_says_so_with_the_cause(open_flow):
    driver = open_flow().do(do.Begin("s001"), do.Seat())
    driver.scene.eyes_closed = True
    driver.do(do.StartSweep())
    assert kinds(driver) == [ConcernKind.CANNOT_TELL]
    assert "Cannot tell whose the left eye is: it has no usable view" in driver.screen
    assert "Wrong subject id" not in driver.screen


def test_a_zero_that_contradicts_a_valid_one_is_questioned_and_then_caught_by_the_cameras(
    open_flow,
):
    driver = open_flow().do(do.Proceed(), *[do.Jog(10)] * 3)
    driver.do(do.AskForZero(), do.ConfirmEmptyChair(), do.SetZero())
    assert (driver.state, driver.rig.arm.last_angle_deg) == (State.REPLACE_ZERO, 30)
    assert unattended_action(driver.snapshot) is None

    driver.do(do.ReplaceZero(), do.Begin("s001"), do.Seat())
    assert driver.state is State.ZERO
    assert "the fixed camera sees the eye at 0°" in driver.screen
    assert driver.rig.true_angle_deg == pytest.approx(30, abs=0.5)
    for bypass in (do.Align(), do.StartSweep(), do.TrustZero(), do.GoBack(), do.Seat()):
        assert not driver.snapshot.allows(bypass)
    assert unattended_action(driver.snapshot) is None

    driver.do(do.ConfirmEmptyChair(), *[do.Jog(-10)] * 3, do.SetZero(), do.ReplaceZero(), do.Seat())
    assert driver.state is State.ALIGN


@pytest.mark.parametrize("wrong_deg", [-45, -8, 8, 25])
def test_a_wrong_zero_is_caught_before_any_wide_swing(open_flow, wrong_deg):
    driver = open_flow()
    driver.scene.lost_deg = -wrong_deg
    driver.do(do.Begin("s001"), do.Seat())
    assert driver.state is State.ZERO
    assert driver.rig.arm.last_angle_deg == 0


def test_with_one_camera_the_gaze_shows_a_wrong_zero(open_flow):
    driver = open_flow(profile=changed_rig(cameras={"fixed": None}))
    driver.scene.lost_deg = -35
    driver.do(do.Begin("s001"), do.Seat())
    assert driver.state is State.CHECK_ZERO
    assert "the eye is turned about" in driver.screen
    assert unattended_action(driver.snapshot) is None
    driver.scene.lost_deg = 0
    driver.do(do.CheckZero(), do.StartSweep())
    assert [list(take.bursts) for take in driver.session.all_takes] == [["moving"]] * 2


def test_an_unfocused_fixed_camera_does_not_confirm_a_wrong_zero(open_flow):
    driver = open_flow()
    driver.scene.lost_deg, driver.scene.focus_error_mm["fixed"] = 12, 300
    assert driver.do(do.Begin("s001"), do.Seat()).state is State.CHECK_ZERO


def test_a_zero_is_not_confirmed_by_closed_eyes(open_flow):
    driver = open_flow()
    driver.scene.eyes_closed = True
    driver.do(do.Begin("s001"), do.Seat())
    assert (driver.state, driver.snapshot.allows(do.Align())) == (State.CHECK_ZERO, False)
    driver.do(do.TrustZero())
    assert driver.state is State.ALIGN


def test_a_plan_too_short_for_the_angle_check_says_so_before_and_after(open_flow):
    driver = open_flow()
    assert "too short" in driver.screen
    assert "too short" in driver.do(do.Begin("s001")).screen
    assert "not checked" in driver.do(*SWEEP).screen


def test_an_open_end_stop_allows_only_a_confirmed_back_off(open_flow):
    driver = open_flow().do(do.Begin("s001"), do.Seat())
    driver.rig.table.trip_end_stop("right")
    driver.do(do.StartSweep())
    assert driver.state is State.FAULT
    driver.do(do.Resume())
    assert driver.state is State.END_STOP
    assert not driver.snapshot.allows(do.BackOff("right"))
    driver.do(do.ConfirmEmptyChair())
    for motion in (do.Jog(-1), do.SetZero(), do.ReturnToZero(), do.Seat(), do.StartSweep()):
        assert not driver.snapshot.allows(motion)
    against_deg = driver.rig.true_angle_deg
    driver.do(do.BackOff("right"))
    assert driver.state is State.ZERO
    assert against_deg - driver.rig.true_angle_deg == pytest.approx(2, abs=0.4)


def test_a_stop_while_reconnecting_holds_back_the_sweep_that_would_follow(open_flow, monkeypatch):
    driver = open_flow().do(do.Begin("s001"), do.Seat())
    station, recover = driver.flow.station, driver.flow.station.recover
    driver.scene.unplugged.add("fixed")
    driver.do(do.StartSweep()).scene.unplugged.clear()
    monkeypatch.setattr(station, "recover", lambda: (recover(), driver.flow.stop()))
    assert (driver.do(do.Resume()).state, driver.session.takes) == (State.STOPPED, {})


def test_a_continuous_sweep_goes_to_its_start_only_on_a_checked_zero(open_flow):
    driver = open_flow(LEFT_EYE.changed(angles_deg=(-20, 0), continuous=True)).do(do.Begin("s001"))
    assert driver.rig.arm.last_angle_deg == 0
    driver.do(do.Seat())
    assert (driver.state, driver.snapshot.current.seated_eye) == (State.SEAT, None)
    assert driver.rig.arm.last_angle_deg < -20
    assert [take.in_motion for take in driver.do(*SWEEP).session.all_takes] == [True, True]


def test_a_session_that_was_merged_but_not_registered_is_completed_on_resuming(
    open_flow, study, monkeypatch
):
    driver = open_flow().do(do.Begin("s001"), *SWEEP)
    with monkeypatch.context() as patch:
        patch.setattr("capture.study.opening.record_finished", Mock(side_effect=OSError))
        assert driver.do(do.Finish()).state is State.FAULT
    assert driver.do(do.Leave(), do.Reopen("s001", 1)).state is State.FINISHED
    assert [each.state for each in list_subjects(study)] == ["complete"]


def test_the_lamp_is_lit_only_while_the_eye_is_looked_at(open_flow):
    driver = open_flow(profile=changed_rig(light={"switched": True}))
    lamp = driver.rig.lamp
    assert lamp.state == driver.do(do.Begin("s001")).rig.lamp.state == "off"
    assert (driver.do(do.Seat()).state, lamp.state) == (State.ALIGN, "on")
    driver.flow.stop()
    driver.do(do.AddNote("a sneeze"))
    lamp.switch_off()  # only waits for what Stop began
    assert driver.state is State.STOPPED
    assert (driver.do(do.Resume()).state, lamp.state) == (State.ALIGN, "on")
    assert (driver.do(do.StartSweep()).state, lamp.state) == (State.REVIEW, "off")


def test_alignment_and_notes_go_into_the_session(open_flow):
    driver = open_flow(profile=SMALL_RIG.with_cameras(width_px=480))
    driver.do(do.Begin("s001", note="wears lenses"), do.Seat())
    driver.scene.offset_mm = (0, 0, 4)
    driver.do(do.Align(), do.AddNote(" "))
    assert "A note has" in driver.screen
    [aligned] = [entry for entry in driver.session.log if entry.kind == "aligned"]
    assert (aligned.eye, aligned.forward_mm) == ("left", pytest.approx(4, abs=1.5))
    assert driver.session.summary.notes == ("wears lenses",)


def test_a_recall_takes_only_what_is_missing_and_still_checks_who_it_is(open_flow, study):
    driver = open_flow(LEFT_EYE.changed(angles_deg=(0, 30))).do(do.Begin("s001"), *SWEEP)
    driver.scene.eyes_closed = True
    driver.do(do.Retake((Stop("left", 30),)), do.Finish(), do.Leave())
    driver.scene.eyes_closed = False

    driver.do(do.Begin("s001", only_missing=True), do.Seat())
    assert driver.session.header.plan.stops == (Stop("left", 30),)
    driver.scene.present("s002", "left", 2)
    driver.do(do.StartSweep())
    assert "Cannot tell whether the left eye is s001's" in driver.screen
    driver.do(do.SweepAgain("left"), *SWEEP)
    findings = driver.snapshot.current.findings
    assert findings.concerns == ()
    assert findings.distances["left"][30] < findings.threshold
    driver.do(do.Finish(), do.Leave(), do.Begin("s001", only_missing=True))
    assert "lacks none" in driver.screen
    assert [each.state for each in list_subjects(study)] == ["complete"]


ONE_CAMERA = changed_rig(cameras={"fixed": None})
WHOLE_SWEEP = LEFT_EYE.changed(angles_deg=range(-50, 51, 20), frames=1)


def test_steps_lost_between_two_volunteers_show_in_the_fixed_camera(open_flow):
    driver = open_flow().do(do.Begin("s001"), *SWEEP, do.Finish(), do.Leave())
    driver.scene.lost_deg = 6
    driver.do(do.Begin("s002"), *SWEEP)
    assert "the fixed camera sees the eye" in driver.session.summary.sweep_problems["left"]
    assert driver.do(do.Finish(), do.Leave()).state is State.ZERO


def test_stops_taken_on_the_way_into_an_end_stop_are_not_trusted(open_flow):
    driver = open_flow(WHOLE_SWEEP.changed(eyes=["right"]), ONE_CAMERA)
    driver.scene.lost_deg = -11  # too little for one camera to see
    driver.do(do.Begin("s001"), *SWEEP)
    assert "met an end stop" in driver.session.summary.sweep_problems["right"]
    driver.do(do.Resume(), do.ConfirmEmptyChair(), do.BackOff("right"))
    driver.do(*[do.Jog(-10)] * 5, do.Jog(-8), do.SetZero(), *SWEEP)
    assert not driver.session.summary.complete
    assert driver.do(do.SweepAgain("right"), *SWEEP).session.summary.complete


def test_replacing_the_zero_casts_doubt_on_every_eye_that_was_swept_on_it(open_flow):
    driver = open_flow(BOTH_EYES, ONE_CAMERA)
    driver.scene.lost_deg = 8
    driver.do(do.Begin("s001"), *SWEEP, do.NextEye(), do.AskForZero(), do.ConfirmEmptyChair())
    driver.do(do.ReturnToZero(), do.Jog(8), do.SetZero(), do.ReplaceZero(), *SWEEP)
    assert list(driver.session.summary.sweep_problems) == ["left"]
    assert "8° from its mark" in driver.screen
    assert "Sweep the left eye again" in driver.screen


def test_a_sweep_that_is_finished_early_still_shows_that_the_zero_is_wrong(open_flow):
    driver = open_flow(WHOLE_SWEEP, ONE_CAMERA).do(do.Begin("s001"), do.Seat())
    driver.scene.table_scale = 0.5
    driver.flow._steps.session._on_event = lambda event: (
        event == Approaching(Stop("left", 50)) and driver.flow.stop()
    )
    driver.do(do.StartSweep(), do.AskToFinish())
    assert "Left eye: the images turn" in driver.screen
    assert driver.do(do.Finish(), do.Leave()).state is State.ZERO


def test_on_a_real_rig_only_a_person_vouches_for_a_zero_or_a_doubted_identity(open_flow):
    def by_default(driver):
        return [unattended_action(replace(driver.snapshot, simulated=s)) for s in (True, False)]

    driver = open_flow(BOTH_EYES)
    driver.scene.eyes_closed = True
    assert by_default(driver.do(do.Begin("s001"), do.Seat())) == [do.TrustZero(), None]
    driver.scene.eyes_closed = False
    assert by_default(driver.do(do.CheckZero(), do.StartSweep())) == [do.NextEye()] * 2
    driver.do(do.NextEye(), do.Seat()).scene.present("s001", "left")
    assert by_default(driver.do(do.StartSweep())) == [do.Finish(), None]
