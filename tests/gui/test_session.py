import html

import pytest

pytest.importorskip("PySide6.QtWidgets", reason="needs Qt's libraries", exc_type=ImportError)

from PySide6.QtCore import Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QMenu, QMessageBox

from capture.connect import make_station
from capture.plan import Stop
from capture.session import open_session
from capture.study.folder import Study
from capture.study.status import list_subjects
from capture.study.verify import verify
from tests.gui.operator import wait
from tests.standins.bench import Bench
from tests.study.sessions import PLAN, take_session

LEFT_EYE = PLAN.changed(eyes=["left"], retakes=0)
LONG_MOVE = LEFT_EYE.changed(angles_deg=[-20, 50], settle_s=0.05)


def begin(operator, subject="s001"):
    operator.choose("Continue")
    operator.start(subject)
    return operator


def test_a_whole_session_by_the_enter_key_alone(open_console, study):
    operator, titles = open_console(), []
    assert operator.window.badge.isVisible()
    for _ in range(11):
        operator.until_idle()
        titles.append(operator.step.title.text())
        if operator.step.subject_form.isVisible():
            QTest.keyClicks(operator.window.focusWidget(), "S042")
        operator.press(Qt.Key.Key_Return)
    assert titles == [
        "The rig is ready",
        "Who is the volunteer?",
        *(
            title.format(eye)
            for eye in ("left", "right")
            for title in (
                "Seat the volunteer: {} eye",
                "Focus and align",
                "The eye is on the axis",
                "The {} eye is done",
            )
        ),
        "The session is saved",
    ]
    operator.reads("Who is the volunteer?")
    assert operator.step.subject_form.subject.text() == ""
    assert [(each.subject, each.state) for each in list_subjects(study)] == [("s042", "complete")]
    assert verify(study).problems == []


def test_a_bad_id_is_explained_and_cannot_start(open_console):
    operator = open_console()
    operator.choose("Continue")
    operator.until_idle()
    QTest.keyClicks(operator.step.subject_form.subject, "../x")
    assert "not a subject id" in operator.screen
    assert not operator.step.primary.isVisible()


def test_alignment_says_how_to_move_the_chin_rest(open_console):
    operator = begin(open_console())
    operator.scene.offset_mm = (0, 0, 5)
    operator.choose("The volunteer is seated", "Measure alignment")
    operator.reads("mm back, away from the cameras")
    operator.scene.offset_mm = (0, 0, 0)
    operator.choose("Measure again")
    operator.reads("The eye is on the axis")


def test_one_flagged_stop_is_retaken_and_another_accepted(open_console):
    operator = begin(open_console(plan=LEFT_EYE))
    operator.choose("The volunteer is seated")
    operator.until_idle()
    operator.scene.eyes_closed, operator.scene.natural_blinks = True, False
    operator.choose("Sweep without")
    operator.reads("Flagged stops: 2")
    cells, inspector = operator.page.grid.cells, operator.window.inspector
    frontal, turned = LEFT_EYE.stops

    operator.scene.eyes_closed = False
    operator.click(cells[frontal])
    operator.click(inspector.retake)
    operator.reads("Flagged stops: 1")
    operator.click(cells[turned])
    assert not inspector.accept.isEnabled()
    QTest.keyClicks(inspector.reason, "<b>cannot</b> open wider")
    operator.click(inspector.accept)
    operator.reads("The left eye is done")
    assert [cell.text() for cell in cells.values()] == ["Good", "Accepted"]
    assert len(operator.session.all_takes) == 3
    assert list(operator.session.accepted.values()) == ["<b>cannot</b> open wider"]


def test_a_camera_fault_is_explained_and_resumed_without_repeating_a_stop(open_console):
    operator = begin(open_console())
    operator.sweep()
    operator.choose("Go on to the right eye", "The volunteer is seated", "Sweep without")
    operator.scene.unplugged.add("fixed")
    operator.reads("fixed camera")
    operator.choose("Resume")
    operator.reads("Something went wrong")
    operator.scene.unplugged.clear()
    operator.choose("Resume")
    operator.reads("The right eye is done")
    assert [take.stop for take in operator.session.all_takes] == list(PLAN.stops)


def test_a_camera_that_fails_at_rest_is_noticed(open_console):
    operator = begin(open_console())
    operator.scene.unplugged.add("moving")
    operator.until(lambda: "moving camera" in operator.screen)
    operator.scene.unplugged.clear()
    operator.choose("Resume")
    operator.reads("Seat the volunteer")


def test_a_lost_zero_needs_an_empty_chair_and_a_new_seating(open_console):
    operator = begin(open_console(plan=LEFT_EYE))
    operator.choose("The volunteer is seated")
    operator.until_idle()
    operator.scene.lose_zero()
    operator.choose("Sweep without", "Resume")
    operator.reads("Set the table's zero")
    assert not operator.step.primary.isEnabled()
    assert not operator.page.table.jogs[10].isEnabled()
    operator.press(Qt.Key.Key_E, Qt.KeyboardModifier.AltModifier)
    operator.until(operator.step.primary.isEnabled)
    operator.click(operator.page.table.jogs[10])
    operator.choose("Set zero here", "The volunteer is seated")
    operator.reads("Focus and align")
    assert {"zeroed", "reseated"} <= {entry.kind for entry in operator.session.log}
    assert not operator.step.chair_is_empty.isChecked()


@pytest.mark.parametrize("where", ["button", "window", "dialog", "menu"])
def test_stop_brakes_the_arm_from_anywhere(open_console, where):
    operator = begin(open_console(fast=False))
    arm = operator.window.control.station.rig.arm
    operator.choose("The volunteer is seated")
    operator.until(lambda: arm.last_angle_deg < -1)
    if where == "button":
        operator.click(operator.window.stop)
    else:
        holder = {"window": lambda w: w, "dialog": QMessageBox, "menu": QMenu}[where](
            operator.window
        )
        holder.show()
        QTest.keyClick(holder, Qt.Key.Key_Escape)
    operator.reads("Stopped")
    assert arm.last_angle_deg > -15


def test_pause_holds_the_sweep(open_console):
    operator = begin(open_console(plan=LEFT_EYE.changed(angles_deg=[-20], retakes=2), fast=False))
    operator.sweep()
    operator.until(lambda: operator.snapshot.takes_frames)
    operator.press(Qt.Key.Key_Space)
    wait(1.2)
    assert (operator.step.title.text(), operator.session.takes) == ("Paused", {})
    operator.press(Qt.Key.Key_Space)
    operator.reads("left eye")
    assert len(operator.session.takes) == 1


def test_the_preview_is_measured_in_a_pause_but_not_in_a_sweep(open_console):
    operator = begin(open_console(plan=LONG_MOVE, fast=False))
    sharpness = operator.page.cameras["moving"].sharpness
    operator.until(lambda: sharpness.text() != "-")
    operator.sweep()
    operator.until(lambda: operator.snapshot.takes_frames and sharpness.text() == "-")
    operator.press(Qt.Key.Key_Space)
    operator.until(lambda: sharpness.text() != "-")
    assert operator.step.title.text() == "Paused"


def test_closing_mid_sweep_loses_nothing_and_is_offered_at_start_up(open_console, study):
    operator = begin(open_console(plan=LONG_MOVE, fast=False))
    operator.sweep()
    operator.until(lambda: operator.session.takes)
    operator.window.close()
    [files] = study.unfinished()
    assert list(open_session(files.file).takes) == [Stop("left", -20)]

    operator = open_console()
    operator.choose("Continue", "Resume s001")
    operator.sweep()
    operator.until_idle()
    assert [take.stop for take in operator.session.all_takes] == list(LONG_MOVE.stops)


def test_another_subjects_eye_is_pointed_out_before_they_leave(open_console, study):
    take_session(study, "s002", plan=LEFT_EYE.changed(retakes=2))
    operator = begin(open_console(plan=LEFT_EYE.changed(retakes=2)))
    operator.choose("The volunteer is seated")
    operator.until_idle()
    operator.scene.present("s002", "left", 2)
    operator.choose("Sweep without")
    operator.reads(html.escape("matches s002's left eye"))
    operator.choose("Wrong subject id", "Keep it as it is", "Wrong subject id", "Delete its stops")
    operator.reads("Say why")
    QTest.keyClicks(operator.step.fields.editors["reason"], "typed the wrong id")
    operator.choose("Delete its stops")
    operator.reads("Who is the volunteer?")
    assert study.subjects() == ["s002"]


def test_auto_exposure_brightens_a_dark_iris(open_console):
    operator = begin(open_console())
    operator.choose("The volunteer is seated")
    panel, station = operator.page.cameras["moving"], operator.window.control.station
    operator.until_idle()
    operator.until(panel.auto.isEnabled)
    panel.exposure.setValue(10)
    operator.until(lambda: station.rig.cameras["moving"].settings.exposure_ms < 1.1)
    operator.click(panel.auto)
    operator.until(lambda: station.rig.cameras["moving"].settings.exposure_ms > 6)


def test_a_real_rig_needs_a_zero_and_consent(open_console, tmp_path):
    study = Study.for_capture(tmp_path / "real", simulated=False)
    with Bench(tmp_path) as bench:
        station = make_station(bench.profile, simulate=False, preview=True)
        operator = open_console(station=station, study=study)
        assert not operator.window.badge.isVisible()
        operator.choose("Continue")
        operator.until_idle()
        operator.step.chair_is_empty.click()
        operator.choose("Set zero here")
        operator.until_idle()
        form = operator.step.subject_form
        QTest.keyClicks(form.subject, "s001")
        assert not operator.step.primary.isVisible()
        QTest.keyClicks(form.consent, "C-17")
        operator.choose("Start the session")
        operator.reads("Seat the volunteer")
        assert operator.session.header.consent == study.consent("s001").form == "C-17"
        operator.window.close()


def test_the_sharpness_falls_with_defocus_and_its_peak_is_held(open_console):
    operator = begin(open_console())
    operator.scene.natural_blinks = False
    operator.choose("The volunteer is seated")
    panel = operator.page.cameras["moving"]

    def peak():
        return float(panel.peak.text().removeprefix("peak") or 0)

    operator.until(lambda: peak() > 50)
    in_focus = peak()
    operator.scene.focus_error_mm["moving"] = 80
    operator.until(lambda: float(panel.sharpness.text()) < in_focus / 2)
    assert peak() >= in_focus
