"""Writing a session, stop by stop. Once a call returns, what it wrote survives any crash."""

import errno
import io
import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

import h5py
import numpy as np
from filelock import FileLock, Timeout

from capture.errors import CaptureError
from capture.session import layout
from capture.session.merge import check_merged, merge
from capture.session.reader import Session, damaged_takes, open_session
from capture.session.records import BurstRecord, FrameRecord, Header, LogEntry, LogKind, Take
from capture.station.burst import Attempt, Burst
from processing._support.files import make_private_folder, write_private

DISK_TIMEOUT_S = 60.0


@contextmanager
def locked_session(path: Path) -> Iterator[None]:
    """Keep other programs from this session. The lock dies with its process."""
    lock = FileLock(path.with_suffix(".lock"), mode=0o600, thread_local=False)
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise CaptureError(f"Another program is writing {path}. Close it first.") from error
    try:
        yield
    finally:
        lock.release()
        if not layout.parts_folder(path).exists():  # nothing is left to race for
            with suppress(FileNotFoundError, PermissionError):
                Path(lock.lock_file).unlink()


class SessionWriter:
    """Holds the session's lock until closed. Any thread may call it."""

    def __init__(self, session: Session, lock: ExitStack) -> None:
        self.session = session
        self._lock = lock
        self._is_open = True
        self._writing = threading.Lock()

    @classmethod
    def create(cls, path: Path, header: Header) -> Self:
        with saving(path), ExitStack() as lock:
            make_private_folder(path.parent)
            lock.enter_context(locked_session(path))
            if layout.has_begun(path):
                raise CaptureError(f"{path} exists, and a session is never overwritten.")
            make_private_folder(layout.parts_folder(path))
            with writing_part(layout.header_part(path)) as file:
                layout.write_record(file, header)
            return cls(Session(path, header), lock.pop_all())

    @classmethod
    def resume(cls, path: Path) -> Self:
        with saving(path), ExitStack() as lock:
            lock.enter_context(locked_session(path))
            session = open_session(path)
            if not layout.parts_folder(path).exists():
                raise CaptureError(f"{path} is finished, so there is nothing to resume.")
            if problems := damaged_takes(session):  # now, while the volunteer is still here
                raise layout.DamagedSessionError("\n".join(problems))
            for draft in list(path.parent.iterdir()):
                if draft.name.startswith(f".{path.name}."):  # a merge that was killed
                    draft.unlink()
            return cls(session, lock.pop_all())

    def save(self, attempt: Attempt, seated_s: float = 0.0, lit_s: float | None = None) -> Take:
        """Add a take, which supersedes any earlier one of that stop."""
        if attempt.stop not in self.session.header.plan.stops:
            raise CaptureError(f"The {attempt.stop} is not in this session's plan.")
        bursts = {camera: _describe(burst) for camera, burst in attempt.bursts.items()}
        with self._turn():
            take = Take(
                number=self._next_number(),
                seated_s=seated_s,
                eye=attempt.stop.eye,
                commanded_deg=attempt.stop.angle_deg,
                reported_deg=attempt.reported_deg,
                settled_s=attempt.settled_s,
                attempt=attempt.number,
                flag=attempt.flag,
                bursts=bursts,
                in_motion=attempt.in_motion,
                lit_s=lit_s,
            )
            with self._adding(take) as group:
                for camera, burst in attempt.bursts.items():
                    _write_burst(group.create_group(camera), burst, bursts[camera])
            self.session = replace(self.session, all_takes=(*self.session.all_takes, take))
        return take

    def log(self, kind: LogKind, text: str = "", *, seated_s: float = 0.0, **details: Any) -> None:
        """Add a log entry. `details` are further fields of `LogEntry`."""
        with self._turn():
            number = self._next_number()
            entry = LogEntry(number=number, seated_s=seated_s, kind=kind, text=text, **details)
            with self._adding(entry):
                pass
            self.session = replace(self.session, log=(*self.session.log, entry))

    def finish(self, register: Callable[[], None] = lambda: None) -> Session:
        """Make the one file, even if stops are missing; then delete the parts and close.

        `register` is called while the parts still exist, so a resume repeats it after a crash.
        """
        path = self.session.path
        with self._turn(), saving(path):
            if path.exists():  # an earlier try got as far as the rename
                check_merged(path, self.session)
            else:
                merge(self.session)
            self.session = replace(self.session, finished=True)
            register()
            shutil.rmtree(layout.parts_folder(path))
        self.close()
        return self.session

    def close(self) -> None:
        """Release the lock. A session for which nobody ever sat down is deleted."""
        with self._lock:
            session = self.session
            kinds = {entry.kind for entry in session.log}
            unused = not session.all_takes and kinds <= {"zeroed", "zero_checked", "note"}
            if unused and self._is_open and not session.finished:
                shutil.rmtree(layout.parts_folder(session.path))
            self._is_open = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def wait_for_disk(self, freed_by_a_write: threading.Lock | threading.Semaphore) -> None:
        if not freed_by_a_write.acquire(timeout=DISK_TIMEOUT_S):
            raise CaptureError(
                f"The disk that holds {self.session.path.parent} has not finished a write in "
                f"{DISK_TIMEOUT_S:g} s. Check the disk, then resume."
            )

    @contextmanager
    def _turn(self) -> Iterator[None]:
        self.wait_for_disk(self._writing)
        try:
            yield
        finally:
            self._writing.release()

    def _next_number(self) -> int:
        return max((record.number for record in self.session.records), default=0) + 1

    @contextmanager
    def _adding(self, record: Take | LogEntry) -> Iterator[h5py.Group]:
        path = self.session.path
        if path.exists():
            raise CaptureError(f"{path} is finished and cannot change. Start a new session.")
        if not self._is_open:
            raise CaptureError(f"{path} is closed. Resume it first.")
        with saving(path), writing_part(layout.numbered_part(path, record.number)) as file:
            group = file.create_group(layout.group_name(record))
            layout.write_record(group, record)
            group.attrs.update(layout.plain_attributes(record))
            yield group


@contextmanager
def writing_part(path: Path) -> Iterator[h5py.File]:
    """Build an HDF5 file in memory, then write it: HDF5 itself crashes on a full disk."""
    image = io.BytesIO()
    with layout.new_file(image) as file:
        yield file
    with image.getbuffer() as content:
        write_private(path, content, durable=True)


@contextmanager
def saving(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            cause = f"The disk that holds {path.parent} is full. Free some space"
        else:
            cause = f"Cannot write to {path.parent}: {error.strerror or error}. Put that right"
        raise CaptureError(f"{cause}, then resume. Every saved stop is safe.") from error


def _describe(burst: Burst) -> BurstRecord:
    return BurstRecord(
        settings=burst.settings,
        blocked=burst.blocked,
        dropped_frames=burst.dropped_frames,
        frames=tuple(
            FrameRecord(
                **{name: getattr(frame, name) for name in layout.TIMING_COLUMNS},
                sha256=layout.sha256(np.ascontiguousarray(frame.pixels)),
                verdict=burst.verdicts[index] if burst.verdicts else None,
                angle_deg=angle.angle_deg,
                angle_uncertainty_deg=angle.uncertainty_deg,
            )
            for index, (frame, angle) in enumerate(zip(burst.frames, burst.angles, strict=True))
        ),
    )


def _write_burst(group: h5py.Group, burst: Burst, record: BurstRecord) -> None:
    group.attrs.update(layout.plain_attributes(record))
    group.update(layout.plain_columns(record))
    shape = (len(burst.frames), *burst.frames[0].pixels.shape)
    pixels = group.create_dataset("pixels", shape, np.uint8)
    for index, frame in enumerate(burst.frames):
        pixels[index] = frame.pixels
