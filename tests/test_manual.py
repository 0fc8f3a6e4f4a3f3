"""The manual's examples that need no input files, and its links."""

import re
import shlex
from importlib.metadata import entry_points
from pathlib import Path

import pytest
from typer.testing import CliRunner

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("hardware/*.md")]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    found = re.findall(rf"^```{language}\n(.*?)^```", text, re.MULTILINE | re.DOTALL)
    assert found
    return found


@pytest.mark.parametrize("page", ["docs/capture.md", "docs/rig-setup.md", "docs/study.md"])
def test_commands(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for line in "".join(blocks(page, "sh")).splitlines():
        name, *arguments = shlex.split(line, comments=True)
        app = entry_points(group="console_scripts")[name].load()
        result = CliRunner().invoke(app, arguments, input="y\n" * 4, catch_exceptions=False)
        if name == "rig-capture" and "--simulate" not in arguments:
            assert (result.exit_code, "rig-check" in result.stderr) == (1, True), line
        else:
            assert result.exit_code == 0, f"{line}\n{result.output}"


@pytest.mark.parametrize(
    ("page", "language"),
    [("README.md", "sh"), ("docs/papers.md", "text"), ("docs/training.md", "text")],
)
def test_commands_too_long_to_run_name_real_options(page, language):
    lines = re.findall(r"^rig-.*", "".join(blocks(page, language)), re.MULTILINE)
    assert lines
    for name, *arguments in (shlex.split(line, comments=True) for line in lines):
        app = entry_points(group="console_scripts")[name].load()
        assert CliRunner().invoke(app, [*arguments, "--help"]).exit_code == 0, arguments
        assert CliRunner().invoke(app, [*arguments, "--unknown", "--help"]).exit_code == 2


def test_the_simulators_examples(capsys):
    for block in blocks("docs/simulator.md", "python"):
        exec(block, {})
    assert "(1024, 1280)" in capsys.readouterr().out


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        linked = page.parent / target if target else page
        assert linked.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", linked.read_text("utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
