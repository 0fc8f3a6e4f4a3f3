"""Is a study, or a backup copy of one, whole and unchanged?"""

from dataclasses import dataclass

from capture.errors import CaptureError
from capture.session import verify_session
from capture.study import corrections
from capture.study.folder import CONSENT, PROTOCOL, SessionFiles, Study
from capture.study.labels import FACTS, read_facts
from capture.study.ledger import finished_sessions
from capture.study.protocol import read_protocol
from capture.study.records import Record
from capture.study.register import file_sha256, record_finished, unsettled_sessions
from capture.study.samples import begun
from capture.study.text import is_subject_id
from capture.study.verify.strays import Piece, survey
from processing._support.workers import Progress, unwatched


@dataclass(frozen=True)
class Verification:
    sessions: int
    unfinished: int
    problems: list[str]


def verify(
    study: Study, original: Study | None = None, progress: Progress = unwatched
) -> Verification:
    """Check every file against the ledger. Only `original` can show that a copy is out of date."""
    if original and original.folder == study.folder:
        raise CaptureError(f"{study.folder} is the study itself, not a copy of it.")
    histories = (original or study).ledger.by_subject()
    withdrawn = (original or study).withdrawn()
    sessions = begun(files for files in study.all_sessions() if files.subject not in withdrawn)
    problems = [*ledger_problems(study), *unsettled_sessions(study).values()]
    for subject in sorted({*histories, *study.subjects()}):
        if subject not in withdrawn:
            problems += _check_subject(study, subject, histories.get(subject, []))
        elif (folder := study.subject_folder(subject)).exists():
            problems.append(f"{subject} withdrew, but {folder} remains. Withdraw them here too.")
    if not study.ledger.path.exists() and any(files.is_finished for files in sessions):
        problems.append(f"{study.ledger.path} is missing.")
    with progress("Verifying", len(sessions)) as advance:
        for files in sessions:
            entry = finished_sessions(histories.get(files.subject, [])).get(files.name)
            problems += _check_session(files, entry)
            advance(1)
    problems += _check_places(study)
    try:
        read_protocol(study.folder)
    except CaptureError as error:
        problems.append(str(error))
    if original:
        problems += _check_unrecorded_files(study, original)
    unfinished = sum(not files.is_finished for files in sessions)
    return Verification(len(sessions), unfinished, list(dict.fromkeys(problems)))


def repair(study: Study) -> list[str]:
    """Restore the ledger from its seal, and enter what it lacks. Returns what was done."""
    done = []
    if kept := study.ledger.repair():
        done.append(f"Restored the ledger. The damaged one is kept as {kept}.")
    histories, withdrawn = study.ledger.by_subject(), study.withdrawn()
    placed, unsettled = {piece.path for piece in survey(study)[0]}, unsettled_sessions(study)
    for subject in (each for each in study.subjects() if each not in withdrawn):
        history = histories.get(subject, [])
        if study.consent(subject) and not any(entry["event"] == "consent" for entry in history):
            study.ledger.add("consent", subject=subject)
            done.append(f"Entered the consent of {subject}.")
        for files in study.sessions(subject):
            is_known = files.name in finished_sessions(history) or files.name in unsettled
            is_sound = files.is_finished and files.file in placed
            if is_sound and not is_known and not verify_session(files.file):
                record_finished(study, files)
                done.append(f"Entered {files.name}.")
    return done


def ledger_problems(study: Study) -> list[str]:
    """Damage to the ledger, and earlier damage that nobody has looked at yet."""
    return [
        *(f"{fault} To mend it: rig-study verify --repair" for fault in study.ledger.faults()),
        *(
            f"The ledger was found damaged and was restored. Look at {kept}, then delete it."
            for kept in study.ledger.damaged_copies()
        ),
    ]


def _check_subject(study: Study, subject: str, history: list[Record]) -> list[str]:
    folder, problems = study.subject_folder(subject), []
    is_recorded = any(entry["event"] == "consent" for entry in history)
    try:
        read_facts(study, subject)
        if (consent := study.consent(subject)) is None and is_recorded:
            problems.append(f"The record of consent is missing from {folder}.")
        elif consent and not is_recorded:
            problems.append(f"The ledger has no entry for {folder / CONSENT}.")
    except CaptureError as error:
        problems.append(str(error))
    return problems


def _check_session(files: SessionFiles, entry: Record | None) -> list[str]:
    problems = []
    try:
        # A session is read back frame by frame before the ledger takes its checksum.
        if not (entry and files.file.exists() and file_sha256(files.file) == entry["sha256"]):
            problems += verify_session(files.file)
            if entry and files.file.exists() and not problems:
                problems.append(f"{files.file} does not match its checksum in the ledger.")
            elif files.is_finished and not entry:
                problems.append(
                    f"The ledger has no entry for {files.file}. If it belongs here, enter it "
                    "with rig-study verify --repair."
                )
        corrections.read_corrections(files.file)
    except (CaptureError, OSError) as error:
        problems.append(str(error))
    return problems


def _check_places(study: Study) -> list[str]:
    _, strays = survey(study)
    odd = (
        each for each in sorted(study.folder.glob("subjects/*/")) if not is_subject_id(each.name)
    )
    return [
        *(f"{folder} is not a subject's folder. Move it out, or delete it." for folder in odd),
        *map(_describe_stray, strays),
    ]


def _describe_stray(piece: Piece) -> str:
    if piece.header is None:
        return f"{piece.path} is a part of a session, out of its place. Put it back or delete it."
    session = piece.path.parent if piece.path.with_name("header.h5").exists() else piece.path
    return (
        f"{session} is a {'simulated ' * piece.header.simulated}session of {piece.header.subject}, "
        "out of its place. Put it back in their folder, or delete it if it is a copy."
    )


def _check_unrecorded_files(copy: Study, original: Study) -> list[str]:
    """Compare with the original those files for which the ledger holds no checksum."""
    patterns = ("*/*.parts/[!.]*.h5", f"*/*{corrections.SUFFIX}", f"*/{CONSENT}", f"*/{FACTS}")
    files = sorted(file for each in patterns for file in original.folder.glob(f"subjects/{each}"))
    files += [f for f in (original.ledger.path, original.folder / PROTOCOL) if f.exists()]
    problems = [
        f"{file} is missing."
        for subject, history in original.ledger.by_subject().items()
        for name in finished_sessions(history)
        if not (file := copy.subject_folder(subject) / f"{name}.h5").exists()
    ]
    for file in files:
        twin = copy.folder / file.relative_to(original.folder)
        if not twin.exists():
            problems.append(f"{twin} is missing.")
        elif file_sha256(twin) != file_sha256(file):
            problems.append(f"{twin} differs from the original. Back the study up again.")
    return problems
