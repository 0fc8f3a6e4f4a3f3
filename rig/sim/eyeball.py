"""Compiled shading of the eyeball: iris, limbus, sclera and glints."""

import math
from typing import NamedTuple

import numpy as np

from rig.sim import trace
from rig.sim.face import GLOBE_RADIUS_MM, LEFT_MM, STEP_MM, Floats
from rig.sim.jit import compiled, inlined
from rig.sim.paint import IRIS, OPENING, Labels, Projection
from rig.sim.textures import TILE_PX, TILE_PX_PER_MM, Map
from rig.sim.trace import Eyeball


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


@inlined
def _ramp(value: float) -> float:
    value = min(max(value, 0.0), 1.0)
    return value * value * (3 - 2 * value)


@inlined
def _sample(values: Map, row: float, column: float) -> float:
    """Bilinear. Rows stop at the ends; columns wrap, and run from 0 to their count."""
    rows, columns = values.shape
    row, column = min(max(row, 0.0), rows - 1.001), min(max(column, 0.0), columns - 0.001)
    down, right = row - int(row), column - int(column)
    r, below, c = np.uint64(int(row)), np.uint64(int(row) + 1), np.uint64(int(column))
    after = np.uint64(int(column) + 1 if column + 1 < columns else 0)
    top = values[r, c] + right * (values[r, after] - values[r, c])
    bottom = values[below, c] + right * (values[below, after] - values[below, c])
    return float(top + down * (bottom - top))


@inlined
def _pattern(rays: Floats, i: int, relief_mm: float, shade: Map, relief: Map) -> float:
    rows, columns = shade.shape
    across, turn = rays[trace.ACROSS + i], rays[trace.TURN + i]
    height = relief_mm * _sample(relief, across * (rows - 1), turn * columns)
    across += height * rays[trace.ACROSS_PER_MM + i]
    turn += height * rays[trace.TURN_PER_MM + i]
    return _sample(shade, across * (rows - 1), (turn - math.floor(turn)) * columns)


@inlined
def _glint(
    nx: float, ny: float, nz: float, above_lid_mm: float, shades: Shades, lights: Floats
) -> float:
    glint = 0.0
    for lamp in range(1, len(lights)):
        off_x, off_y, off_z = nx - lights[lamp, 0], ny - lights[lamp, 1], nz - lights[lamp, 2]
        off = (off_x**2 + off_y**2 + off_z**2) / shades.glint_rad**2
        if off < 50:
            glint += 4 * (math.exp(-2 * off) + shades.glint_halo * math.exp(-0.1 * off))
        # The strip of tears along the lower lid curves up, and so mirrors a lamp at any height.
        if above_lid_mm < 0.3:
            glint += 1.2 * _ramp(1 - abs(above_lid_mm - 0.16) / 0.13) * _ramp(1 - abs(off_x) / 0.07)
    return glint


@compiled
def paint_eyeball(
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
    reach = (GLOBE_RADIUS_MM + 2) * scale
    left, right = max(int(view.column - reach), 0), min(int(view.column + reach), columns)
    top, bottom = view.row + edges[0].min() * scale, view.row + edges[1].max() * scale
    rays, lamp = np.empty(trace.TABLE_SIZE), lights[0]
    for row in range(max(int(top), 0), min(int(bottom) + 1, rows)):
        v = (row - view.row) / scale
        for first in range(left, right, trace.RAYS):
            trace.meet_surface(rays, eye, axes, (first - view.column) / scale, 1 / scale, v)
            refracted = False
            for i in range(min(trace.RAYS, right - first)):
                at, near = (np.uint64(row), np.uint64(first + i)), rays[trace.NEAR + i]
                if near < depth[at] - 0.25 or near <= trace.MISSED:
                    continue
                x = (first + i - view.column) / scale * view.cos - near * view.sin
                place = (x - LEFT_MM) / STEP_MM
                k, after, part = (
                    np.uint64(int(place)),
                    np.uint64(int(place) + 1),
                    place - int(place),
                )
                under_lid = v - edges[0, k] - part * (edges[0, after] - edges[0, k])
                above_lid = edges[1, k] + part * (edges[1, after] - edges[1, k]) - v
                shown = _ramp(min(under_lid, above_lid) * scale / 2)
                if shown <= 0:
                    continue
                shown *= _ramp((near - depth[at] + 0.25) / 0.4)

                x, y, z = rays[trace.X + i], rays[trace.Y + i], rays[trace.Z + i]
                nx, ny, nz = x / GLOBE_RADIUS_MM, y / GLOBE_RADIUS_MM, z / GLOBE_RADIUS_MM
                outward = rays[trace.OUTWARD + i]
                opaque = _ramp(0.5 + (outward - 1) / eye.limbus_band)
                label, level = OPENING, 0.0
                if opaque > 0:
                    lit = max(nx * lamp[0] + ny * lamp[1] + nz * lamp[2], 0.0)
                    veins = _sample(
                        vessels, TILE_PX / 2 + y * TILE_PX_PER_MM, TILE_PX / 2 + x * TILE_PX_PER_MM
                    )
                    beyond = _ramp((outward - 0.85) / 0.5)
                    level = shades.sclera * (0.6 + 0.46 * lit)
                    level *= 0.87 + beyond * (0.13 - shades.vessels * veins)
                if opaque < 1:
                    if not refracted:
                        trace.meet_iris(rays, eye, axes, lamp)
                        refracted = True
                    nx, ny, nz = rays[trace.NX + i], rays[trace.NY + i], rays[trace.NZ + i]
                    across, clear = rays[trace.ACROSS + i], shades.pupil
                    on_iris = _ramp(0.5 + across * scale * 2)
                    if on_iris > 0:
                        # The limbus scatters light well before it hides the iris.
                        haze = _ramp((outward - 0.68) / 0.3)
                        pattern = _pattern(rays, i, eye.relief, shade, relief) * (1 - 0.6 * haze)
                        iris = shades.iris * max(1 + shades.contrast * pattern, 0.15)
                        iris *= rays[trace.GATHERED + i] * (1 - shades.limbal_ring * haze)
                        clear += on_iris * (iris - clear)
                    level = clear + opaque * (level - clear)
                    label = IRIS if across > 0 and outward < 1 else OPENING
                level *= 1 - shades.lid_shadow * (1 - _ramp(under_lid / 2.6)) ** 2
                level *= 1 - 0.5 * shades.lid_shadow * (1 - _ramp(above_lid / 0.7))
                glint = _glint(nx, ny, nz, above_lid, shades, lights)
                image[at] += shown * (level + glint - image[at])
                if shown > 0.5:
                    labels[at] = label if glint < 0.3 else OPENING
