"""What the warp search does on real eyes: one that turns, and many that are not each other.

python -m benchmarks.real_eyes VIDEO FRAMES_CSV MANIFEST

VIDEO is DeepVOG's demo.mp4. FRAMES_CSV lists `frame,pupil_tilt_deg` for its frames with a whole
pupil. MANIFEST is a set of frontal images.
"""

import csv
import time
from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np
import typer

from processing import Method, ProcessingError, analyse, compare, load_manifest, match
from processing.template import Templates
from processing.warp.apply import warped
from processing.warp.modes import TERMS

METHODS = {name: Method(name) for name in ("none", "warp")}


def turning_eye(video: Path, frames_csv: Path, reference: int) -> None:
    tilts_deg = {int(frame): int(tilt) for frame, tilt in list(csv.reader(frames_csv.open()))[1:]}
    reader, frames = cv2.VideoCapture(str(video)), []
    while (read := reader.read())[0]:
        frames.append(cv2.cvtColor(read[1], cv2.COLOR_BGR2GRAY))
    frontal = analyse(frames[reference]).template

    def distance(frame: int, method: Method) -> float:
        try:
            return compare(frontal, analyse(frames[frame]).template, method).distance
        except ProcessingError:
            return np.nan  # a refusal is a miss

    for name, method in METHODS.items():
        found = {frame: distance(frame, method) for frame in tilts_deg if frame != reference}
        for low, high in ((0, 21), (22, 32), (33, 36), (37, 90), (22, 90)):
            chosen = np.array([d for f, d in found.items() if low <= tilts_deg[f] <= high])
            matched = np.sum(chosen <= match.threshold(method))
            print(
                f"Video, {name}, {low}° to {high}°: {matched} of {len(chosen)} match"
                f" ({matched / len(chosen):.0%}), mean distance {np.nanmean(chosen):.3f}"
            )


def impostors(manifest: Path) -> None:
    """One image a subject, all pairs, each searched as if its views were 50° apart."""
    samples = {sample.subject: sample for sample in load_manifest(manifest)}.values()
    made = Templates.of([analyse(s.load()[0].image, angle_deg=0).template for s in samples])
    probes = {row: replace(made[row], angle_deg=50) for row in range(1, len(made))}
    for name, method in METHODS.items():
        start_s = time.process_time()
        found = np.concatenate([match.distances(made[:r], p, method) for r, p in probes.items()])
        pair_ms = 1e3 * (time.process_time() - start_s) / len(found)
        print(
            f"Impostors, {name}: {len(found):,} pairs, mean {np.nanmean(found):.4f},"
            f" lowest {np.sort(found)[:5].round(3)}, {pair_ms:.3f} ms a pair"
        )
    start_s = time.process_time()
    for probe in probes.values():
        warped(probe.unpacked(), np.ones(TERMS), probe.code_settings)
    print(f"A known warp: {1e3 * (time.process_time() - start_s) / len(probes):.2f} ms an image")


def main(video: Path, frames_csv: Path, manifest: Path, reference: int = 757) -> None:
    turning_eye(video, frames_csv, reference)
    impostors(manifest)


if __name__ == "__main__":
    typer.run(main)
