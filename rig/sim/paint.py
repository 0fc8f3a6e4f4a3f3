"""Compiled drawing of skin and hair.

The camera is far away and turns about a vertical axis, so each image row shows one horizontal
slice of the face. Drawing a slice from back to front puts the nose before the eye.
"""

import math
from typing import NamedTuple

import numpy as np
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
from rig.sim.jit import compiled
from rig.sim.textures import TILE_PX, TILE_PX_PER_MM, Map

# What a pixel shows. Lashes and glints over the iris leave it as OPENING.
SKIN, OPENING, IRIS = 0, 1, 2
Labels = NDArray[np.uint8]
LIDS_REACH_MM = 19.0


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
    """Fill `image`, and `depth` with how near each pixel's skin is to the camera."""
    rows, columns = image.shape
    samples = maps.shape[2]
    # These hold one slice of the face.
    height, level, dry = np.empty(samples), np.empty(samples), np.empty(samples)
    shows_at, nearness = np.empty(samples), np.empty(samples)
    for row in range(rows):
        y = (row - view.row) / view.px_per_mm
        place = min(max((y - TOP_MM) / STEP_MM, 0.0), maps.shape[1] - 1.001)
        line, part = np.uint64(place), place - int(place)
        below = np.uint64(place + 1)
        for i in range(samples):
            height[i] = maps[0, line, i] + part * (maps[0, below, i] - maps[0, line, i])
            level[i] = maps[1, line, i] + part * (maps[1, below, i] - maps[1, line, i])
            dry[i] = 1.0
        for i in range(samples if abs(y) < LIDS_REACH_MM else 0):
            if edges[2, i] > 0.002:
                over, under = edges[0, i] - y, y - edges[1, i]
                away = max(over, under)
                entry = min(max((away - LID_FIRST_MM) / LID_STEP_MM, 0), shading.shape[1] - 1)
                level[i] *= 1 + edges[2, i] * (shading[int(over < under), np.uint64(entry)] - 1)
                dry[i] -= edges[2, i] * (1 - min(max(away / 1.3, 0.0), 1.0)) ** 2
        for i in range(samples):
            x, z = LEFT_MM + i * STEP_MM, height[i] + LID_THICKNESS_MM * dry[i]
            shows_at[i] = view.column + (x * view.cos + z * view.sin) * view.px_per_mm
            nearness[i] = z * view.cos - x * view.sin
            # Out of focus, the grain of the skin fades.
            dry[i] /= 1 + 0.5 * ((nearness[i] - view.eye_depth_mm) * view.blur_px_per_mm) ** 2

        tile_row = np.uint64(math.floor(y * TILE_PX_PER_MM) % TILE_PX)
        for step in range(samples - 1):
            span = samples - 2 - step if view.sin > 0 else step
            this, after = np.uint64(span), np.uint64(span + 1)
            left, right = shows_at[this], shows_at[after]
            start, stop = max(int(left + 1), 0), min(int(right + 1), columns)
            if start >= stop:
                continue
            first, brighter = level[this], level[after] - level[this]
            near_mm, nearer = nearness[this], nearness[after] - nearness[this]
            pores, sparkle = 0.028 * first * dry[this], maps[2, line, this] * dry[this]
            per_px = 1 / (right - left)
            part, column = (start - left) * per_px, start
            while column < stop:
                at = np.uint64(int((span + part) * (STEP_MM * TILE_PX_PER_MM)) & (TILE_PX - 1))
                fine = pores * grain[0, tile_row, at] + sparkle * grain[1, tile_row, at]
                image[row, np.uint64(column)] = first + part * brighter + fine
                depth[row, np.uint64(column)] = near_mm + part * nearer
                part, column = part + per_px, column + 1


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
            opacity = min(0.8 * width / reach, 0.95)
            fade = opacity / reach**2
            top, bottom = max(int(row - reach + 1), 0), min(int(row + reach + 1), rows)
            left, right = max(int(column - reach + 1), 0), min(int(column + reach + 1), columns)
            if top < bottom and left < right and near_mm > depth[top, left] - 1.2:
                for r in range(top, bottom):
                    middle = opacity - fade * (r - row) ** 2
                    for c in range(left, right):
                        cover = max(middle - fade * (c - column) ** 2, 0.0)
                        at = np.uint64(r), np.uint64(c)
                        image[at] += cover * (level - image[at])
                        if labels[at] == IRIS and cover > 0.25:
                            labels[at] = OPENING
            sideways = (hair[3] + 2 * along * hair[6]) * view.cos
            sideways += (hair[5] + 2 * along * hair[8]) * view.sin
            speed = math.sqrt(sideways**2 + (hair[4] + 2 * along * hair[7]) ** 2) * view.px_per_mm
            along += min(0.85 * reach / speed, 0.1)
