"""The thread that judges frames, and has each stop either saved or taken again."""

import math
from collections import deque
from collections.abc import Callable, Collection, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, replace
from functools import cache, partial
from statistics import median
from typing import Self

from capture.plan import Stop
from capture.session import SessionWriter
from capture.station.burst import Attempt, FrameAngle
from capture.station.station import Station
from capture.station.stream import Pair
from capture.sweep.angle_check import HandCheck
from capture.sweep.events import Listener, Retaking, StopSaved
from capture.sweep.gate import MIN_GOOD_FRACTION, JudgedAttempt, assess_frame, judge
from capture.sweep.recorder import Recorder, Times
from processing.geometry import Image
from processing.quality import Quality
from processing.stages import Segmenter
from rig.camera import CameraRole

MAX_ANGLE_UNCERTAINTY_DEG = 0.3  # of a frame taken in motion
MAX_ANGLE_MISS_DEG = 2.5  # from the middle of such a burst to its stop
_BLINK_S = 0.4  # from the first frame that a blink spoils until the eye is open again


@dataclass(frozen=True)
class DueStop:
    """A stop that is still to be taken."""

    stop: Stop
    may_pass: bool = False  # it may be taken in motion
    number: int = 1  # of the attempt
    failed: tuple[
        Callable[[], JudgedAttempt], ...
    ] = ()  # earlier tries, judged in full only if needed
    not_before_s: float = 0.0  # the rig's clock: sooner would catch the same blink
    # Set if a burst in motion came too late or its angle was too vague: its median uncertainty.
    missed_with_deg: float | None = None
    was_misplaced: bool = False  # the table was turned by hand to another angle
    after_reopening: bool = False


class Assessments:
    """Assesses each frame of one attempt once, on the judge's thread.

    The gate is slower than the cameras. So a few frames are judged as they arrive, to tell whether
    the table may go on, and the rest while it does.
    """

    def __init__(
        self,
        assess: Callable[[Image, CameraRole], Quality],
        thread: ThreadPoolExecutor,
        cameras: Collection[CameraRole],
        frames: int,
    ) -> None:
        self.cameras = sorted(cameras, key=lambda camera: camera != "moving")
        self.early: list[Future[Quality]] = []
        self._assess, self._thread = assess, thread
        self._work: dict[CameraRole, list[Callable[[], Quality]]] = {role: [] for role in cameras}
        # This many bad frames in a row fail a burst.
        self._fatal_run = frames - math.ceil(MIN_GOOD_FRACTION * frames) + 1

    def add(self, pair: Pair) -> None:
        for camera, work in self._work.items():
            work.append(cache(partial(self._assess, pair[camera].pixels, camera)))
            # One camera is enough to meet any blink that fails the burst. Blur shows in any frame.
            is_first_camera = camera == self.cameras[0]
            if len(work) % self._fatal_run == 0 if is_first_camera else len(work) == 1:
                self.early.append(self._thread.submit(work[-1]))

    @property
    def any_failed(self) -> bool:
        return any(each.done() and not each.result().ok for each in self.early)

    def qualities(self, cameras: Sequence[CameraRole]) -> dict[CameraRole, list[Quality]]:
        return {camera: [each() for each in self._work[camera]] for camera in cameras}


class Judge:
    """Decides whether each attempt is saved or taken again.

    Leaving the `with` block waits until every stop that passed is on disk.
    """

    def __init__(
        self,
        station: Station,
        writer: SessionWriter,
        times: Callable[[], Times],
        notify: Listener,
        segmenter: Segmenter | None,
        hand_check: HandCheck | None,
    ) -> None:
        self._station, self._times, self._notify = station, times, notify
        self._segmenter, self._hand_check = segmenter, hand_check
        self._plan = writer.session.header.plan
        self._recorder = Recorder(writer, on_failure=station.stop)
        self._thread = ThreadPoolExecutor(1, "judge")
        # Oldest first. Each gives the retake that its stop needs, if any.
        self.verdicts: deque[Future[DueStop | None]] = deque()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        with self._recorder:
            self._thread.shutdown()

    def begin(self, stop: Stop, cameras: Collection[CameraRole]) -> Assessments:
        """Start assessing a stop's frames. `cameras` are those whose view is clear."""
        assess = partial(assess_frame, stop=stop, segmenter=self._segmenter)
        return Assessments(assess, self._thread, cameras, self._plan.frames)

    def decide(
        self, due: DueStop, attempt: Callable[[], Attempt], assessments: Assessments
    ) -> None:
        """Queue the verdict. `attempt` is called later, since it may wait for the table."""

        def decide() -> DueStop | None:
            try:
                return self._decide(due, attempt(), assessments)
            except Exception:
                self._station.stop()
                raise

        self.verdicts.append(self._thread.submit(decide))

    def _decide(self, due: DueStop, attempt: Attempt, assessments: Assessments) -> DueStop | None:
        stop = due.stop
        if attempt.in_motion and not _is_well_placed(attempt):
            self._notify(Retaking(stop, "the burst missed its angle as the arm passed"))
            usual_deg = median(angle.uncertainty_deg for angle in _angles(attempt))
            return replace(due, may_pass=False, missed_with_deg=usual_deg)
        first = assessments.qualities(assessments.cameras[:1])
        misplaced = self._hand_check.problem(stop, first) if self._hand_check else ""

        def judge_whole() -> JudgedAttempt:
            return judge(attempt, assessments.qualities(assessments.cameras), misplaced)

        # Once one camera has failed, the retake need not wait for the verdict on the other.
        if not (judged := judge(attempt, first, misplaced)).attempt.flag:
            judged = judge_whole()
        # A stop that fails in motion always gets one try standing still.
        if judged.attempt.flag and (due.number <= self._plan.retakes or attempt.in_motion):
            self._notify(Retaking(stop, judged.attempt.flag))
            return DueStop(
                stop,
                number=due.number + 1,
                failed=(judge_whole, *due.failed),
                not_before_s=_end_of_blink_s(judged.attempt),
                was_misplaced=bool(misplaced),
            )
        best = judged
        if judged.attempt.flag:
            best = max((each() for each in (judge_whole, *due.failed)), key=lambda each: each.merit)
        view = best.view
        self._recorder.add(
            best.attempt, self._times(), lambda take: self._notify(StopSaved(take, view))
        )
        return None


def _angles(attempt: Attempt) -> list[FrameAngle]:
    return [angle for burst in attempt.bursts.values() for angle in burst.angles]


def _is_well_placed(attempt: Attempt) -> bool:
    return abs(attempt.reported_deg - attempt.stop.angle_deg) <= MAX_ANGLE_MISS_DEG and all(
        angle.uncertainty_deg <= MAX_ANGLE_UNCERTAINTY_DEG for angle in _angles(attempt)
    )


def _end_of_blink_s(attempt: Attempt) -> float:
    """When a retake may begin: at once if the bursts ended on good frames."""
    spoilt_s = (
        frame.exposed_after_s + _BLINK_S
        for burst in attempt.bursts.values()
        if burst.verdicts and burst.verdicts[-1].problems
        for frame, verdict in zip(burst.frames, burst.verdicts, strict=True)
        if verdict.problems
    )
    return min(spoilt_s, default=0.0)
