"""`python -m cli.train.segmenter OUT`: remake the shipped segmentation networks."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

from models.segmenter import faults, recipe
from models.segmenter.examples import LabelledEye
from processing.geometry import Ellipse, Gaze
from rig.sim import Lens, Pose, Sensor, SimulatedEye, pose_at, render_view, simulated_eye

_VIEWS_PER_EYE = 10
_WHOLE_VIEWS = 2


def main(
    out: Annotated[Path, typer.Argument(help="Folder for finder.onnx and outliner.onnx.")],
    minutes: Annotated[float, typer.Option(min=0.01, help="How long to train.")] = 52.0,
    seed: Annotated[int, typer.Option(min=0)] = 0,
) -> None:
    """Train on painted and rendered eyes only. The default time suits two cores."""
    out.mkdir(parents=True, exist_ok=True)
    networks = recipe.train_from_simulation(
        rendered_eyes,
        duration_s=60 * minutes,
        workers=max((os.process_cpu_count() or 1) - 2, 1),
        seed=seed,
        report=print,
    )
    (out / "finder.onnx").write_bytes(networks.finder)
    (out / "outliner.onnx").write_bytes(networks.outliner)


def rendered_eyes(rng: np.random.Generator) -> Iterator[LabelledEye]:
    """The rig's 3-D eyes. They meet the recipe here, since `models` may not import `rig`."""
    while True:
        number = int(rng.integers(10**9))
        eye = simulated_eye(f"train-{number}", "left" if number % 2 else "right", "wide")
        if number % 5 < 3:
            eye = _restyled(eye, rng)
        for view in range(_VIEWS_PER_EYE):
            if view < _WHOLE_VIEWS:  # the rig's whole field, as the finder sees it
                lens = Lens(256, 205, 2.6 * 2.3 ** rng.random(), softness_px=0.3)
            else:
                lens = Lens(256, 200, rng.uniform(7.2, 10), softness_px=rng.uniform(0.3, 0.5))
            rendered = render_view(
                eye,
                rng.uniform(-62, 62) * (0.4 if rng.random() < 0.25 else 1),
                camera=lens,
                visit=view,
                pose=_pose(eye, view, rng),
                sensor=Sensor(10 * rng.lognormal(0, 0.25), full_well_electrons=20_000),
            )
            truth = rendered.truth
            pupil, iris = Ellipse(*truth.pupil), Ellipse(*truth.iris)
            gaze = Gaze(truth.gaze_deg, truth.gaze_up_deg)
            labelled = LabelledEye(rendered.image, pupil, iris, truth.opening, truth.mask, gaze)
            yield faults.rolled(labelled, rng.normal(0, 14)) if rng.random() < 0.25 else labelled


def _restyled(eye: SimulatedEye, rng: np.random.Generator) -> SimulatedEye:
    """Another lab's lamps, and irises, skin and lashes beyond the population's."""
    look, between = eye.appearance, rng.uniform
    iris_level = between(0.14, 0.56)
    look = replace(
        look,
        iris_level=iris_level,
        iris_contrast=between(0.01, 0.2),
        limbal_ring=between(0.03, 0.35),
        pupil_level=iris_level * between(0.02, 0.5),
        sclera_level=min(iris_level * 1.1 * 2.6 ** rng.random(), 1.1),
        skin_level=between(0.35, 1.1),
        lid_shadow=between(0, 0.5),
        liner=between(0, 0.8),
        lash_count=int(between(30, 280)),
        lash_droop=between(-0.7, 0.8),
        lights_deg=tuple((between(-35, 35), between(-50, 20)) for _ in range(rng.integers(1, 4))),
        glint_mm=between(0.1, 0.5),
        light_gradient=rng.normal(0, 0.012),
    )
    anatomy = replace(eye.anatomy, limbus_band_mm=between(0.6, 2.0))
    return replace(eye, anatomy=anatomy, appearance=look)


def _pose(eye: SimulatedEye, view: int, rng: np.random.Generator) -> Pose:
    pose = pose_at(eye, view, 0)
    reach_mm = 14 if view < _WHOLE_VIEWS else 1.5
    looks_aside = rng.random() < 0.4
    return replace(
        pose,
        pupil_ratio=rng.uniform(0.16, 0.72) if rng.random() < 0.5 else pose.pupil_ratio,
        gaze_right_deg=rng.uniform(-12, 12) if looks_aside else pose.gaze_right_deg,
        gaze_up_deg=rng.uniform(-35, 35) if looks_aside else pose.gaze_up_deg,
        openness=rng.uniform(0, 0.8) if rng.random() < 0.12 else rng.uniform(0.85, 1.2),
        squint_mm=rng.uniform(0, 6) if rng.random() < 0.2 else 0.0,
        offset_mm=(rng.uniform(-reach_mm, reach_mm), rng.uniform(-reach_mm, reach_mm), 0.0),
    )


if __name__ == "__main__":
    typer.run(main)
