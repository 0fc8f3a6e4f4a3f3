"""Reading and verifying sessions, finished or not."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import h5py
import numpy as np
from numpy.typing import NDArray

from capture.errors import CaptureError
from capture.plan import Eye, Stop
from capture.session import layout
from capture.session.records import (
    AngleCheck,
    AngleOutcome,
    Header,
    LogEntry,
    Record,
    Summary,
    Take,
)
from rig.camera import CameraRole


@dataclass(frozen=True)
class Session:
    """A session's records at one moment. It holds no pixels and no open file."""

    path: Path
    header: Header
    all_takes: tuple[Take, ...] = ()  # superseded ones too, in the order taken
    log: tuple[LogEntry, ...] = ()
    finished: bool = False

    @cached_property
    def takes(self) -> dict[Stop, Take]:
        """The latest take of each saved stop, in the plan's order."""
        latest = {take.stop: take for take in self.all_takes}
        return {stop: latest[stop] for stop in self.header.plan.stops if stop in latest}

    @cached_property
    def accepted(self) -> dict[int, str]:
        """By take number, the operator's reason for keeping a flagged take."""
        return {each.take: each.text for each in self.log if each.kind == "accepted" and each.take}

    @property
    def notes(self) -> tuple[str, ...]:
        """What the operator wrote down, in order."""
        return tuple(each.text for each in self.log if each.kind == "note")

    @property
    def alignments(self) -> tuple[LogEntry, ...]:
        """Each measurement of the eye's offset from the axis: `eye`, `right_mm`, `forward_mm`."""
        return tuple(each for each in self.log if each.kind == "aligned")

    @cached_property
    def angle_checks(self) -> dict[Eye, AngleCheck]:
        """The latest check of each eye's images against the table."""
        checks = (each for each in self.log if each.kind == "sweep")
        return {each.eye: each.angle_check for each in checks if each.eye}

    @cached_property
    def summary(self) -> Summary:
        """What is missing, flagged or in doubt, and how long the subject sat."""

        def eyes_with(outcome: AngleOutcome) -> dict[Eye, str]:
            checks = self.angle_checks.items()
            return {eye: check.text for eye, check in checks if check.outcome is outcome}

        lit_s = [record.lit_s for record in self.records if record.lit_s is not None]
        return Summary(
            header=self.header,
            finished=self.finished,
            records=len(self.records),
            missing=tuple(stop for stop in self.header.plan.stops if stop not in self.takes),
            flagged=tuple(stop for stop, take in self.takes.items() if self.is_flagged(take)),
            sweep_problems=eyes_with(AngleOutcome.DISAGREES),
            seated_s=max((record.seated_s for record in self.records), default=0.0),
            lit_s=max(lit_s, default=None),
            unchecked=eyes_with(AngleOutcome.UNCHECKED),
            notes=self.notes,
        )

    @property
    def records(self) -> tuple[Take | LogEntry, ...]:
        return (*self.all_takes, *self.log)

    def is_flagged(self, take: Take) -> bool:
        return bool(take.flag) and take.number not in self.accepted

    def usable_frames(self, take: Take, camera: CameraRole) -> list[int]:
        """The frames to enrol: those that passed the gate, and none of a blocked view.

        Where none passed and the operator accepted the take all the same, it is all of them.
        """
        burst = take.bursts.get(camera)
        if burst is None or burst.blocked:
            return []
        passed = [index for index, frame in enumerate(burst.frames) if frame.passed]
        return passed or list(range(len(burst.frames) if take.number in self.accepted else 0))

    def read_frames(
        self, take: Take, camera: CameraRole, indices: Iterable[int] | None = None
    ) -> list[NDArray[np.uint8]]:
        """All of a burst's frames, or those at `indices`, as 8-bit images.

        Raises `DamagedSessionError` if one does not match its checksum.
        """
        chosen = list(range(len(take.bursts[camera].frames)) if indices is None else indices)
        with layout.reading(self.file_of(take)) as file:
            return [_read_frame(file, take, camera, index) for index in chosen]

    def file_of(self, record: Take | LogEntry) -> Path:
        # Asked afresh, since the session may have been finished after it was opened.
        return self.path if self.path.exists() else layout.numbered_part(self.path, record.number)


def open_session(path: Path) -> Session:
    """Read a session's records. `path` is its file or, while unfinished, its folder of parts.

    Raises `CaptureError` if it is missing, private or of a newer format, and
    `DamagedSessionError` if a record cannot be read.
    """
    path = _session_path(path)
    unfinished = None if _is_merged(path) else _open_parts(path)
    # If it was finished meanwhile, some parts may have gone before they were listed.
    return unfinished if unfinished and not path.exists() else open_merged(path)


def _open_parts(path: Path) -> Session:
    with layout.reading(layout.header_part(path)) as file:
        header = layout.read_record(file, Header)
    takes: list[Take] = []
    log: list[LogEntry] = []
    for part in sorted(layout.parts_folder(path).glob("[0-9][0-9][0-9][0-9].h5")):
        with layout.reading(part) as file:
            takes += _read_records(file, "takes", Take)
            log += _read_records(file, "log", LogEntry)
    return Session(path, header, tuple(takes), tuple(log))


def open_merged(path: Path) -> Session:
    with layout.reading(path) as file:
        return Session(
            path,
            layout.read_record(file, Header),
            tuple(_read_records(file, "takes", Take)),
            tuple(_read_records(file, "log", LogEntry)),
            finished=True,
        )


def read_summary(path: Path) -> Summary:
    """The summary of the session at `path`, in one small read if it is finished.

    Raises as `open_session` does.
    """
    path = _session_path(path)
    if not _is_merged(path):
        return open_session(path).summary
    with layout.reading(path) as file:
        summary = layout.read_record(file, Summary, "summary")
    # A crash just after the merge leaves the parts behind, and resuming clears them away.
    return summary.model_copy(update={"finished": not layout.parts_folder(path).exists()})


def verify_session(path: Path) -> list[str]:
    """Check every frame and record against its checksum, and return a sentence for each fault."""
    try:
        return find_damage(open_session(path))
    except CaptureError as error:
        return [str(error)]


def damaged_takes(session: Session) -> list[str]:
    problems = []
    for take in session.all_takes:
        try:
            with layout.reading(session.file_of(take)) as file:
                _check_take(file, take)
        except CaptureError as error:
            problems.append(str(error))
    return problems


def find_damage(session: Session) -> list[str]:
    problems = damaged_takes(session)
    if session.finished:
        with layout.reading(session.path) as file:
            _check_tree(file, session)
    else:
        numbers = {record.number for record in session.records}
        lost = sorted(set(range(1, max(numbers, default=0))) - numbers)
        problems += [f"{layout.numbered_part(session.path, each)} is missing." for each in lost]
    return problems


def _session_path(path: Path) -> Path:
    return path.with_suffix(".h5") if path.suffix == ".parts" else path


def _is_merged(path: Path) -> bool:
    return path.exists() or not layout.header_part(path).exists()


def _read_records[RecordT: Record](
    file: h5py.File, folder: str, kind: type[RecordT]
) -> list[RecordT]:
    names = sorted(file[folder]) if folder in file else []
    return [layout.read_record(file[folder][name], kind) for name in names]


def _read_frame(file: h5py.File, take: Take, camera: CameraRole, index: int) -> NDArray[np.uint8]:
    pixels = file[f"{layout.group_name(take)}/{camera}/pixels"]
    _, height_px, width_px = pixels.shape
    if height_px * width_px * pixels.dtype.itemsize > layout.MAX_FRAME_PIXELS:
        raise ValueError(f"its frames have over {layout.MAX_FRAME_PIXELS:,} pixels")
    if len(pixels) != len(take.bursts[camera].frames):
        raise ValueError(f"the {camera} camera has the wrong number of frames for the {take.stop}")
    frame: NDArray[np.uint8] = pixels[index]
    if layout.sha256(frame) != take.bursts[camera].frames[index].sha256:
        raise ValueError(
            f"frame {index} of the {camera} camera, {take.stop}, does not match its checksum"
        )
    return frame


def _check_take(file: h5py.File, take: Take) -> None:
    group = file[layout.group_name(take)]
    _check_attributes(group, take)
    for camera, burst in take.bursts.items():
        _check_attributes(group[camera], burst)
        for name, column in layout.plain_columns(burst).items():
            if not np.array_equal(group[camera][name], column):
                raise ValueError(f"{group.name}/{camera}/{name} differs from its record")
        for index in range(len(burst.frames)):
            _read_frame(file, take, camera, index)


def _check_tree(file: h5py.File, session: Session) -> None:
    _check_attributes(file, session.header)
    if layout.read_record(file, Summary, "summary") != session.summary:
        raise ValueError("takes or log entries have been removed")
    for stop, take in session.takes.items():
        if file[layout.link_name(stop)] != file[layout.group_name(take)]:
            raise ValueError(f"{layout.link_name(stop)} leads to the wrong take")


def _check_attributes(group: h5py.Group, record: Record) -> None:
    for name, value in layout.plain_attributes(record).items():
        # A record of format 1 lacks the newer fields, and so do its attributes.
        if name in record.model_fields_set and group.attrs[name] != value:
            raise ValueError(f"the attribute {name} of {group.name} differs from its record")
