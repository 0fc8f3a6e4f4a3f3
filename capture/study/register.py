"""Which sessions a study should hold, and what each one achieved.

A finished session never changes, so its outcome goes into the ledger once, and listing a study
opens only the unfinished ones.
"""

import hashlib
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from capture.study.folder import SessionFiles, Study
from capture.study.ledger import finished_sessions
from capture.study.records import Record

if TYPE_CHECKING:
    from capture.session import Session, Take


def record_finished(study: Study, files: SessionFiles) -> None:
    """Enter a finished session's checksum and outcome in the ledger. Safe to repeat."""
    from capture.session import open_session

    if files.name in finished_sessions(study.ledger.entries(files.name)):
        return
    study.ledger.add(
        "session",
        subject=files.subject,
        session=files.name,
        bytes=files.file.stat().st_size,
        sha256=file_sha256(files.file),
        mark=session_mark(open_session(files.file)),
        **outcome(files) or {},
    )


def outcome(files: SessionFiles) -> Record | None:
    """Which stops were planned and which are good; `None` if the session never began."""
    # h5py and pydantic take longer to import than a thousand subjects take to list.
    from capture.session import has_begun, read_summary

    if not has_begun(files.file):
        return None
    summary = read_summary(files.file)
    plan, lacking = summary.header.plan, {*summary.missing, *summary.flagged}
    good = [s for s in plan.stops if s not in lacking and s.eye not in summary.sweep_problems]
    return {
        "date": summary.header.started.date().isoformat(),
        "conditions": summary.header.conditions,
        **{
            key: {eye: [stop.angle_deg for stop in stops if stop.eye == eye] for eye in plan.eyes}
            for key, stops in (("planned", plan.stops), ("good", good))
        },
    }


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def take_mark(take: Take) -> str:
    """Identifies a take in any copy of its session, whatever subject and eye that names."""
    checksums = sorted(burst.frames[0].sha256 for burst in take.bursts.values())
    return hashlib.sha256(f"{take.time.timestamp()} {checksums}".encode()).hexdigest()[:24]


def session_mark(session: Session) -> str:
    """The `take_mark` of the session's first take; empty if it has none."""
    return take_mark(session.all_takes[0]) if session.all_takes else ""


def retired_sessions(entries: Iterable[Record]) -> set[str]:
    """The names of the sessions that were discarded, or reassigned to another subject."""
    retired: set[str] = set()
    for entry in entries:
        if entry["event"] == "withdrawal":  # in format 1, a subject who came back began at v001
            retired -= {name for name in retired if name.startswith(f"{entry['subject']}-v")}
        elif (
            entry["event"] in ("discard", "reassign")
            and entry.get("to_session") != entry["session"]
        ):
            retired.add(entry["session"])
    return retired


def interrupted_changes(study: Study) -> list[tuple[Record, str]]:
    """Each discard or reassignment that the ledger has but the files do not, and what to do."""
    entries = study.ledger.entries()
    retired, found = retired_sessions(entries), []
    for entry in entries:
        if entry["event"] not in ("discard", "reassign"):
            continue
        files = study.session_named(entry["session"])
        if (
            "staging" in entry
            and (study.subject_folder(entry["to_subject"]) / entry["staging"]).exists()
        ):
            advice = f"Reassigning {files.name} was interrupted. Repeat that rig-study reassign."
            found.append((entry, advice))
        elif files.name in retired and (files.file.exists() or files.parts.exists()):
            done = "discarded" if entry["event"] == "discard" else "reassigned"
            if entry.get("to_session") != files.name:
                advice = (
                    f"{files.name} was {done}, but is still there. Run rig-study discard on it."
                )
                found.append((entry | {"event": "discard"}, advice))
    return found


def unsettled_sessions(study: Study) -> dict[str, str]:
    """By name, what to do about each session whose files are not as the ledger says."""
    found = {
        name: f"{study.subject_folder(subject) / name}.h5 is missing. Put it back, or if it is "
        "lost, record that with rig-study discard."
        for subject, history in study.ledger.by_subject().items()
        for name in finished_sessions(history)
        if not (study.subject_folder(subject) / f"{name}.h5").exists()
    }
    for entry, advice in interrupted_changes(study):
        found[entry["session"]] = advice
        if entry["event"] == "reassign":
            found[entry["to_session"]] = advice
    return found
