"""Removing a person from a study."""

import shutil
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import count
from pathlib import Path

from capture.errors import CaptureError
from capture.session import Header, layout, locked_session
from capture.study.amend.holdings import Holdings, find_holdings
from capture.study.corrections import SUFFIX
from capture.study.folder import Study
from capture.study.ledger import finished_sessions
from capture.study.products import Product, products_with
from capture.study.register import interrupted_changes
from capture.study.text import subject_id
from processing._support.files import make_private_folder, rename

_DELETE_TRIES = 100


@dataclass(frozen=True)
class Withdrawal:
    """What a withdrawal deletes, and what it leaves to the user."""

    subject: str
    sessions: int
    holdings: Holdings
    products: list[Product]
    moved_sessions: list[str]  # recorded as finished, but no longer in the subject's folder
    wrong_ids: list[str]  # ids that their sessions once had, and that now have no session
    ledger_is_unsure: bool

    @property
    def out_of_place(self) -> list[str]:
        """What is done about the files that were found in the wrong place."""
        copies = self.holdings.copies
        shown = (path.parent if path.parent.name == "cache" else path for path in copies)
        return [
            *(f"delete {path}, which holds their data" for path in dict.fromkeys(shown)),
            *(
                f"keep {path}, which is {owner}'s, and move it to {owner}'s folder"
                for path, owner in self.holdings.misfiled.items()
            ),
        ]

    @property
    def left_to_do(self) -> list[str]:
        """What may still hold this person's data."""
        doubtful = (
            path
            for path in self.holdings.doubtful
            if not any(path.is_relative_to(each.path) for each in self.products)
        )
        unsure = "anything whose entry was lost when the study's ledger was damaged"
        return [
            *map(str, self.products),
            *(f"{path}, which bears their id but is not known to be theirs" for path in doubtful),
            *(
                f"session {name}, which was moved out of their folder"
                for name in self.moved_sessions
            ),
            *(
                f"the consent and facts of {each}, an id that they were given by mistake"
                for each in self.wrong_ids
            ),
            *[unsure] * self.ledger_is_unsure,
            "any backup of the study, and anything made from its exports",
        ]


def plan_withdrawal(study: Study, subject: str) -> Withdrawal:
    """What `withdraw` would do. Nothing changes. Raises `CaptureError` if it could not be done."""
    subject = subject_id(subject)
    folder = study.subject_folder(subject)
    if links := [path for path in (folder, *folder.rglob("*")) if path.is_symlink()]:
        raise CaptureError(
            f"{links[0]} is a link, so deleting it would leave the data behind. Delete what it "
            "leads to and the link itself, then withdraw again."
        )
    for entry, advice in interrupted_changes(study):
        if entry["event"] == "reassign" and subject in (entry["subject"], entry["to_subject"]):
            raise CaptureError(advice)
    holdings, products = find_holdings(study, subject), products_with(study, subject)
    history = study.ledger.by_subject().get(subject, [])
    if not (history or folder.exists() or holdings.copies):
        raise CaptureError(f"There is no subject {subject} in {study.folder}.")
    present = {
        files.name
        for files in study.sessions(subject)
        if not holdings.misfiled.keys() & {files.file, files.parts}
    }
    moved = finished_sessions(history).keys() - present
    moved |= {entry["session"] for entry in history if entry.get("was_missing")}
    earlier = {entry["subject"] for entry in history if entry["event"] == "reassign"} - {subject}
    wrong_ids = [each for each in study.subjects() if each in earlier and not study.sessions(each)]
    unsure = study.ledger.may_lack_entries()
    return Withdrawal(subject, len(present), holdings, products, sorted(moved), wrong_ids, unsure)


def withdraw(study: Study, subject: str) -> Withdrawal:
    """Delete the subject's sessions, consent, facts, corrections and templates. Safe to repeat.

    Raises `CaptureError`, having deleted nothing, while one of their sessions is being written.
    """
    withdrawal = plan_withdrawal(study, subject)
    subject, folder = withdrawal.subject, study.subject_folder(subject)
    with study.ledger.locked(), ExitStack() as locks:
        for files in study.sessions(subject):
            locks.enter_context(locked_session(files.file))
        for path, owner in sorted(withdrawal.holdings.misfiled.items(), reverse=True):
            _hand_back(study, path, owner)
        # From this entry on, nothing stores their data or begins to make anything from it.
        products = products_with(study, subject)
        study.ledger.add(
            "withdrawal",
            subject=subject,
            sessions=withdrawal.sessions,
            products=[str(product.path) for product in products],
        )
    for path in withdrawal.holdings.copies:
        path.unlink(missing_ok=True)
        with suppress(OSError):  # at the first folder that is not empty
            for parent in path.parents:
                parent.rmdir()
    _delete(folder)
    return replace(withdrawal, products=products)


def _hand_back(study: Study, path: Path, owner: str) -> None:
    """Move a file or folder to its owner's, under the session's own name where that is free."""
    home = study.subject_folder(owner)
    if path.name == owner and not home.exists():
        rename(path, home)
        return
    make_private_folder(home)
    inside = list(path.iterdir()) if path.is_dir() and not (path / "header.h5").exists() else [path]
    for each in sorted(inside, reverse=True):
        name = _proper_name(each) or each.name.replace(f"{path.parent.name}-v", "v")
        names = (f"found-{number}-{name}" if number else name for number in count())
        target = next(home / free for free in names if not (home / free).exists())
        with suppress(FileNotFoundError):  # corrections go with their session, if it has any
            rename(each, target)
            if not target.with_suffix(SUFFIX).exists():
                rename(each.with_suffix(SUFFIX), target.with_suffix(SUFFIX))


def _proper_name(path: Path) -> str | None:
    with suppress(CaptureError):
        with layout.reading(path / "header.h5" if path.is_dir() else path) as file:
            header = layout.read_record(file, Header)
        return f"{header.subject}-v{header.visit:03d}{'.parts' if path.is_dir() else '.h5'}"
    return None


def _delete(folder: Path) -> None:
    """Delete a folder, trying again if a running command caches another template in it."""
    for _ in range(_DELETE_TRIES):
        shutil.rmtree(folder, ignore_errors=True)
        if not folder.exists():
            return
    try:
        shutil.rmtree(folder)
    except OSError as error:
        raise CaptureError(
            f"{folder.name} is recorded as withdrawn, but {error.filename} could not be deleted: "
            f"{error.strerror}. Close what uses it, then withdraw again."
        ) from error
