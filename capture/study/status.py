"""Who is complete, what each recall has to take, and how much disk the rest will need."""

import shutil
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from capture.errors import CaptureError
from capture.study.folder import Study
from capture.study.labels import folded, label_text, missing_facts
from capture.study.ledger import finished_sessions
from capture.study.protocol import StudyProtocol, read_protocol
from capture.study.records import Record
from capture.study.register import interrupted_changes, outcome
from capture.study.text import subject_id

if TYPE_CHECKING:
    from capture.plan import Plan
    from capture.session import Header

State = Literal["complete", "needs facts", "recall", "unfinished", "not captured", "damaged"]
_Angles = dict[str, set[float]]  # by eye


@dataclass(frozen=True)
class SubjectStatus:
    subject: str
    state: State
    sessions: int
    last_session: str  # an ISO date, or empty
    detail: str
    stops_needed: int


@dataclass(frozen=True)
class Needed:
    """A session that a subject still has to sit through."""

    conditions: dict[str, str]
    plan: Plan  # of just the stops that are lacking
    text: str  # such as "lens=soft: right eye at +50°"


@dataclass(frozen=True)
class _Gap:
    conditions: dict[str, str]
    wanted: _Angles
    lacking: _Angles

    def __str__(self) -> str:
        if self.conditions and self.lacking == self.wanted:
            return f"{label_text(self.conditions)}: all stops"
        eyes = (
            f"{eye} eye, all angles"
            if angles == self.wanted[eye]
            else f"{eye} eye at {', '.join(f'{angle:+g}°' for angle in sorted(angles))}"
            for eye, angles in self.lacking.items()
        )
        return f"{label_text(self.conditions)}: " * bool(self.conditions) + "; ".join(eyes)


def list_subjects(study: Study) -> list[SubjectStatus]:
    """Everyone in the study, judged by its protocol or else by their own sessions' plans."""
    protocol, histories = read_protocol(study.folder), study.ledger.by_subject()
    subjects = {
        *study.subjects(),
        *(each for each in histories if finished_sessions(histories[each])),
    }
    faults: dict[str, list[str]] = {}
    for entry, advice in interrupted_changes(study):
        faults.setdefault(entry["subject"], []).append(advice)
    for subject in study.withdrawn().keys() & subjects:
        faults[subject] = ["withdrew, but their folder remains: withdraw them again"]
    return [
        _status(study, subject, protocol, histories.get(subject, []), faults.get(subject, []))
        for subject in sorted(subjects)
    ]


def still_needed(study: Study, subject: str, plan: Plan | None = None) -> list[Needed]:
    """The sessions that would complete a subject, in the order to take them; none if complete.

    A new subject needs everything: the protocol's plan or else `plan`, under each condition.
    Without a protocol's plan, a recall takes its settings from the subject's last session.
    """
    from capture.plan import Plan

    subject, protocol = subject_id(subject), read_protocol(study.folder) or StudyProtocol()
    outcomes, _, _ = _outcomes(study, subject, study.ledger.by_subject().get(subject, []))
    last = _last_header(study, [subject])
    base = protocol.plan or (last.plan if last else plan or Plan())
    needed = []
    for gap in _gaps(outcomes, protocol, _angles_of(base)):
        angles_deg = {angle for angles in gap.lacking.values() for angle in angles}
        if not angles_deg <= set(base.angles_deg):
            base = base.changed(angles_deg=sorted({*angles_deg, *base.angles_deg}))
        whole = base.changed(eyes=list(dict.fromkeys([*base.eyes, *gap.lacking])), only=[])
        stops = [s for s in whole.stops if s.angle_deg in gap.lacking.get(s.eye, ())]
        needed.append(Needed(gap.conditions, whole.only_stops(stops), str(gap)))
    return needed


def tally(study: Study, subjects: list[SubjectStatus]) -> str:
    """Such as `Subjects: 3 (2 complete, 1 recall). Withdrawn: s004.`"""
    counts = [f"{count} {state}" for state, count in Counter(s.state for s in subjects).items()]
    text = f"Subjects: {len(subjects)}" + (f" ({', '.join(counts)})." if counts else ".")
    gone = sorted(study.withdrawn())
    return f"{text} Withdrawn: {', '.join(gone)}." if gone else text


def outlook(study: Study, subjects: list[SubjectStatus]) -> str:
    """How far the study is from its protocol's end, and the disk that takes; empty without one."""
    protocol = read_protocol(study.folder)
    if protocol is None:
        return ""
    from capture.plan import Plan
    from rig.profile import SIMULATED_PROFILE

    last = _last_header(study, [each.subject for each in subjects])
    plan = protocol.plan or (last.plan if last else Plan())
    # Until a session shows the rig's cameras, those of the default rig stand in.
    cameras = (last.rig_profile if last else SIMULATED_PROFILE.model_dump())["cameras"]
    used = [camera for role, camera in cameras.items() if camera and role in plan.cameras]
    stop_bytes = plan.frames * sum(each["width_px"] * each["height_px"] for each in used)
    to_find = max((protocol.subjects or 0) - len(subjects), 0)
    unbegun = to_find + sum(each.state == "not captured" for each in subjects)
    stops = sum(each.stops_needed for each in subjects if each.state != "not captured")
    stops += unbegun * len(protocol.conditions) * len(plan.stops)
    complete = sum(each.state == "complete" for each in subjects)
    text = f"Protocol: {complete} of {protocol.subjects or len(subjects)} subjects complete"
    text += f", {to_find} still to recruit." if to_find else "."
    if stops:
        # Finishing a session holds it twice for a moment.
        needed, free = (stops + len(plan.stops)) * stop_bytes, shutil.disk_usage(study.folder).free
        text += f" The rest needs {_size(needed)} of disk, and {'only ' * (free < needed)}"
        text += f"{_size(free)} is free."
    return text


def _size(size_bytes: int) -> str:
    return f"{size_bytes / 1e9:,.1f} GB" if size_bytes >= 1e9 else f"{size_bytes / 1e6:,.0f} MB"


def _last_header(study: Study, subjects: list[str]) -> Header | None:
    from capture.session import read_summary

    for subject in reversed(subjects):
        for files in reversed(study.sessions(subject)):
            with suppress(CaptureError):
                return read_summary(files.file).header
    return None


def _outcomes(
    study: Study, subject: str, history: list[Record]
) -> tuple[list[Record], list[str], list[str]]:
    """The outcomes of the subject's readable sessions, the unfinished ones' names, and faults."""
    recorded, sessions = finished_sessions(history), study.sessions(subject)
    faults = [f"{name} is missing" for name in sorted(recorded.keys() - {s.name for s in sessions})]
    outcomes, unfinished = [], []
    for files in sessions:
        found, is_finished = recorded.get(files.name), files.is_finished
        try:
            if found is None or not is_finished:
                found = outcome(files)
            elif files.file.stat().st_size != found["bytes"]:
                faults.append(f"{files.file.name} has changed size")
        except CaptureError as error:
            faults.append(str(error))
        if found:
            outcomes.append(found)
            unfinished += [] if is_finished else [files.name]
    return outcomes, unfinished, faults


def _status(
    study: Study,
    subject: str,
    protocol: StudyProtocol | None,
    history: list[Record],
    known_faults: list[str],
) -> SubjectStatus:
    outcomes, unfinished, faults = _outcomes(study, subject, history)
    faults, facts = [*known_faults, *faults], ""
    try:
        if protocol and (lacking := missing_facts(study, subject, protocol)):
            facts = f"record {', '.join(fact.name for fact in lacking)}"
    except CaptureError as error:
        faults.append(str(error))
    gaps = _gaps(outcomes, protocol or StudyProtocol(), {})
    needed = "; ".join(filter(None, [*map(str, gaps), facts]))
    state: State
    if faults:
        state, detail = "damaged", "; ".join(faults)
    elif unfinished:
        state, detail = "unfinished", f"resume {unfinished[-1]}" + (needed and f": {needed}")
    elif not outcomes:
        state, detail = "not captured", facts
    elif needed:
        state, detail = "recall" if gaps else "needs facts", needed
    else:
        eyes = _joined(outcomes, "planned")
        state, detail = (
            "complete",
            f"{min(eyes)} eye only" if len(eyes) == 1 and not (protocol and protocol.plan) else "",
        )
    last = max((each["date"] for each in outcomes), default="")
    stops = sum(len(angles) for gap in gaps for angles in gap.lacking.values())
    return SubjectStatus(subject, state, len(outcomes), last, detail, stops)


def _gaps(outcomes: list[Record], protocol: StudyProtocol, at_first: _Angles) -> list[_Gap]:
    """By condition, the stops that no session has a good take of.

    `at_first` is what is wanted if neither the protocol nor an earlier session has a plan.
    """
    fixed = _angles_of(protocol.plan) if protocol.plan else None
    if protocol.factors or fixed or not outcomes:
        wanted = fixed or _joined(outcomes, "planned") or at_first
        groups = [
            (each, wanted, [o for o in outcomes if folded(each) <= folded(o.get("conditions", {}))])
            for each in protocol.conditions
        ]
    else:
        alike: dict[frozenset[tuple[str, str]], list[Record]] = {}
        for each in outcomes:
            alike.setdefault(folded(each.get("conditions", {})), []).append(each)
        groups = [(g[0].get("conditions", {}), _joined(g, "planned"), g) for g in alike.values()]
    gaps = []
    for conditions, wanted, group in groups:
        good = _joined(group, "good")
        lacking = {eye: angles - good.get(eye, set()) for eye, angles in wanted.items()}
        if lacking := {eye: angles for eye, angles in lacking.items() if angles}:
            gaps.append(_Gap(conditions, wanted, lacking))
    return gaps


def _angles_of(plan: Plan) -> _Angles:
    return {eye: {stop.angle_deg for stop in plan.stops_of(eye)} for eye in plan.eyes}


def _joined(outcomes: list[Record], key: str) -> _Angles:
    angles: _Angles = {}
    for each in outcomes:
        for eye, angles_deg in each[key].items():
            angles.setdefault(eye, set()).update(angles_deg)
    return angles
