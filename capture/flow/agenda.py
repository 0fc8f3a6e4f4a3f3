"""Which sessions a volunteer is to sit through, given the protocol and what the study has."""

from dataclasses import replace

from capture.errors import CaptureError
from capture.flow.actions import Begin
from capture.plan import Plan
from capture.session import Header
from capture.study.folder import SessionFiles, Study
from capture.study.labels import label_text
from capture.study.protocol import StudyProtocol, read_protocol
from capture.study.samples import begun
from capture.study.status import Needed, still_needed


def agenda(study: Study, plan: Plan, begin: Begin) -> list[Needed]:
    """One entry a session, in the order to take them; empty if nothing that was asked is missing.

    Raises `CaptureError` for conditions that the protocol does not allow.
    """
    protocol = read_protocol(study.folder) or StudyProtocol()
    asked = protocol.checked_conditions(begin.conditions)
    if begin.only_missing:
        candidates = still_needed(study, begin.subject, plan)
    else:
        whole = plan.changed(eyes=begin.eyes) if begin.eyes else plan
        candidates = [
            Needed(conditions, whole, label_text(conditions)) for conditions in protocol.conditions
        ]
    sessions = []
    for each in candidates:
        stops = [stop for stop in each.plan.stops if not begin.eyes or stop.eye in begin.eyes]
        if stops and all(each.conditions.get(name, asked[name]) == asked[name] for name in asked):
            is_whole = len(stops) == len(each.plan.stops)
            its_plan = each.plan if is_whole else each.plan.only_stops(stops)
            sessions.append(Needed(each.conditions | asked, its_plan, each.text))
    return sessions


def require_agenda(study: Study, plan: Plan, begin: Begin) -> list[Needed]:
    if not (sessions := agenda(study, plan, begin)):
        raise CaptureError(f"{begin.subject} lacks none of those stops. Take a whole session.")
    return sessions


def after_resuming(study: Study, plan: Plan, header: Header, begin: Begin) -> list[Needed]:
    """The protocol's other conditions, as far as the subject of a resumed session lacks them."""
    protocol = read_protocol(study.folder)
    if not (protocol and protocol.factors):
        return []
    lacking = agenda(study, plan, replace(begin, only_missing=True))
    return [each for each in lacking if not each.conditions.items() <= header.conditions.items()]


def study_plan(study: Study) -> Plan:
    """The plan of a session for which none is named: the protocol's, or else the default."""
    protocol = read_protocol(study.folder)
    return protocol.plan if protocol and protocol.plan else Plan()


def unfinished_sessions(study: Study, subject: str) -> list[SessionFiles]:
    """The subject's sessions that can be resumed, oldest first."""
    return begun(study.unfinished(subject))
