"""Time and peak memory of each command, at a small size and at ten times it, and of the API.

    python -m benchmarks.commands [PART]...

All data is simulated, in a temporary folder that needs 2 GB. Linux or macOS.
`benchmarks.console` times the console.
"""

import os
import subprocess
import sys
import tempfile
import time
import timeit
from contextlib import chdir
from functools import partial
from pathlib import Path
from typing import Annotated

import typer

PROGRAMS = Path(sys.executable).parent
CAPTURE = "rig-capture --simulate --fast --yes --subject s001"
RENDER = "python -m benchmarks.simulated_set --visits 2 --angles=-50,-30,0,30,50"
FRONTAL, TURNED = "s001/left_0_+0_0.png", "s001/left_1_+50_0.png"


def run(command: str) -> tuple[float, float, float]:
    """Its wall and CPU time in seconds, and the peak memory of its largest process in MB."""
    program, *arguments = command.split()
    with tempfile.TemporaryFile("w+") as errors:
        start_s = time.perf_counter()
        process = subprocess.Popen(
            [PROGRAMS / program, *arguments], stdout=subprocess.DEVNULL, stderr=errors
        )
        _, status, usage = os.wait4(process.pid, 0)
        wall_s = time.perf_counter() - start_s
        if status:
            errors.seek(0)
            sys.exit(f"Failed: {command}\n{errors.read()}")
    peak_mb = usage.ru_maxrss / (1e6 if sys.platform == "darwin" else 976.6)
    return wall_s, usage.ru_utime + usage.ru_stime, peak_mb


def timed(label: str, command: str, repeats: int = 1) -> None:
    """Print the median of the repeats."""
    wall_s, cpu_s, peak_mb = sorted(run(command) for _ in range(repeats))[repeats // 2]
    print(f"| {label} | {wall_s:.2f} s | {cpu_s:.2f} s | {peak_mb:.0f} MB |", flush=True)


def time_help() -> None:
    for name in ("capture", "check", "gui", "process", "study", "train"):
        timed(f"rig-{name} --help", f"rig-{name} --help", repeats=5)


def time_single_images() -> None:
    run(f"{RENDER} set --subjects 1")
    timed("compare, 0° and 50°", f"rig-process compare set/{FRONTAL} set/{TURNED}", repeats=5)
    timed("inspect", f"rig-process inspect set/{TURNED} --out look", repeats=3)
    timed("frontalize, one image", f"rig-process frontalize set/{TURNED} --out a.png", repeats=3)


def time_a_session() -> None:
    run(f"{CAPTURE} --study warm --eye left --plan short")  # compiles, if need be
    timed("rig-capture --fast, both eyes", f"{CAPTURE} --study both")
    timed(
        "rig-capture --fast, one eye, continuous",
        f"{CAPTURE} --study on --eye left --plan continuous",
    )
    timed("evaluate, a session's 220 frames", "rig-process evaluate both --out r --no-cache")
    timed("rig-study status, that session", "rig-study status both")
    timed("rig-study verify, that session", "rig-study verify both")
    timed("rig-study export, that session", "rig-study export both --out exported")
    timed("rig-study withdraw, that session", "rig-study withdraw both --subject s001 --yes")


def time_a_set(subjects: int) -> None:
    run(f"{RENDER} set --subjects {subjects}")
    data = "set/manifest.csv"
    for label, command in {
        "evaluate": f"rig-process evaluate {data} --out report",
        "evaluate again": f"rig-process evaluate {data} --out report",
        "measure": f"rig-process measure {data} --out frames.csv",
        "frontalize": f"rig-process frontalize {data} --out frontal",
        "anatomy": f"rig-process anatomy {data} --out anatomy.csv",
        "enrol, the frontal fifth": f"rig-process enrol {data} --out gallery --no-cache",
        "identify, in that gallery": f"rig-process identify set/{TURNED} --gallery gallery",
        "rig-train --approach warp": f"rig-train {data} --approach warp --out warp.model",
    }.items():
        timed(f"{subjects * 10:,} images: {label}", command)


def time_the_api() -> None:
    from processing import analyse, assess, compare, segment
    from processing.quality.preview import quick_look
    from rig.sim import render_view, simulated_eye

    frontal, turned = (render_view(simulated_eye("timed"), angle).image for angle in (0, 50))
    iris, pair = segment(frontal).iris, (analyse(frontal).template, analyse(turned).template)
    for label, call in {
        "the live preview's measurement": lambda: quick_look(frontal, iris),
        "segment": lambda: segment(frontal),
        "assess": lambda: assess(frontal),
        "analyse, frontal": lambda: analyse(frontal),
        "analyse, at 50°": lambda: analyse(turned),
        "compare, 0° and 50°": lambda: compare(*pair),
    }.items():
        seconds = sorted(timeit.repeat(call, number=1, repeat=21))[10]
        print(f"| Python, 1280x1024: {label} | {1e3 * seconds:.1f} ms | | |")


# The API comes last: a command's peak memory starts from that of the process that forks it.
PARTS = {
    "help": time_help,
    "single": time_single_images,
    "session": time_a_session,
    "small": partial(time_a_set, 10),
    "large": partial(time_a_set, 100),
    "api": time_the_api,
}


def main(
    parts: Annotated[list[str] | None, typer.Argument(help=f"{', '.join(PARTS)}; else all")] = None,
) -> None:
    if unknown := set(parts or ()) - PARTS.keys():
        raise typer.BadParameter(f"there is no part {min(unknown)}.")
    os.environ["PYTHONPATH"] = str(Path(__file__).parents[1])
    print("| | Wall | CPU | Memory |\n| --- | --- | --- | --- |")
    for name, measure in PARTS.items():
        if not parts or name in parts:
            with tempfile.TemporaryDirectory() as scratch, chdir(scratch):
                measure()


if __name__ == "__main__":
    typer.run(main)
