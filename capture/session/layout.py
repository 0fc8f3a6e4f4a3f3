"""Where a session's pieces lie, on disk and inside HDF5.

A session goes by the path of its finished file, `NAME.h5`. Until then it is the folder
`NAME.parts`, whose small HDF5 files each hold one piece of the same tree.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import h5py
import numpy as np
from numpy.typing import NDArray

from capture.errors import CaptureError
from capture.plan import Stop
from capture.session.records import BurstRecord, LogEntry, Record, Take

FORMAT = "irisrig-session"
FORMAT_VERSION = 2
MAX_RECORD_BYTES = 4_000_000
MAX_FRAME_PIXELS = 40_000_000
TIMING_COLUMNS = ("counter", "camera_time_s", "host_time_s", "exposed_after_s")
ANGLE_COLUMNS = ("angle_deg", "angle_uncertainty_deg")


class DamagedSessionError(CaptureError):
    """A session file cannot be read, or does not match its checksums."""


def parts_folder(session: Path) -> Path:
    return session.with_suffix(".parts")


def header_part(session: Path) -> Path:
    return parts_folder(session) / "header.h5"


def numbered_part(session: Path, number: int) -> Path:
    return parts_folder(session) / f"{number:04d}.h5"


def has_begun(session: Path) -> bool:
    """False for a name that was claimed, but under which not even a header was saved."""
    return session.exists() or header_part(session).exists()


def group_name(record: Take | LogEntry) -> str:
    return f"/{'takes' if isinstance(record, Take) else 'log'}/{record.number:04d}"


def link_name(stop: Stop) -> str:
    return f"/{stop.eye}/{stop.angle_deg:g}"


def sha256(content: bytes | NDArray[np.uint8]) -> str:
    return hashlib.sha256(content if isinstance(content, bytes) else content.data).hexdigest()


def new_file(stream: IO[bytes]) -> h5py.File:
    file = h5py.File(stream, "w")
    file.attrs.update(format=_text(FORMAT), format_version=FORMAT_VERSION)
    return file


@contextmanager
def reading(path: Path) -> Iterator[h5py.File]:
    """Open a session file or a part, and name whatever is wrong with it."""
    try:
        # These files never change, and some backup drives and network shares cannot lock.
        with h5py.File(path, "r", locking=False) as file:
            if file.attrs.get("format") != FORMAT.encode():
                raise DamagedSessionError(f"{path} is an HDF5 file, but not an irisrig session.")
            if (found := file.attrs["format_version"]) > FORMAT_VERSION:
                raise CaptureError(
                    f"{path} has the newer session format {found}, and this irisrig reads up to "
                    f"{FORMAT_VERSION}. Upgrade irisrig."
                )
            yield file
    except FileNotFoundError as error:
        raise CaptureError(f"There is no session file {path}.") from error
    except PermissionError as error:
        raise CaptureError(f"{path} is private to the account that captured it.") from error
    except (KeyError, OSError, RuntimeError, TypeError, ValueError) as error:
        is_part = path.parent.suffix == ".parts" and path.stem.isdigit()
        advice = ", or move it away and resume, which takes its stop again" if is_part else ""
        raise DamagedSessionError(
            f"{path} is damaged, or is not a session: {error}. Restore it from a backup{advice}."
        ) from error


def write_record(group: h5py.Group, record: Record, name: str = "record") -> None:
    content = record.model_dump_json()
    group.create_dataset(name, data=_text(content)).attrs["sha256"] = _text(
        sha256(content.encode())
    )


def read_record[RecordT: Record](
    group: h5py.Group, kind: type[RecordT], name: str = "record"
) -> RecordT:
    dataset = group[name]
    if dataset.nbytes > MAX_RECORD_BYTES:
        raise ValueError(f"{dataset.name} is over {MAX_RECORD_BYTES:,} bytes")
    content = bytes(dataset[()])
    if sha256(content).encode() != dataset.attrs["sha256"]:
        raise ValueError(f"{dataset.name} does not match its checksum")
    return kind.model_validate_json(content)


def plain_attributes(record: Record) -> dict[str, Any]:
    """A record's simple values, repeated as attributes for readers without a JSON parser."""
    return {
        name: _text(value) if isinstance(value, str) else value
        for name, value in record.model_dump(mode="json").items()
        if isinstance(value, str | int | float)
    }


def plain_columns(burst: BurstRecord) -> dict[str, list[float]]:
    """The frames' numbers, repeated as datasets. Format 1 has no angles."""
    names = TIMING_COLUMNS + (() if burst.frames[0].angle_deg is None else ANGLE_COLUMNS)
    return {name: [getattr(frame, name) for frame in burst.frames] for name in names}


def _text(value: str) -> NDArray[np.bytes_]:
    # Fixed length: HDF5 keeps variable-length text in a heap, and can hang on a damaged one.
    encoded = value.encode()
    return np.array(encoded, dtype=h5py.string_dtype("utf-8", max(len(encoded), 1)))
