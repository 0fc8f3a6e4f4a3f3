"""Sessions as the samples that processing works on."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from capture.errors import CaptureError
from capture.session import Session, Take, has_begun, open_session
from capture.study.corrections import frame_key, read_corrections
from capture.study.folder import Study, Visit
from capture.study.ledger import ProductKind
from processing.errors import InputError, UnusableImageError
from processing.geometry import Boundaries
from processing.samples import Frame, Sample
from rig.camera import CameraRole


def load_samples(
    path: Path, *, every_frame: bool = False, camera: CameraRole = "moving"
) -> list[Sample]:
    """Of a study folder or one session: the current take of each stop, or each of its frames."""
    if path.is_dir() and path.suffix != ".parts":
        study = Study.open(path)
        sources = [Source.of(study, visit) for visit in begun(study.all_visits())]
    else:
        sources = [Source(open_session(path), Study.holding(path))]
    samples = [
        sample for source in sources for sample in source.samples(camera, every_frame=every_frame)
    ]
    if not samples:
        raise CaptureError(f"{path} holds no frames of the {camera} camera.")
    return samples


def record_derived(source: Path, kind: ProductKind, out: Path, subjects: Iterable[str]) -> None:
    """If `source` is a study or lies in one, let a withdrawal know that `out` was made from it."""
    if study := Study.holding(source):
        study.ledger.add_product(kind, out, subjects)


def begun(visits: Iterable[Visit]) -> list[Visit]:
    return [visit for visit in visits if has_begun(visit.file)]


@dataclass(frozen=True)
class Source:
    """A session together with its corrections, and the study that holds it if there is one."""

    session: Session
    study: Study | None

    @classmethod
    def of(cls, study: Study, visit: Visit) -> "Source":
        return cls(open_session(visit.file), study)

    def __post_init__(self) -> None:
        header, path = self.session.header, self.session.path
        if self.study is None:
            return
        if header.subject != path.resolve().parent.name:
            raise CaptureError(f"{path} is a session of {header.subject}. Move it to their folder.")
        if header.simulated != self.study.simulated:
            raise CaptureError(f"{path} does not belong in a {self.study.kind} study. Move it out.")

    @cached_property
    def _corrections(self) -> dict[str, Boundaries]:
        return read_corrections(self.session.path)

    def corrected(self, take: Take, camera: CameraRole, index: int) -> Boundaries | None:
        return self._corrections.get(frame_key(take.number, camera, index))

    def view_angle_deg(self, take: Take, camera: CameraRole) -> float | None:
        """`None` where the images showed that the table was not where it claimed to be."""
        if camera == "fixed":
            return 0.0
        return None if take.eye in self.session.summary.sweep_problems else take.commanded_deg

    def unblocked_takes(self, camera: CameraRole) -> list[Take]:
        takes = self.session.takes.values()
        return [take for take in takes if camera in take.bursts and not take.bursts[camera].blocked]

    def enrolled_frames(self, take: Take, camera: CameraRole) -> list[int]:
        """Only the corrected frames, if any: what misled segmentation did so in the others too."""
        frames = range(len(take.bursts[camera].frames))
        corrected = [index for index in frames if self.corrected(take, camera, index)]
        return corrected or self.session.usable_frames(take, camera)

    def samples(self, camera: CameraRole, *, every_frame: bool = False) -> Iterator[Sample]:
        for take in self.unblocked_takes(camera):
            enrolled = self.enrolled_frames(take, camera)
            if every_frame and enrolled:
                for index in sorted({*enrolled, *self.session.usable_frames(take, camera)}):
                    yield self._sample(take, camera, [index], f"/{index}")
            else:
                yield self._sample(take, camera, enrolled, "")

    def _sample(self, take: Take, camera: CameraRole, indices: list[int], suffix: str) -> Sample:
        session, subject = self.session, self.session.header.subject
        known = [self.corrected(take, camera, index) for index in indices]
        checksums = [take.bursts[camera].frames[index].sha256 for index in indices]

        def load() -> list[Frame]:
            if not indices:
                raise UnusableImageError(f"no frame passed the quality gate ({take.flag})")
            try:
                images = session.read_frames(take, camera, indices)
            except CaptureError as error:
                raise InputError(str(error)) from error
            return [Frame(*pair) for pair in zip(images, known, strict=True)]

        view = f"{take.commanded_deg:+g}" + ("/fixed" if camera == "fixed" else "")
        return Sample(
            name=f"{session.path.stem}/{take.eye}/{view}{suffix}",
            subject=subject,
            eye=take.eye,
            angle_deg=self.view_angle_deg(take, camera),
            load=load,
            fingerprint=lambda: repr((checksums, known)),
            camera=camera,
            session=session.path.stem,
            table_deg=take.commanded_deg,
            simulated=session.header.simulated,
            cache_dir=self.study.cache_folder(subject) if self.study else None,
        )
