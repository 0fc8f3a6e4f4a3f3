"""The rig-process commands that take single images."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import typer

from cli.common import inputs
from cli.common.failure import reporting_failures
from cli.common.progress import progress
from cli.process import options


@reporting_failures()
@options.with_method_options()
def compare(
    a: Annotated[Path, typer.Argument(help="The reference image, frontal if possible.")],
    b: Annotated[Path, typer.Argument(help="The probe image.")],
    angle_a: options.Angle = None,
    angle_b: options.Angle = None,
    eye: options.Eye = None,
    *,
    chosen: options.MethodOptions,
    as_json: options.Json = False,
) -> None:
    """Say whether two images show the same eye."""
    method = chosen.method()
    from processing import match

    gallery, probe = (
        inputs.template_of(a, angle_a, eye, method),
        inputs.template_of(b, angle_b, eye, method),
    )
    result = match.compare(gallery, probe, method)
    if as_json:
        angles = {"angle_a_deg": gallery.angle_deg, "angle_b_deg": probe.angle_deg}
        print(json.dumps({**asdict(result), "code": method.code_name, **angles}))
        return
    cause = f" {result.cause[0].upper()}{result.cause[1:]}." if result.cause else ""
    print(
        f"{result.decision.capitalize()}: distance {result.distance:.3f},"
        f" threshold {result.threshold:.3f}.{cause}\n"
        f"Angles {gallery.angle_deg:+.0f}° and {probe.angle_deg:+.0f}°,"
        f" rotation {result.rotation_deg:+.1f}°, {result.shared_bits:,} shared bits,"
        f" {method.code_name} code, frontalizer {result.frontalizer}."
    )


@reporting_failures()
@options.with_method_options(without={"mask_quadrants"})
def inspect(
    image: Annotated[Path, typer.Argument(help="An image of one eye.")],
    out: Annotated[Path, typer.Option(help="Folder for the pictures and figures.")],
    manifest: Annotated[
        Path | None,
        typer.Option(help="A manifest that lists the image: its angle and boundaries are used."),
    ] = None,
    angle: options.Angle = None,
    eye: options.Eye = None,
    *,
    chosen: options.MethodOptions,
    as_json: options.Json = False,
) -> None:
    """Show an image's boundaries, strip, code, quality and gaze."""
    method = chosen.method()
    from processing._support.files import require_apart
    from processing.images import read_image
    from processing.inspection import FILES, row_of_image, write_inspection
    from processing.manifest import read_frame
    from processing.samples import SampleFrame

    require_apart([out / name for name in FILES], [image])
    frame = SampleFrame(read_image(image))
    if manifest:
        row = row_of_image(manifest, image, progress)
        frame, eye = read_frame(manifest.parent, row), eye or row.eye
        angle = row.angle_deg if angle is None else angle
        require_apart([out / name for name in FILES], [manifest.parent / (row.mask or row.path)])
    with inputs.naming(image):
        figures = write_inspection(
            frame.image, out, angle_deg=angle, known=frame.known, eye=eye, method=method
        )
    if as_json:
        print(json.dumps(figures, default=float))
        return
    ellipse = "centre ({cx:.1f}, {cy:.1f}), half axes {rx:.1f} and {ry:.1f}, tilt {tilt_deg:.0f}°"
    gaze = "{estimated_gaze_deg:+.0f}° sideways, {estimated_gaze_up_deg:+.0f}° up"
    lines = {
        "boundaries": figures["boundaries"],
        "pupil": ellipse.format(**figures["pupil"]),
        "iris": ellipse.format(**figures["iris"]),
        "estimated gaze": gaze.format(**figures),
        **{name.replace("_", " "): f"{value:.1f}" for name, value in figures["quality"].items()},
        "problems": "; ".join(figures["problems"]) or "none",
        "frontalizer": figures["frontalizer"],
    }
    for name, text in lines.items():
        print(f"{name.capitalize():<{max(map(len, lines))}}  {text}")
    print(f"Wrote overlay.png, mask.png, strip.png, code.png and inspection.json in {out}")
