"""The study: who is complete, their past sessions, and looking after the data."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from PySide6.QtCore import QSignalBlocker, Signal
from PySide6.QtGui import QColor
from PySide6.QtWidgets import (
    QFileDialog,
    QLineEdit,
    QProgressBar,
    QStackedLayout,
    QTreeWidget,
    QTreeWidgetItem,
    QWidget,
)

from capture.flow.flow import explain
from capture.study.export import ExportOptions, export
from capture.study.folder import SessionFiles, Study
from capture.study.status import State, SubjectStatus, list_subjects, outlook, tally
from capture.study.verify import ledger_problems, verify
from gui.study.amend_pages import DiscardPage, ReassignPage
from gui.study.export_page import ExportPage
from gui.study.manifest_page import ManifestPage
from gui.study.method_choice import MethodChoice
from gui.study.session_browser import SessionBrowser
from gui.widgets import theme
from gui.widgets.theme import Label, Note, Notes, button, card, column, row
from gui.widgets.worker import Worker
from processing._support.workers import Advance
from rig.errors import CancelledError

_COLOURS: dict[State, str] = {
    "complete": theme.GOOD,
    "recall": theme.WARNING,
    "needs facts": theme.WARNING,
    "unfinished": theme.WARNING,
    "not captured": theme.MUTED,
    "damaged": theme.FAULT,
}
_PROBLEMS_SHOWN = 4


class StudyPage(QWidget):
    withdrawal_asked = Signal(str)
    closing_asked = Signal(object, object)  # a session that may be open, and what to call after
    amended = Signal(str)  # the subject whose session was reassigned or discarded

    def __init__(self, study: Study, worker: Worker) -> None:
        super().__init__()
        self._study, self._worker = study, worker
        self._rig_is_free, self._is_working = True, False
        self.search = QLineEdit(placeholderText="Find a subject, or a state such as recall")
        self.subjects = QTreeWidget()
        self.subjects.setRootIsDecorated(False)
        self.subjects.setUniformRowHeights(True)
        self.subjects.setHeaderLabels(["Subject", "State", "Sessions", "Last", "Notes"])
        self.detail = Notes()  # the chosen subject's, in full
        for place, width_px in enumerate((70, 96, 66, 92)):
            self.subjects.setColumnWidth(place, width_px)
        self.counts, self.outcome = Label(tone="muted", wrap=True), Notes()
        self._bar = QProgressBar(textVisible=False)
        self.export = button("Export…", self._offer_export)
        self.export_page = ExportPage()
        self.export_page.chosen.connect(self._export)
        self.verify = button("Verify a backup…", self._verify)
        self.withdraw = button("Withdraw…", lambda: self.withdrawal_asked.emit(self._chosen))
        self.browser = SessionBrowser(study, worker)
        self.images = button("Open a manifest…", self._open_manifest)
        self.reassign_page, self.discard_page = (
            kind(study, worker) for kind in (ReassignPage, DiscardPage)
        )
        self.reassign = button("Reassign…", lambda: self._amend(self.reassign_page))
        self.discard = button("Discard…", lambda: self._amend(self.discard_page))
        self.manifest_page = ManifestPage(worker)
        for action in (self.reassign, self.discard, self.withdraw):
            self.browser.heading.addWidget(action)
        self.method = MethodChoice(study, worker)
        self.method.changed.connect(self.browser.reload)
        tools = column(self.method, row(self.export, self.verify, self.images, None))
        listing = card(
            column(
                self.search,
                (self.subjects, 1),
                self.detail,
                self.counts,
                self.outcome,
                self._bar,
                tools,
            )
        )
        self.outcome.hide()
        self._bar.hide()
        self._overview = QWidget()
        self._overview.setLayout(row((listing, 3), (self.browser, 5)))
        self._pages = QStackedLayout(self)
        self._pages.addWidget(self._overview)
        for page in (self.reassign_page, self.discard_page, self.export_page, self.manifest_page):
            self._pages.addWidget(page)
            page.closed.connect(self._show_overview)
        for sheet in (self.reassign_page, self.discard_page):
            sheet.amended.connect(self.amended)
        self.search.textChanged.connect(self._filter)
        self.subjects.currentItemChanged.connect(self._show_chosen)

    def reload(self) -> None:
        def survey() -> tuple[list[SubjectStatus], str, list[str]]:
            subjects = list_subjects(self._study)
            summary = f"{tally(self._study, subjects)} {outlook(self._study, subjects)}"
            return subjects, summary, ledger_problems(self._study)

        self._worker.run(survey, lambda found: self._show_subjects(*found), self._failed)
        self.method.reload()

    @property
    def has_unsaved_work(self) -> bool:
        return self.manifest_page.has_unsaved_work

    def leave(self, then: Callable[[], object]) -> None:
        """Call `then` now, or once a dragged boundary has been saved or discarded."""
        self.manifest_page.leave(then)

    def go_back(self) -> None:
        """From one of its other pages to the list of subjects."""
        if self._pages.currentWidget() is not self._overview:
            self.leave(self._show_overview)

    def offer_actions(self, *, rig_is_free: bool) -> None:
        """The system's folder dialogs keep Esc to themselves, so none opens while the arm moves."""
        self._rig_is_free = rig_is_free
        is_free = rig_is_free and not self._is_working
        self.export_page.confirm.setEnabled(is_free)
        for action in (self.export, self.verify, self.images, self.method.change):
            action.setEnabled(is_free)
        for action in (self.reassign, self.discard):
            action.setEnabled(is_free and self.browser.chosen is not None)
        self.withdraw.setEnabled(is_free and bool(self._chosen))

    @property
    def _chosen(self) -> str:
        item = self.subjects.currentItem()
        return item.text(0) if item else ""

    def _show_overview(self) -> None:
        self._pages.setCurrentWidget(self._overview)
        self.reload()

    def _amend(self, page: ReassignPage | DiscardPage) -> None:
        def offer(files: SessionFiles) -> None:
            self._pages.setCurrentWidget(page)
            page.open(files)

        if files := self.browser.chosen:
            self.closing_asked.emit(files, partial(offer, files))

    def _open_manifest(self) -> None:
        kinds = "Manifests (*.csv *.tsv *.txt *.xlsx)"
        file, _ = QFileDialog.getOpenFileName(self, "Choose a manifest", str(Path.home()), kinds)
        if file:
            self._pages.setCurrentWidget(self.manifest_page)
            self.manifest_page.open(Path(file))

    def _show_subjects(
        self, subjects: list[SubjectStatus], summary: str, faults: list[str]
    ) -> None:
        chosen, items = self._chosen, {}
        for each in subjects:
            item = QTreeWidgetItem(
                [each.subject, each.state, str(each.sessions), each.last_session, each.detail]
            )
            item.setForeground(1, QColor(_COLOURS[each.state]))
            items[each.subject] = item
        with QSignalBlocker(self.subjects):
            self.subjects.clear()
            self.subjects.addTopLevelItems(list(items.values()))
            if chosen in items:
                self.subjects.setCurrentItem(items[chosen])
        self.counts.setText(summary)
        if faults:
            self.outcome.show_notes(_faults(faults))
        if self.search.text():
            self._filter()
        self._show_chosen()

    def _filter(self) -> None:
        wanted = self.search.text().strip().lower()
        for place in range(self.subjects.topLevelItemCount()):
            if item := self.subjects.topLevelItem(place):
                item.setHidden(wanted not in item.text(0) and wanted not in item.text(1))

    def _show_chosen(self) -> None:
        detail = item.text(4) if (item := self.subjects.currentItem()) else ""
        self.detail.show_notes([(f"{self._chosen}: {detail}", "plain")] if detail else [])
        self.browser.show_subject(self._chosen)
        self.offer_actions(rig_is_free=self._rig_is_free)

    def _offer_export(self) -> None:
        self._pages.setCurrentWidget(self.export_page)
        self.export_page.open()

    def _export(self, options: ExportOptions) -> None:
        def job(out: Path) -> list[Note]:
            done = export(self._study, out, self._track, options)
            said = f"Exported {done.images:,} images. The manifest is {done.manifest}"
            if options.pseudonyms and not done.warnings:
                said += f". The key to the pseudonyms is in {self._study.ledger.path}"
            notes: list[Note] = [(said, "warning" if done.problems else "good")]
            notes += [(warning, "warning") for warning in done.warnings]
            if done.problems:
                notes += [("The export is incomplete:", "fault"), *_faults(done.problems)]
            return notes

        self._run_on_folder("Choose an empty folder for the export", job)

    def _verify(self) -> None:
        def job(copy: Path) -> list[Note]:
            done = verify(Study.open(copy), self._study, self._track)
            said = f"The backup is intact and up to date. Sessions: {done.sessions}."
            return _faults(done.problems) or [(said, "good")]

        self._run_on_folder("Choose the backup copy of this study", job)

    def _run_on_folder(self, question: str, job: Callable[[Path], list[Note]]) -> None:
        if folder := QFileDialog.getExistingDirectory(self, question, str(Path.home())):
            self._pages.setCurrentWidget(self._overview)
            self._report([("Working…", "muted")], is_working=True)
            self._worker.run(lambda: job(Path(folder)), self._report, self._failed)

    def _failed(self, error: Exception) -> None:
        self._report([(explain(error), "fault")])

    def _report(self, notes: list[Note], *, is_working: bool = False) -> None:
        self._is_working = is_working
        self._bar.setVisible(is_working)
        self._bar.setValue(0)
        self.outcome.show_notes(notes)
        self.offer_actions(rig_is_free=self._rig_is_free)

    @contextmanager
    def _track(self, description: str, total: float) -> Iterator[Advance]:
        def advance(steps: float) -> None:
            if self._worker.closed:
                raise CancelledError
            self._worker.post(lambda: self._bar.setValue(self._bar.value() + round(steps)))

        self._worker.post(lambda: self._bar.setMaximum(round(total)))
        yield advance


def _faults(problems: list[str]) -> list[Note]:
    shown = problems[:_PROBLEMS_SHOWN]
    if rest := len(problems) - len(shown):
        shown.append(f"And {rest} more, which rig-study verify lists.")
    return [(problem, "fault") for problem in shown]
