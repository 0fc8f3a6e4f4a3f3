"""What the study knows of a typed id, and what can be begun or resumed for it."""

from dataclasses import replace

from capture.errors import CaptureError
from capture.flow.actions import Begin, Reopen
from capture.flow.agenda import agenda
from capture.flow.prompt import Choice, Note, Prompt
from capture.plan import Plan
from capture.study.folder import Study
from capture.study.protocol import read_protocol
from capture.study.samples import begun
from capture.study.text import subject_id

_TITLE = "Who is the volunteer?"


def offered_id(study: Study) -> str:
    """The next free id, in a study with a protocol; otherwise empty."""
    protocol = read_protocol(study.folder)
    return study.next_free_id(protocol.id_prefix) if protocol else ""


def needs_consent(study: Study, typed: str) -> bool:
    try:
        return not study.simulated and study.consent(typed) is None
    except CaptureError:
        return True


def subject_prompt(study: Study, plan: Plan, typed: Begin) -> Prompt:
    """The prompt for a partly filled subject form, with only the choices that the study allows."""
    try:
        return _for_valid_id(study, plan, replace(typed, subject=subject_id(typed.subject)))
    except CaptureError as error:
        notes: tuple[Note, ...] = ((str(error), "fault"),) if typed.subject else ()
        return Prompt(_TITLE, notes=notes, form="subject")


def _for_valid_id(study: Study, plan: Plan, whole: Begin) -> Prompt:
    subject = whole.subject
    study.refuse_withdrawn(subject)
    sessions, consent = begun(study.sessions(subject)), study.consent(subject)
    known = f"has been here before (sessions: {len(sessions)})" if sessions else "is new here"
    on_file = f" Consent is on file: {consent.form}." if consent else ""
    notes: list[Note] = [(f"{subject} {known}.{on_file}", "plain")]
    if needs_consent(study, subject) and not whole.consent_form:
        return Prompt(_TITLE, notes=tuple(notes), form="subject")

    choices = [
        Choice("whole", "Start a whole new session" if sessions else "Start the session", whole)
    ]
    recall = replace(whole, only_missing=True)
    if unfinished := [files for files in sessions if not files.is_finished]:
        latest = unfinished[-1]
        choices.insert(0, Choice("resume", f"Resume {latest.name}", Reopen(subject, latest.number)))
    elif sessions and (lacking := agenda(study, plan, recall)):
        notes += [(f"Missing: {each.text}.", "warning") for each in lacking]
        choices.insert(0, Choice("missing", "Take what is missing", recall))
    elif sessions:
        notes.append(("No stop is missing.", "good"))
    if plan.continuous:
        notes.append(("The arm may move to its start when you go on.", "muted"))
    return Prompt(_TITLE, "", choices[0], tuple(choices[1:]), tuple(notes), form="subject")
