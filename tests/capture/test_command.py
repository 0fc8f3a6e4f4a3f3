"""rig-capture, on the simulated rig and on the real drivers over their stand-ins."""

import json
import os
import signal

import pytest
import tomlkit
from typer.testing import CliRunner

from capture.session import open_session
from capture.study.folder import Study
from cli.capture.command import app
from rig.sim.scene import Scene
from tests.capture.campaign import FAULTS, MERGE_FAULTS, Run
from tests.capture.conftest import SMALL
from tests.capture.terminal import Terminal
from tests.standins.bench import QUICK_TABLE, Bench


@pytest.fixture
def simulate(tmp_path):
    profile, plan = tmp_path / "rig.toml", tmp_path / "plan.toml"
    profile.write_text(tomlkit.dumps(SMALL.model_dump(exclude_none=True)))
    plan.write_text("angles_deg = [-20, 0]\nframes = 2")
    options = ["--study", tmp_path / "study", "--rig", profile, "--plan", plan]
    options += ["--simulate", "--fast", "--subject"]
    return lambda *more, typed=None: CliRunner().invoke(app, [*map(str, options), *more], typed)


def events(result, name):
    assert result.exit_code == 0, result.output
    return [each for each in map(json.loads, result.stdout.splitlines()) if each["event"] == name]


def test_a_session_ends_with_each_angles_distance_to_frontal(simulate):
    result = simulate("s042", "--yes", "--json")
    assert '{"event": "stop_saved", "eye": "left", "angle_deg": -20,' in result.stdout
    saved = [(each["eye"], each["angle_deg"]) for each in events(result, "stop_saved")]
    assert saved == [("left", -20), ("left", 0), ("right", -20), ("right", 0)]
    assert [each["eye"] for each in events(result, "distances")] == ["left", "right"]
    for each in events(result, "distances"):
        assert each["simulated"]
        assert 0 < each["distances"][0]["distance"] < each["threshold"]
    assert "RIGHT eye" in result.stderr
    assert not events(result, "warning")


def test_a_second_visit_is_a_new_file_and_resuming_it_changes_nothing(simulate, tmp_path):
    shown = simulate("s042", "--eye", "right").stdout
    assert f"Simulated study {tmp_path / 'study'}" in shown
    assert "[ 2/2] right   +0° saved   sharpness: fixed blocked" in shown
    [first] = tmp_path.rglob("*.h5")
    before = first.read_bytes()
    [second] = events(simulate("S042", "--eye", "Right", "--json"), "session_finished")
    assert second["path"] == str(first.with_name("s042-v002.h5"))
    assert not events(simulate("s042", "--resume", "--json"), "stop_saved")
    assert (first.read_bytes(), len(list(tmp_path.rglob("*.h5")))) == (before, 2)


def test_the_same_eye_twice_can_be_put_right_before_the_volunteer_leaves(simulate, monkeypatch):
    present, seatings = Scene.present, iter(["left", "left", "right"])
    monkeypatch.setattr(Scene, "present", lambda it, who, _, n: present(it, who, next(seatings), n))
    monkeypatch.setattr("cli.common.prompts.has_operator", lambda: True)
    monkeypatch.setattr("cli.common.prompts.typed_meanwhile", lambda: False)
    typed = "y sweep next y sweep  again y sweep finish ".replace(" ", "\n")
    result = simulate("s042", "--json", typed=typed)
    assert result.stderr.index("the same eye") < result.stderr.index("Saving the session")
    assert [each["eye"] for each in events(result, "stop_saved")] == ["left"] * 2 + ["right"] * 4
    assert not events(result, "warning")


def test_the_closing_text_names_a_sweep_whose_angles_are_wrong(simulate, monkeypatch):
    present = Scene.present

    def lose_steps_between_the_eyes(scene, subject, eye, visit):
        scene.lost_deg = 6 if eye == "right" else 0
        present(scene, subject, eye, visit)

    monkeypatch.setattr(Scene, "present", lose_steps_between_the_eyes)
    closing = simulate("s042").stdout.partition("is finished")[2]
    assert "Flagged: the right eye's sweep: " in closing
    assert "the fixed camera sees the eye" in closing


def test_another_consent_form_under_a_known_id_is_pointed_out(simulate, tmp_path):
    Study.for_capture(tmp_path / "study", simulated=True)
    first, again, other = (simulate("s042", "--resume", "--consent", f) for f in ("A", "A", "B"))
    assert ["Check the id" in each.stderr for each in (first, again, other)] == [False, False, True]


@pytest.mark.parametrize(
    ("arguments", "status", "named"),
    [
        ("--subject s042", 1, "--simulate"),
        ("--subject s042 --fast", 2, "--simulate"),
        ("--subject ../s042 --simulate", 1, "not a subject id"),
        ("--subject s042 --simulate --resume", 1, "no session to resume"),
        ("--subject s042 --simulate --plan nothing", 1, "no plan"),
    ],
)
def test_a_refusal_names_its_cause(arguments, status, named):
    result = CliRunner().invoke(app, arguments.split())
    assert (result.exit_code, result.stdout) == (status, "")
    assert named in result.stderr


@pytest.mark.parametrize(
    ("options", "bench_options", "named"),
    [
        ([], {}, "No consent"),
        (["--consent", "F-1"], {"light": {}}, "irradiance_w_per_m2"),
        (["--consent", "F-1"], {}, "needs an operator"),
    ],
)
def test_yes_answers_for_nobody_on_a_real_rig(tmp_path, options, bench_options, named):
    with Bench(tmp_path, **bench_options) as bench:
        options = [*options, "--rig", str(bench.profile_path), "--study", str(tmp_path / "study")]
        result = CliRunner().invoke(app, ["--subject", "s1", "--yes", *options])
        assert bench.axis.top_speed == 0
    assert result.exit_code == 1
    assert named in result.stderr
    assert not list(tmp_path.rglob("*.parts"))


def test_a_signal_brakes_the_arm_and_another_plan_cannot_resume(tmp_path):
    options = ["--subject", "s1", "--study", tmp_path / "study", "--consent", "F-1"]
    with Bench(tmp_path, table=QUICK_TABLE | {"speed_deg_per_s": 8}) as bench:
        with Terminal(bench, options) as terminal:
            assert terminal.serve_until(lambda: bench.true_angle_deg < -3)  # the sweep has begun
            os.kill(terminal.process.pid, signal.SIGTERM)
            assert terminal.wait() == 130
        assert not bench.axis.moving
        assert bench.true_angle_deg > -40  # it was on its way to -52°
        assert "0 of 22 stops are saved" in terminal.stderr
        with Terminal(bench, [*options, "--resume", "--eye", "left"]) as terminal:
            assert terminal.wait() == 1
        assert "another plan" in terminal.stderr
    session = open_session(next(tmp_path.rglob("*.parts")))
    assert [entry.kind for entry in session.log] == [
        *("zeroed", "seated", "zero_checked", "fault", "unseated")
    ]
    assert session.header.consent == "F-1"


def test_ctrl_c_at_a_prompt_ends_the_command_and_leaves_no_session(tmp_path, monkeypatch):
    monkeypatch.setattr(Terminal, "_answer", lambda self, prompt: None)
    options = ["--subject", "s1", "--study", tmp_path / "study", "--consent", "F-1"]
    with Bench(tmp_path) as bench, Terminal(bench, options) as terminal:
        assert terminal.serve_until(lambda: "chair empty" in terminal.stderr)
        os.kill(terminal.process.pid, signal.SIGINT)
        assert terminal.wait() == 130
    assert not list(tmp_path.rglob("*.parts"))


CAMPAIGN = [(fault, False) for fault in FAULTS] + [(fault, True) for fault in MERGE_FAULTS]


@pytest.mark.parametrize("seed", range(len(CAMPAIGN)), ids=lambda seed: str(CAMPAIGN[seed]))
def test_a_fault_loses_and_mislabels_nothing(tmp_path, seed):
    outcome = Run(seed, tmp_path).go([CAMPAIGN[seed]])
    assert outcome.failures == []
    assert outcome.audited_frames == 24
