"""Compiled drawing of skin and hair.

The camera is far away and turns about a vertical axis, so each image row shows one horizontal
slice of the face. Drawing a slice from back to front puts the nose before the eye.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from rig.sim.face import (
    LEFT_MM,
    LID_FIRST_MM,
    LID_STEP_MM,
    LID_THICKNESS_MM,
    STEP_MM,
    TOP_MM,
    Floats,
)
from rig.sim.textures import TILE_PX, TILE_PX_PER_MM, Map

compiled = njit(cache=True, nogil=True, fastmath=True, error_model="numpy")

# What a pixel shows. Lashes and glints over the iris leave it as OPENING.
SKIN, OPENING, IRIS = 0, 1, 2
Labels = NDArray[np.uint8]


class Projection(NamedTuple):
    """A point shows at column x cos + z sin, row y, and depth z cos - x sin towards the camera."""

    cos: float
    sin: float
    px_per_mm: float
    column: float  # of the globe's centre
    row: float
    eye_depth_mm: float
    blur_px_per_mm: float  # radius of the blur circle for each millimetre off the eye's depth


@compiled
def paint_skin(
    image: Map, depth: Map, view: Projection, maps: Map, grain: Map, edges: Map, shading: Map
) -> None:
    rows, columns = image.shape
    samples = maps.shape[2]
    # For each sample of a slice: image column, depth, brightness, strength of pores and sparkle.
    cut = np.empty((5, samples), np.float32)
    fine = np.empty((2, TILE_PX + 1), np.float32)
    for row in range(rows):
        y = (row - view.row) / view.px_per_mm
        place = min(max((y - TOP_MM) / STEP_MM, 0.0), maps.shape[1] - 1.001)
        near, part = int(place), place - int(place)
        for i in range(samples):
            x = LEFT_MM + i * STEP_MM
            z = maps[0, near, i] + part * (maps[0, near + 1, i] - maps[0, near, i])
            level = maps[1, near, i] + part * (maps[1, near + 1, i] - maps[1, near, i])
            dry = 1.0
            if edges[2, i] > 0.002:
                above, below = edges[0, i] - y, y - edges[1, i]
                away = max(above, below)
                entry = int(min(max((away - LID_FIRST_MM) / LID_STEP_MM, 0), shading.shape[1] - 1))
                level *= 1 + edges[2, i] * (shading[0 if above > below else 1, entry] - 1)
                dry -= edges[2, i] * (1 - min(max(away / 1.3, 0.0), 1.0)) ** 2
            z += LID_THICKNESS_MM * dry
            cut[0, i] = view.column + (x * view.cos + z * view.sin) * view.px_per_mm
            cut[1, i] = z * view.cos - x * view.sin
            blur = (cut[1, i] - view.eye_depth_mm) * view.blur_px_per_mm
            sharp = dry / (1 + 0.5 * blur * blur)
            cut[2, i], cut[3, i] = level, 0.028 * level * sharp
            cut[4, i] = maps[2, near, i] * sharp
        place = y * TILE_PX_PER_MM % TILE_PX
        near, part = int(place) % TILE_PX, place - int(place)
        for layer in range(2):
            first, second = grain[layer, near], grain[layer, (near + 1) % TILE_PX]
            for i in range(TILE_PX):
                fine[layer, i] = first[i] + np.float32(part) * (second[i] - first[i])
            fine[layer, TILE_PX] = fine[layer, 0]
        for step in range(samples - 1):
            i = samples - 2 - step if view.sin > 0 else step
            left, right = cut[0, i], cut[0, i + 1]
            start, stop = max(math.ceil(left), 0), min(math.ceil(right), columns)
            if start >= stop:
                continue
            level, pores, sparkle, near_mm = cut[2, i], cut[3, i], cut[4, i], cut[1, i]
            brighter, nearer, per_px = (
                cut[2, i + 1] - level,
                cut[1, i + 1] - near_mm,
                1 / (right - left),
            )
            for column in range(np.uint64(start), np.uint64(stop)):
                part = (column - left) * per_px
                place = (i + part) * (STEP_MM * TILE_PX_PER_MM)
                at, between = int(place) & (TILE_PX - 1), place - int(place)
                image[row, column] = (
                    level
                    + part * brighter
                    + pores * (fine[0, at] + between * (fine[0, at + 1] - fine[0, at]))
                    + sparkle * (fine[1, at] + between * (fine[1, at + 1] - fine[1, at]))
                )
                depth[row, column] = near_mm + part * nearer


@compiled
def paint_hairs(
    image: Map, depth: Map, labels: Labels, view: Projection, hairs: Floats, level: float
) -> None:
    """Tapering parabolas, wider and fainter the further they are out of focus."""
    rows, columns = image.shape
    for hair in hairs:
        along = 0.0
        while along < 1:
            x = hair[0] + along * (hair[3] + along * hair[6])
            y = hair[1] + along * (hair[4] + along * hair[7])
            z = hair[2] + along * (hair[5] + along * hair[8])
            column = view.column + (x * view.cos + z * view.sin) * view.px_per_mm
            row = view.row + y * view.px_per_mm
            near_mm = z * view.cos - x * view.sin
            width = hair[9] * view.px_per_mm * (1 - 0.75 * along * along)
            blur = (near_mm - view.eye_depth_mm) * view.blur_px_per_mm
            reach = math.sqrt(0.8 + 0.4 * width * width + blur * blur)
            opacity = min(0.7 * width / reach, 0.95)
            for r in range(max(math.ceil(row - reach), 0), min(int(row + reach) + 1, rows)):
                first = max(math.ceil(column - reach), 0)
                for c in range(first, min(int(column + reach) + 1, columns)):
                    cover = opacity * (1 - ((r - row) ** 2 + (c - column) ** 2) / reach**2)
                    if cover > 0 and near_mm > depth[r, c] - 1.0:
                        image[r, c] += cover * (level - image[r, c])
                        if cover > 0.25 and labels[r, c] == IRIS:
                            labels[r, c] = OPENING
            sideways = (hair[3] + 2 * along * hair[6]) * view.cos
            sideways += (hair[5] + 2 * along * hair[8]) * view.sin
            speed = math.sqrt(sideways**2 + (hair[4] + 2 * along * hair[7]) ** 2) * view.px_per_mm
            along += min(0.75 * reach / speed, 0.1)
