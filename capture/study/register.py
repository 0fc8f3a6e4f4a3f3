"""Who is complete and who needs recalling.

A finished session never changes, so its outcome goes into the ledger once, and listing a study
opens only the unfinished ones.
"""

import hashlib
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from capture.errors import CaptureError
from capture.study.folder import Study, Visit
from capture.study.ledger import finished_sessions
from capture.study.records import Record

State = Literal["complete", "recall", "unfinished", "not captured", "damaged"]


@dataclass(frozen=True)
class SubjectStatus:
    subject: str
    state: State
    visits: int
    last_visit: str  # an ISO date, or empty
    detail: str


def record_finished(study: Study, visit: Visit) -> None:
    """Safe to repeat after a crash."""
    if visit.name in finished_sessions(study.ledger.entries(visit.name)):
        return
    study.ledger.add(
        "session",
        subject=visit.subject,
        session=visit.name,
        bytes=visit.file.stat().st_size,
        sha256=file_sha256(visit.file),
        **_outcome(visit) or {},
    )


def file_sha256(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_subjects(study: Study) -> list[SubjectStatus]:
    recorded = {
        subject: finished_sessions(history)
        for subject, history in study.ledger.by_subject().items()
    }
    subjects = {*study.subjects(), *(subject for subject in recorded if recorded[subject])}
    return [_status(study, subject, recorded.get(subject, {})) for subject in sorted(subjects)]


def _status(study: Study, subject: str, recorded: dict[str, Record]) -> SubjectStatus:
    visits = study.visits(subject)
    faults = [f"{name} is missing" for name in sorted(recorded.keys() - {v.name for v in visits})]
    outcomes, unfinished = [], []
    for visit in visits:
        outcome, is_finished = recorded.get(visit.name), visit.is_finished
        try:
            if outcome is None or not is_finished:
                outcome = _outcome(visit)
            elif visit.file.stat().st_size != outcome["bytes"]:
                faults.append(f"{visit.file.name} has changed size")
        except CaptureError as error:
            faults.append(str(error))
        if outcome:
            outcomes.append(outcome)
            unfinished += [] if is_finished else [visit.name]

    planned, good = _angles_by_eye(outcomes, "planned"), _angles_by_eye(outcomes, "good")
    needed = "; ".join(
        _describe(eye, angles - good[eye], angles)
        for eye, angles in planned.items()
        if angles - good[eye]
    )
    state: State
    if faults:
        state, detail = "damaged", "; ".join(faults)
    elif unfinished:
        state, detail = "unfinished", f"resume {unfinished[-1]}" + (needed and f": {needed}")
    elif not outcomes:
        state, detail = "not captured", ""
    elif needed:
        state, detail = "recall", needed
    else:
        state, detail = "complete", f"{min(planned)} eye only" if len(planned) == 1 else ""
    last_visit = max((outcome["date"] for outcome in outcomes), default="")
    return SubjectStatus(subject, state, len(outcomes), last_visit, detail)


def _outcome(visit: Visit) -> Record | None:
    """Which stops were planned and which are good; `None` if the visit never began."""
    # h5py and pydantic take longer to import than a thousand subjects take to list.
    from capture.session import has_begun, read_summary

    if not has_begun(visit.file):
        return None
    summary = read_summary(visit.file)
    plan, lacking = summary.header.plan, {*summary.missing, *summary.flagged}
    good = [s for s in plan.stops if s not in lacking and s.eye not in summary.sweep_problems]
    return {
        "date": summary.header.started.date().isoformat(),
        "planned": dict.fromkeys(plan.eyes, plan.angles_deg),
        "good": {eye: [stop.angle_deg for stop in good if stop.eye == eye] for eye in plan.eyes},
    }


def _angles_by_eye(outcomes: list[Record], key: str) -> dict[str, set[float]]:
    """Over all visits, since a recall need only fill the gaps."""
    angles: dict[str, set[float]] = {}
    for outcome in outcomes:
        for eye, angles_deg in outcome[key].items():
            angles.setdefault(eye, set()).update(angles_deg)
    return angles


def _describe(eye: str, needed: set[float], planned: set[float]) -> str:
    if needed == planned:
        return f"{eye} eye, all angles"
    return f"{eye} eye at {', '.join(f'{angle:+g}°' for angle in sorted(needed))}"
