"""The one view of each eye, in each session, by which people are recognised."""

from collections.abc import Iterable, Iterator, Sequence

from capture.errors import CaptureError
from capture.plan import Eye
from capture.study.corrections import read_corrections
from capture.study.folder import SessionFiles, Study
from capture.study.ledger import finished_sessions
from capture.study.records import Record
from capture.study.samples import Source, begun
from processing.errors import InputError
from processing.samples import Sample, SampleFrame

NEARLY_FRONTAL_DEG = 20


def frontal_samples(study: Study, without: SessionFiles) -> tuple[list[Sample], list[str]]:
    """The frontal views of all other sessions, and a line for each that cannot be read."""
    histories = study.ledger.by_subject()
    samples: list[Sample] = []
    problems = []
    for files in begun(files for files in study.all_sessions() if files != without):
        try:
            if entry := finished_sessions(histories.get(files.subject, [])).get(files.name):
                samples += _as_recorded(study, files, entry)
            else:
                samples += _most_frontal(Source.of(study, files).samples("moving"))
        except CaptureError as error:
            problems.append(f"Not compared with {files.name}: {error}")
    return samples, problems


def _most_frontal(samples: Iterable[Sample]) -> list[Sample]:
    nearest: dict[Eye, Sample] = {}
    for sample in sorted(samples, key=lambda sample: abs(sample.table_deg or 0)):
        if abs(sample.table_deg or 0) <= NEARLY_FRONTAL_DEG:
            nearest.setdefault(sample.eye, sample)
    return list(nearest.values())


def _as_recorded(study: Study, files: SessionFiles, entry: Record) -> Iterator[Sample]:
    """A session's frontal views by its ledger entry. If they are cached, it is never opened."""
    fingerprint = repr((entry["sha256"], read_corrections(files.file)))

    def sample(eye: Eye, table_deg: float) -> Sample:
        def load() -> Sequence[SampleFrame]:
            try:
                stops = Source.of(study, files).samples("moving")
                found = [each for each in stops if (each.eye, each.table_deg) == (eye, table_deg)]
            except CaptureError as error:
                raise InputError(str(error)) from error
            if not found:
                raise InputError(f"{files.name} has no frames of the moving camera")
            return found[0].load()

        return Sample(
            name=f"{files.name}/{eye}/frontal",
            subject=files.subject,
            eye=eye,
            angle_deg=table_deg,
            load=load,
            fingerprint=lambda: fingerprint,
            session=files.name,
            simulated=study.simulated,
            cache_dir=study.cache_folder(files.subject),
        )

    for eye, angles_deg in entry["good"].items():
        if near := [angle for angle in angles_deg if abs(angle) <= NEARLY_FRONTAL_DEG]:
            yield sample(eye, min(near, key=abs))
