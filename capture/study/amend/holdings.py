"""Which files in a study hold one person's data, judged by content and not by where they lie."""

import json
import re
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from capture.errors import CaptureError
from capture.study import corrections
from capture.study.folder import CONSENT, MARKER, Study
from capture.study.labels import FACTS
from capture.study.records import read_record
from capture.study.register import file_sha256
from capture.study.text import is_subject_id
from capture.study.verify.strays import HDF5_SIGNATURE, Piece, files_in, survey

_MAX_RECORD_BYTES = 1_000_000


@dataclass(frozen=True)
class Holdings:
    """What lies in the wrong place. Everything else of the person's is in their own folder."""

    copies: list[Path]  # their data, outside their folder
    doubtful: list[Path]  # bears their id, but may not be theirs
    misfiled: dict[Path, str]  # inside their folder, with the other subject whose it is


def find_holdings(study: Study, subject: str) -> Holdings:
    """Search the study's whole folder. Nothing changes."""
    home = study.subject_folder(subject)
    placed, strays = survey(study)
    owners: dict[str, str] = {
        entry["mark"]: entry.get("to_subject") or entry["subject"]
        for entry in study.ledger.entries('"mark"')
        if entry.get("mark")
    }
    if strays:
        own = (piece for piece in placed if piece.path.is_relative_to(home))
        owners |= {mark: subject for piece in own for mark in piece.marks()}

    theirs: set[Path] = set()
    doubtful: set[Path] = set()
    others = {piece.path: piece.header.subject for piece in placed if piece.header}
    known = {piece.path: {owners[m] for m in piece.marks() if m in owners} for piece in strays}
    for piece in strays:
        proven = known[piece.path]
        if piece.path.with_name("header.h5") in known:  # the parts of one session go together
            together = (each for path, each in known.items() if path.parent == piece.path.parent)
            proven = proven or set().union(*together)
        owner = min(proven, default=piece.header.subject if piece.header else None)
        if owner != subject:
            others |= {piece.path: owner} if owner else {}
        elif piece.path.is_symlink() or not (proven or _is_of_this_study(study, piece)):
            doubtful.add(piece.path)
        else:
            theirs.add(piece.path)
    others = {path: owner for path, owner in others.items() if owner != subject}

    rest = [p for p in files_in(study.folder) if p not in others and not p.is_relative_to(home)]
    theirs |= _copied_records(study, subject, rest)
    theirs |= _companions(study, subject, theirs, others, rest)
    astray = {path for path in others.keys() & known.keys() if not path.is_relative_to(home)}
    doubtful |= _bearing_id(study, subject, {*rest, *astray} - theirs, theirs)
    return Holdings(
        sorted(path for path in theirs if not path.is_relative_to(home)),
        sorted(path for path in doubtful if not path.is_relative_to(home)),
        _misfiled(study, home, others, theirs | doubtful),
    )


def _bearing_id(study: Study, subject: str, paths: set[Path], theirs: set[Path]) -> set[Path]:
    """The files with the id in their name or text, or a whole folder that is named for it."""
    named = re.compile(rf"(?<![a-z0-9]){re.escape(subject)}(?![a-z0-9])", re.IGNORECASE)
    found = set()
    for path in paths - {*study.own_files, *study.ledger.damaged_copies()}:
        if _is_in_subject_folder(study, path, named_for_it=True):
            continue
        bearing = (each for each in (*reversed(path.parents), path) if named.search(each.name))
        below = (each for each in bearing if study.folder / "subjects" != each)
        if first := next((each for each in below if study.folder in each.parents), None):
            found.add(path if any(first in each.parents for each in theirs) else first)
        elif named.search(_opening_text(path)):
            found.add(path)
    return found


def _opening_text(path: Path) -> str:
    """The start of a text or HDF5 file; empty for others, which could spell an id by chance."""
    with suppress(OSError):
        if path.is_file():  # and not a pipe, which would never answer
            with path.open("rb") as file:
                opening = file.read(_MAX_RECORD_BYTES)
            if opening.startswith(HDF5_SIGNATURE) or b"\0" not in opening:
                return opening.decode("latin-1")
    return ""


def _is_of_this_study(study: Study, piece: Piece) -> bool:
    """Whether a stray session is this study's. Another may have given its id to someone else."""
    assert piece.header
    if piece.header.simulated != study.simulated or _is_in_another_study(study, piece.path):
        return False
    if study.simulated:
        return True
    with suppress(CaptureError, OSError):
        consent = read_record(study.subject_folder(piece.header.subject) / CONSENT, "form")
        return any(
            each["form"] == piece.header.consent for each in [consent, *consent.get("earlier", [])]
        )
    return False


def _is_in_another_study(study: Study, path: Path) -> bool:
    markers = (folder / MARKER for folder in path.parents if study.folder in folder.parents)
    own = (study.folder / MARKER).read_bytes()
    return any(marker.is_file() and marker.read_bytes() != own for marker in markers)


def _is_in_subject_folder(study: Study, path: Path, *, named_for_it: bool = False) -> bool:
    """Whether `path` is one of the files that the study itself keeps for some subject."""
    folder = path.parent.parent if path.parent.name == "cache" else path.parent
    if folder.parent != study.folder / "subjects" or not _is_kept_kind(folder, path):
        return False
    has_sessions = (
        any(folder.glob(f"{folder.name}-v[0-9]*")) or _subject_of(folder / CONSENT) == folder.name
    )
    return has_sessions and (not named_for_it or "-v" not in path.name or folder.name in path.name)


def _is_kept_kind(folder: Path, path: Path) -> bool:
    if path.parent != folder:
        return path.parent == folder / "cache"
    return path.name in (CONSENT, FACTS) or path.name.endswith(
        (corrections.SUFFIX, ".lock", ".draft")
    )


def _subject_of(path: Path) -> str | None:
    """The person whom a record of consent or of facts names."""
    with suppress(AttributeError, OSError, TypeError, ValueError):
        if path.stat().st_size < _MAX_RECORD_BYTES:
            record = json.loads(path.read_bytes())
            if "version" in record and record.keys() & {"form", "facts"}:
                return str(record.get("subject"))
    return None


def _copied_records(study: Study, subject: str, paths: list[Path]) -> set[Path]:
    """Records that name the person, and exact copies of their records and templates."""
    kinds = (".json", ".template")
    own = [p for p in files_in(study.subject_folder(subject)) if p.suffix in kinds and p.is_file()]
    sizes, checksums = {p.stat().st_size for p in own}, set(map(file_sha256, own))
    found = set()
    for path in paths:
        if path.suffix not in kinds or path.is_symlink() or _is_in_another_study(study, path):
            continue
        with suppress(OSError):
            if (path.suffix == ".json" and _subject_of(path) == subject) or (
                path.stat().st_size in sizes
                and not _is_in_subject_folder(study, path)
                and file_sha256(path) in checksums
            ):
                found.add(path)
    return found


def _companions(
    study: Study, subject: str, theirs: set[Path], others: dict[Path, str], paths: list[Path]
) -> set[Path]:
    """The records and caches beside their copied sessions, in folders with nobody else's."""

    def folder_of(path: Path) -> Path:
        return path.parent.parent if path.parent.suffix == ".parts" else path.parent

    folders = set(map(folder_of, theirs)) - set(map(folder_of, others)) - {study.folder}
    # Someone whose only session is unfinished may not be in the ledger yet.
    known = {*study.ledger.by_subject(), *others.values()}
    folders -= set(map(study.subject_folder, filter(is_subject_id, known)))
    folders = {
        folder
        for folder in folders
        if {_subject_of(folder / name) for name in (CONSENT, FACTS)} <= {None, subject}
    }
    beside = {path.with_suffix(corrections.SUFFIX) for path in theirs}
    return {
        path
        for path in paths
        if path in beside or any(_is_kept_kind(folder, path) for folder in folders)
    }


def _misfiled(
    study: Study, home: Path, others: dict[Path, str], theirs: set[Path]
) -> dict[Path, str]:
    """Other people's data in `home`, with its owner. A folder of one owner is listed whole."""
    found = {}
    for path, owner in others.items():
        if path.is_relative_to(home):
            folders = (each for each in reversed(path.parents) if home in each.parents)
            unmixed = (
                each
                for each in folders
                if each.name != "cache"
                and not any(each in p.parents for p in theirs)
                and all(who == owner for p, who in others.items() if each in p.parents)
            )
            found[next(unmixed, path)] = owner
    # A damaged session, or a session's corrections, can be known by name only.
    for path in home.glob("*-v[0-9][0-9][0-9]*"):
        with suppress(CaptureError):
            owner = study.session_named(path.name.removesuffix(corrections.SUFFIX)).subject
            if owner != home.name and not any(p.is_relative_to(path) for p in theirs):
                found.setdefault(path, owner)
    for path, owner in list(found.items()):
        if (beside := path.with_suffix(corrections.SUFFIX)).exists():
            found[beside] = owner
    return found
