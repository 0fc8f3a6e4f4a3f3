"""Our speed beside open-iris and packed NumPy, in one run, on simulated eyes.

Figures marked "1 thread" are CPU time, so a thread that slipped in would count against its owner.
open-iris needs Python 3.11 and old libraries: pass an environment that has it, or one is built.
"""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import cv2
import numpy as np
import typer

from processing import match
from processing.encoding.hamming import rigid_scores
from processing.encoding.template import Templates, Words
from processing.enrolment import enrol
from processing.gallery import Gallery
from processing.geometry import Ellipse
from processing.images import write_png
from processing.pipeline import make_template
from rig.profile import SIMULATED_PROFILE
from rig.sim import Lens, RenderedView, render_view, simulated_eye

SIZES = ((320, 240), (1280, 1024))
MAX_SHIFT = 15
PEER = "open-iris==1.11.2"
ONE_THREAD = dict.fromkeys(
    ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "OPENCV_FOR_THREADS_NUM"), "1"
)
# Run by a fresh interpreter, whose peak memory is its own. Linux counts it in kB.
IDENTIFY = """
import sys, time
from pathlib import Path
from processing.gallery import Gallery
from processing.images import read_image
from processing.pipeline import make_template
probe = make_template([read_image(sys.argv[2])], angle_deg=0)
Gallery.load(sys.argv[3]).identify(probe)
start = time.perf_counter()
found = Gallery.load(sys.argv[1]).identify(probe)
peak_kb = Path("/proc/self/status").read_text().split("VmHWM:")[1].split()[0]
print(time.perf_counter() - start, peak_kb, found.match.subject)
"""


def median_s(work: Callable[[], object], clock: Callable[[], float] = time.process_time) -> float:
    work()
    seconds = []
    for _ in range(5):
        start = clock()
        work()
        seconds.append(clock() - start)
    return float(np.median(seconds))


def render(size: tuple[int, int], count: int) -> list[RenderedView]:
    profile = SIMULATED_PROFILE.with_cameras(width_px=size[0], height_px=size[1])
    lens = Lens.of(profile.cameras["fixed"])
    return [render_view(simulated_eye(f"peer-{n}", "left"), camera=lens) for n in range(count)]


def run_peer(python: Path | None, views: list[list[RenderedView]], scratch: Path) -> dict:
    if python is None:
        subprocess.run(["python3.11", "-m", "venv", scratch / "peer"], check=True, cwd=scratch)
        python = scratch / "peer" / "bin" / "python"
        subprocess.run([python, "-m", "pip", "install", "--quiet", PEER], check=True)
    files = [scratch / f"views-{index}.npz" for index in range(len(views))]
    for file, group in zip(files, views, strict=True):
        np.savez(
            file,
            [view.image for view in group],
            [view.truth.mask for view in group],
            # open-iris takes one point a degree, clockwise on screen.
            [Ellipse(*view.truth.pupil).outline(360)[::-1] for view in group],
            [Ellipse(*view.truth.iris).outline(360)[::-1] for view in group],
        )
    script = Path(__file__).with_name("open_iris_peer.py")
    command = [python, "-I", script, *files]
    return json.loads(subprocess.check_output(command, env=os.environ | ONE_THREAD))


def packed_numpy(gallery: Words, probe: Words) -> np.ndarray:
    """The plain distance in NumPy: the probe turned once, the gallery in cache-sized blocks."""
    turns = [np.roll(probe, shift, axis=1) for shift in range(-MAX_SHIFT, MAX_SHIFT + 1)]
    bits, valid = np.stack(turns, axis=1).reshape(2, len(turns), -1)
    best = []
    for block in np.array_split(gallery.reshape(len(gallery), 2, 1, -1), len(gallery) // 4):
        both = block[:, 1] & valid
        differing = np.bitwise_count((block[:, 0] ^ bits) & both).sum(axis=2, dtype=np.uint16)
        best.append((differing / np.bitwise_count(both).sum(axis=2, dtype=np.uint16)).min(axis=1))
    return np.concatenate(best)


def time_matchers(peer: dict, templates: Templates) -> None:
    shape = (20_000, 2, 256, peer["bits"] // 256 // 64)
    words = np.random.default_rng(0).integers(0, 2**64, shape, np.uint64)
    few, ours = words[:1000], partial(rigid_scores, words, words[0], MAX_SHIFT)
    np.testing.assert_allclose(ours().distance[: len(few)], packed_numpy(few, words[0]), atol=1e-6)
    one_s = median_s(partial(ours, threads=1)) / len(words)
    numpy_s = median_s(lambda: packed_numpy(few, words[0])) / len(few)
    all_s = median_s(ours, time.perf_counter) / len(words)
    print(f"Comparisons a second, {peer['bits']:,} bits, {2 * MAX_SHIFT + 1} shifts")
    print(f"  ours, 1 thread             {1 / one_s:>12,.0f}")
    print(f"  ours, {os.cpu_count()} cores, wall clock  {1 / all_s:>12,.0f}")
    for name, seconds in (("open-iris, simple", peer["compare_s"]), ("packed NumPy", numpy_s)):
        print(f"  {name:<26} {1 / seconds:>12,.0f}   ours on 1 thread: {seconds / one_s:,.1f}x")
    stack = templates[np.arange(5000) % len(templates)]
    default_s = median_s(lambda: match.distances(stack, templates[0])) / len(stack)
    print(
        f"  default template and method {1 / default_s:>11,.0f} a core"
        f" ({templates[0].words.nbytes:,} bytes, frontal against frontal)"
    )


def time_identification(
    size: int, templates: Templates, probe: RenderedView, scratch: Path
) -> None:
    """One row is the probe's eye; the rest are the other eyes, repeated."""
    rows = np.r_[1 + np.arange(size - 1) % (len(templates) - 1), 0]
    subjects = [f"s{row:06}" for row in range(size)]
    crowd = templates[rows]
    crowd.words[:, 0, 0, 0] = np.arange(size)  # or enrolment would drop the repeats
    large = Gallery(crowd, subjects, subjects, ["left"] * size, simulated=True)
    assert enrol(scratch / "large", large, check=False).size == size
    enrol(scratch / "small", replace(large, templates=crowd[:1], names=subjects[:1]))
    del crowd, large
    write_png(scratch / "probe.png", probe.image)
    files = [scratch / name for name in ("large", "probe.png", "small")]
    output = subprocess.check_output([sys.executable, "-c", IDENTIFY, *files], text=True)
    seconds, peak_kb, subject = output.split()
    assert subject == subjects[-1]
    command = [Path(sys.executable).with_name("rig-process"), "identify", files[1], "--gallery"]
    whole_s = median_s(lambda: subprocess.check_output([*command, files[0]]), time.perf_counter)
    print(
        f"Identification among {size:,}: {float(seconds):.2f} s to load, check and search;"
        f" peak memory {int(peak_kb) / 1e3:.0f} MB; {whole_s:.2f} s as a whole command"
    )


def main(peer_python: Path | None = None, eyes: int = 12, gallery_size: int = 100_000) -> None:
    cv2.setNumThreads(1)
    views = [render(size, eyes) for size in SIZES]
    with tempfile.TemporaryDirectory() as folder:
        peer = run_peer(peer_python, views, Path(folder))
        print(f"Simulated eyes, 1 thread: our image to template; open-iris {peer['version']}'s")
        print("unwrap and encode alone, from the true boundaries")
        for (width, height), group, peer_s in zip(SIZES, views, peer["encode_s"], strict=True):
            ours_s = np.median([median_s(partial(make_template, [view.image])) for view in group])
            print(
                f"  {width}x{height}: ours {1e3 * ours_s:.1f} ms,"
                f" open-iris {1e3 * peer_s:.0f} ms: {peer_s / ours_s:.1f}x"
            )
        templates = Templates.of([make_template([view.image], angle_deg=0) for view in views[0]])
        time_matchers(peer, templates)
        time_identification(gallery_size, templates, views[0][0], Path(folder))


if __name__ == "__main__":
    typer.run(main)
