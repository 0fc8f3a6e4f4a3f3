"""The quality gate: from the verdicts on single frames to one on the stop."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

import cv2

from capture.plan import Stop
from capture.session import Session, Take
from capture.station.burst import Attempt, FrameVerdict
from processing.geometry import Image
from processing.quality import Quality, assess
from processing.segmentation import Segmentation
from processing.stages import Segmenter
from rig.camera import CameraRole

THUMBNAIL_WIDTH_PX = 192
# A blink spoils a third of a burst or more. A stray bad frame is marked and never enrolled, which
# costs less than keeping the volunteer for a retake.
MIN_GOOD_FRACTION = 0.8


@dataclass(frozen=True)
class BestFrame:
    """The best frame of a stop, from the moving camera if the plan has it."""

    camera: CameraRole
    frame_index: int
    thumbnail: Image
    segmentation: Segmentation | None  # in the full frame's pixels


@dataclass(frozen=True)
class JudgedAttempt:
    attempt: Attempt
    view: BestFrame | None  # none if the only camera's view was blocked

    @property
    def merit(self) -> tuple[bool, int]:
        """Higher for the better of two attempts at one stop."""
        verdicts = [each for burst in self.attempt.bursts.values() for each in burst.verdicts]
        return not self.attempt.flag, sum(not verdict.problems for verdict in verdicts)


def assess_frame(
    pixels: Image, camera: CameraRole, stop: Stop, segmenter: Segmenter | None
) -> Quality:
    angle_deg = stop.angle_deg if camera == "moving" else 0.0
    return assess(pixels, angle_deg=angle_deg, segmenter=segmenter)


def judge(
    attempt: Attempt, qualities: Mapping[CameraRole, Sequence[Quality]], misplaced: str = ""
) -> JudgedAttempt:
    """Fill in the verdicts and the flag. `qualities` has each frame of each unblocked camera.

    `misplaced` says what is wrong with the angle, which spoils every frame of the moving camera.
    """
    bursts = dict(attempt.bursts)
    for camera, judged in qualities.items():
        shared = [misplaced] if misplaced and camera == "moving" else []
        verdicts = [
            FrameVerdict(each.sharpness, (*map(str, each.problems), *shared)) for each in judged
        ]
        bursts[camera] = replace(bursts[camera], verdicts=verdicts)
    failures = (_failure(camera, burst.verdicts) for camera, burst in bursts.items())
    attempt = replace(attempt, bursts=bursts, flag="; ".join(filter(None, failures)))
    if not qualities:
        return JudgedAttempt(attempt, None)
    camera = max(qualities, key=lambda camera: camera == "moving")
    index = _best_index(bursts[camera].verdicts)
    pixels = bursts[camera].frames[index].pixels
    view = _view_of(camera, index, pixels, qualities[camera][index])
    return JudgedAttempt(attempt, view)


def stored_view(
    session: Session, take: Take, segmenter: Segmenter | None = None
) -> BestFrame | None:
    """Read a stored take's best frame from the disk, and find the eye in it again."""
    for camera in sorted(take.bursts, key=lambda camera: camera != "moving"):
        if verdicts := take.bursts[camera].verdicts:
            index = _best_index(verdicts)
            [pixels] = session.read_frames(take, camera, [index])
            return _view_of(
                camera, index, pixels, assess_frame(pixels, camera, take.stop, segmenter)
            )
    return None


def _failure(camera: CameraRole, verdicts: Sequence[FrameVerdict]) -> str:
    """Why a burst fails, with its commonest problem first; empty if enough frames are good."""
    if sum(not each.problems for each in verdicts) >= MIN_GOOD_FRACTION * len(verdicts):
        return ""
    counts = Counter(problem for each in verdicts for problem in each.problems).most_common()
    named = (f"{problem} ({count} of {len(verdicts)} frames)" for problem, count in counts)
    return f"{camera} camera: {', '.join(named)}"


def _best_index(verdicts: Sequence[FrameVerdict]) -> int:
    merits = [(not verdict.problems, verdict.sharpness) for verdict in verdicts]
    return merits.index(max(merits))


def _view_of(camera: CameraRole, frame_index: int, pixels: Image, quality: Quality) -> BestFrame:
    if quality.segmentation:
        iris = quality.segmentation.iris
        width_px = 4 * max(round(iris.radius_px), 1)  # twice the iris, and exactly 4:3
        around = cv2.getRectSubPix(pixels, (width_px, width_px * 3 // 4), (iris.cx, iris.cy))
        pixels = around.astype(pixels.dtype, copy=False)
    size = THUMBNAIL_WIDTH_PX, max(THUMBNAIL_WIDTH_PX * pixels.shape[0] // pixels.shape[1], 1)
    thumbnail = cv2.resize(pixels, size, interpolation=cv2.INTER_AREA)
    return BestFrame(camera, frame_index, thumbnail.astype(pixels.dtype), quality.segmentation)
