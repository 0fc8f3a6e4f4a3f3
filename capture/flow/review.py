"""What the operator is told once an eye is swept, before finishing, and once the file is saved."""

from collections.abc import Sequence

from capture.flow import actions as do
from capture.flow.prompt import Choice, Field, Note, Prompt, Tone
from capture.flow.state import OpenSession
from capture.plan import Stop
from capture.study.labels import label_text

LEAVE = Choice("later", "Leave this session for later", do.Leave())

_MOST_LISTED_ANGLES = 12
_REASON = Field("reason", "Reason, for the ledger (no names)")


def after_sweep(current: OpenSession) -> Prompt:
    summary, eye = current.session.summary, current.eye
    flagged = tuple(stop for stop in summary.flagged if stop.eye == eye)
    again = Choice("again", f"Sweep the {eye} eye again", do.SweepAgain(eye))
    if current.next_eye:
        go_on = Choice("next", f"Go on to the {current.next_eye} eye", do.NextEye())
    elif current.has_wrong_label:
        go_on = Choice("finish", "Finish the session…", do.AskToFinish())
    else:
        go_on = Choice("finish", "Finish the session", do.Finish())
    notes, more = _concerns(current), []
    if current.next_eye and current.plan.continuous:
        notes += (("The arm returns to its start when you go on.", "muted"),)
    for other in dict.fromkeys(stop.eye for stop in current.session.takes if stop.eye != eye):
        if current.has_wrong_label or other in summary.sweep_problems:
            more.append(Choice(other, f"Sweep the {other} eye again", do.SweepAgain(other)))
    if current.has_wrong_label:
        more.append(Choice("amend", "Wrong subject id or eyes…", do.AskToAmend()))

    def review(title: str, text: str, tone: Tone, primary: Choice, other: Choice) -> Prompt:
        return Prompt(title, text, primary, (other, *more), notes, tone, "distances")

    if eye in summary.sweep_problems:
        return review("The angles are in doubt", "", "fault", again, go_on)
    if flagged:
        retake = Choice("retake", "Retake the flagged stops", do.Retake(flagged))
        text = f"At {angles_text(flagged)}. You can also accept one, with a reason."
        return review(f"Flagged stops: {len(flagged)}", text, "warning", retake, go_on)
    if any(tone != "muted" for _, tone in notes):
        return review("Check before they leave", "", "warning", go_on, again)
    return review(f"The {eye} eye is done", "", "good", go_on, again)


def confirm_finish(current: OpenSession) -> Prompt:
    missing = current.session.summary.missing
    lacking: list[Note] = [
        (f"Missing, {eye} eye: {angles_text([s for s in missing if s.eye == eye])}.", "warning")
        for eye in dict.fromkeys(stop.eye for stop in missing)
    ]
    amend = "Wrong subject id or eyes…" if current.has_wrong_label else "Correct or delete it…"
    return Prompt(
        f"Finish with {saved_stops(current)}?",
        "A finished session never changes."
        + (" Its missing stops can then only be taken in a new one." if missing else ""),
        Choice("back", "Do not finish yet", do.GoBack()),  # so that a second Enter does no harm
        (
            LEAVE,
            Choice("finish", "Finish it for good", do.Finish()),
            Choice("amend", amend, do.AskToAmend()),
        ),
        (*lacking, *_concerns(current)),
        "warning",
    )


def amend(current: OpenSession, *, needs_consent: bool) -> Prompt:
    who = [Field("subject", "The right subject id")]
    who += [Field("consent_form", "Their consent form, if none is on file")] * needs_consent
    return Prompt(
        f"Correct {current.files.name}",
        "Moving it or swapping its eyes keeps every frame. Deleting cannot be undone.",
        Choice("back", "Keep it as it is", do.GoBack()),
        (
            Choice("move", "Move it to that id", do.Reassign(), (*who, _REASON)),
            Choice("swap", "Swap its left and right eye", do.Reassign(swap_eyes=True), (_REASON,)),
            Choice("delete", "Delete its stops", do.Discard(), (_REASON,)),
        ),
        tone="warning",
    )


def finished(current: OpenSession) -> Prompt:
    is_complete = current.session.summary.complete
    text = f"{current.files.name} has {saved_stops(current)}. "
    primary, others = Choice("done", "Next volunteer", do.Leave()), []
    if current.following:
        conditions = label_text(current.following[0].conditions)
        text += f"The volunteer stays for {conditions}."
        primary = Choice("next", "Go on to the next condition", do.NextCondition())
        others = [Choice("later", "Leave the rest for a recall", do.Leave())]
    else:
        text += "The volunteer may leave." if is_complete else "A recall can take what it lacks."
    tone: Tone = "good" if is_complete else "warning"
    return Prompt(
        "The session is saved", text, primary, tuple(others), _concerns(current), tone, "distances"
    )


def saved_stops(current: OpenSession) -> str:
    return f"{current.session.summary.saved_stops} of {len(current.plan.stops)} stops"


def angles_text(stops: Sequence[Stop]) -> str:
    angles_deg = sorted(stop.angle_deg for stop in stops)
    if len(stops) > _MOST_LISTED_ANGLES:
        return f"{len(stops)} angles from {angles_deg[0]:+g}° to {angles_deg[-1]:+g}°"
    return ", ".join(f"{angle_deg:+g}°" for angle_deg in angles_deg)


def _concerns(current: OpenSession) -> tuple[Note, ...]:
    summary, findings = current.session.summary, current.findings
    notes: list[Note] = [
        (each.text, "fault" if each.is_wrong_label else "warning")
        for each in (findings.concerns if findings else ())
    ]
    notes += [
        (f"{eye.title()} eye: {why}.", "fault") for eye, why in summary.sweep_problems.items()
    ]
    if elsewhere := [stop for stop in summary.flagged if stop.eye != current.eye]:
        notes.append((f"Still flagged: {_stops_text(elsewhere)}.", "warning"))
    if findings and findings.unmatched:
        notes.append((f"Far from frontal: {_stops_text(findings.unmatched)}.", "warning"))
    undecided = findings.undecided if findings else {}
    for cause in dict.fromkeys(undecided.values()):
        stops = _stops_text([stop for stop in undecided if undecided[stop] == cause])
        notes.append((f"Cannot tell whether these match frontal ({stops}): {cause}.", "warning"))
    # With a plan that is too short for the check, the operator was told beforehand.
    tone: Tone = "muted" if current.plan.angle_check_gap else "warning"
    for why in dict.fromkeys(summary.unchecked.values()):
        eyes = " and ".join(eye for eye in summary.unchecked if summary.unchecked[eye] == why)
        notes.append((f"{eyes.capitalize()} eye: {why}.", tone))
    return tuple(notes)


def _stops_text(stops: Sequence[Stop]) -> str:
    eyes = dict.fromkeys(stop.eye for stop in stops)
    return "; ".join(
        f"{eye} eye at {angles_text([stop for stop in stops if stop.eye == eye])}" for eye in eyes
    )
