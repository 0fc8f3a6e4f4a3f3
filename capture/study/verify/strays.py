"""Session data in a study's folder, recognised by its content wherever it lies."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from capture.errors import CaptureError
from capture.session import Header, Take, layout
from capture.study.folder import Study
from capture.study.register import retired_sessions, take_mark

HDF5_SIGNATURE = b"\x89HDF\r\n\x1a\n"


@dataclass(frozen=True)
class Piece:
    """A session's file, or one part of an unfinished session, under any name."""

    path: Path
    header: Header | None  # `None` for a part that lies apart from its header

    def marks(self) -> set[str]:
        """The `take_mark` of each of its takes. Any copy shares them, even a relabelled one."""
        try:
            with layout.reading(self.path) as file:
                takes = file["takes"].values() if "takes" in file else ()
                return {take_mark(layout.read_record(group, Take)) for group in takes}
        except CaptureError:
            return set()


def files_in(folder: Path) -> Iterator[Path]:
    """Every file below a folder, hidden ones too, without following links to folders."""
    for parent, _, names in os.walk(folder):
        yield from (Path(parent, name) for name in sorted(names))


def survey(study: Study) -> tuple[list[Piece], list[Piece]]:
    """Every readable piece in the study: those that lie where their header says, and the rest."""
    placed: list[Piece] = []
    strays: list[Piece] = []
    retired = retired_sessions(study.ledger.entries())
    for path in files_in(study.folder):
        if piece := _read_piece(path):
            (placed if _is_in_place(study, piece, retired) else strays).append(piece)
    return placed, strays


def _is_in_place(study: Study, piece: Piece, retired: set[str]) -> bool:
    if piece.header is None or piece.header.simulated != study.simulated:
        return False
    session = piece.path.parent if piece.path.parent.suffix == ".parts" else piece.path
    try:
        files = study.session_named(session.name)
    except CaptureError:
        return False
    is_theirs = files.subject == piece.header.subject and files.name not in retired
    return is_theirs and session in (files.file, files.parts)


def _read_piece(path: Path) -> Piece | None:
    try:
        if not path.is_file():  # such as a pipe, which would never answer
            return None
        with path.open("rb") as file:
            if file.read(len(HDF5_SIGNATURE)) != HDF5_SIGNATURE:
                return None
        with layout.reading(path) as file:
            if "record" in file:
                return Piece(path, layout.read_record(file, Header))
    except CaptureError, OSError:
        return None
    beside = _read_piece(path.with_name("header.h5")) if path.name != "header.h5" else None
    return Piece(path, beside.header if beside else None)
