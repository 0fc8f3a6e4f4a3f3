"""Deleting one session, with the reason on record."""

import shutil
from contextlib import ExitStack, suppress

from capture.errors import CaptureError
from capture.session import locked_session, open_session
from capture.study import corrections
from capture.study.folder import SessionFiles, Study
from capture.study.ledger import finished_sessions
from capture.study.products import Product, products_with
from capture.study.register import interrupted_changes, retired_sessions, session_mark
from capture.study.text import required_reason


def check_discard(study: Study, files: SessionFiles) -> None:
    """Raise `CaptureError` if `discard` would refuse this session."""
    history = study.ledger.by_subject().get(files.subject, [])
    if not _is_there(files) and files.name not in finished_sessions(history):
        raise CaptureError(f"There is no session {files.name} in {study.folder}.")
    for entry, advice in interrupted_changes(study):
        if entry["event"] == "reassign" and files.name in (entry["session"], entry["to_session"]):
            raise CaptureError(advice)
    if links := [path for path in (files.file, files.parts) if path.is_symlink()]:
        raise CaptureError(f"{links[0]} is a link. Delete what it leads to and the link first.")
    try:
        owner = open_session(files.file).header.subject
    except CaptureError:  # a damaged or a lost session can be discarded too
        return
    if owner != files.subject:
        raise CaptureError(f"{files.file} is a session of {owner}. Move it to their folder.")


def discard(study: Study, files: SessionFiles, reason: str) -> list[Product]:
    """Delete a session for good, finished or not, or give up on one that is lost.

    Its name stays taken. Returns what was made from the subject's data, which may still hold it.
    Raises `CaptureError` if there is no such session, or if it is being written.
    """
    reason = required_reason(reason)
    check_discard(study, files)
    with ExitStack() as lock:
        if files.subject_folder.exists():
            lock.enter_context(locked_session(files.file))
        facts: dict[str, object] = {"was_missing": not _is_there(files)}
        with suppress(CaptureError):
            session = open_session(files.file)
            facts |= {"seated_s": session.summary.seated_s, "mark": session_mark(session)}
        if files.name not in retired_sessions(study.ledger.entries(files.name)):
            study.ledger.add(
                "discard", subject=files.subject, session=files.name, reason=reason, **facts
            )
        delete_session(study, files)
    with suppress(OSError):  # unless it holds more
        files.subject_folder.rmdir()
    return products_with(study, files.subject)


def delete_session(study: Study, files: SessionFiles) -> None:
    """Delete a session's files. The frames go last, so an interrupted deletion still shows."""
    killed_merges = files.subject_folder.glob(f".{files.file.name}.*")
    for file in (files.file.with_suffix(corrections.SUFFIX), *killed_merges):
        file.unlink(missing_ok=True)
    shutil.rmtree(study.cache_folder(files.subject), ignore_errors=True)
    if files.parts.exists():
        shutil.rmtree(files.parts)
    files.file.unlink(missing_ok=True)


def _is_there(files: SessionFiles) -> bool:
    return files.file.exists() or files.parts.exists()
