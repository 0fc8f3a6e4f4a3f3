"""One simulated eye, and how it behaves during a session."""

import functools
import math
from dataclasses import dataclass

import numpy as np

from rig.sim.anatomy import (
    Anatomy,
    Appearance,
    Eye,
    Population,
    draw_anatomy,
    draw_appearance,
    seeded,
)
from rig.sim.face import Face, Floats, draw_face
from rig.sim.textures import IrisTexture, draw_iris

FIXATION_S = 0.4  # the eye holds still for this long, which lets a camera reuse its picture
BLINK_EVERY_S = 12.0
BLINK_OPENNESS = (0.3, 0.0, 0.0, 0.0, 0.15, 0.35)  # in steps of BLINK_STEP_S
BLINK_STEP_S = 0.04


@dataclass(frozen=True, eq=False)
class SimulatedEye:
    """One eye of a simulated subject. Vary it with `dataclasses.replace`."""

    subject: str
    side: Eye
    anatomy: Anatomy
    appearance: Appearance
    iris: IrisTexture

    @property
    def mirror(self) -> int:
        """-1 for a right eye, which is drawn as a left one and then flipped."""
        return 1 if self.side == "left" else -1

    @functools.cached_property
    def lamps(self) -> Floats:
        """Unit vectors towards the lamps."""
        right, up = np.radians(self.appearance.lights_deg).T
        sideways = self.mirror * np.sin(right) * np.cos(up)
        return np.column_stack([sideways, -np.sin(up), np.cos(right) * np.cos(up)])

    @functools.cached_property
    def face(self) -> Face:
        rng = seeded("face", self.subject, self.side)
        return draw_face(rng, self.anatomy, self.appearance, self.lamps[0])

    @functools.cached_property
    def iris_as_left(self) -> IrisTexture:
        columns = self.iris.shade.shape[1]
        order = np.arange(columns) if self.side == "left" else columns // 2 - np.arange(columns)
        shade, relief = (
            np.ascontiguousarray(layer[:, order], np.float32)
            for layer in (self.iris.shade, self.iris.relief)
        )
        return IrisTexture(shade, relief)


@functools.lru_cache(maxsize=4)
def simulated_eye(
    subject: str, side: Eye = "left", population: Population = "default"
) -> SimulatedEye:
    """The eye that belongs to a subject's id. The same arguments give the same eye anywhere."""
    return SimulatedEye(
        subject,
        side,
        draw_anatomy(subject, side, population),
        draw_appearance(subject, population),
        draw_iris(seeded("iris", population, subject, side)),
    )


@dataclass(frozen=True)
class Pose:
    """What changes from moment to moment."""

    pupil_ratio: float = 0.38  # the pupil's apparent radius over the limbus's, from the front
    gaze_right_deg: float = 0.0  # the eye turned in the head, towards the subject's right
    gaze_up_deg: float = 0.0
    torsion_deg: float = 0.0  # anticlockwise on screen
    openness: float = 1.0  # 0 shut, 1 the subject's usual opening
    offset_mm: tuple[float, float, float] = (0.0, 0.0, 0.0)  # subject's right, up, forward
    bow_change_mm: float = 0.0  # added to the iris's usual bow
    squint_mm: float = 0.0  # how far the lower lid is raised: about 5.7 reaches the pupil's centre


def pose_at(eye: SimulatedEye, visit: object, time_s: float, *, pupil_scale: float = 1.0) -> Pose:
    """The pose of the open eye at a time in a session.

    `visit` is any label, and each gives another session. `pupil_scale` multiplies this eye's
    resting pupil: about 1.5 is a dark room, and 0.7 a bright one.
    """
    session = seeded("session", eye.subject, eye.side, visit)
    fixation = math.floor(time_s / FIXATION_S)
    jitter = seeded("fixation", eye.subject, eye.side, visit, fixation)

    def wander(between_visits: float, slowly: float, between_fixations: float = 0.0) -> float:
        periods_s, phases = session.uniform(4, 25, 2), session.uniform(0, 2 * np.pi, 2)
        drift = np.sin(2 * np.pi * fixation * FIXATION_S / periods_s + phases).sum()
        return float(
            between_visits * np.clip(session.normal(), -2, 2)
            + slowly * drift
            + between_fixations * jitter.normal()
        )

    pupil_ratio = pupil_scale * eye.anatomy.pupil_ratio + wander(0.025, 0.012)
    return Pose(
        pupil_ratio=min(max(pupil_ratio, 0.18), 0.72),
        gaze_right_deg=wander(0.3, 0.3, 0.15),
        gaze_up_deg=wander(0.8, 0.3, 0.15),
        torsion_deg=wander(1.2, 0.35, 0.08),
        openness=1 + wander(0.035, 0.015),
        offset_mm=(wander(0.3, 0.06), wander(0.6, 0.06), wander(0.3, 0.06)),
        bow_change_mm=wander(eye.anatomy.bow_spread_mm, 0.005),
    )


def blink_openness(eye: SimulatedEye, visit: object, time_s: float) -> float:
    """1 between blinks. One blink falls somewhere in each `BLINK_EVERY_S`."""
    period, within_s = divmod(time_s, BLINK_EVERY_S)
    start_s = seeded("blink", eye.subject, eye.side, visit, period).uniform(0.5, BLINK_EVERY_S - 1)
    step = math.floor((within_s - start_s) / BLINK_STEP_S)
    return BLINK_OPENNESS[step] if 0 <= step < len(BLINK_OPENNESS) else 1.0
