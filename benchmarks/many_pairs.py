"""Memory and CPU time of an evaluation and its report, up to the limit on pairs.

    python -m benchmarks.many_pairs OUT --captures 14142
    python -m benchmarks.many_pairs OUT --captures 250000 --gallery 400
    python -m benchmarks.many_pairs OUT --captures 250000 --probes 400

Segmenting that many images would take most of the time, so the captures share one simulated eye's
template, each with its own random bits. At the limit, OUT takes 5 GB until the run ends.
"""

import shutil
import tempfile
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
import typer

from benchmarks.simulated_set import LENS
from cli.common.progress import progress
from processing import Sample, SampleFrame, analyse, evaluate, write_report
from processing.pipeline import BurstTemplate
from rig.sim import render_view, simulated_eye

CAPTURES_AN_EYE = 5


def main(
    out: Path, captures: int = 5000, gallery: int | None = None, probes: int | None = None
) -> None:
    """The first `gallery` captures are compared with the last `probes`. By default, all."""
    image = render_view(simulated_eye("s001", "left"), 0, camera=LENS).image
    template = replace(analyse(image, angle_deg=0).template, in_code=None)
    samples = [
        Sample(
            name=f"{number}.png",
            subject=str(number // CAPTURES_AN_EYE),
            eye="left",
            angle_deg=0,
            load=lambda: [SampleFrame(image)],
            fingerprint=str,
            simulated=True,
            labels={
                "enrolled": "yes" if number < (gallery or captures) else "no",
                "probe": "yes" if number >= captures - (probes or captures) else "no",
            },
        )
        for number in range(captures)
    ]

    def encoded(*_: object) -> Iterator[tuple[int, BurstTemplate]]:
        rng = np.random.default_rng(0)
        for number in range(captures):
            bits = rng.integers(2**64, size=(4, *template.words.shape[1:]), dtype=np.uint64)
            if number % CAPTURES_AN_EYE == 0:
                iris = bits[0]
            words = template.words.copy()
            words[0] = iris ^ (bits[1] & bits[2] & bits[3])
            yield number, BurstTemplate(replace(template, words=words), {})

    out.mkdir(exist_ok=True)
    folder, start_s = Path(tempfile.mkdtemp(dir=out)), time.process_time()
    try:
        with patch("processing.evaluation.stored.encode_samples", encoded):
            found = evaluate(
                samples,
                gallery={"enrolled": "yes"},
                probes={"probe": "yes"},
                distance_cache=folder / "distances.npz",
                scratch=folder,
                progress=progress,
            )
        compared_s = time.process_time()
        write_report(found, folder, progress=progress)
    finally:
        shutil.rmtree(folder)
    print(
        f"{len(found.pairs):,} pairs: at most {_peak_mb():,.0f} MB. CPU time:"
        f" {compared_s - start_s:.0f} s to compare,"
        f" {time.process_time() - compared_s:.0f} s to report."
    )


def _peak_mb() -> float:
    if psutil.WINDOWS:
        return psutil.Process().memory_info().peak_wset / 1e6
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if psutil.MACOS else 976.6)


if __name__ == "__main__":
    typer.run(main)
