"""rig-capture: take one subject's session at the terminal."""

from enum import StrEnum
from typing import Annotated

import typer

from cli.capture import options
from cli.common.failure import logging_failures, reporting_failures
from cli.common.program import Program

app = Program()


class Eyes(StrEnum):
    LEFT = "left"
    RIGHT = "right"
    BOTH = "both"


@app.command()
@reporting_failures()
@logging_failures()
def capture(
    subject: Annotated[str, typer.Option(metavar="ID", help="A pseudonym, such as s042.")],
    study: options.StudyFolder = None,
    rig: options.Profile = None,
    eye: Annotated[
        Eyes | None, typer.Option(case_sensitive=False, help="Default: both, left first.")
    ] = None,
    consent: Annotated[
        str | None, typer.Option(metavar="FORM", help="Record the signed consent form's reference.")
    ] = None,
    plan: options.PlanName = None,
    condition: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME=VALUE",
            help="A label for the session, such as lens=soft. With a protocol, take only that "
            "condition. Can be repeated.",
        ),
    ] = None,
    note: Annotated[str, typer.Option(metavar="TEXT", help="Keep a remark in the session.")] = "",
    missing: Annotated[
        bool | None,
        typer.Option(
            "--missing/--whole",
            help="Take only what the subject's earlier sessions lack, or the whole plan. "
            "Default: --missing in a study with a protocol, unless --plan is given.",
        ),
    ] = None,
    simulate: options.Simulate = False,
    fast: Annotated[
        bool, typer.Option("--fast", help="With --simulate: do not wait on the wall clock.")
    ] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Go on with the subject's unfinished session.")
    ] = False,
    yes: Annotated[
        bool,
        typer.Option(
            "--yes",
            help="Ask nothing that can be skipped. A real rig still needs an operator for the "
            "empty chair, the zero, each eye and a doubted identity.",
        ),
    ] = False,
    json: Annotated[bool, typer.Option("--json", help="Print one JSON object a line.")] = False,
) -> None:
    """Sweep a subject's eyes, save each stop as it is taken, and compare each angle to frontal."""
    if fast and not simulate:
        raise typer.BadParameter("it goes only with --simulate.", param_hint="--fast")

    from capture.flow.actions import Begin
    from capture.plan import EYES, load_plan
    from capture.study.folder import Study
    from capture.study.labels import parse_labels
    from capture.study.text import subject_id
    from rig.profile import choose_profile

    eyes = None if eye is None else tuple(each for each in EYES if eye in (each, Eyes.BOTH))
    begin = Begin(
        subject_id(subject), eyes=eyes, conditions=parse_labels(condition or []), note=note
    )
    profile, named_plan = choose_profile(rig, simulate=simulate), load_plan(plan) if plan else None
    if resume and study:
        Study.open(study)  # a mistyped path must not become a new study
    opened = Study.for_capture(study, simulated=simulate)
    if consent is not None:
        if (standing := opened.consent(subject)) and standing.form != consent.strip():
            typer.echo(
                f"Warning: {begin.subject} already consented, with {standing.form} on "
                f"{standing.recorded[:10]}. Check the id: is this the same person?",
                err=True,
            )
        opened.record_consent(subject, consent)
    opened.require_consent(subject)

    from capture.connect import make_station
    from capture.flow.request import new_request, resume_request
    from capture.session import open_session
    from capture.study.review.findings import examine
    from cli.capture.output import Output
    from cli.capture.terminal import Terminal

    if resume:
        request = resume_request(opened, begin, named_plan)
    else:
        request = new_request(opened, begin, named_plan, missing)
    output = Output(json=json)
    for warning in request.warnings:
        output.warn(warning)
    if files := request.finished:
        output.finished(open_session(files.file), examine(opened, files))
    else:
        station = make_station(profile, simulate=simulate, fast=fast)
        Terminal(station, opened, request, output, yes=yes).run()
