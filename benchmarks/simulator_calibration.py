"""Compare simulated eyes with one measured real eye, and with the pupil-ellipticity law.

python -m benchmarks.simulator_calibration [--subjects N]

The first table has the outlines, and the distance to the same eye's frontal view with the papers'
code and no correction. The second stands in for the real eye itself: simulated eyes of its shape,
under each correction. Like the real eye's, all images are masked 256x256 crops with given outlines.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

import numpy as np
import typer

from benchmarks.turned_photographs import METHODS
from cli.common.tables import print_table
from processing.encoding.template import Template, Templates
from processing.evaluation.metrics import Roc
from processing.geometry import Boundaries, Ellipse, Floats
from processing.match import distances
from processing.method import Method
from processing.pipeline import analyse
from processing.segmentation import segment
from rig.sim import Eye, Lens, SimulatedEye, render_view, simulated_eye

# By table angle: the limbus's and the pupil's width over height, the pupil's centre to the right
# of the limbus's in % of the limbus's half height, and the distance to the frontal image.
REAL_EYE = {
    -50: (0.75, 0.77, 0.6, 0.33),
    -40: (0.87, 0.87, -1.1, 0.27),
    -30: (0.95, 0.94, -1.9, 0.21),
    -20: (1.02, 0.98, -3.0, 0.17),
    -10: (1.04, 1.00, -4.1, 0.12),
    0: (1.04, 1.02, -5.3, 0.0),
    10: (1.04, 0.98, -3.6, 0.18),
    20: (0.97, 0.94, -3.9, 0.16),
    30: (0.87, 0.87, -5.6, 0.22),
    40: (0.77, 0.78, -5.9, 0.27),
    50: (0.64, 0.67, -5.7, 0.33),
}
CROP = Lens(256, 256, 17.0)
WIDE_ANGLES_DEG = (-50, -40, 40, 50)
LOOK_ALIKES = 20


def outlines(eye: SimulatedEye, angle_deg: int) -> tuple[float, float, float]:
    """The first three figures of `REAL_EYE`."""
    truth = render_view(eye, angle_deg, camera=CROP).truth
    pupil, iris = Ellipse(*truth.pupil), Ellipse(*truth.iris)
    return (
        iris.half_width_px / iris.half_height_px,
        pupil.half_width_px / pupil.half_height_px,
        100 * (pupil.cx - iris.cx) / iris.half_height_px,
    )


def templates(eye: SimulatedEye, angle_deg: int, methods: Sequence[Method]) -> list[Template]:
    """Of one masked crop. A right eye is seen from the other side, as a left one's mirror image."""
    angle_deg *= eye.mirror
    view = render_view(eye, angle_deg, camera=CROP)
    crop, truth = view.image * view.truth.mask, view.truth
    found = segment(crop, Boundaries(Ellipse(*truth.pupil), Ellipse(*truth.iris), truth.mask))
    how = {"angle_deg": angle_deg, "known": found, "eye": eye.side}
    return [analyse(crop, method, **how).template for method in methods]


def distances_to_frontal(
    eyes: Sequence[SimulatedEye], angle_deg: int, methods: Sequence[Method]
) -> Floats:
    """Methods x turned views x frontal views."""
    frontal, turned = (
        zip(*(templates(eye, each_deg, methods) for eye in eyes), strict=True)
        for each_deg in (0, angle_deg)
    )
    by_method = zip(methods, map(Templates.of, frontal), turned, strict=True)
    return np.array(
        [
            [distances(gallery, probe, method) for probe in probes]
            for method, gallery, probes in by_method
        ]
    )


def look_alike(subject: str, side: Eye) -> SimulatedEye:
    """With the real eye's bow, kappa and pupil, and faint enough to differ as much at ±10°."""
    eye = simulated_eye(subject, side)
    shape = {"iris_bow_mm": 0.33, "kappa_deg": 5.0, "pupil_x_mm": -0.24, "pupil_ratio": 0.355}
    return replace(
        eye,
        anatomy=replace(eye.anatomy, **shape),
        appearance=replace(eye.appearance, iris_contrast=0.03),
    )


def beside(simulated: float, real: float, tolerance: float) -> str:
    return f"{simulated:.3f} ({real:g})" + " MISS" * bool(abs(simulated - real) > tolerance)


def population_row(eyes: Sequence[SimulatedEye], angle_deg: int) -> list[str]:
    real = REAL_EYE[angle_deg]
    shape = np.mean([outlines(eye, angle_deg) for eye in eyes], axis=0)
    law = 0.99 * np.cos(np.radians((angle_deg + 5.3) / 1.121))  # Mathur et al. 2013, eq. 9
    [scores] = distances_to_frontal(eyes, angle_deg, [Method("none", code="paper")])
    genuine, impostor = scores.diagonal(), scores[~np.eye(len(scores), dtype=bool)]
    return [
        f"{angle_deg:+d}",
        *map(beside, shape, real, (0.04, 0.04, 3), strict=False),
        f"{law:.3f}",
        beside(np.nanmean(genuine), real[3], 0.04 if abs(angle_deg) >= 30 else 1),
        f"{np.nanmean(impostor):.3f}",
        f"{Roc.of(genuine, impostor).eer:.1%}",
    ]


def correction_rows(eyes: Sequence[SimulatedEye], code: str) -> list[list[str]]:
    methods = [Method.named(name, code=code) for name in METHODS]
    by_angle = [distances_to_frontal(eyes, angle_deg, methods) for angle_deg in WIDE_ANGLES_DEG]
    genuine = np.nanmean(np.diagonal(by_angle, axis1=2, axis2=3), axis=2).T
    return [
        [
            code,
            name,
            *(f"{each:.3f}" for each in (*row, row.mean(), row.mean() / genuine[0].mean())),
        ]
        for name, row in zip(METHODS, genuine, strict=True)
    ]


def main(subjects: Annotated[int, typer.Option(min=2)] = 100) -> None:
    eyes = [simulated_eye(f"check-{number}") for number in range(subjects)]
    print_table(
        f"{subjects} simulated left eyes (the real eye in brackets)",
        ("Angle", "Limbus w/h", "Pupil w/h", "Offset %", "Law", "Distance", "Impostors", "EER"),
        [population_row(eyes, angle_deg) for angle_deg in REAL_EYE],
    )
    alike = [look_alike(f"alike-{n}", "right" if n % 2 else "left") for n in range(LOOK_ALIKES)]
    print_table(
        f"Distance to the frontal view, of {LOOK_ALIKES} simulated eyes shaped as the real one",
        ("Code", "Frontalizer", *(f"{a:+d}" for a in WIDE_ANGLES_DEG), "Mean", "Share"),
        [row for code in ("default", "single-scale") for row in correction_rows(alike, code)],
    )


if __name__ == "__main__":
    typer.run(main)
