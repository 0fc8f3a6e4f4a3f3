"""From what a command line asks for to the actions that open that session."""

from dataclasses import dataclass, replace

from capture.errors import CaptureError
from capture.flow.actions import Action, AddNote, Begin, Reopen
from capture.flow.agenda import agenda, require_agenda, study_plan, unfinished_sessions
from capture.plan import Plan
from capture.session import Header, read_summary
from capture.study.folder import SessionFiles, Study
from capture.study.labels import folded, label_text
from capture.study.protocol import read_protocol


@dataclass(frozen=True)
class Request:
    plan: Plan
    actions: tuple[Action, ...]
    warnings: tuple[str, ...] = ()
    saved_stops: int = 0
    needs_rig: bool = True  # false if only the merge is left
    finished: SessionFiles | None = None  # there is nothing to do but to report on this one


def new_request(
    study: Study, begin: Begin, plan: Plan | None, only_missing: bool | None
) -> Request:
    """The request for a new session. With a protocol it defaults to what the subject lacks."""
    warnings = [
        f"{files.name} stays unfinished; --resume would go on with it."
        for files in unfinished_sessions(study, begin.subject)
    ]
    if only_missing is None and plan is None and read_protocol(study.folder):
        only_missing = bool(agenda(study, study_plan(study), replace(begin, only_missing=True)))
        if not only_missing:
            warnings.append(f"{begin.subject} lacks none of this, so all of it is taken again.")
    begin, plan = replace(begin, only_missing=bool(only_missing)), plan or study_plan(study)
    first = require_agenda(study, plan, begin)[0]
    # The disk need only have room for the first session's stops.
    return Request(plan, (begin,), tuple(warnings), len(plan.stops) - len(first.plan.stops))


def resume_request(study: Study, begin: Begin, plan: Plan | None) -> Request:
    """The request to resume the latest unfinished session. Raises `CaptureError` if none."""
    if unfinished := unfinished_sessions(study, begin.subject):
        summary = read_summary(unfinished[-1].file)
        _require_resumable_as_asked(summary.header, plan, begin)
        actions: list[Action] = [Reopen(begin.subject, unfinished[-1].number, begin)]
        if begin.note and begin.note.strip() not in summary.notes:
            actions.append(AddNote(begin.note))
        return Request(
            summary.header.plan, tuple(actions), (), summary.saved_stops, bool(summary.missing)
        )
    sessions = study.sessions(begin.subject)
    if not (sessions and sessions[-1].is_finished):
        raise CaptureError(
            f"{begin.subject} has no session to resume in {study.folder}. Check --subject and "
            "--study, or leave out --resume to begin one."
        )
    warning = f"There is nothing to resume: {sessions[-1].name} is finished."
    if read_protocol(study.folder) and agenda(study, Plan(), replace(begin, only_missing=True)):
        warning += " Leave out --resume to take what the protocol still asks for."
    return Request(Plan(), (), (warning,), finished=sessions[-1])


def _require_resumable_as_asked(header: Header, plan: Plan | None, begin: Begin) -> None:
    """Refuse to resume a session with a plan, eyes or conditions that are not its own."""
    own = header.plan
    if begin.eyes and not set(own.eyes) <= set(begin.eyes):
        plan = own.changed(eyes=begin.eyes, only=[])
    elif plan and set(own.stops) <= set(plan.stops) and set(own.cameras) <= set(plan.cameras):
        # A recall, a single eye or a rig with one camera takes only a part of the plan.
        plan = plan.changed(**own.model_dump(include={"eyes", "angles_deg", "only", "cameras"}))
    if plan and plan != own:
        raise CaptureError(
            f"The unfinished session has another plan (eyes: {', '.join(own.eyes)}). Resume "
            "without --eye and --plan."
        )
    if not folded(begin.conditions) <= folded(header.conditions):
        conditions = label_text(header.conditions) or "none"
        raise CaptureError(
            f"The unfinished session has other conditions ({conditions}). Resume without "
            "--condition."
        )
