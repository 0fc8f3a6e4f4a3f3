"""Each step of frontalization, and the paper-size U-Net in eager torch, on one thread.

Also trains the paper-size networks for a few steps, to time that and to show that their loss falls.
"""

import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial

import cv2
import numpy as np
import torch
import typer

from benchmarks.simulated_set import LENS
from models.pix2pix.trainer import Trainer
from processing.evaluation.examples import Example, Pair, example_of
from processing.frontalize.correction import Correction
from processing.frontalize.picture import frontal_picture
from processing.frontalize.pix2pix.approaches import APPROACHES, PRIMARY_BLOCK
from processing.frontalize.pix2pix.recipe import PAPER
from processing.samples import Sample, SampleFrame
from processing.segmentation import segment
from rig.sim import render_view, simulated_eye

PAIRS = 6


def main(repeats: int = 10, epochs: int = 0) -> None:
    torch.set_num_threads(1)
    cv2.setNumThreads(1)
    pairs = [Pair(*(_example(f"train-{n}", angle) for angle in (50, 0))) for n in range(PAIRS)]
    recipe = replace(PAPER, epochs=max(epochs, 1))
    trainer = Trainer(APPROACHES[PRIMARY_BLOCK], pairs, recipe, torch.device("cpu"))
    weights = sum(each.numel() for each in trainer.generator.parameters())
    paper_ms = _median_ms(lambda: trainer.generate(trainer.example_input), repeats)
    print(f"Paper-size U-Net ({weights / 1e6:.1f} M weights), the network alone: {paper_ms:.1f} ms")
    image = render_view(simulated_eye("s001"), 50, camera=LENS).image
    seen = image, segment(image), 50, "left"
    for name in ("none", "optics", "pix2pix"):
        how = Correction.named(name)
        strip_ms = _median_ms(lambda how=how: how.strip(how.view(*seen)), 10 * repeats)
        print(f"{name}, from a segmented image to its strip: {strip_ms:.2f} ms")
        if how.traces:
            picture_ms = _median_ms(partial(frontal_picture, *seen, how), 10 * repeats)
            print(f"{name}, from a segmented image to its picture: {picture_ms:.2f} ms")
    for epoch in range(1, epochs + 1):
        start_s = time.process_time()
        trainer.train_epoch()
        step_s = (time.process_time() - start_s) / PAIRS
        losses = ", ".join(f"{name} {value:.2f}" for name, value in trainer.history[-1].items())
        print(f"Epoch {epoch} on {PAIRS} simulated pairs, {step_s:.2f} s a step: {losses}")


def _example(subject: str, angle_deg: int) -> Example:
    frames = [SampleFrame(render_view(simulated_eye(subject), angle_deg, camera=LENS).image)]
    labels = {"name": subject, "subject": subject, "eye": "left", "angle_deg": angle_deg}
    example = example_of(Sample(**labels, load=lambda: frames, fingerprint=str))
    assert isinstance(example, Example), example
    return example


def _median_ms(work: Callable[[], object], repeats: int) -> float:
    work()
    times_s = []
    for _ in range(repeats):
        start_s = time.process_time()
        work()
        times_s.append(time.process_time() - start_s)
    return 1000 * float(np.median(times_s))


if __name__ == "__main__":
    typer.run(main)
