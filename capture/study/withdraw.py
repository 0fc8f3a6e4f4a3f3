"""Removing a person from a study, or a session that was taken under the wrong id."""

import shutil
from contextlib import ExitStack
from dataclasses import dataclass

from capture.errors import CaptureError
from capture.session import locked_session
from capture.study import corrections
from capture.study.folder import Study, Visit
from capture.study.ledger import Product, finished_sessions
from capture.study.subjects import subject_id


@dataclass(frozen=True)
class Withdrawal:
    subject: str
    sessions: int
    products: list[Product]
    moved_sessions: list[str]  # recorded as finished, but no longer in the study's folder

    @property
    def left_to_do(self) -> list[str]:
        """What holds this person's data beyond the study's folder."""
        return [
            *(f"{each.kind} {each.path} (made {each.made[:10]})" for each in self.products),
            *(f"session {name}, which was moved out of the study" for name in self.moved_sessions),
            "any backup of the study, and anything made from its exports",
        ]


def plan_withdrawal(study: Study, subject: str) -> Withdrawal:
    """What `withdraw` would do. Nothing changes."""
    subject = subject_id(subject)
    folder = study.subject_folder(subject)
    history = study.ledger.by_subject().get(subject, [])
    if not history and not folder.exists():
        raise CaptureError(f"There is no subject {subject} in {study.folder}.")
    if links := [path for path in (folder, *folder.rglob("*")) if path.is_symlink()]:
        raise CaptureError(
            f"{links[0]} is a link, so deleting it would leave the data behind. Delete what it "
            "leads to and the link itself, then withdraw again."
        )
    present = {visit.name for visit in study.visits(subject)}
    moved = sorted(finished_sessions(history).keys() - present)
    return Withdrawal(subject, len(present), study.ledger.products_with(subject), moved)


def withdraw(study: Study, subject: str) -> Withdrawal:
    """Delete the subject's sessions, consent, corrections and templates. Safe to repeat."""
    withdrawal = plan_withdrawal(study, subject)
    folder = study.subject_folder(subject)
    if folder.exists():
        with ExitStack() as locks:
            for visit in study.visits(subject):
                locks.enter_context(locked_session(visit.file))
            for path in list(folder.iterdir()):
                if path.is_dir():
                    shutil.rmtree(path)
                elif path.suffix != ".lock":  # Windows cannot delete these while they are held
                    path.unlink()
        shutil.rmtree(folder)
    study.ledger.add(
        "withdrawal",
        subject=withdrawal.subject,
        sessions=withdrawal.sessions,
        products=[str(product.path) for product in withdrawal.products],
    )
    return withdrawal


def discard(study: Study, visit: Visit, seated_s: float) -> None:
    """Delete an unfinished session and what was derived from it. Its name stays taken."""
    with locked_session(visit.file):
        if visit.file.exists():
            raise CaptureError(f"{visit.name} is finished, so it is not discarded.")
        study.ledger.add("discard", subject=visit.subject, session=visit.name, seated_s=seated_s)
        killed_merges = visit.subject_folder.glob(f".{visit.file.name}.*")
        for file in (visit.file.with_suffix(corrections.SUFFIX), *killed_merges):
            file.unlink(missing_ok=True)
        for folder in (study.cache_folder(visit.subject), visit.parts):
            if folder.exists():
                shutil.rmtree(folder)
    if not any(visit.subject_folder.iterdir()):
        visit.subject_folder.rmdir()
