"""Sessions as the samples that processing works on."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from statistics import mean
from typing import Literal

from capture.errors import CaptureError
from capture.session import Session, Take, has_begun, open_session
from capture.study.corrections import carried_over, frame_key, read_corrections
from capture.study.folder import SessionFiles, Study
from capture.study.labels import read_facts
from capture.study.register import session_mark, unsettled_sessions
from processing.errors import InputError, UnusableImageError
from processing.geometry import Boundaries, Image
from processing.samples import Sample, SampleFrame
from rig.camera import CAMERA_ROLES, CameraRole

NOTE_LABEL = "note"


def load_samples(
    path: Path,
    *,
    every_frame: bool = False,
    camera: CameraRole | Literal["both"] = "moving",
    keep_failed: bool = False,
) -> list[Sample]:
    """The samples of a study's folder, or of one session, as one `camera` saw them.

    A sample is the current take of a stop or, with `every_frame`, each of its usable frames;
    `keep_failed` adds the frames that failed the gate. A sample's labels are the session's
    conditions and notes, and the facts about its subject.

    Raises `CaptureError` if there are no frames, or if a session is missing, damaged or misfiled.
    """
    if path.is_dir() and path.suffix != ".parts":
        sources, problems = study_sources(Study.open(path))
        if problems:
            raise CaptureError("\n".join(problems))
    else:
        sources = [Source(open_session(path), Study.holding(path))]
    samples = [
        sample
        for source in sources
        for role in (CAMERA_ROLES if camera == "both" else [camera])
        for sample in source.samples(role, every_frame=every_frame, keep_failed=keep_failed)
    ]
    if not samples:
        raise CaptureError(f"{path} holds no frames of the {camera} camera.")
    return samples


def study_sources(
    study: Study, subjects: Sequence[str] | None = None
) -> tuple[list[Source], list[str]]:
    """The sound sessions of these subjects or of all, and a sentence about each of the others."""
    withdrawn, unsettled = study.withdrawn(), unsettled_sessions(study)
    problems = [
        advice
        for name, advice in unsettled.items()
        if subjects is None or study.session_named(name).subject in subjects
    ]
    sources: dict[str, Source] = {}
    for subject in (each for each in subjects or study.subjects() if each not in withdrawn):
        for files in begun(each for each in study.sessions(subject) if each.name not in unsettled):
            try:
                source = Source.of(study, files)
                _ = source.labels, source.corrections
            except CaptureError as error:
                problems.append(str(error))
                continue
            first = sources.setdefault(session_mark(source.session) or files.name, source)
            if first is not source:
                problems.append(f"{files.file} is a copy of {first.session.path}. Delete one.")
    return list(sources.values()), list(dict.fromkeys(problems))


def begun(sessions: Iterable[SessionFiles]) -> list[SessionFiles]:
    """The sessions that hold anything, without names that were claimed but never used."""
    return [files for files in sessions if has_begun(files.file)]


@dataclass(frozen=True)
class Source:
    """A session together with its corrections, and the study that holds it if there is one."""

    session: Session
    study: Study | None

    @classmethod
    def of(cls, study: Study, files: SessionFiles) -> Source:
        return cls(open_session(files.file), study)

    def __post_init__(self) -> None:
        header, path = self.session.header, self.session.path
        if self.study is None:
            return
        if header.subject != path.resolve().parent.name:
            raise CaptureError(f"{path} is a session of {header.subject}. Move it to their folder.")
        if header.simulated != self.study.simulated:
            raise CaptureError(f"{path} does not belong in a {self.study.kind} study. Move it out.")

    @cached_property
    def corrections(self) -> dict[str, Boundaries]:
        return read_corrections(self.session.path)

    @cached_property
    def labels(self) -> dict[str, str]:
        """The facts, conditions and notes. A condition overrides a fact of the same name."""
        header = self.session.header
        labels = read_facts(self.study, header.subject) if self.study else {}
        labels |= header.conditions
        if notes := "; ".join(" ".join(note.split()) for note in self.session.summary.notes):
            labels[NOTE_LABEL] = "; ".join(filter(None, [labels.get(NOTE_LABEL), notes]))
        return labels

    @property
    def series_name(self) -> str:
        """The name that sessions share if they were taken back to back, under other conditions."""
        header = self.session.header
        return f"{header.subject}-v{header.series:03d}" if header.series else self.session.path.stem

    def burst_name(self, take: Take, camera: CameraRole) -> str:
        view = f"{take.commanded_deg:+g}" + ("/fixed" if camera == "fixed" else "")
        return f"{self.session.path.stem}/{take.eye}/{view}"

    def corrected(self, take: Take, camera: CameraRole, index: int) -> Boundaries | None:
        return self.corrections.get(frame_key(take.number, camera, index))

    def view_angle_deg(
        self, take: Take, camera: CameraRole, indices: Iterable[int] = ()
    ) -> float | None:
        """The angle from which the frames see the eye; `None` if the sweep is flagged."""
        if camera == "fixed":
            return 0.0
        if take.eye in self.session.summary.sweep_problems:
            return None
        # A frame at a time, as an export lists them, so that both give the same mean.
        return mean([take.table_deg(camera, [i]) for i in indices] or [take.commanded_deg])

    def unblocked_takes(self, camera: CameraRole) -> list[Take]:
        takes = self.session.takes.values()
        return [take for take in takes if camera in take.bursts and not take.bursts[camera].blocked]

    def enrolled_frames(self, take: Take, camera: CameraRole) -> list[int]:
        """The frames that passed, were corrected, or have no problem that a corrected one lacks."""
        frames = take.bursts[camera].frames
        problems = [set(frame.verdict.problems if frame.verdict else ()) for frame in frames]
        vouched = [problems[index] for index in self._corrected_frames(take, camera)]
        alike = (i for i, own in enumerate(problems) if any(own <= each for each in vouched))
        return sorted({*self.session.usable_frames(take, camera), *alike})

    def read_frames(
        self, take: Take, camera: CameraRole, indices: Sequence[int]
    ) -> list[SampleFrame]:
        """Read frames, with the boundaries that any corrections of their burst give them."""
        images = self.session.read_frames(take, camera, indices)
        anchors = self._corrected_frames(take, camera)
        if not anchors:
            return [SampleFrame(image) for image in images]
        enrolled, frames = self.enrolled_frames(take, camera), []
        for index, image in zip(indices, images, strict=True):
            nearest = min(anchors, key=lambda anchor: abs(anchor - index))
            known = self.corrected(take, camera, nearest) if index in enrolled else None
            if known and nearest != index:
                [source] = self.session.read_frames(take, camera, [nearest])
                known = carried_over(known, source, image, self.automatic_boundaries)
            frames.append(SampleFrame(image, known))
        return frames

    def automatic_boundaries(self, image: Image) -> Boundaries:
        """What the study's segmenter finds. Raises `UnusableImageError` if there is no eye."""
        from capture.study.method import method_while_capturing  # slow, and seldom needed
        from processing.stages import segment_with

        found = segment_with(method_while_capturing(self.study)[0].segmenter, image)
        return Boundaries(found.pupil, found.iris)

    def samples(
        self, camera: CameraRole, *, every_frame: bool = False, keep_failed: bool = False
    ) -> Iterator[Sample]:
        for take in self.unblocked_takes(camera):
            enrolled = self.enrolled_frames(take, camera)
            if every_frame and keep_failed:
                enrolled = list(range(len(take.bursts[camera].frames)))
            if every_frame and enrolled:
                yield from (self._sample(take, camera, [index], f"/{index}") for index in enrolled)
            else:
                yield self._sample(take, camera, enrolled, "")

    def _corrected_frames(self, take: Take, camera: CameraRole) -> list[int]:
        indices = range(len(take.bursts[camera].frames))
        return [index for index in indices if self.corrected(take, camera, index)]

    def _sample(self, take: Take, camera: CameraRole, indices: list[int], suffix: str) -> Sample:
        header, burst_name = self.session.header, self.burst_name(take, camera)
        known = {i: self.corrected(take, camera, i) for i in self._corrected_frames(take, camera)}
        checksums = [take.bursts[camera].frames[index].sha256 for index in indices]

        def load() -> list[SampleFrame]:
            if not indices:
                raise UnusableImageError(f"no frame passed the quality gate ({take.flag})")
            try:
                return self.read_frames(take, camera, indices)
            except CaptureError as error:
                raise InputError(str(error)) from error

        return Sample(
            name=burst_name + suffix,
            subject=header.subject,
            eye=take.eye,
            angle_deg=self.view_angle_deg(take, camera, indices),
            load=load,
            fingerprint=lambda: repr((checksums, known)),
            camera=camera,
            session=self.series_name,
            burst_name=burst_name,
            given_boundaries=bool(known),
            table_deg=take.commanded_deg,
            simulated=header.simulated,
            labels=self.labels,
            cache_dir=self.study.cache_folder(header.subject) if self.study else None,
        )
