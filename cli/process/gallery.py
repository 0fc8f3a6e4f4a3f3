"""The rig-process commands that build and search a gallery."""

import json
from dataclasses import asdict, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from cli.common import inputs, notes
from cli.common.failure import reporting_failures
from cli.common.progress import progress
from cli.process import options
from processing.errors import InputError

if TYPE_CHECKING:
    from processing.gallery import Gallery
    from processing.method import Method
    from processing.samples import Sample

AllAngles = Annotated[
    bool, typer.Option("--all-angles", help="Enrol off-angle views too, not just frontal ones.")
]
Check = Annotated[
    bool,
    typer.Option(help="Leave out unfit images, strangers under an id, and one eye under two ids."),
]


@reporting_failures()
@options.with_method_options(without={"mask_quadrants"})
def enrol(
    data: options.Data,
    out: Annotated[Path, typer.Option(help="The gallery file to create or extend.")],
    all_angles: AllAngles = False,
    check: Check = True,
    *,
    chosen: options.MethodOptions,
    cache: options.Cache = True,
    scheduler: options.Scheduler = None,
) -> None:
    """Add eyes to a stored gallery."""
    method = chosen.method(data)
    from capture.study.products import making
    from processing import enrolment
    from processing._support.files import require_writable
    from processing.gallery import Gallery, ModelStamp
    from processing.match import frontalizer_that_ran

    require_writable(out)
    if out.exists():  # refuse before the long part
        old = Gallery.load(out)
        method = old.method_for(method)
        old.require_model(ModelStamp.of(method))
        del old  # Windows cannot replace a file that is mapped
    samples = _samples_to_enrol(data, method, all_angles=all_angles, cache=cache)
    with making(data, "gallery", out, {sample.subject for sample in samples}, warn=notes.note):
        new = _gallery_of(samples, method, scheduler, judge=check)
        done = enrolment.enrol(out, new, check=check, progress=progress)
    notes.note_left_out(done.left_out)
    if not done.added and not done.already_there:
        raise InputError("Nothing was enrolled. Check the images and their labels.")
    ran = frontalizer_that_ran(method, new.templates.frontalizer_names, searched=False)
    print(
        f"Templates enrolled: {done.added:,}; already there: {done.already_there:,}."
        f" {out} holds {done.size:,}{' (simulated eyes)' if new.simulated else ''}."
        f" Frontalizer {ran}."
    )


@reporting_failures()
def unenrol(
    gallery: Annotated[Path, typer.Argument(help="A gallery file.")],
    subject: Annotated[str, typer.Option(help="The subject to remove.")],
) -> None:
    """Remove a subject from a stored gallery, as after a withdrawal."""
    from processing import enrolment

    print(f"Templates removed from {gallery}: {enrolment.unenrol(gallery, subject.strip())}.")


@reporting_failures()
@options.with_method_options()
def identify(
    probe: Annotated[Path, typer.Argument(help="An image of the eye to look for.")],
    gallery: Annotated[Path, typer.Option(help="A gallery file, study, session or manifest.")],
    angle: options.Angle = None,
    eye: options.Eye = None,
    *,
    chosen: options.MethodOptions,
    cache: options.Cache = True,
    as_json: options.Json = False,
) -> None:
    """Say whose eye an image shows, or "nobody"."""
    method = chosen.method(gallery)
    if (
        (chosen.whole or chosen.frontalize) == "auto"
        and method.model
        and method.model.card.simulated
    ):
        # Nothing marks a single image as simulated, so it counts as real.
        method = replace(method, frontalize="auto", model=None, code=chosen.code)
    from processing.encoding.template_file import is_template_file
    from processing.gallery import Gallery

    if inputs.is_data(gallery) and not is_template_file(gallery):
        template = inputs.template_of(probe, angle, eye, method)
        samples = _samples_to_enrol(gallery, method, all_angles=False, cache=cache)
        enrolled = _gallery_of(samples, method)
    else:
        enrolled = Gallery.load(gallery)
        method = enrolled.method_for(method)
        template = inputs.template_of(probe, angle, eye, method)
    found = enrolled.identify(template, method)
    best = found.match
    for other in found.matches[1:]:
        notes.note(f"It also matches {other.subject}, {other.eye} eye. Check their labels.")
    if found.undecided and not best and not found.cause:
        notes.note(f"Templates too poor to be ruled out: {found.undecided:,}.")
    if as_json:
        answer = {
            "match": best is not None,
            "decision": found.decision,
            "subject": best and best.subject,
            "eye": best and best.eye,
            "distance": found.candidates[0].distance,
            "gallery_size": len(enrolled),
            "simulated": enrolled.simulated,
            "code": method.code_name,
        }
        print(json.dumps(answer | asdict(found)))
        return
    if best:
        print(f"{best.subject}, {best.eye} eye: distance {best.distance:.3f} to {best.name}")
    else:
        print(f"cannot tell: {found.cause}" if found.cause else "nobody")
    print(
        f"Threshold {found.threshold:.3f} for a gallery of {len(enrolled):,}"
        f"{' (simulated eyes)' if enrolled.simulated else ''}, frontalizer {found.frontalizer}."
    )


def _samples_to_enrol(data: Path, method: Method, *, all_angles: bool, cache: bool) -> list[Sample]:
    from processing.enrolment import frontal_where_possible
    from processing.evaluation.boundaries import check_given_boundaries

    samples = inputs.load_data(data, cache=cache)
    chosen = samples if all_angles else frontal_where_possible(samples)
    if passed_over := len(samples) - len(chosen):
        notes.note(f"Using frontal views; off-angle views passed over: {passed_over:,}.")
    check_given_boundaries(chosen, progress)
    notes.note_model_fit(method, chosen, data)
    return chosen


def _gallery_of(
    samples: list[Sample], method: Method, scheduler: str | None = None, *, judge: bool = False
) -> Gallery:
    from processing._support.workers import Workers
    from processing.enrolment import extract_bursts
    from processing.gallery import Gallery

    with progress("Encoding", len(samples)) as advance:
        extraction = extract_bursts(samples, method, advance, Workers(scheduler), judge=judge)
    gallery = Gallery.of(extraction)
    notes.note_left_out((sample.name, reason) for sample, reason in extraction.failures)
    notes.note_left_out(
        (f"frame {place + 1} of {name}", reason)
        for name, frames in extraction.frames_left_out.items()
        for place, reason in frames.items()
    )
    return gallery
