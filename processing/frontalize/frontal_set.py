"""Write a data set as frontal pictures with a manifest, for any matcher to read."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import numpy as np

from processing._support.files import make_private_folder
from processing._support.workers import LOCAL, Advance, Workers, ignore
from processing.encoding.codes import CODES
from processing.encoding.prepare import prepare
from processing.errors import InputError, ProcessingError, UnusableImageError
from processing.frontalize.correction import Correction
from processing.frontalize.picture import FrontalPicture, frontal_picture
from processing.geometry import Boundaries, Image
from processing.images import write_png
from processing.manifest.row import ManifestRow, write_manifest
from processing.samples import Sample
from processing.segmentation import Segmentation, segment

MANIFEST = "manifest.csv"
_MASKS = "frontal-masks"

Outline = Callable[[Image, Boundaries | None], Segmentation]  # as `segment`, with any segmenter


def write_frontal_set(
    samples: Sequence[Sample],
    folder: Path,
    correction: Correction | None = None,
    advance: Advance = ignore,
    workers: Workers = LOCAL,
    outline: Outline = segment,
) -> tuple[list[ManifestRow], list[tuple[str, str]]]:
    """Write a picture and a mask for each sample, and `manifest.csv`.

    Returns the manifest's rows, and the name of each sample that was left out with the reason.
    Raises `InputError` if `folder` holds other files, or if no sample shows an eye.
    """
    if folder.is_dir() and any(folder.iterdir()) and not (folder / _MASKS).is_dir():
        raise InputError(f"{folder} holds other files. Name a new or an empty folder with --out.")
    make_private_folder(folder / _MASKS)
    jobs = list(zip(samples, _file_names(samples), strict=True))
    made = workers.each(partial(_written, folder.absolute(), correction, outline), jobs, advance)
    rows = [row for row in made if isinstance(row, ManifestRow)]
    left_out = [(s.name, why) for s, why in zip(samples, made, strict=True) if isinstance(why, str)]
    if not rows:
        raise InputError("No image could be used. {}: {}".format(*left_out[0]))
    write_manifest(folder / MANIFEST, rows)
    return rows, left_out


def picture_of(
    sample: Sample, correction: Correction | None = None, outline: Outline = segment
) -> FrontalPicture:
    """Of the sample's clearest frame. Raises `UnusableImageError` if none shows an eye."""
    # Flicker bands can be told from iris only while they are straight, so they go first.
    ready = prepare(*clearest_frame(sample, outline), CODES["default"])
    return frontal_picture(
        ready.image, ready.segmentation, sample.angle_deg, sample.eye, correction
    )


def clearest_frame(sample: Sample, outline: Outline = segment) -> tuple[Image, Segmentation]:
    """The frame that shows the most iris. Raises `UnusableImageError` if none shows an eye."""
    usable, refusal = [], UnusableImageError("there are no frames")
    for frame in sample.load():
        try:
            usable.append((frame.image, outline(frame.image, frame.known)))
        except UnusableImageError as error:
            refusal = error
    if not usable:
        raise refusal
    return max(usable, key=lambda each: each[1].visible_share)


def remove_earlier_pictures(folder: Path, keep: Sequence[ManifestRow]) -> None:
    """An earlier run's pictures may show people who have since withdrawn."""
    kept = {row.path.casefold() for row in keep}  # a file system may keep a name's earlier case
    for mask in (folder / _MASKS).glob("*_frontal*.png"):
        if mask.name.casefold() not in kept:
            (folder / mask.name).unlink(missing_ok=True)
            mask.unlink()


def _file_names(samples: Sequence[Sample]) -> list[str]:
    """Plain names that differ even where a file system ignores case."""
    used: Counter[str] = Counter()
    names = []
    for sample in samples:
        stem = re.sub(r"[^\w+-]+", "_", re.sub(r"\.[a-zA-Z]{3,4}$", "", sample.name))
        stem = stem[-80:].lstrip("_+-")
        used[stem.casefold()] += 1
        count = used[stem.casefold()]
        names.append(f"{stem}_frontal{count if count > 1 else ''}.png")
    return names


def _written(
    folder: Path, correction: Correction | None, outline: Outline, job: tuple[Sample, str]
) -> ManifestRow | str:
    sample, name = job
    try:
        picture = picture_of(sample, correction, outline)
    except (OSError, ProcessingError) as error:
        return str(error)
    write_png(folder / name, picture.image)
    write_png(folder / _MASKS / name, picture.mask * np.uint8(255))
    origin = {"source_deg": f"{round(picture.source_deg, 1):g}", "source": sample.name}
    # Without the table's angle, all the stops of a session would now pass for one burst.
    stop_deg = sample.angle_deg if sample.table_deg is None else sample.table_deg
    return ManifestRow(
        path=name,
        subject=sample.subject,
        eye=sample.eye,
        angle_deg=0,
        camera="fixed" if sample.camera == "fixed" else None,
        session=sample.session,
        table_deg=stop_deg if sample.session else None,
        burst_name=sample.burst_name,
        simulated=sample.simulated or None,
        pupil=picture.pupil,
        iris=picture.iris,
        mask=f"{_MASKS}/{name}",
        labels={**sample.labels, **origin, "frontalizer": picture.frontalizer},
    )
