"""One eye in one pose before one lens: the light that reaches the sensor, and the truth."""

import dataclasses
import functools
import math
from dataclasses import dataclass
from typing import NamedTuple

import cv2
import numpy as np
from numpy.typing import NDArray

from rig.sim.eyeball import Shades, paint_eyeball
from rig.sim.face import GLOBE_RADIUS_MM, Floats, lid_edges, placed_lashes
from rig.sim.optics import Lens
from rig.sim.paint import IRIS, SKIN, Labels, Projection, paint_hairs, paint_skin
from rig.sim.subject import Pose, SimulatedEye
from rig.sim.textures import Map, blurred
from rig.sim.trace import Eyeball, cornea_points_showing

BACKGROUND_LEVEL = 0.04
CORNEAL_MAGNIFICATION = 1.13
PIVOT_MM = 10.2  # from the globe's centre to the pupil's image, which a lab puts on the axis
_TURN = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_CIRCLE = np.column_stack([np.cos(_TURN), np.sin(_TURN)])


class TrueEllipse(NamedTuple):
    """As OpenCV's ellipse, but with half axes."""

    cx: float
    cy: float
    rx: float
    ry: float
    tilt_deg: float


@dataclass(frozen=True, eq=False)
class Truth:
    """What a picture really shows, in its own pixels."""

    pupil: TrueEllipse  # whole, even beneath the lids
    iris: TrueEllipse  # the limbus as it shows: half way from iris to sclera
    mask: NDArray[np.bool_]  # visible iris: no lid, nose, lash or glint
    opening: NDArray[np.bool_]  # the eyeball between the lids, less what the nose hides
    gaze_deg: float  # from the optical axis to the camera, signed like the table angle
    gaze_up_deg: float  # the optical axis's rise towards the image's top
    bow_mm: float  # the iris's, at this moment
    pose: Pose


def _rotation(first: int, second: int, angle_deg: float) -> Floats:
    """Turns the first axis towards the second."""
    cos, sin = math.cos(math.radians(angle_deg)), math.sin(math.radians(angle_deg))
    matrix = np.eye(3)
    matrix[[first, first, second, second], [first, second, first, second]] = cos, -sin, sin, cos
    return matrix


@dataclass(frozen=True)
class Rendering:
    """A picture that is drawn on first use. Equal renderings give equal pictures."""

    eye: SimulatedEye
    pose: Pose
    lens: Lens
    angle_deg: float
    focus_error_mm: float = 0.0

    @property
    def radiance(self) -> Map:
        """Fractions of full scale at the nominal exposure."""
        return self._drawn[0]

    @functools.cached_property
    def hurried_radiance(self) -> Map:
        """Drawn at half the resolution, for a camera that is moving and so sees no fine detail."""
        full = self.lens
        half = Lens(full.width_px // 2, full.height_px // 2, full.px_per_mm / 2, full.blur_per_mm)
        small = dataclasses.replace(self, lens=half).radiance
        return np.asarray(cv2.resize(small, (full.width_px, full.height_px)), np.float32)

    @functools.cached_property
    def truth(self) -> Truth:
        labels = self._drawn[1][:, :: self.eye.mirror]
        right, down, towards = self._axes[:, 2]
        gaze_deg = self.eye.mirror * math.degrees(math.atan2(right, towards))
        up_deg = math.degrees(math.asin(-down))
        pupil, iris = self._fit(self._pupil_outline()), self._fit(self._limbus_outline())
        masks = labels == IRIS, labels != SKIN
        return Truth(pupil, iris, *masks, gaze_deg, up_deg, self._eyeball.bow, self.pose)

    @functools.cached_property
    def _camera(self) -> Floats:
        """Rows: the camera's right, down and backward directions in the head's frame."""
        return _rotation(2, 0, self.eye.mirror * self.angle_deg)

    @functools.cached_property
    def _eye_to_head(self) -> Floats:
        pose, mirror = self.pose, self.eye.mirror
        outward = _rotation(2, 0, self.eye.anatomy.kappa_deg - mirror * pose.gaze_right_deg)
        upward = _rotation(1, 2, pose.gaze_up_deg)
        return outward @ upward @ _rotation(1, 0, mirror * pose.torsion_deg)

    @functools.cached_property
    def _axes(self) -> Floats:
        return self._camera @ self._eye_to_head

    @functools.cached_property
    def _offset_mm(self) -> Floats:
        """The eye's place off the table's axis: to the image's right, down, towards the camera."""
        right, up, forward = self.pose.offset_mm
        return np.asarray(self._camera @ (-self.eye.mirror * right, -up, forward))

    @functools.cached_property
    def _view(self) -> Projection:
        lens = self.lens
        pivot = self._camera @ _rotation(2, 0, self.eye.anatomy.kappa_deg)[:, 2] * PIVOT_MM
        column, row, _ = (self._offset_mm - pivot) * lens.px_per_mm
        return Projection(
            cos=float(self._camera[0, 0]),
            sin=float(self._camera[0, 2]),
            px_per_mm=float(lens.px_per_mm),
            column=float((lens.width_px - 1) / 2 + column),
            row=float((lens.height_px - 1) / 2 + row),
            eye_depth_mm=float(pivot[2]),
            blur_px_per_mm=lens.blur_per_mm * lens.px_per_mm / 2,
        )

    @functools.cached_property
    def _eyeball(self) -> Eyeball:
        anatomy = self.eye.anatomy
        flatness = 1 + anatomy.cornea_asphericity
        girth = anatomy.cornea_radius_mm / math.sqrt(flatness)
        limbus = (anatomy.limbus_half_width_mm + anatomy.limbus_half_height_mm) / 2
        # The cornea meets the globe where the limbus has become opaque.
        seam = anatomy.limbus_half_width_mm + 0.45
        centre = math.sqrt(GLOBE_RADIUS_MM**2 - seam**2)
        centre -= math.sqrt((girth**2 - seam**2) / flatness)
        limbus_z = centre + math.sqrt((girth**2 - limbus**2) / flatness)
        return Eyeball(
            flatness=flatness,
            centre=centre,
            girth=girth,
            limbus_x=anatomy.limbus_half_width_mm,
            limbus_y=anatomy.limbus_half_height_mm,
            limbus_band=anatomy.limbus_band_mm / limbus,
            pupil_x=float(anatomy.pupil_x_mm),
            pupil_y=float(anatomy.pupil_y_mm),
            pupil_z=limbus_z - anatomy.limbus_height_mm,
            pupil_radius=self.pose.pupil_ratio * limbus / CORNEAL_MAGNIFICATION,
            pupil_ovality=float(anatomy.pupil_ovality),
            root_radius=anatomy.limbus_half_width_mm + 0.3,
            stretch=0.8 * (self.pose.pupil_ratio - anatomy.pupil_ratio),
            bow=float(anatomy.iris_bow_mm + self.pose.bow_change_mm),
            slope=float(anatomy.iris_slope_mm),
            waves=anatomy.iris_waves_mm,
            relief=float(anatomy.iris_relief_mm),
        )

    @functools.cached_property
    def _drawn(self) -> tuple[Map, Labels]:
        eye, look, lens, view = self.eye, self.eye.appearance, self.lens, self._view
        shape = (lens.height_px, lens.width_px)
        image = np.full(shape, BACKGROUND_LEVEL, np.float32)
        depth = np.full(shape, -1000, np.float32)
        labels = np.zeros(shape, np.uint8)
        face, pose = eye.face, self.pose
        edges = lid_edges(eye.anatomy, pose.openness, pose.gaze_up_deg, pose.squint_mm)
        paint_skin(image, depth, view, face.maps, face.grain, edges, face.lid_shading)

        lamps = eye.lamps @ self._eye_to_head
        mirroring = lamps + self._axes[2]
        lights = np.vstack([lamps[0], mirroring / np.linalg.norm(mirroring, axis=1)[:, None]])
        levels = (
            *(look.iris_level, look.iris_contrast, look.limbal_ring, look.pupil_level),
            *(look.sclera_level, look.vessels, look.lid_shadow),
            *(look.glint_mm / eye.anatomy.cornea_radius_mm, look.glint_halo),
        )
        paint_eyeball(
            *(image, depth, labels, view, self._eyeball, Shades(*map(float, levels))),
            *(self._axes, lights, edges, eye.iris_as_left.shade, eye.iris_as_left.relief),
            face.grain[2],
        )
        hairs = np.vstack([face.brow, placed_lashes(face, edges, pose.openness)])
        paint_hairs(image, depth, labels, view, hairs, float(look.hair_level))

        # A blur circle spreads as far as a Gaussian of half its radius.
        defocus_px = (self.focus_error_mm + self._offset_mm[2]) * view.blur_px_per_mm / 2
        image = blurred(image, math.hypot(lens.softness_px, defocus_px))
        if eye.side == "right":
            cv2.flip(image, 1, image)
        if look.light_gradient:
            across_mm = (np.arange(lens.width_px) - lens.width_px / 2) / lens.px_per_mm
            image *= np.exp(look.light_gradient * across_mm).astype(np.float32)
        return image, labels

    def _pupil_outline(self) -> Floats:
        ball = self._eyeball
        radius = ball.pupil_radius * (1 + ball.pupil_ovality * np.cos(2 * _TURN))
        edge = _CIRCLE * radius[:, None] + (ball.pupil_x, ball.pupil_y)
        outline: Floats = cornea_points_showing(ball, tuple(self._axes[2]), edge) @ self._axes[:2].T
        return outline

    def _limbus_outline(self) -> Floats:
        """From far enough round, the cornea's own outline stands in for the far limbus."""
        ball = self._eyeball
        rings = np.linspace(0.6, 1, 21)[:, None, None] * _CIRCLE * (ball.limbus_x, ball.limbus_y)
        z = ball.centre + np.sqrt((ball.girth**2 - (rings**2).sum(axis=2)) / ball.flatness)
        normals = np.dstack([rings, ball.flatness * (z - ball.centre)])
        last_seen = ((normals @ self._axes[2] > 0).sum(axis=0) - 1).clip(0)
        outline: Floats = np.dstack([rings, z])[last_seen, np.arange(len(_TURN))] @ self._axes[:2].T
        return outline

    def _fit(self, outline_mm: Floats) -> TrueEllipse:
        view = self._view
        points = outline_mm * view.px_per_mm + (view.column, view.row)
        if self.eye.side == "right":
            points[:, 0] = self.lens.width_px - 1 - points[:, 0]
        (cx, cy), (width, height), tilt_deg = cv2.fitEllipse(points.astype(np.float32))
        return TrueEllipse(cx, cy, width / 2, height / 2, tilt_deg)
