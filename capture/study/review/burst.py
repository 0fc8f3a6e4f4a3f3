"""The frames of one burst in a study, and whose eye they show."""

from dataclasses import dataclass, replace

from capture.session import Session, Take
from capture.study.corrections import correct, frame_key
from capture.study.folder import SessionFiles, Study
from capture.study.method import method_while_capturing
from capture.study.review.close_up import CloseUp, close_up
from capture.study.review.frontal import frontal_samples
from capture.study.samples import Source
from processing.encoding.template import Template
from processing.extract import extract
from processing.gallery import Gallery, Identification
from processing.geometry import Boundaries
from processing.samples import SampleFrame
from rig.camera import CameraRole


@dataclass(frozen=True)
class BurstFrames:
    """One burst of a session, as a `FrameSeries`."""

    study: Study
    session: Session
    take: Take
    camera: CameraRole

    def __len__(self) -> int:
        return len(self.take.bursts[self.camera].frames)

    def caption(self, index: int) -> str:
        return f"Frame {index + 1} of {len(self)}"

    def first_enrolled(self) -> int:
        source = Source(self.session, self.study)
        enrolled = source.enrolled_frames(self.take, self.camera)
        corrected = (index for index in enrolled if source.corrected(self.take, self.camera, index))
        return next(corrected, enrolled[0] if enrolled else 0)

    def look(self, index: int, trying: Boundaries | None = None) -> CloseUp:
        source, take, camera = Source(self.session, self.study), self.take, self.camera
        [frame] = source.read_frames(take, camera, [index])
        if take.bursts[camera].blocked:
            problem = "The moving camera was in the way."
            return CloseUp(frame.image, None, is_editable=False, problem=problem)
        method, remarks = method_while_capturing(self.study)
        is_corrected = source.corrected(take, camera, index) is not None
        if frame.known and not (is_corrected or trying):
            remarks.append("These boundaries follow a corrected frame of this burst.")
        if (verdict := take.bursts[camera].frames[index].verdict) and verdict.problems:
            remarks.append(f"Quality gate: {', '.join(verdict.problems)}.")
        frontal = (s for s in source.samples("moving") if (s.eye, s.table_deg) == (take.eye, 0))
        angle_deg = source.view_angle_deg(take, camera, [index])
        frame = SampleFrame(frame.image, trying or frame.known)
        found = close_up(frame, method, angle_deg, take.eye, next(frontal, None))
        return replace(found, is_corrected=is_corrected, remarks=tuple(remarks))

    def correct(self, index: int, boundaries: Boundaries | None) -> None:
        correct(self.session.path, frame_key(self.take.number, self.camera, index), boundaries)


def identify(study: Study, files: SessionFiles, probe: Template) -> Identification | None:
    """Look the probe up among all other sessions' frontal views; `None` if there are none."""
    method, _ = method_while_capturing(study)
    others = extract(frontal_samples(study, without=files)[0], method)
    return Gallery.of(others).identify(probe, method) if others.samples else None
