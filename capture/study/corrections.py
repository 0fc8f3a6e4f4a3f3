"""Boundaries that an operator corrected. They lie beside the session, which never changes."""

from dataclasses import astuple
from pathlib import Path

from capture.errors import CaptureError
from capture.study.records import read_record, write_record
from processing.geometry import Boundaries, Ellipse

SUFFIX = ".boundaries.json"


def frame_key(take_number: int, camera: str, index: int) -> str:
    """By take, so that a retake does not inherit the corrections of what it replaced."""
    return f"{take_number}/{camera}/{index}"


def read_corrections(session_file: Path) -> dict[str, Boundaries]:
    path = session_file.with_suffix(SUFFIX)
    if not path.exists():
        return {}
    try:
        return {
            key: Boundaries(
                Ellipse(*map(float, frame["pupil"])), Ellipse(*map(float, frame["iris"]))
            )
            for key, frame in read_record(path, "frames")["frames"].items()
        }
    except (AttributeError, KeyError, TypeError, ValueError) as error:
        raise CaptureError(f"{path} is damaged ({error}). Restore it from a backup.") from error


def correct(session_file: Path, key: str, boundaries: Boundaries | None) -> None:
    """Store one frame's boundaries; `None` returns it to automatic segmentation."""
    if not session_file.parent.is_dir():
        raise CaptureError(f"{session_file} is no longer in the study.")
    corrections = read_corrections(session_file) | {key: boundaries}
    frames = {
        name: {"pupil": astuple(known.pupil), "iris": astuple(known.iris)}
        for name, known in corrections.items()
        if known
    }
    write_record(session_file.with_suffix(SUFFIX), {"frames": frames})
