"""The study's audit trail: one JSON object a line, only ever added to, with no biometric data."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from capture.errors import CaptureError
from capture.study.records import Record, decode, encode, timestamp

Event = Literal["consent", "session", "discard", "product", "withdrawal"]
ProductKind = Literal["export", "gallery", "report", "model"]

_FIELDS: dict[Event, set[str]] = {
    "consent": {"subject"},
    "session": {"subject", "session", "bytes", "sha256", "date", "planned", "good"},
    "discard": {"subject", "session"},
    "product": {"kind", "path", "subjects"},
    "withdrawal": {"subject"},
}
_LOCK_TIMEOUT_S = 30


@dataclass(frozen=True)
class Product:
    """Something made from the study and kept outside it, where a withdrawal cannot reach."""

    kind: ProductKind
    path: Path
    made: str


@dataclass(frozen=True)
class Ledger:
    path: Path

    def add(self, event: Event, **fields: object) -> None:
        user = os.environ.get("USER") or os.environ.get("USERNAME")
        entry = encode({"time": timestamp(), "user": user, "event": event, **fields})
        lock = FileLock(self.path.with_suffix(".lock"), _LOCK_TIMEOUT_S, mode=0o600)
        with lock, open(self.path, "a+b", opener=_open_private) as file:
            file.seek(0)
            intact = _without_torn_line(file.read())
            file.truncate(len(intact))
            file.write(b"\n" + entry if intact and not intact.endswith(b"\n") else entry)
            file.flush()
            os.fsync(file.fileno())

    def entries(self, mentioning: str = "") -> list[Record]:
        """Oldest first. `mentioning` skips, unparsed, the lines that lack that text."""
        if not self.path.exists():
            return []
        lines, needle = _without_torn_line(self.path.read_bytes()).split(b"\n"), mentioning.encode()
        return [
            _decode_entry(line, f"Line {number} of {self.path}")
            for number, line in enumerate(lines, start=1)
            if needle in line and line.strip()
        ]

    def by_subject(self) -> dict[str, list[Record]]:
        """Each subject's entries, from their last withdrawal on if there was one."""
        histories: dict[str, list[Record]] = {}
        for entry in self.entries():
            if entry["event"] == "withdrawal":
                histories[entry["subject"]] = [entry]
            elif "subject" in entry:
                histories.setdefault(entry["subject"], []).append(entry)
        return histories

    def add_product(self, kind: ProductKind, path: Path, subjects: Iterable[str]) -> None:
        """Call before writing the product, so that even half of one is accounted for."""
        self.add("product", kind=kind, path=str(path.resolve()), subjects=sorted(set(subjects)))

    def products_with(self, subject: str) -> list[Product]:
        latest = {
            (entry["kind"], entry["path"]): entry["time"]
            for entry in self.entries(subject)
            if entry["event"] == "product" and subject in entry["subjects"]
        }
        return [Product(kind, Path(path), made) for (kind, path), made in latest.items()]


def finished_sessions(history: Iterable[Record]) -> dict[str, Record]:
    """Of one subject's entries, those that record a finished session, by its name."""
    return {entry["session"]: entry for entry in history if entry["event"] == "session"}


def _decode_entry(line: bytes, source: str) -> Record:
    entry = decode(line, source, "event", "time")
    if entry["event"] not in _FIELDS or _FIELDS[entry["event"]] - entry.keys():
        raise CaptureError(f"{source} is damaged. Restore it from a backup.")
    return entry


def _without_torn_line(text: bytes) -> bytes:
    """A crash can leave half an entry at the end; an editor, a whole one with no line break."""
    last_line_at = text.rfind(b"\n") + 1
    try:
        json.loads(text[last_line_at:])
    except ValueError:
        return text[:last_line_at]
    return text


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
