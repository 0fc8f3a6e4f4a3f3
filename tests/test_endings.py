"""How commands end when their surroundings fail them."""

import errno
import os
import subprocess
import sys
from pathlib import Path

import cv2
import numba
import pytest

from processing._support import compiled, files
from processing.errors import InputError
from rig.sim import render_view, simulated_eye

_LOADING = """
import signal, sys, time

def plain():
    signal.raise_signal(signal.SIGINT)

def disguised():
    try:
        plain()
    except KeyboardInterrupt:
        pass
    raise ImportError("initialization failed")

def lost():
    type("Finalized", (), {{"__del__": lambda self: plain()}})()
    while True:
        time.sleep(0.01)

sys.addaudithook(lambda event, details: event == "import" and details[0] == {module!r} and {how}())
from cli.launch import process
process(["compare", "a.png", "b.png"])
"""


@pytest.mark.parametrize("module", ["typer", "cv2"])
@pytest.mark.parametrize("how", ["plain", "disguised", "lost"])
def test_ctrl_c_while_a_command_loads_prints_no_traceback(module, how):
    program = _LOADING.format(module=module, how=how)
    ended = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert (ended.returncode, ended.stderr.strip()) == (130, "Interrupted.")


_TALKATIVE = """
import pathlib, sys, typer
from cli.common.failure import reporting_failures
@reporting_failures()
def work():
    print("a result", flush=True)
    print("a remark", file=sys.stderr)
    pathlib.Path("done").touch()
typer.run(work)
"""


def test_work_goes_on_when_the_reader_of_its_output_has_gone(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    command = [sys.executable, "-c", _TALKATIVE]
    ended = subprocess.run(command, stdout=writer, stderr=subprocess.PIPE, text=True, cwd=tmp_path)
    assert (ended.returncode, ended.stderr) == (0, "a remark\n")
    (tmp_path / "done").unlink()
    assert subprocess.run(command, stdout=writer, stderr=writer, cwd=tmp_path).returncode == 0
    os.close(writer)
    assert (tmp_path / "done").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_results_lost_on_a_full_disk_are_a_failure(tmp_path):
    with Path("/dev/full").open("w") as full:
        command = [sys.executable, "-c", _TALKATIVE]
        ended = subprocess.run(command, stdout=full, stderr=subprocess.PIPE, cwd=tmp_path)
    assert (ended.returncode, (tmp_path / "done").exists()) == (1, True)
    assert b"standard output: No space left" in ended.stderr


@pytest.mark.parametrize("line", ["--help", "evaluate --help"])
def test_help_loads_nothing_slow(line):
    program = (
        "import sys; from cli.launch import process\n"
        f"process({line.split()}, standalone_mode=False)\n"
        "assert not {'numpy', 'pydantic', 'rich'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", program], check=True, stdout=subprocess.DEVNULL)


def test_a_full_disk_names_the_file_and_leaves_the_old_one(tmp_path):
    path = tmp_path / "scores.csv"
    path.write_text("old")
    with pytest.raises(OSError, match=r"scores\.csv'"), files.replacing(path):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
    assert [each.read_text() for each in tmp_path.iterdir()] == ["old"]


def test_a_rename_waits_for_a_virus_scanner(tmp_path, monkeypatch):
    real, refusals = Path.replace, [PermissionError(), PermissionError()]

    def scanned(source, target):
        if refusals:
            raise refusals.pop()
        real(source, target)

    (tmp_path / "a").write_text("new")
    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", scanned)
        patch.setattr(sys, "platform", "win32")
        files.rename(tmp_path / "a", tmp_path / "b")
    assert (tmp_path / "b").read_text() == "new"


def test_an_out_that_cannot_be_written_is_refused(tmp_path, monkeypatch):
    def read_only(**_):
        raise OSError(errno.EROFS, os.strerror(errno.EROFS))

    files.require_writable(tmp_path / "new" / "report")
    assert not list(tmp_path.iterdir())
    monkeypatch.setattr("tempfile.TemporaryFile", read_only)
    with pytest.raises(InputError, match="report cannot be written"):
        files.require_writable(tmp_path / "new" / "report")


def test_kernels_run_with_nowhere_to_keep_them_and_say_that_they_compile(monkeypatch, caplog):
    def nowhere(_):
        raise PermissionError

    monkeypatch.setattr(numba.core.caching._CacheLocator, "ensure_cache_path", nowhere)
    monkeypatch.setattr(compiled._NOTICE, "has_spoken", False)
    monkeypatch.setattr(compiled._NOTICE, "when", compiled._NOTICE.when)  # to restore it

    @compiled.compiled
    def double(number):
        return 2 * number

    assert double(21) == 42
    assert "Compiling" in caplog.text
    assert "NUMBA_CACHE_DIR" in caplog.text


def test_a_comparison_loads_neither_scipy_nor_the_compiler(tmp_path):
    paths = [str(tmp_path / f"{angle}.png") for angle in (0, 40)]
    for path, angle in zip(paths, (0, 40), strict=True):
        cv2.imwrite(path, render_view(simulated_eye("s001"), angle).image)
    program = (
        "import sys; from cli.launch import process\n"
        f"process({['compare', *paths]}, standalone_mode=False)\n"
        "print({'scipy.special', 'scipy.linalg', 'numba.np.arraymath'} & set(sys.modules))"
    )
    for _ in range(2):  # the first may have to compile
        printed = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert printed.startswith("Match")
    assert printed.endswith("set()\n")
