"""Compiled ray tracing of the eyeball: cornea, limbus, iris, sclera and glints.

Vectors are in the eye's own frame: z along the optical axis, from the centre of the globe.
"""

import math
from typing import NamedTuple

import numpy as np

from rig.sim.face import GLOBE_RADIUS_MM, LEFT_MM, STEP_MM, Floats
from rig.sim.paint import IRIS, OPENING, Labels, Projection, compiled
from rig.sim.textures import TILE_PX, TILE_PX_PER_MM, Map

AQUEOUS_INDEX = 1.331  # at 780 nm. The thin cornea's own, higher index hardly bends a ray further.


class Eyeball(NamedTuple):
    """The cornea is the ellipsoid x² + y² + flatness (z - centre)² = girth². Lengths are in mm."""

    flatness: float
    centre: float
    girth: float
    limbus_x: float
    limbus_y: float
    limbus_band: float  # as a fraction of the limbus's radius
    pupil_x: float
    pupil_y: float
    pupil_z: float
    pupil_radius: float
    pupil_ovality: float
    root_radius: float
    stretch: float  # how far the middle of the iris lags behind an evenly stretched sheet
    bow: float
    slope: float
    waves: tuple[float, float, float, float]
    relief: float


class Shades(NamedTuple):
    iris: float
    contrast: float
    limbal_ring: float
    pupil: float
    sclera: float
    vessels: float
    lid_shadow: float
    glint_rad: float
    glint_halo: float


@compiled
def _refract(
    eye: Eyeball, x: float, y: float, z: float, back: tuple[float, float, float]
) -> tuple[float, float, float, float, float]:
    """At a point of the cornea: its normal, and the refracted ray's run in x and y per mm of depth.

    `back` points at the camera.
    """
    nz = eye.flatness * (z - eye.centre)
    scale = 1 / math.sqrt(x * x + y * y + nz * nz)
    nx, ny, nz = x * scale, y * scale, nz * scale
    facing = nx * back[0] + ny * back[1] + nz * back[2]
    bend = math.sqrt(AQUEOUS_INDEX**2 - 1 + facing * facing) - facing
    per_depth = -1 / max(back[2] + bend * nz, 0.05)
    return nx, ny, nz, (back[0] + bend * nx) * per_depth, (back[1] + bend * ny) * per_depth


@compiled
def cornea_points_showing(eye: Eyeball, back: tuple[float, float, float], seen: Floats) -> Floats:
    """Where on the cornea the camera sees each point (x, y) of the pupil's plane."""
    points = np.empty((len(seen), 3))
    for i in range(len(seen)):
        x, y = seen[i, 0], seen[i, 1]
        for _ in range(25):
            z = eye.centre + math.sqrt(max(eye.girth**2 - x * x - y * y, 0.0) / eye.flatness)
            points[i, 0], points[i, 1], points[i, 2] = x, y, z
            _, _, _, run_x, run_y = _refract(eye, x, y, z, back)
            x += 0.7 * (seen[i, 0] - x - run_x * (z - eye.pupil_z))
            y += 0.7 * (seen[i, 1] - y - run_y * (z - eye.pupil_z))
    return points


@compiled
def _ramp(value: float) -> float:
    value = min(max(value, 0.0), 1.0)
    return value * value * (3 - 2 * value)


@compiled
def _sample(values: Map, row: float, column: float) -> float:
    """Bilinear, with wrapping columns. Neither coordinate may be negative."""
    rows, columns = values.shape
    row = min(row, rows - 1.001)
    r, c = np.uint32(row), np.uint32(column)
    down, right = row - r, column - c
    c = np.uint32(c % np.uint32(columns))
    after = np.uint32(c + 1 if c + 1 < columns else 0)
    top = values[r, c] + right * (values[r, after] - values[r, c])
    bottom = values[r + 1, c] + right * (values[r + 1, after] - values[r + 1, c])
    return float(top + down * (bottom - top))


@compiled
def _locate(eye: Eyeball, x: float, y: float) -> tuple[float, float, float, float, float]:
    """A point's place across the ring (0 at the pupil, 1 at the root), direction, radius, width."""
    x, y = x - eye.pupil_x, y - eye.pupil_y
    radius = math.sqrt(x * x + y * y) + 1e-9
    cos, sin = x / radius, y / radius
    inner = eye.pupil_radius * (1 + eye.pupil_ovality * (cos * cos - sin * sin))
    width = eye.root_radius - eye.pupil_x * cos - eye.pupil_y * sin - inner
    return (radius - inner) / width, cos, sin, radius, width


@compiled
def _iris(
    eye: Eyeball, x: float, y: float, run_x: float, run_y: float, shade: Map, relief: Map
) -> tuple[float, float]:
    """Follow a ray from the pupil's plane to the iris's surface: its shade and place across."""
    across, cos, sin, radius, width = _locate(eye, x, y)
    for _ in range(2):
        t = min(max(across, 0.0), 1.0)
        waves = eye.waves[0] * cos + eye.waves[1] * sin
        waves += eye.waves[2] * (cos * cos - sin * sin) + eye.waves[3] * 2 * cos * sin
        height = t * (4 * eye.bow * (1 - t) - eye.slope + waves * 2 * (1.5 - t))
        across, cos, sin, radius, width = _locate(eye, x - run_x * height, y - run_y * height)
    rows, columns = shade.shape
    t = max(across, 0.0)
    t += eye.stretch * t * max(1 - t, 0.0)
    turn = 2 - math.atan2(sin, cos) / (2 * math.pi)
    height = eye.relief * _sample(relief, t * (rows - 1), turn * columns)
    t -= height * (run_x * cos + run_y * sin) / width
    turn += height * (run_y * cos - run_x * sin) / (2 * math.pi * radius)
    return _sample(shade, max(t, 0.0) * (rows - 1), max(turn, 0.0) * columns), across


@compiled
def trace_eyeball(
    image: Map,
    depth: Map,
    labels: Labels,
    view: Projection,
    eye: Eyeball,
    shades: Shades,
    axes: Floats,
    lights: Floats,
    edges: Map,
    shade: Map,
    relief: Map,
    vessels: Map,
) -> None:
    """Draw the eyeball between the lids, wherever the skin already drawn does not hide it.

    `axes` holds the camera's right, down and backward directions. `lights` holds the direction of
    the main lamp, then for each lamp the normal that mirrors it into the camera.
    """
    rows, columns = image.shape
    scale = view.px_per_mm
    back = (axes[2, 0], axes[2, 1], axes[2, 2])
    square = back[0] ** 2 + back[1] ** 2 + eye.flatness * back[2] ** 2
    reach = (GLOBE_RADIUS_MM + 2) * scale
    for row in range(max(int(view.row - 0.7 * reach), 0), min(int(view.row + 0.7 * reach), rows)):
        v = (row - view.row) / scale
        first = max(int(view.column - reach), 0)
        for column in range(first, min(int(view.column + reach), columns)):
            u = (column - view.column) / scale
            x = u * axes[0, 0] + v * axes[1, 0]
            y = u * axes[0, 1] + v * axes[1, 1]
            z = u * axes[0, 2] + v * axes[1, 2]

            # The nearer of the ray's meetings with the globe and with the cornea.
            within = GLOBE_RADIUS_MM**2 - u * u - v * v
            near = math.sqrt(within) if within > 0 else -99.0
            half = x * back[0] + y * back[1] + eye.flatness * (z - eye.centre) * back[2]
            rest = x * x + y * y + eye.flatness * (z - eye.centre) ** 2 - eye.girth**2
            inside = half * half - square * rest
            on_cornea = (math.sqrt(inside) - half) / square if inside > 0 else -99.0
            is_cornea = on_cornea > near and z + on_cornea * back[2] > eye.centre
            near = on_cornea if is_cornea else near
            if near < depth[row, column] - 0.25 or near < -50:
                continue

            place = (u * view.cos - near * view.sin - LEFT_MM) / STEP_MM
            i, part = int(place), place - int(place)
            below_upper = v - edges[0, i] - part * (edges[0, i + 1] - edges[0, i])
            above_lower = edges[1, i] + part * (edges[1, i + 1] - edges[1, i]) - v
            shown = _ramp(min(below_upper, above_lower) * scale / 2)
            shown *= _ramp((near - depth[row, column] + 0.25) / 0.4)
            if shown <= 0:
                continue

            x, y, z = x + near * back[0], y + near * back[1], z + near * back[2]
            nx, ny, nz = x / GLOBE_RADIUS_MM, y / GLOBE_RADIUS_MM, z / GLOBE_RADIUS_MM
            outward = math.sqrt((x / eye.limbus_x) ** 2 + (y / eye.limbus_y) ** 2)
            opaque = _ramp(0.5 + (outward - 1) / eye.limbus_band)
            label, level = OPENING, 0.0
            if opaque > 0:
                lit = max(nx * lights[0, 0] + ny * lights[0, 1] + nz * lights[0, 2], 0.0)
                middle = TILE_PX / 2
                veins = _sample(vessels, middle + y * TILE_PX_PER_MM, middle + x * TILE_PX_PER_MM)
                beyond = _ramp((outward - 0.8) / 0.55)
                level = shades.sclera * (0.6 + 0.46 * lit) * (1 - shades.vessels * veins * beyond)
                level *= 0.88 + 0.12 * beyond
            if opaque < 1:
                nx, ny, nz, run_x, run_y = _refract(eye, x, y, z, back)
                drop = z - eye.pupil_z
                x, y = x + run_x * drop, y + run_y * drop
                pattern, across = _iris(eye, x, y, run_x, run_y, shade, relief)
                # The cornea gathers light on the side of the iris away from the lamp.
                gathered = 1 - 0.06 * (x * lights[0, 0] + y * lights[0, 1])
                rim = 1 - shades.limbal_ring * _ramp((outward - 0.7) / 0.27)
                iris = shades.iris * max(1 + shades.contrast * pattern, 0.15) * gathered * rim
                clear = shades.pupil + (iris - shades.pupil) * _ramp(0.5 + across * scale * 2)
                level = clear + opaque * (level - clear)
                label = IRIS if across > 0 and outward < 1 else OPENING
            level *= 1 - shades.lid_shadow * (1 - _ramp(below_upper / 2.6)) ** 2
            level *= 1 - 0.5 * shades.lid_shadow * (1 - _ramp(above_lower / 0.7))

            # The strip of tears along the lower lid curves up, and so mirrors a lamp at any height.
            tears = 1 - _ramp(abs(above_lower - 0.16) / 0.13)
            glint = 0.0
            for lamp in range(1, len(lights)):
                off_x, off_y = nx - lights[lamp, 0], ny - lights[lamp, 1]
                off = (off_x**2 + off_y**2 + (nz - lights[lamp, 2]) ** 2) / shades.glint_rad**2
                if off < 60:
                    glint += 4 * math.exp(-2 * off) + shades.glint_halo * math.exp(-0.1 * off) * 4
                if tears > 0:
                    glint += 1.2 * tears * math.exp(-((off_x / 0.045) ** 2))
            image[row, column] += shown * (level + glint - image[row, column])
            if shown > 0.5:
                labels[row, column] = label if glint < 0.3 else OPENING
