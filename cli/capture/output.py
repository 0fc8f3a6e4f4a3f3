"""What rig-capture prints: lines for a person, or one JSON object a line for a program."""

import json
import sys
import threading
import time

from capture.flow.state import Snapshot, State
from capture.plan import Eye, Stop
from capture.session import Session, Take
from capture.study.folder import Study
from capture.study.labels import label_text
from capture.study.review.findings import Findings
from capture.sweep.events import Event, ReopeningCameras, Retaking, StopSaved, SweepChecked


class Output:
    def __init__(self, *, json: bool) -> None:
        self._json = json
        self._printing = threading.Lock()
        self._stops = 0
        self._missing: set[Stop] = set()
        self._last_saved: tuple[Take, float] | None = None
        self._stop_durations_s: list[float] = []

    def tell(self, event: str, text: str, **fields: object) -> None:
        with self._printing:
            print(json.dumps({"event": event, **fields}) if self._json else text, flush=True)

    def warn(self, message: str, kind: str | None = None) -> None:
        print(f"Warning: {message}", file=sys.stderr)
        if self._json:
            self.tell("warning", "", message=message, **{"kind": kind} if kind else {})

    def started(self, study: Study, session: Session) -> None:
        self._stops, self._missing = len(session.header.plan.stops), set(session.summary.missing)
        saved, conditions = len(session.takes), session.header.conditions
        self._last_saved = None
        self.tell(
            "session_started",
            f"{study.kind.capitalize()} study {study.folder}\n"
            f"Session {session.path.stem}: {self._stops} stops"
            + (f", {saved} saved already" if saved else "")
            + (f", {label_text(conditions)}" if conditions else ""),
            study=str(study.folder),
            path=str(session.path),
            subject=session.header.subject,
            simulated=session.header.simulated,
            stops=self._stops,
            saved_stops=saved,
            conditions=conditions,
        )

    def passed_over(self, snapshot: Snapshot) -> None:
        """What the operator should know of a step that was taken without asking."""
        if (current := snapshot.current) is None:
            return
        if snapshot.state is State.SEAT:
            eye = current.eye.upper()
            print(f"Seat the volunteer with the {eye} eye on the axis.", file=sys.stderr)
            if (gap := current.plan.angle_check_gap) and not current.session.takes:
                print(gap, file=sys.stderr)
        elif snapshot.state is State.CONDITION and current.instruction:
            print(current.instruction, file=sys.stderr)
        elif snapshot.state is State.FACTS:
            names = ", ".join(fact.name for fact in current.facts_to_ask)
            print(f"Not recorded yet: {names}. Use rig-study describe.", file=sys.stderr)
        elif snapshot.state is State.CHECK_ZERO and current.zero_check:
            self.warn(f"The cameras did not confirm the zero. {current.zero_check.cause}")
        elif snapshot.state is State.REVIEW and not (current.next_eye or current.following):
            print("The volunteer may sit back.", file=sys.stderr)

    def on_event(self, event: Event) -> None:
        match event:
            case StopSaved(take=take):
                self._saved(take)
            case Retaking(stop=stop, reason=reason):
                self.tell("retaking", f"Retaking the {stop}: {reason}", **_at(stop), reason=reason)
            case ReopeningCameras(reason):
                self.tell("reopening_cameras", f"Reopening the cameras. {reason}", reason=reason)
            case SweepChecked(eye=eye, check=check):
                if problem := check.problem:
                    self.warn(f"The {eye} eye's images disagree with the table: {problem}")
                if self._json:
                    self.tell(
                        "sweep_checked", "", eye=eye, problem=problem or None, outcome=check.outcome
                    )

    def finished(self, session: Session, findings: Findings) -> None:
        summary = session.summary
        lamp_s = summary.seated_s if summary.lit_s is None else summary.lit_s
        kind = "simulated " if session.header.simulated else ""
        lines = [
            f"The {kind}session is finished and verified: {session.path}",
            f"Time under the lamp: {lamp_s:.0f} s",
            *(f"Flagged: {stop}: {session.takes[stop].flag}" for stop in summary.flagged),
            *(f"Flagged: the {e} eye's sweep: {why}." for e, why in summary.sweep_problems.items()),
            *(f"{eye.title()} eye: {why}." for eye, why in summary.unchecked.items()),
        ]
        self.tell(
            "session_finished",
            "\n".join(lines),
            path=str(session.path),
            simulated=session.header.simulated,
            complete=summary.complete,
            flagged=[_at(stop) for stop in summary.flagged],
            sweep_problems=summary.sweep_problems,
            unchecked=summary.unchecked,
            seated_s=round(summary.seated_s, 1),
            lit_s=summary.lit_s and round(summary.lit_s, 1),
        )
        self._findings(findings, simulated=session.header.simulated)

    def _findings(self, findings: Findings, *, simulated: bool) -> None:
        for eye, distances in findings.distances.items():
            rows = [
                {
                    "angle_deg": _plain(angle_deg),
                    "distance": distance,
                    "cannot_tell": findings.undecided.get(Stop(eye, angle_deg)),
                }
                for angle_deg, distance in sorted(distances.items())
            ]
            self.tell(
                "distances",
                "\n".join(distance_lines(findings, eye, simulated)),
                eye=eye,
                simulated=simulated,
                frontalizer=findings.frontalizer,
                threshold=findings.threshold,
                distances=rows,
            )
        for concern in findings.concerns:
            self.warn(concern.text, concern.kind)

    def _saved(self, take: Take) -> None:
        self._missing.discard(take.stop)
        saved, width = self._stops - len(self._missing), max(len(str(self._stops)), 2)
        sharpness = {camera: burst.sharpness for camera, burst in take.bursts.items()}
        shown = (f"{c} {'blocked' if s is None else f'{s:7.0f}'}" for c, s in sharpness.items())
        self.tell(
            "stop_saved",
            f"[{saved:{width}}/{self._stops}] {take.eye:5} "
            f"{take.commanded_deg:+4g}° saved   sharpness: {'  '.join(shown)}"
            + (f"   FLAGGED: {take.flag}" if take.flag else self._time_left(take)),
            **_at(take.stop),
            reported_deg=take.reported_deg,
            sharpness=sharpness,
            flag=take.flag or None,
        )

    def _time_left(self, take: Take) -> str:
        now_s = time.perf_counter()
        if self._last_saved and self._last_saved[0].eye == take.eye:
            self._stop_durations_s.append(now_s - self._last_saved[1])
        self._last_saved = take, now_s
        if not (self._stop_durations_s and self._missing):
            return ""
        mean_s = sum(self._stop_durations_s) / len(self._stop_durations_s)
        return f"   about {mean_s * len(self._missing):.0f} s left"


def distance_lines(findings: Findings, eye: Eye, simulated: bool) -> list[str]:
    angles_deg = sorted(findings.distances.get(eye, {}))
    return [
        f"Distance to frontal, {'simulated ' * simulated}{eye} eye (frontalizer: "
        f"{findings.frontalizer}; a match is at most {findings.threshold:.3f})",
        *(f"  {deg:+5g}°  {_decision(findings, Stop(eye, deg))}" for deg in angles_deg),
    ]


def _decision(findings: Findings, stop: Stop) -> str:
    distance = findings.distances[stop.eye][stop.angle_deg]
    if cause := findings.undecided.get(stop):
        return f"{'' if distance is None else f'{distance:.3f}  '}cannot tell: {cause}"
    if distance is None:
        return "none: it needs usable frames at this angle and at 0°"
    return f"{distance:.3f}  {'match' if distance <= findings.threshold else 'no match'}"


def _at(stop: Stop) -> dict[str, object]:
    return {"eye": stop.eye, "angle_deg": _plain(stop.angle_deg)}


def _plain(angle_deg: float) -> float:
    return int(angle_deg) if angle_deg == int(angle_deg) else angle_deg
