"""What the commands call DATA: a study, a session file, an export or a manifest."""

import os
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from processing._support.workers import Progress, unwatched
from processing.errors import InputError
from processing.samples import CameraChoice, Sample

if TYPE_CHECKING:
    from processing.method import Method

# Studies and manifests are imported where they are met: their libraries are slow to load.

_SESSION_SUFFIXES = {".h5", ".hdf5"}
_MANIFEST_SUFFIXES = {".csv", ".tsv", ".txt", ".xlsm", ".xlsx"}


def is_data(path: Path) -> bool:
    """Whether the path is named like DATA, and not like an image or a gallery."""
    return path.is_dir() or path.suffix.lower() in _SESSION_SUFFIXES | _MANIFEST_SUFFIXES


def load_data(
    data: str | Path,
    *,
    cache: bool = True,
    every_frame: bool = False,
    keep_failed: bool = False,
    camera: CameraChoice | None = None,
    progress: Progress = unwatched,
    note: Callable[[str], object] = lambda text: None,
) -> list[Sample]:
    """The samples of any kind of DATA, with the options of `load_samples` and `load_manifest`.

    The cached templates of rows that a manifest no longer has are deleted. `note` is told when a
    new cache is begun. Raises `InputError` or `CaptureError` if it is unclear, damaged or empty.
    """
    data = Path(data).absolute()  # workers elsewhere have another working folder
    if manifest := _manifest_of(data):
        from processing.manifest import cache_folder, read_rows, sample_names, samples_of

        rows, folder = read_rows(manifest, progress), cache_folder(manifest)
        if folder.exists():
            from processing.cache import prune

            prune(folder, sample_names(rows))
        elif cache and os.access(folder.parent, os.W_OK):
            note(f"Templates will be kept in {folder} (--no-cache keeps none).")
        options = {"cache": cache, "every_frame": every_frame, "keep_failed": keep_failed}
        if samples := samples_of(manifest, rows, camera=camera, **options):
            return samples
        raise InputError(f"{manifest} lists no images of the {camera} camera.")

    from capture.study.folder import Study
    from capture.study.samples import load_samples

    if data.is_dir() and data.suffix != ".parts" and not Study.holding(data):
        raise InputError(
            f"{data} is not a study, and holds no manifest.csv. For a folder of images, write one"
            " with rig-process manifest."
        )
    samples = load_samples(
        data, every_frame=every_frame, keep_failed=keep_failed, camera=camera or "moving"
    )
    return samples if cache else [replace(sample, cache_dir=None) for sample in samples]


def method_named(typed: str, data: Path | None, *, has_segmenter: bool = False) -> Method:
    """As `Method.named`, with the models that a study names if `data` lies in one.

    `auto` takes the study's frontalizer. Any method without a segmenter takes the study's, unless
    the caller `has_segmenter` to put in.
    """
    from processing.method import Method

    method = Method.named(typed)
    if data is None or not is_data(data):
        return method
    from capture.study.folder import Study
    from capture.study.method import frontalizing_method, study_segmenter

    if study := Study.holding(data):
        method = frontalizing_method(study) if typed == "auto" else method
        if not (has_segmenter or method.segmenter):
            method = replace(method, segmenter=study_segmenter(study))
    return method


def distance_cache(data: Path, samples: Sequence[Sample], out: Path) -> Path | None:
    """Where an evaluation of `data` into `out` keeps its distances. None if nothing is cached."""
    if (folder := samples[0].cache_dir) is None:
        return None
    # Distances between a study's subjects belong in no one subject's folder.
    return (folder if _manifest_of(data) else out) / "distances.npz"


def _manifest_of(data: Path) -> Path | None:
    if (data / "manifest.csv").is_file():  # an export
        return data / "manifest.csv"
    return None if data.is_dir() or data.suffix.lower() in _SESSION_SUFFIXES else data
