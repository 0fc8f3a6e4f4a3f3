import shutil

import pytest

pytest.importorskip("PySide6.QtWidgets", reason="needs Qt's libraries", exc_type=ImportError)

from PySide6.QtCore import QPoint, QPointF, Qt
from PySide6.QtTest import QTest
from PySide6.QtWidgets import QFileDialog
from typer.testing import CliRunner

from capture.flow.actions import Retake
from capture.plan import Stop
from capture.study.corrections import read_corrections
from capture.study.export import export
from capture.study.samples import load_samples
from cli.gui import app
from gui.study.boundary_editor import DraggableEllipse
from processing.geometry import Ellipse
from processing.manifest import load_manifest
from tests.gui.operator import wait
from tests.study.sessions import PLAN, flip_a_bit, take_session

LEFT_EYE = PLAN.changed(eyes=["left"], cameras=["moving"])


def browse(operator, subject):
    operator.until_idle()
    operator.press(Qt.Key.Key_2, Qt.KeyboardModifier.ControlModifier)
    page = operator.window.study_page
    operator.until(page.subjects.topLevelItemCount)
    [item] = page.subjects.findItems(subject, Qt.MatchFlag.MatchExactly)
    page.subjects.setCurrentItem(item)
    operator.until(page.browser.grid.isVisible)
    return page


def inspect(operator, subject):
    operator.click(browse(operator, subject).browser.grid.cells[Stop("left", 20)])
    inspector = operator.window.inspector
    operator.until(lambda: inspector.view.frame)
    return inspector


def drag(operator, view, point, step):
    """With the mouse, from a point of the image, by two steps on the screen."""
    wait(0.1)
    editor = view.editor
    start = editor.canvas.mapFromScene(editor.box.mapViewToScene(QPointF(*point)))
    canvas = editor.canvas.viewport()
    QTest.mouseMove(canvas, start)
    QTest.mousePress(canvas, Qt.MouseButton.LeftButton, pos=start)
    for moved in (step, step * 2):
        wait(0.05)
        QTest.mouseMove(canvas, start + moved)
    QTest.mouseRelease(canvas, Qt.MouseButton.LeftButton, pos=start + step * 2)
    operator.until(view.save.isEnabled)


def test_a_dragged_boundary_is_used_by_processing(open_console, study):
    take_session(study, "s001", plan=LEFT_EYE)
    operator = open_console()
    inspector = inspect(operator, "s001")
    view = inspector.view
    assert all(
        each.image
        for each in (view.strip, view.code, view.agreement, view.frontalized, view.real_frontal)
    )
    assert not inspector.retake.isVisible()
    editor, before = inspector.view.editor, inspector.view.frame.boundaries
    drag(operator, inspector.view, before.pupil.centre, QPoint(4, 0))
    operator.click(inspector.view.save)
    operator.until(lambda: "Processing uses" in inspector.view.result.text())

    frame, _ = next(s for s in load_samples(study.folder) if s.angle_deg == 20).load()
    expected_px = 8 * editor.box.viewPixelSize()[0]
    assert frame.known.pupil.centre - before.pupil.centre == pytest.approx(
        [expected_px, 0], abs=0.6
    )
    assert frame.known.iris.stretch == pytest.approx(before.iris.stretch)


def test_a_dragged_boundary_is_not_lost_without_a_question(open_console, study):
    files = take_session(study, "s001", plan=LEFT_EYE)
    operator = open_console()
    view = inspect(operator, "s001").view
    drag(operator, view, view.frame.boundaries.pupil.centre, QPoint(3, 0))
    dragged = view.editor.boundaries
    view.slider.setValue(1)
    assert (view.question.isVisible(), view.slider.value()) == (True, 0)
    operator.click(view.stay)
    assert view.editor.boundaries == dragged
    operator.click(view.next)
    operator.click(view.save_first)
    operator.until(lambda: view.index == 1 and view.frame)
    assert list(read_corrections(files.file).values()) == [dragged]

    drag(operator, view, view.frame.boundaries.pupil.centre, QPoint(0, 3))
    operator.click(operator.window.inspector.back)
    operator.click(view.discard)
    operator.until(operator.window.study_page.isVisible)
    assert list(read_corrections(files.file).values()) == [dragged]


def test_a_stop_kept_for_editing_is_not_taken_for_the_one_that_was_clicked(open_console, study):
    take_session(study, "s001", plan=LEFT_EYE)
    operator = open_console(plan=LEFT_EYE, fast=False)
    operator.choose("Continue")
    operator.start("s002")
    operator.sweep()
    inspector = inspect(operator, "s001")
    view = inspector.view
    drag(operator, view, view.frame.boundaries.pupil.centre, QPoint(3, 0))
    operator.window.control.send(Retake((Stop("left", 0),)))
    operator.press(Qt.Key.Key_Escape)  # Stop leaves the page without asking
    operator.until_idle()
    operator.choose("Resume")
    operator.until_idle()

    live = operator.page.grid.cells[Stop("left", 20)]
    operator.click(live)
    operator.click(view.stay)
    assert not inspector.retake.isVisible()  # it would retake s002's stop under s001's picture
    operator.click(inspector.back)
    operator.click(view.discard)
    operator.click(live)
    assert inspector.retake.isVisible()


def test_a_manifests_lid_is_corrected_beside_it(open_console, study, tmp_path, monkeypatch):
    take_session(study, "s001", plan=LEFT_EYE.changed(frames=1))
    manifest = export(study, tmp_path / "out").manifest
    content = manifest.read_bytes()
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (str(manifest), ""))
    operator = open_console()
    page = browse(operator, "s001")
    operator.click(page.images)
    view = page.manifest_page.view
    operator.until(lambda: view.frame)
    operator.click(view.next)
    operator.until(lambda: view.frame)
    assert "+20°" in page.manifest_page.description.text()
    assert (view.frame.comparison.match, view.next.isEnabled()) == (True, False)
    before = view.editor.upper_lid.handles[1].pos()
    drag(operator, view, (before.x(), before.y()), QPoint(0, 12))
    operator.click(view.save)
    operator.until(lambda: "Processing uses" in view.result.text())

    [frame] = load_manifest(manifest)[1].load()
    lowered_px = frame.known.upper_lid.y_at(before.x()) - before.y()
    assert lowered_px == pytest.approx(24 * view.editor.box.viewPixelSize()[1], abs=0.6)
    assert (frame.known.lower_lid, manifest.read_bytes()) == (None, content)


def test_reassigning_and_discarding(open_console, study):
    take_session(study, "s020", plan=LEFT_EYE)
    operator = open_console()
    page = browse(operator, "s020")
    operator.click(page.reassign)
    sheet = page.reassign_page
    assert not sheet.confirm.isEnabled()
    sheet.subject.setText("s 2")
    sheet.reason.setText("mistyped")
    operator.click(sheet.confirm)
    operator.until(lambda: "not a subject id" in sheet.notes.text())
    sheet.subject.setText("s002")
    operator.click(sheet.confirm)
    operator.until(lambda: "now s002-v001" in sheet.title.text())
    operator.click(sheet.back)
    operator.until(lambda: page.subjects.findItems("s002", Qt.MatchFlag.MatchExactly))

    operator.click(browse(operator, "s002").discard)
    sheet = page.discard_page
    sheet.reason.setText("a trial run")
    assert not sheet.confirm.isEnabled()
    sheet.typed.setText("s002-v001")
    operator.click(sheet.confirm)
    operator.until(lambda: "is discarded" in sheet.title.text())
    assert study.all_sessions() == []


def test_the_chosen_session_stays_chosen_after_a_close_up(open_console, study):
    first, _ = (take_session(study, "s001", plan=LEFT_EYE) for _ in range(2))
    operator = open_console()
    browser = browse(operator, "s001").browser
    browser.tabs.setCurrentIndex(0)
    browser.show_subject("s001")
    assert browser.chosen == first


def test_the_session_that_is_open_can_be_discarded(open_console, study):
    operator = open_console(plan=LEFT_EYE)
    operator.choose("Continue")
    operator.start("s001")
    operator.sweep()
    page = browse(operator, "s001")
    operator.click(page.discard)
    sheet = page.discard_page
    operator.until(sheet.isVisible)
    sheet.reason.setText("a trial run")
    sheet.typed.setText("s001-v001")
    operator.click(sheet.confirm)
    operator.until(lambda: "is discarded" in sheet.title.text())
    assert (study.all_sessions(), operator.snapshot.current) == ([], None)


def test_the_drawn_ellipse_is_the_stored_one(qapp):
    ellipse, shape = Ellipse(200, 100, 30, 60, 25), DraggableEllipse((0, 0, 0))
    shape.place(ellipse)
    end_of_axis = shape.mapToParent(QPointF(2 * ellipse.rx, ellipse.ry))
    assert ellipse.relative_radius(end_of_axis.x(), end_of_axis.y()) == pytest.approx(1)


@pytest.mark.parametrize(("really", "answer"), [("s001", "s001, left eye"), ("s777", "nobody")])
def test_identification(open_console, study, really, answer):
    take_session(study, "s001", plan=LEFT_EYE)
    take_session(study, "unknown", plan=LEFT_EYE, really={"left": (really, "left")})
    operator = open_console()
    inspector = inspect(operator, "unknown")
    operator.click(inspector.identify)
    operator.until(lambda: "Nearest" in inspector.view.result.text())
    assert f"matches {answer}" in inspector.view.result.text()


def test_identification_waits_for_a_dragged_boundary_to_be_tried(open_console, study):
    take_session(study, "s001", plan=LEFT_EYE)
    operator = open_console()
    inspector = inspect(operator, "s001")
    inspector.view.editor.dragged.emit()
    assert not inspector.identify.isEnabled()
    operator.until(inspector.identify.isEnabled)
    operator.click(inspector.view.revert)


def test_the_chosen_frontalizer_is_the_studys(open_console, study, monkeypatch):
    take_session(study, "s001", plan=LEFT_EYE)
    operator = open_console()
    choice = browse(operator, "s001").method
    _, none, _, from_file = choice.frontalizers.actions()
    none.trigger()
    operator.until(lambda: choice.current.text() == "Method: none")
    monkeypatch.setattr(QFileDialog, "getOpenFileName", lambda *_: (__file__, ""))
    from_file.trigger()
    operator.until(lambda: "not a model" in choice.current.text())
    assert inspect(operator, "s001").view.frame.comparison.frontalizer == "none"


def test_export_of_a_cropped_subset_under_pseudonyms(open_console, study, tmp_path, monkeypatch):
    take_session(study, "s001", conditions={"lens": "soft"})
    take_session(study, "s002", plan=LEFT_EYE, conditions={"lens": "soft"})
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    operator = open_console()
    page = browse(operator, "s001")
    operator.click(page.export)
    sheet = page.export_page
    sheet.angles.setText("twenty")
    operator.click(sheet.confirm)
    assert "Write the angles as" in sheet.notes.text()

    sheet.angles.setText("+20°")
    sheet.subjects.setText("s001")
    sheet.where.setText("lens=soft")
    sheet.without_labels.setText("lens")
    sheet.eyes.setCurrentText("right")
    sheet.cameras.setCurrentText("moving")
    sheet.frames.setValue(1)
    sheet.crop.click()
    sheet.pseudonyms.click()
    operator.click(sheet.confirm)
    operator.until(lambda: "key to the pseudonyms" in page.outcome.text())
    assert page.outcome.isVisible()
    [sample] = load_manifest(tmp_path / "out" / "manifest.csv")
    assert (sample.subject[0], sample.eye, sample.table_deg) == ("p", "right", 20)
    assert (sample.load()[0].image.shape, dict(sample.labels)) == ((480, 640), {})


def test_an_incomplete_export_says_so(open_console, study, tmp_path, monkeypatch):
    take_session(study, "s001", plan=LEFT_EYE)
    take_session(study, "s002", plan=LEFT_EYE).file.write_bytes(b"torn")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "out"))
    operator = open_console()
    page = browse(operator, "s001")
    operator.click(page.export)
    operator.click(page.export_page.confirm)
    operator.until(lambda: "Exported 4 images" in page.outcome.text())
    assert "incomplete" in page.outcome.text()
    assert "s002-v001" in page.outcome.text()


def test_export_then_withdrawal(open_console, study, tmp_path, monkeypatch):
    for subject in ("s001", "s002"):
        take_session(study, subject, plan=LEFT_EYE)
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(tmp_path / "R&amp;D"))
    operator = open_console()
    page = browse(operator, "s001")
    operator.click(page.export)
    operator.click(page.export_page.confirm)
    operator.until(lambda: "Exported 8 images" in page.outcome.text())

    operator.click(page.withdraw)
    sheet = operator.window.withdrawal_page
    operator.until(sheet.typed.isVisible)
    QTest.keyClicks(sheet.typed, "s002")
    assert not sheet.confirm.isEnabled()
    sheet.typed.setText("S001")
    operator.click(sheet.confirm)
    operator.until(lambda: sheet.title.text() == "s001 is withdrawn")
    assert "R&amp;amp;D" in sheet.notes.text()
    assert study.subjects() == ["s002"]
    operator.press(Qt.Key.Key_Escape)
    operator.until(lambda: page.subjects.topLevelItemCount() == 1)


def test_a_damaged_backup_is_reported(open_console, study, tmp_path, monkeypatch):
    take_session(study, "s001", plan=LEFT_EYE)
    backup = shutil.copytree(study.folder, tmp_path / "backup")
    monkeypatch.setattr(QFileDialog, "getExistingDirectory", lambda *_: str(backup))
    operator = open_console()
    page = browse(operator, "s001")
    operator.click(page.verify)
    operator.until(lambda: "intact" in page.outcome.text())
    flip_a_bit(next(backup.rglob("*.h5")))
    operator.click(page.verify)
    operator.until(lambda: "s001-v001.h5" in page.outcome.text())


def test_the_command_never_simulates_unasked():
    result = CliRunner().invoke(app, [])
    assert (result.exit_code, "--simulate" in result.stderr) == (1, True)
