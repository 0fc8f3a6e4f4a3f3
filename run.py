"""Set irisrig up in `.venv` beside this file, then run the demonstration or the tests."""

import argparse
import hashlib
import os
import shutil
import subprocess
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
PROGRAMS = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()


def run(program: str, *arguments: str | Path) -> None:
    if status := subprocess.call([PROGRAMS / program, *arguments], cwd=ROOT):
        sys.exit(status)


def project_python() -> list[str]:
    """The command for the project's version of Python, whichever version runs this script."""
    if sys.version.startswith(f"{PYTHON_VERSION}."):
        return [sys.executable]
    command = ["py", f"-{PYTHON_VERSION}"] if os.name == "nt" else [f"python{PYTHON_VERSION}"]
    if not shutil.which(command[0]):
        sys.exit(f"irisrig needs Python {PYTHON_VERSION}, and `{command[0]}` is not installed.")
    return command


def install(extras: str = "") -> None:
    """Install the project, unless this `pyproject.toml` already was."""
    wanted = hashlib.sha256((ROOT / "pyproject.toml").read_bytes()).hexdigest()[:16]
    if any(VENV.glob(f"installed-{wanted}-{extras or '*'}")):
        return
    made_by = VENV / "pyvenv.cfg"
    if made_by.exists() and f"= {PYTHON_VERSION}." not in made_by.read_text():
        sys.exit(f"{VENV} was not made by Python {PYTHON_VERSION}. Delete it, and run this again.")
    print(f"Installing into {VENV}. This takes a few minutes, once.", flush=True)
    if status := subprocess.call([*project_python(), "-m", "venv", VENV], cwd=ROOT):
        sys.exit(status)
    target = f".[{extras}]" if extras else "."
    run("python", "-m", "pip", "install", "--quiet", "--editable", target)
    (VENV / f"installed-{wanted}-{extras or 'base'}").touch()


def demo() -> None:
    install()
    out = ROOT / "demo" / time.strftime("%Y-%m-%d_%H-%M-%S")
    sweeps = ["--subjects", "10", "--frames", "2", "--angles=-50,-30,0,30,50"]
    run("rig-study", "simulate", out / "study", *sweeps)
    baselines = ["--versus", "pix2pix", "--versus", "none"]
    run("rig-process", "evaluate", out / "study", "--out", out / "report", *baselines)
    run("rig-process", "frontalize", out / "study", "--out", out / "frontal")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    jobs = parser.add_subparsers(dest="job", required=True)
    jobs.add_parser("demo", help="capture simulated subjects, match them and write a report")
    jobs.add_parser("test", help="run the tests; further arguments go to pytest")
    jobs.add_parser("install", help="only install the commands")
    chosen, for_pytest = parser.parse_known_args()
    if for_pytest and chosen.job != "test":
        parser.error(f"unrecognized arguments: {' '.join(for_pytest)}")
    if chosen.job == "test":
        install("dev,train,cluster,basler,genicam")
        run("python", "-m", "pytest", "--numprocesses=auto", "--maxprocesses=4", *for_pytest)
    elif chosen.job == "demo":
        demo()
    else:
        install()
        print(f"The commands are in {PROGRAMS}.")


if __name__ == "__main__":
    main()
