"""A study's folder. Everything about one person lies inside that person's own subfolder."""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Self

from platformdirs import user_data_path

from capture.errors import CaptureError
from capture.study.ledger import Ledger
from capture.study.records import Record, read_record, timestamp, write_record
from capture.study.text import is_subject_id, subject_id
from processing._support.files import make_private_folder

MARKER = "study.json"
PROTOCOL = "protocol.toml"
FRONTALIZER = "frontalizer.json"
SEGMENTER = "segmenter.json"
CONSENT = "consent.json"
MAX_CONSENT_CHARACTERS = 200

_SESSION_NAME = re.compile(r"(?P<subject>.+)-v(?P<number>\d{3}|[1-9]\d{3,})(\.h5|\.parts)?")
# What a folder may hold and still become a study: settings, and what the system leaves there.
_BEFORE_A_STUDY = re.compile(
    r".*\.toml|\.study\.json\..*|\.ds_store|desktop\.ini|thumbs\.db|lost\+found", re.IGNORECASE
)


@dataclass(frozen=True)
class Consent:
    form: str  # the reference of the signed form, never the person's name
    recorded: str


@dataclass(frozen=True, order=True)
class SessionFiles:
    """Where one session lies. Its takes gather in `parts`, and become `file` at its end."""

    subject: str
    number: int
    subject_folder: Path

    @property
    def name(self) -> str:
        return f"{self.subject}-v{self.number:03d}"

    @property
    def file(self) -> Path:
        return self.subject_folder / f"{self.name}.h5"

    @property
    def parts(self) -> Path:
        return self.subject_folder / f"{self.name}.parts"

    @property
    def is_finished(self) -> bool:
        return self.file.exists() and not self.parts.exists()


def default_folder(*, simulated: bool) -> Path:
    name = "simulated-study" if simulated else "study"
    return user_data_path("irisrig", appauthor=False) / name


@dataclass(frozen=True)
class Study:
    """A study's folder. Methods raise `CaptureError` for an invalid id or a damaged record."""

    folder: Path
    simulated: bool

    @classmethod
    def open(cls, folder: Path) -> Self:
        """The study in `folder`. Raises `CaptureError` if there is none."""
        marker = folder / MARKER
        if not marker.is_file():
            raise CaptureError(f"{folder} is not a study: it holds no {MARKER}.")
        return cls(folder.resolve(), bool(read_record(marker, "simulated")["simulated"]))

    @classmethod
    def for_capture(cls, folder: Path | None, *, simulated: bool) -> Self:
        """Open a study of this kind, creating it if need be. `None` is the kind's own folder."""
        folder = folder or default_folder(simulated=simulated)
        if not (folder / MARKER).exists():
            if (folder / "subjects").exists():
                raise CaptureError(
                    f"{folder} holds subjects but no {MARKER}. Restore that file from a backup, "
                    "or choose another folder."
                )
            if any((parent / MARKER).exists() for parent in folder.resolve().parents):
                raise CaptureError(f"{folder} lies inside another study. Choose another folder.")
            _refuse_used_folder(folder)
            make_private_folder(folder)
            write_record(folder / MARKER, {"simulated": simulated, "created": timestamp()})
        study = cls.open(folder)
        if study.simulated != simulated:
            holds, offered = ("simulated", "real") if study.simulated else ("real", "simulated")
            raise CaptureError(
                f"{folder} is a {holds} study and takes no {offered} data. Choose another folder."
            )
        return study

    @classmethod
    def holding(cls, path: Path) -> Self | None:
        """The study that `path` is, or is a session of; `None` for a file copied out of one."""
        path = path.resolve()
        if (path / MARKER).is_file():
            return cls.open(path)
        subjects = path.parent.parent
        if subjects.name == "subjects" and (subjects.parent / MARKER).is_file():
            return cls.open(subjects.parent)
        return None

    @property
    def kind(self) -> str:
        return "simulated" if self.simulated else "real"

    @property
    def ledger(self) -> Ledger:
        return Ledger(self.folder / "ledger.jsonl")

    @property
    def own_files(self) -> tuple[Path, ...]:
        """The study's own files at the top of its folder, which no output may replace."""
        names = (MARKER, PROTOCOL, FRONTALIZER, SEGMENTER)
        return (*(self.folder / name for name in names), self.ledger.path, self.ledger.seal)

    def subjects(self) -> list[str]:
        return sorted(
            entry.name
            for entry in _entries(self.folder / "subjects")
            if entry.is_dir() and is_subject_id(entry.name)
        )

    def subject_folder(self, subject: str) -> Path:
        return self.folder.joinpath("subjects", subject_id(subject))

    def existing_subject(self, typed: str) -> str:
        """The id as it is stored. Raises `CaptureError` unless the study has that subject."""
        self.refuse_withdrawn(subject := subject_id(typed))
        if not self.subject_folder(subject).exists():
            raise CaptureError(f"There is no subject {subject} in {self.folder}. Check the id.")
        return subject

    def cache_folder(self, subject: str) -> Path:
        """The folder for what can be rebuilt from this subject's frames. It may not exist yet."""
        return self.subject_folder(subject) / "cache"

    def consent(self, subject: str) -> Consent | None:
        try:
            record = read_record(self.subject_folder(subject) / CONSENT, "form", "recorded")
        except FileNotFoundError:
            return None
        return Consent(record["form"], record["recorded"])

    def record_consent(self, subject: str, form: str) -> None:
        """Record the signed form's reference. An earlier form stays on record."""
        subject, form = subject_id(subject), form.strip()
        if not 0 < len(form) <= MAX_CONSENT_CHARACTERS or not form.isprintable():
            raise CaptureError(
                "Give the reference of the signed consent form: one line of at most "
                f"{MAX_CONSENT_CHARACTERS} characters."
            )
        # The form's reference leads to a name, so it stays where a withdrawal removes it.
        path = self.subject_folder(subject) / CONSENT
        record: Record = {"subject": subject, "form": form, "recorded": timestamp()}
        with self.ledger.locked():
            self.refuse_withdrawn(subject)
            if standing := self.consent(subject):
                if standing.form == form:
                    return
                record["earlier"] = [*read_record(path).get("earlier", []), asdict(standing)]
            write_record(path, record)
            self.ledger.add("consent", subject=subject)

    def withdrawn(self) -> dict[str, str]:
        """The ISO date on which each subject who has left withdrew."""
        dates = {}
        for entry in self.ledger.entries('"withdrawal"'):
            if entry["event"] == "withdrawal":
                dates[entry["subject"]] = entry["time"][:10]
        if not dates:
            return dates
        histories = self.ledger.by_subject()
        # Format 1 let an id be used again, and such a subject is in the study.
        return {
            subject: date
            for subject, date in dates.items()
            if not any(entry["event"] in ("consent", "session") for entry in histories[subject])
        }

    def refuse_withdrawn(self, subject: str) -> None:
        """Raise `CaptureError` for a withdrawn id, which exports and backups may still hold."""
        if date := self.withdrawn().get(subject := subject_id(subject)):
            raise CaptureError(
                f"{subject} withdrew from this study on {date}, and an id is never used again. "
                "Give a new volunteer, or one who returns, a new id."
            )

    def next_free_id(self, prefix: str = "s") -> str:
        """The id after the highest of the form `s042` that the study has ever used."""
        used = {*self.subjects(), *self.ledger.by_subject()}
        pattern = re.compile(re.escape(prefix) + r"(\d+)")
        numbers = [found[1] for subject in used if (found := pattern.fullmatch(subject))]
        last = max(numbers, key=int, default="000")
        return f"{prefix}{int(last) + 1:0{len(last)}d}"

    @contextmanager
    def admitting(self, subject: str) -> Iterator[None]:
        """Require the subject's consent, and hold off any withdrawal during a short block."""
        with self.ledger.locked():
            self.require_consent(subject)
            yield

    def require_consent(self, subject: str) -> None:
        """Raise `CaptureError` unless the study may hold data of this subject."""
        self.refuse_withdrawn(subject)
        if not self.simulated and self.consent(subject) is None:
            raise CaptureError(
                f"No consent is recorded for {subject_id(subject)}. Have the form signed, then "
                "give its reference with --consent FORM."
            )

    def sessions(self, subject: str) -> list[SessionFiles]:
        """The subject's sessions, finished or not, oldest first."""
        folder = self.subject_folder(subject)
        numbers = {_session_number(entry.name, folder.name) for entry in _entries(folder)}
        return [SessionFiles(folder.name, number, folder) for number in sorted(numbers - {0})]

    def all_sessions(self) -> list[SessionFiles]:
        return [files for subject in self.subjects() for files in self.sessions(subject)]

    def unfinished(self, subject: str | None = None) -> list[SessionFiles]:
        sessions = self.all_sessions() if subject is None else self.sessions(subject)
        return [files for files in sessions if not files.is_finished]

    def new_session(self, subject: str) -> SessionFiles:
        """Claim an unused session number by creating its empty `parts` folder."""
        with self.admitting(subject):
            files = self.next_session(subject)
            make_private_folder(files.parts)
        return files

    def next_session(self, subject: str) -> SessionFiles:
        """The subject's first unused name. It stays unused only while the ledger is locked."""
        folder = self.subject_folder(subject)
        # The ledger also knows the sessions that have gone, whose names stay taken.
        entries = self.ledger.entries(folder.name)
        taken = [entry.get(key, "") for entry in entries for key in ("session", "to_session")]
        taken += [entry.name for entry in _entries(folder)]
        number = max((_session_number(name, folder.name) for name in taken), default=0)
        return SessionFiles(folder.name, number + 1, folder)

    def session_named(self, typed: str) -> SessionFiles:
        """The place of a session such as `s042-v001`, whether or not its files are there."""
        found = _SESSION_NAME.fullmatch(Path(typed.strip().lower()).name)
        if not found or not is_subject_id(found["subject"]):
            raise CaptureError(f"{typed[:60]!r} is not a session's name. Write it as s042-v001.")
        subject = found["subject"]
        return SessionFiles(subject, int(found["number"]), self.subject_folder(subject))


def _refuse_used_folder(folder: Path) -> None:
    names = sorted(entry.name for entry in _entries(folder))
    others = [name for name in names if not _BEFORE_A_STUDY.fullmatch(name)]
    if others and MARKER not in names:  # another program may just have made the study
        studies = [name for name in others if (folder / name / MARKER).exists()]
        advice = f"Did you mean {folder / studies[0]}?" if studies else "Check the path."
        raise CaptureError(
            f"{folder} is not a study, and is not empty (it holds {others[0]}). {advice} "
            "A new study needs a new or empty folder."
        )


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        return list(os.scandir(folder))
    except FileNotFoundError:
        return []


def _session_number(name: str, subject: str) -> int:
    """The number in a session's name; 0 if it is not one of this subject's sessions."""
    found = _SESSION_NAME.fullmatch(name)
    return int(found["number"]) if found and found["subject"] == subject else 0
