"""The study's audit trail: one JSON object a line, only ever added to, with no biometric data."""

import getpass
import os
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from filelock import FileLock

from capture.study.records import Record, decode, encode, timestamp

Event = Literal["consent", "session", "discard", "product", "withdrawal"]
ProductKind = Literal["export", "gallery", "report", "model"]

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
        entry = encode({"time": timestamp(), "user": getpass.getuser(), "event": event, **fields})
        lock = FileLock(self.path.with_suffix(".lock"), _LOCK_TIMEOUT_S, mode=0o600)
        with lock, open(self.path, "a+b", opener=_open_private) as file:
            file.seek(0)
            file.truncate(file.read().rfind(b"\n") + 1)  # a crash may have torn the last line
            file.write(entry)
            file.flush()
            os.fsync(file.fileno())

    def entries(self, mentioning: str = "") -> list[Record]:
        """Oldest first. `mentioning` skips, unparsed, the lines that lack that text."""
        if not self.path.exists():
            return []
        *whole_lines, _torn = self.path.read_bytes().split(b"\n")
        needle = mentioning.encode()
        return [
            decode(line, f"Line {number} of {self.path}", "event", "time")
            for number, line in enumerate(whole_lines, start=1)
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


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
