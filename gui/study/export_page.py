"""Choosing what an export holds, with the options of `rig-study export`."""

from PySide6.QtCore import Signal
from PySide6.QtWidgets import QCheckBox, QComboBox, QFormLayout, QLineEdit, QSpinBox

from capture.errors import CaptureError
from capture.plan import EYES
from capture.study.export import ExportOptions
from capture.study.export.crop import HEIGHT_PX, WIDTH_PX
from capture.study.labels import parse_labels
from gui.study.sheet import Sheet
from gui.widgets.theme import Note, button
from processing.errors import InputError
from processing.manifest.row import read_angles
from rig.camera import CAMERA_ROLES

_ABOUT: Note = ("The frames are written as PNG files, with a manifest and checksums.", "plain")


class ExportPage(Sheet):
    chosen = Signal(object)  # ExportOptions

    def __init__(self) -> None:
        form = QFormLayout()
        super().__init__(form, button("Choose an empty folder…", self._choose, "primary"))
        self.subjects = QLineEdit(placeholderText="All, or some such as s001, s002")
        self.eyes, self.cameras = _one_or_both(EYES), _one_or_both(CAMERA_ROLES)
        self.angles = QLineEdit(placeholderText="All, or some such as -30, 0, 30")
        self.where = QLineEdit(placeholderText="All, or those with labels such as lens=soft")
        self.frames = QSpinBox(prefix="at most ", maximum=100)
        self.frames.setSpecialValueText("all")
        self.passed_only = QCheckBox("Leave out frames that failed the quality gate")
        self.crop = QCheckBox(f"Crop to {WIDTH_PX}x{HEIGHT_PX} around the eye")
        self.pseudonyms = QCheckBox("Use fresh random ids, and leave out notes")
        self.without_labels = QLineEdit(placeholderText="None, or some such as age, sex")
        for name, field in (
            ("Subjects", self.subjects),
            ("Eyes", self.eyes),
            ("Cameras", self.cameras),
            ("Angles", self.angles),
            ("Sessions", self.where),
            ("Frames of a burst", self.frames),
            ("", self.passed_only),
            ("Size", self.crop),
            ("Pseudonyms", self.pseudonyms),
            ("Labels left out", self.without_labels),
        ):
            form.addRow(name, field)
        self.title.setText("Export")

    def open(self) -> None:
        """The last choices stay, so that a refused export can be put right."""
        self.say([_ABOUT], asks=True)
        self.subjects.setFocus()

    def _choose(self) -> None:
        try:
            options = ExportOptions(
                subjects=_items(self.subjects),
                eyes=tuple(eye for eye in EYES if _takes(self.eyes, eye)),
                cameras=tuple(role for role in CAMERA_ROLES if _takes(self.cameras, role)),
                angles_deg=tuple(read_angles(self.angles.text()) if _items(self.angles) else ()),
                where=parse_labels(_items(self.where)),
                passed_only=self.passed_only.isChecked(),
                frames=self.frames.value() or None,
                crop=self.crop.isChecked(),
                pseudonyms=self.pseudonyms.isChecked(),
                without_labels=_items(self.without_labels),
            )
        except (CaptureError, InputError) as error:
            self.say([_ABOUT, (str(error), "fault")], asks=True)
        else:
            self.chosen.emit(options)


def _one_or_both(words: tuple[str, ...]) -> QComboBox:
    box = QComboBox()
    box.addItems(["both", *words])
    return box


def _takes(box: QComboBox, word: str) -> bool:
    return box.currentText() in ("both", word)


def _items(field: QLineEdit) -> tuple[str, ...]:
    return tuple(filter(None, map(str.strip, field.text().split(","))))
