"""One image's way through the pipeline, written out to be looked at."""

import json
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from processing import pictures
from processing._support.files import write_private
from processing._support.workers import Progress, unwatched
from processing.encoding.normalize import STRIP_COLUMNS
from processing.errors import InputError, ProcessingError
from processing.geometry import Boundaries, Image
from processing.images import write_png
from processing.manifest import locate, read_rows
from processing.manifest.row import ManifestRow
from processing.method import DEFAULT_METHOD, Method
from processing.pipeline import analyse
from processing.quality import assess
from processing.samples import Eye
from processing.segmentation.gaze import estimate_gaze

VERSION = 1
FILES = ("overlay.png", "mask.png", "strip.png", "code.png", "inspection.json")


def write_inspection(
    image: Image,
    out: Path,
    *,
    angle_deg: float | None = None,
    known: Boundaries | None = None,
    eye: Eye | None = None,
    method: Method = DEFAULT_METHOD,
) -> dict[str, Any]:
    """Write the pictures and inspection.json into `out`, and return the latter's content.

    Raises what `analyse` does. `known` boundaries that it refuses are still drawn in overlay.png.
    """
    try:
        analysis = analyse(image, method, angle_deg=angle_deg, known=known, eye=eye)
    except ProcessingError as error:
        if known:
            for name in FILES:  # an earlier image's would pass for this one's
                (out / name).unlink(missing_ok=True)
            write_png(out / "overlay.png", pictures.overlay(image, known))
            error.add_note(f"{out / 'overlay.png'} shows the given boundaries.")
        raise
    found = analysis.segmentation
    quality = assess(image, angle_deg=analysis.angle_deg, known=found)
    gaze = estimate_gaze(found)
    figures = {
        "format_version": VERSION,
        "width_px": image.shape[1],
        "height_px": image.shape[0],
        "boundaries": "given" if known else "found",
        "pupil": asdict(found.pupil),
        "iris": asdict(found.iris),
        "upper_lid": found.upper_lid and asdict(found.upper_lid),
        "lower_lid": found.lower_lid and asdict(found.lower_lid),
        "angle_deg": analysis.angle_deg,
        "estimated_gaze_deg": gaze.right_deg,
        "estimated_gaze_up_deg": gaze.up_deg,
        "other_iris": found.other_iris and asdict(found.other_iris),
        "problems": [str(problem) for problem in quality.problems],
        "quality": asdict(quality.metrics) if quality.metrics else {},
        "code": method.code_name,
        "frontalizer": analysis.template.frontalizer,
        "settings": analysis.template.settings,
    }
    write_png(out / "overlay.png", pictures.overlay(image, found))
    write_png(out / "mask.png", found.mask * np.uint8(255))
    write_png(out / "strip.png", pictures.strip_picture(analysis.strip))
    bits = pictures.code_picture(analysis.template)
    zoom = max(STRIP_COLUMNS // bits.shape[1], 1)  # so that the code lines up with the strip
    write_png(out / "code.png", bits.repeat(zoom, axis=0).repeat(zoom, axis=1))
    write_private(out / "inspection.json", json.dumps(figures, indent=2, default=float).encode())
    return figures


def row_of_image(manifest: Path, image: Path, progress: Progress = unwatched) -> ManifestRow:
    """Raises `InputError` if the manifest does not list the image."""
    for row in read_rows(manifest, progress):
        listed = locate(manifest.parent, row.path)
        if listed.name == image.name and listed.resolve() == image.resolve():
            return row
    raise InputError(f"{manifest} does not list {image}.")
