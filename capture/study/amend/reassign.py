"""Putting a session under the right subject, eyes or conditions.

A session's file says whose it is, so it is written anew, with the same frames. The new one is
made and verified in a hidden folder. The ledger's entry then decides the matter, and whatever a
crash leaves undone after that, repeating the command completes.
"""

import shutil
from collections.abc import Mapping
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from tempfile import mkdtemp

from capture.errors import CaptureError
from capture.session import Header, Session, locked_session, open_session
from capture.session.relabel import copy_relabelled
from capture.study import corrections
from capture.study.amend.discard import check_discard, delete_session
from capture.study.folder import SessionFiles, Study
from capture.study.labels import label_text
from capture.study.products import Product, products_with
from capture.study.protocol import StudyProtocol, read_protocol
from capture.study.records import Record
from capture.study.register import interrupted_changes, record_finished, session_mark
from capture.study.text import required_reason, subject_id
from processing._support.files import make_private_folder, rename

_STAGING_SUFFIX = ".reassigned"


@dataclass(frozen=True)
class Reassignment:
    files: SessionFiles  # where the session now lies
    products: list[Product]  # made earlier from the old subject's data, so perhaps mislabelled
    advice: str  # about what the old id is left with; may be empty


def describe_change(
    study: Study,
    files: SessionFiles,
    subject: str | None,
    *,
    swap_eyes: bool,
    conditions: Mapping[str, str],
    consent: str | None,
) -> str:
    """What `reassign` would do, in words. Raises `CaptureError` if it would refuse."""
    if _interrupted(study, files):
        return "complete the change that was interrupted"
    header = _planned_header(study, files, subject, swap_eyes, conditions, consent)
    is_new = not study.subject_folder(header.subject).exists()
    changes = [f"give it to {header.subject}{', who is new to the study' * is_new}"]
    changes *= header.subject != files.subject
    changes += ["swap its left and right eyes"] * swap_eyes
    changes += [f"set its conditions to {label_text(header.conditions) or 'none'}"] * bool(
        conditions
    )
    return " and ".join(changes)


def reassign(
    study: Study,
    files: SessionFiles,
    reason: str,
    *,
    subject: str | None = None,
    swap_eyes: bool = False,
    conditions: Mapping[str, str] | None = None,
    consent: str | None = None,
) -> Reassignment:
    """Give a session, finished or not, to `subject`, swap its eyes, or change its conditions.

    A condition with an empty value is removed. `consent` is the reference of the subject's form,
    if the study lacks it. Raises `CaptureError`, with the session unchanged, if
    the new subject has not consented, or if the session is damaged or being written.
    """
    reason = required_reason(reason)
    with ExitStack() as locks:
        if files.subject_folder.exists():
            locks.enter_context(locked_session(files.file))
        entry = _interrupted(study, files)
        if entry is None:
            header = _planned_header(study, files, subject, swap_eyes, conditions, consent)
            if consent:
                study.record_consent(header.subject, consent)
            target = files
            if header.subject != files.subject:
                with study.admitting(header.subject):
                    target = study.new_session(header.subject)
                    locks.enter_context(locked_session(target.file))
                series = _series_now(study, replace(files, number=header.series or 0), target)
                header = header.model_copy(update={"visit": target.number, "series": series})
            entry = _stage(study, files, target, header, swap_eyes, reason)
        target = _complete(study, entry)
    with suppress(OSError):  # unless it holds more
        files.subject_folder.rmdir()
    is_left = files.subject_folder.exists() and not study.sessions(files.subject)
    advice = (
        f"{files.subject} has no session left, but keeps any consent and facts. If nobody has that "
        "id, withdraw it."
    )
    return Reassignment(target, products_with(study, files.subject), advice * is_left)


def _interrupted(study: Study, files: SessionFiles) -> Record | None:
    entries = (entry for entry, _ in interrupted_changes(study) if entry["event"] == "reassign")
    return next((entry for entry in entries if entry["session"] == files.name), None)


def _series_now(study: Study, first: SessionFiles, target: SessionFiles) -> int | None:
    """The new number of a series' first session, if that went to the same subject."""
    for entry in study.ledger.entries(first.name):
        if (entry.get("session"), entry.get("to_subject")) == (first.name, target.subject):
            return study.session_named(entry["to_session"]).number
    return None


def _planned_header(
    study: Study,
    files: SessionFiles,
    subject: str | None,
    swap_eyes: bool,
    conditions: Mapping[str, str] | None,
    new_form: str | None,
) -> Header:
    check_discard(study, files)
    study.refuse_withdrawn(files.subject)
    subject = files.subject if subject is None else subject_id(subject)
    (study.refuse_withdrawn if new_form else study.require_consent)(subject)
    old = open_session(files.file).header
    protocol = read_protocol(study.folder) or StudyProtocol()
    merged = old.conditions | protocol.checked_conditions(conditions or {})
    changes: dict[str, object] = {"conditions": {k: v for k, v in merged.items() if v}}
    if subject != old.subject:
        consent = study.consent(subject)
        form = new_form.strip() if new_form else consent.form if consent else ""
        changes |= {"subject": subject, "consent": form}
    header = old.model_copy(update=changes)
    if header == old and not swap_eyes:
        raise CaptureError(
            f"That would not change {files.name}. Name another subject, other conditions, or "
            "swap its eyes."
        )
    return header


def _stage(
    study: Study,
    files: SessionFiles,
    target: SessionFiles,
    header: Header,
    swap_eyes: bool,
    reason: str,
) -> Record:
    for killed in target.subject_folder.glob(f".{files.name}.*{_STAGING_SUFFIX}"):
        shutil.rmtree(killed)
    staging = Path(mkdtemp(_STAGING_SUFFIX, f".{files.name}.", target.subject_folder))
    try:
        staged = replace(target, subject_folder=staging)
        old = open_session(files.file)
        copy_relabelled(old, staged.file, header, swap_eyes=swap_eyes)
        with suppress(FileNotFoundError):
            shutil.copy(*(each.file.with_suffix(corrections.SUFFIX) for each in (files, staged)))
    except BaseException:
        shutil.rmtree(staging)
        if target != files:
            target.parts.rmdir()
        raise
    entry = _entry(files, target, old, header) | {"swap_eyes": swap_eyes, "reason": reason}
    entry["staging"] = staging.name
    study.ledger.add("reassign", **entry)
    return entry


def _entry(files: SessionFiles, target: SessionFiles, old: Session, header: Header) -> Record:
    return {
        "subject": files.subject,
        "session": files.name,
        "to_subject": target.subject,
        "to_session": target.name,
        "conditions": old.header.conditions,
        "to_conditions": header.conditions,
        "mark": session_mark(old),
    }


def _complete(study: Study, entry: Record) -> SessionFiles:
    """Put the staged copy in place of the old session. Safe to repeat after a crash."""
    old, target = (study.session_named(entry[key]) for key in ("session", "to_session"))
    staged = replace(target, subject_folder=target.subject_folder / entry["staging"])
    if staged.file.exists() or staged.parts.exists():
        kept = staged.file.with_suffix(corrections.SUFFIX)
        delete_session(study, old)
        make_private_folder(target.subject_folder)
        with suppress(FileNotFoundError):
            shutil.copy(kept, target.subject_folder)
        with suppress(FileNotFoundError):
            target.parts.rmdir()  # the empty one that claimed the name
        if staged.file.exists():
            rename(staged.file, target.file)
        else:
            rename(staged.parts, target.parts)
    if target.is_finished:
        record_finished(study, target)
    shutil.rmtree(staged.subject_folder)
    return target
