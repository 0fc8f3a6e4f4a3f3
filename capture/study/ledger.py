"""The study's audit trail: one JSON object a line, only ever added to, with no biometric data.

Each line ends in a checksum of itself and the line before. The seal, beside the ledger, is a
compressed copy of its lines: it shows where the ledger was changed or cut, and restores it.
"""

import gzip
import hashlib
import json
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count, zip_longest
from pathlib import Path
from typing import Literal

from filelock import FileLock, Timeout

from capture.errors import CaptureError
from capture.study.records import Record, decode, encode, timestamp
from capture.study.text import is_subject_id
from processing._support.files import write_private

Event = Literal["consent", "session", "discard", "reassign", "product", "withdrawal", "repair"]

_FIELDS: dict[Event, dict[str, type]] = {
    "consent": {"subject": str},
    "session": {
        "subject": str,
        "session": str,
        "bytes": int,
        "sha256": str,
        "date": str,
        "planned": dict,
        "good": dict,
    },
    "discard": {"subject": str, "session": str},
    "reassign": {"subject": str, "session": str, "to_subject": str, "to_session": str},
    "product": {"kind": str, "path": str, "subjects": list},
    "withdrawal": {"subject": str},
    "repair": {"lost": bool},
}
_CHAINED = re.compile(rb'(?P<body>.*), "chain": "(?P<checksum>[0-9a-f]{64})"\}')
_LOCK_TIMEOUT_S = 60


@dataclass(frozen=True)
class _Contents:
    lines: list[bytes]  # the entries that can be relied on
    faults: list[str] = field(default_factory=list)
    lost: bool = False  # an entry may be gone or wrong, and the seal cannot replace it


@dataclass(frozen=True)
class Ledger:
    """A ledger file. Reading a damaged one gives its reliable entries; `faults` has the damage."""

    path: Path

    @property
    def seal(self) -> Path:
        return self.path.with_suffix(".seal")

    @contextmanager
    def locked(self) -> Iterator[None]:
        """Keep other threads and programs from adding entries. The holder may lock it again."""
        lock = FileLock(
            self.path.with_suffix(".lock"), _LOCK_TIMEOUT_S, mode=0o600, is_singleton=True
        )
        try:
            lock.acquire()
        except Timeout as error:
            raise CaptureError(
                f"Another program has been changing {self.path.parent} for {_LOCK_TIMEOUT_S} s. "
                "Let it finish, then try again."
            ) from error
        try:
            yield
        finally:
            lock.release()

    def add(self, event: Event, **fields: object) -> None:
        """Append an entry, which is on the disk when this returns. Damage is repaired first."""
        with self.locked():
            self.repair()
            lines = self._read().lines
            if not self.seal.exists():
                self._write_seal(lines)
            entry = _chained(lines, event, fields)
            with open(self.path, "a+b", opener=_open_private) as file:
                file.seek(0)
                whole = _without_torn_line(file.read())
                file.truncate(len(whole))
                file.write(b"\n" * (whole[-1:] not in b"\n") + entry + b"\n")
                file.flush()
                os.fsync(file.fileno())
            with suppress(OSError):  # the entry's own checksum vouches for it until the next
                self._write_seal([*lines, entry])

    def repair(self) -> Path | None:
        """If the ledger is damaged, restore it, and return where the damaged one is kept."""
        with self.locked():
            contents = self._read()
            if not contents.faults:
                return None
            names = (self.path.with_suffix(f".damaged-{number}.jsonl") for number in count(1))
            kept = next(name for name in names if not name.exists())
            write_private(kept, _bytes_of(self.path), durable=True)
            note = {"faults": contents.faults, "lost": contents.lost}
            lines = [*contents.lines, _chained(contents.lines, "repair", note)]
            self._write_seal(lines)
            write_private(self.path, b"".join(line + b"\n" for line in lines), durable=True)
            return kept

    def faults(self) -> list[str]:
        """A sentence for each sign that the ledger was changed, cut or lost."""
        return self._read().faults

    def damaged_copies(self) -> list[Path]:
        """The damaged ledgers that `repair` has set aside."""
        return sorted(self.path.parent.glob(f"{self.path.stem}.damaged-*.jsonl"))

    def may_lack_entries(self) -> bool:
        """Whether it has, or ever had, damage that the seal could not make good."""
        repairs = (entry for entry in self.entries('"repair"') if entry["event"] == "repair")
        return self._read().lost or any(entry["lost"] for entry in repairs)

    def entries(self, mentioning: str = "") -> list[Record]:
        """The entries, oldest first. With `mentioning`, only those whose line holds that text."""
        needle = mentioning.encode()
        return [decode(line, self.path) for line in self._read().lines if needle in line]

    def by_subject(self) -> dict[str, list[Record]]:
        """Each subject's entries, from their last withdrawal on if there was one."""
        histories: dict[str, list[Record]] = {}
        for entry in self.entries():
            if entry["event"] == "withdrawal":
                histories[entry["subject"]] = [entry]
            elif "subject" in entry:
                histories.setdefault(entry["subject"], []).append(entry)
                if entry.get("to_subject", entry["subject"]) != entry["subject"]:
                    histories.setdefault(entry["to_subject"], []).append(entry)
        return histories

    def _read(self) -> _Contents:
        sealed = self._read_seal()  # first, since the ledger may be ahead of it but never behind
        text = _bytes_of(self.path).removeprefix("\N{BYTE ORDER MARK}".encode())
        if sealed is None:
            return self._read_unsealed(_lines(text))
        # Half an entry beyond the seal was cut short by a crash, before anything relied on it.
        lines = _lines(_without_torn_line(text))
        if lines == sealed:
            return _Contents(lines)
        trusted, known = list(sealed), set(sealed)
        for line in lines:
            if line not in known and _follows(trusted[-1:], line):
                trusted.append(line)
        if lines == trusted:
            return _Contents(lines)
        same = next(n for n, (a, b) in enumerate(zip_longest(lines, trusted)) if a != b)
        if not self.path.exists():
            fault = f"{self.path} is missing."
        elif same == len(lines):
            fault = f"{self.path} is cut short at line {same + 1} of {len(trusted)}."
        else:
            fault = f"Line {same + 1} of {self.path} was changed, added or removed."
        return _Contents(trusted, [fault], lost=len(lines) > len(trusted))

    def _read_unsealed(self, lines: list[bytes]) -> _Contents:
        """A ledger of format 1 has no seal and no checksums, until an entry is added to it."""
        readable, faults = [], []
        for number, line in enumerate(lines):
            chained = _CHAINED.fullmatch(line) is not None
            try:
                entry = json.loads(line)
                is_entry = _is_entry(entry)
            except AttributeError, KeyError, TypeError, ValueError:
                is_entry = False
            if is_entry:
                decode(line, self.path)  # refuses a newer format
                readable.append(line)
            if not is_entry or (
                (chained or entry["version"] > 1) and not _follows(lines[number - 1 : number], line)
            ):
                faults.append(f"Line {number + 1} of {self.path} is damaged.")
        if self.seal.exists() or any(map(_CHAINED.fullmatch, lines)):
            faults.append(f"{self.seal} is missing or damaged.")
        return _Contents(readable, faults, lost=bool(faults))

    def _read_seal(self) -> list[bytes] | None:
        try:
            content = self.seal.read_bytes()
            return _lines(gzip.decompress(content)) if content else None
        except EOFError, FileNotFoundError, gzip.BadGzipFile, zlib.error:
            return None

    def _write_seal(self, lines: list[bytes]) -> None:
        write_private(self.seal, gzip.compress(b"\n".join(lines), 1, mtime=0), durable=True)


def finished_sessions(history: Iterable[Record]) -> dict[str, Record]:
    """Of one subject's entries, those of the finished sessions that they still have, by name."""
    sessions: dict[str, Record] = {}
    for entry in history:
        if entry["event"] == "session":
            sessions[entry["session"]] = entry
        elif entry["event"] in ("discard", "reassign"):
            sessions.pop(entry["session"], None)
    return sessions


def _chained(lines: list[bytes], event: Event, fields: Record) -> bytes:
    user = os.environ.get("USER") or os.environ.get("USERNAME")
    entry = encode({"time": timestamp(), "user": user, "event": event, **fields})
    body = entry.rstrip().removesuffix(b"}")
    return b'%s, "chain": "%s"}' % (body, _checksum(lines[-1:], body))


def _checksum(previous: list[bytes], body: bytes) -> bytes:
    return hashlib.sha256(b"\n".join([*previous, body])).hexdigest().encode()


def _follows(previous: list[bytes], line: bytes) -> bool:
    found = _CHAINED.fullmatch(line)
    return found is not None and found["checksum"] == _checksum(previous, found["body"])


def _is_entry(entry: Record) -> bool:
    fields = {"version": int, "time": str, **_FIELDS[entry["event"]]}
    if not all(isinstance(entry[name], kind) for name, kind in fields.items()):
        return False
    ids = [entry[name] for name in ("subject", "to_subject") if name in fields]
    if "session" in fields and not re.fullmatch(
        rf"{re.escape(ids[0])}-v\d{{3,}}", entry["session"]
    ):
        return False
    if entry["event"] == "product":
        ids += entry["subjects"]
    elif entry["event"] == "session":
        planned, good = entry["planned"], entry["good"]
        if not planned.keys() == good.keys() <= {"left", "right"}:
            return False
        if any(not set(good[eye]) <= {float(angle) for angle in planned[eye]} for eye in good):
            return False
    return all(map(is_subject_id, ids))


def _bytes_of(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except FileNotFoundError:
        return b""


def _lines(text: bytes) -> list[bytes]:
    return [line for each in text.split(b"\n") if (line := each.strip())]


def _without_torn_line(text: bytes) -> bytes:
    """The text without half an entry that a crash left at its end. A whole last entry stays."""
    last_line_at = text.rfind(b"\n") + 1
    try:
        json.loads(text[last_line_at:])
    except ValueError:
        return text[:last_line_at]
    return text


def _open_private(path: str, flags: int) -> int:
    return os.open(path, flags, 0o600)
