"""The quality gate and the check against the table, on rendered eyes."""

import re
import threading

import pytest

from capture.errors import CaptureError
from capture.plan import Stop
from capture.runner import Runner
from capture.session import SessionWriter, open_session
from capture.sweep import judge as judging
from capture.sweep.events import Approaching, Retaking, StopSaved, SweepChecked
from capture.sweep.gate import judge
from processing.errors import UnusableImageError
from processing.quality import Problem, Quality
from rig.errors import ZeroLostError
from tests.capture.conftest import SMALL
from tests.capture.test_session import attempt
from tests.standins.bench import QUICK_TABLE

WHOLE_SWEEP = {"angles_deg": range(-50, 51, 10), "frames": 1, "cameras": ["moving"]}
QUICK = SMALL.model_copy(update={"table": SMALL.table.model_copy(update=QUICK_TABLE)})


def test_good_frames_pass_and_the_blocked_view_is_stored_unjudged(seated):
    it = seated()
    it.runner.sweep("left")
    assert not it.of(Retaking)
    assert it.runner.session.summary.complete
    for take in it.runner.session.takes.values():
        fixed = take.bursts["fixed"]
        assert len(fixed.frames) == 2
        assert fixed.blocked == (fixed.sharpness is None) == (take.commanded_deg == 0)
    assert {saved.view.thumbnail.shape for saved in it.of(StopSaved)} == {(144, 192)}


def test_a_blink_is_retaken_on_the_spot(seated):
    it = seated()

    def blink_once_at_zero(event):
        if isinstance(event, Approaching):  # the writer's events come at any moment
            it.scene.eyes_closed = event.stop == Stop("left", 0) and not it.of(Retaking)

    it.on_event = blink_once_at_zero
    it.runner.sweep("left")
    assert [event.stop.angle_deg for event in it.of(Approaching)] == [-20, 0, 0, 20]
    assert [(take.attempt, take.flag) for take in it.runner.session.all_takes] == [
        (1, ""),
        (2, ""),
        (1, ""),
    ]


@pytest.mark.parametrize(
    ("setting", "value", "reason"),
    [
        ("eyes_closed", True, "blink"),
        ("focus_error_mm", {"moving": 80.0, "fixed": 0.0}, "moving camera: .*blur"),
        ("glare", True, "glare"),
        ("offset_mm", (12.0, 0.0, 0.0), "frame"),
    ],
)
def test_a_lasting_problem_is_tried_three_times_and_flagged(seated, setting, value, reason):
    it = seated(angles_deg=[10], frames=1)
    setattr(it.scene, setting, value)
    it.runner.sweep("left")
    [take] = it.runner.session.all_takes
    assert len(it.of(Approaching)) == 3
    assert re.search(reason, take.flag)
    assert it.runner.session.summary.flagged == (take.stop,)


def test_a_flagged_stop_is_accepted_with_a_reason_or_retaken(seated):
    it = seated(angles_deg=[10, 20], frames=1, retakes=0)
    it.scene.eyes_closed = True
    it.runner.sweep("left")
    first, second = it.runner.session.summary.flagged
    with pytest.raises(CaptureError, match="Say why"):
        it.runner.accept(first, "  ")
    it.runner.accept(first, "a drooping lid")
    it.scene.eyes_closed = False
    it.runner.retake([second])
    session = open_session(it.runner.finish().path)
    assert session.summary.complete
    assert list(session.accepted.values()) == ["a drooping lid"]
    assert [bool(take.flag) for take in session.all_takes] == [True, True, False]


def test_a_third_of_a_burst_is_too_much_to_lose():
    good, blurred = Quality(()), Quality((Problem.BLUR,))
    judged = judge(attempt(Stop("left", 0), 1), {"moving": [blurred, good, good]})
    assert judged.attempt.flag == f"moving camera: {Problem.BLUR} (1 of 3 frames)"
    assert judged.view.frame_index == 1


def blinking(it, monkeypatch, frames):
    """The gate fails these frames of each camera, and no others. Returns what it has judged."""
    judged = []
    for camera in it.station.rig.cameras.values():

        def numbered(*arguments, next_frame=camera.next_frame):
            frame = next_frame(*arguments)
            frame.pixels[0, 0] = frame.counter - 1
            return frame

        monkeypatch.setattr(camera, "next_frame", numbered)

    def assess(pixels, camera, **_):
        judged.append((camera, pixels[0, 0]))
        return Quality((Problem.COVERED,) * (pixels[0, 0] in frames))

    monkeypatch.setattr(judging, "assess_frame", assess)
    return judged


@pytest.mark.parametrize("first", [0, 4, 7])
def test_a_slow_gate_finds_a_blink_before_the_table_goes_on(seated, monkeypatch, first):
    it = seated(profile=QUICK, fast=False, angles_deg=[10, 20], frames=10, settle_s=0)
    judged = blinking(it, monkeypatch, range(first, first + 3))
    assess = judging.assess_frame

    def dawdle(*arguments, **more):
        threading.Event().wait(0.3 if len(judged) == 4 else 0)
        return assess(*arguments, **more)

    monkeypatch.setattr(judging, "assess_frame", dawdle)
    monkeypatch.setattr("capture.sweep.sweep.VERDICT_GRACE_S", 30)
    it.runner.sweep("left")
    assert [event.stop.angle_deg for event in it.of(Approaching)] == [10, 10, 20]
    assert judged[:4] == [("fixed", 0), ("moving", 2), ("moving", 5), ("moving", 8)]
    assert ("fixed", 1) not in judged  # the retake did not wait for it


def test_the_best_of_the_failed_tries_is_stored_with_every_verdict(seated, monkeypatch):
    it = seated(angles_deg=[10], frames=3)
    blinking(it, monkeypatch, [0, 1, 3, 6, 7, 8])
    it.runner.sweep("left")
    [take] = it.runner.session.all_takes
    passed = [[frame.passed for frame in burst.frames] for burst in take.bursts.values()]
    assert (take.attempt, passed) == (2, [[False, True, True]] * 2)


def test_a_late_verdict_brings_the_table_back_from_the_same_side(seated, monkeypatch):
    it = seated(profile=QUICK, fast=False, angles_deg=[10, 20], frames=3, settle_s=0)
    moved_on = threading.Event()

    def slow_to_fail_the_first(*_, **__):
        first = not moved_on.is_set()
        moved_on.wait(30)
        return Quality((Problem.BLUR,) * first)

    monkeypatch.setattr(judging, "assess_frame", slow_to_fail_the_first)
    it.on_event = lambda event: event == Approaching(Stop("left", 20)) and moved_on.set()
    it.runner.sweep("left")
    assert [event.stop.angle_deg for event in it.of(Approaching)] == [10, 20, 10]
    assert it.station.rig.true_angle_deg == pytest.approx(10)  # 10.3 if it came from above
    assert it.runner.session.summary.complete


@pytest.mark.parametrize("angles_deg", [range(-50, 51, 10), range(50, -51, -10)])
def test_a_true_table_agrees_with_the_images(seated, angles_deg):
    it = seated(**WHOLE_SWEEP | {"angles_deg": angles_deg})
    it.runner.sweep("left")
    assert it.runner.session.summary.sweep_problems == {}
    assert it.runner.session.log[-1].kind == "sweep"


@pytest.mark.parametrize(
    ("scale", "lost_deg", "named"), [(-1, 0, "reversed"), (0.7, 0, "scale"), (1, 10, "steps")]
)
def test_a_table_that_lies_is_flagged_until_swept_again(seated, scale, lost_deg, named):
    it = seated(**WHOLE_SWEEP)
    it.scene.table_scale = scale

    def stall_on_the_way(event):
        if event == Approaching(Stop("left", 10)):
            it.scene.lost_deg = lost_deg

    it.on_event = stall_on_the_way
    it.runner.sweep("left")
    assert named in open_session(it.files.file).summary.sweep_problems["left"]
    with pytest.raises(ZeroLostError):
        it.runner.sweep("left", again=True)

    it.scene.table_scale, it.scene.lost_deg, it.on_event = 1, 0, lambda event: None
    it.runner.note_new_zero()
    it.runner.seat("left")
    it.runner.sweep("left", again=True)
    assert it.runner.finish().summary.sweep_problems == {}


def test_a_flagged_sweep_stays_flagged_while_one_of_its_takes_is_left(seated, monkeypatch):
    it = seated(angles_deg=[-30, -10, 10, 30], frames=1)
    verdicts = iter(["it lost steps"])  # a mixture of good and bad stops may well pass
    monkeypatch.setattr("capture.sweep.angle_check.check_sweep", lambda *_: next(verdicts, None))
    it.runner.sweep("left")
    for stop, problem in zip(it.runner.session.takes, [*["it lost steps"] * 3, ""], strict=True):
        it.runner.note_new_zero()
        it.runner.seat("left")
        it.runner.retake([stop])
        assert it.runner.check_angles("left").problem == problem


def test_a_retake_on_the_spot_waits_for_the_blink_and_not_for_the_table(seated, monkeypatch):
    it = seated(angles_deg=[10], frames=10, cameras=["moving"])
    blinking(it, monkeypatch, range(2, 7))
    it.runner.sweep("left")
    [take] = it.runner.session.all_takes
    assert take.attempt == 2
    assert it.runner.seated_s == pytest.approx(1.25 + 0.5 + 2 * 10 / 30, abs=0.05)


def test_the_gates_words_reach_the_operator_from_the_studys_own_segmenter(seated):
    class Blind:
        def segment(self, image):
            raise UnusableImageError("no eye")

    it = seated(angles_deg=[10], frames=1, retakes=1, cameras=["moving"])
    it.runner.close()
    with Runner(it.station, SessionWriter.resume(it.files.file), it.listener, Blind()) as runner:
        runner.seat("left")
        runner.sweep("left")
    [retaking], [take] = it.of(Retaking), runner.session.all_takes
    assert retaking.reason == take.flag == f"moving camera: {Problem.NO_EYE} (1 of 1 frames)"


def test_a_plan_too_short_for_the_angle_check_says_so_before_and_after(seated):
    it = seated(frames=1, cameras=["moving"])
    assert "too short" in it.runner.session.header.plan.angle_check_gap
    it.scene.lost_deg = -30
    it.runner.sweep("left")
    assert it.of(SweepChecked)[0].check.outcome == "unchecked"
    assert "4 good stops" in it.runner.finish().summary.unchecked["left"]
