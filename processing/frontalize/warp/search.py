"""The search for the warp that brings a probe nearest to each gallery code.

A coarse grid over the rotation and the two largest modes finds where to start. From there the
search steps along one direction at a time, in ever smaller steps, while the distance falls.
"""

import functools
import itertools
import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from processing._support.compiled import compiled
from processing.encoding.bit_counts import count_ones
from processing.encoding.codes import CodeSettings
from processing.encoding.hamming import allow_for_overlap, in_parallel, read_only
from processing.encoding.normalize import STRIP_COLUMNS
from processing.encoding.template import Words
from processing.frontalize.warp.modes import BANDS, TERMS, TILE, WarpSpace, tile_displacements
from processing.frontalize.warp.tiles import cut_into_tiles, tiles_at_every_offset
from processing.geometry import Floats, Mask

Singles = NDArray[np.float32]

_GRID_SD = np.array(list(itertools.product([-2.4, -1.2, 0, 1.2, 2.4], [-1, 0, 1])))
_STARTS = 2
_STEPS_SD = (0.8, 0.5, 0.25)
_BOUND_SD = 4.0
_PULL = 0.25  # the squared evidence that a warp gives up for each variance from the mean
_WHOLE_WEIGHT = 16
_WAVELENGTH_SHARE, _CHANGE_ROWS = 0.05, 1.0
_TRIALS = 700  # about, for one pair


@dataclass(frozen=True)
class Fits:
    distance: Singles  # NaN where too few bits are shared
    shared_bits: NDArray[np.int32]
    terms: Floats  # of each best warp


class _Plan(NamedTuple):
    """Mode 0 is the rotation, in columns. A route is a direction to step in, or a grid point."""

    start: Singles  # (column, row) x tiles, in the probe's table of offsets
    routes: Singles  # routes x modes
    moves: Singles  # routes x (column, row) x tiles
    weights: NDArray[np.int64]  # of each tile
    max_turn: int
    least_bits: int
    typical_bits: int
    pull: float


def best_warps(
    gallery: Words, probe: Words, settings: CodeSettings, space: WarpSpace, kept_columns: Mask
) -> Fits:
    """For each gallery code, the likeliest warp in `space`. An unusual warp raises its distance."""
    modes, plan = _planned(space, settings, kept_columns.tobytes())
    offsets = tiles_at_every_offset(read_only(probe), settings.strips_per_word, _margin(settings))
    words, found = read_only(gallery), np.empty((len(gallery), 2 + len(modes)), np.float32)

    def search(part: slice) -> None:
        _search_each(words[part], offsets, plan, found[part])

    in_parallel(search, len(gallery), _TRIALS * probe[0].size)
    return Fits(found[:, 0], found[:, 1].astype(np.int32), space.mean + found[:, 2:] @ modes)


@functools.lru_cache(maxsize=256)
def log_trials(space: WarpSpace, settings: CodeSettings) -> float:
    """The logarithm of how many independent tries the search amounts to, beside the rotation.

    Along each principal axis of the space, that is its range over the length at which the code's
    bits change. The factors are measured on real impostors.
    """
    columns = np.median(settings.wavelengths) * _WAVELENGTH_SHARE * settings.columns / STRIP_COLUMNS
    rows = _CHANGE_ROWS * (settings.rows - 1) / settings.outermost_row
    moves = tile_displacements(space.modes, settings) / np.array([[columns], [rows]])
    ranges = np.linalg.svd(moves.reshape(len(moves), -1), compute_uv=False) ** 2 / moves.shape[-1]
    return float(np.log1p(ranges).sum() / 2)


def _margin(settings: CodeSettings) -> int:
    return settings.columns // 4


@functools.lru_cache(maxsize=256)
def _planned(space: WarpSpace, settings: CodeSettings, kept_columns: bytes) -> tuple[Floats, _Plan]:
    """The rotation and the space's modes, in terms, and how to search them."""
    sectors, band_rows = settings.columns // TILE, settings.rows // BANDS
    modes = np.concatenate([np.eye(1, TERMS) * STRIP_COLUMNS / settings.columns, space.modes])
    moves = tile_displacements(modes, settings)
    grid = np.pad(_GRID_SD, ((0, 0), (1, len(modes) - 3)))
    routes = np.concatenate([np.eye(len(modes)), _local_pushes(moves), grid]).astype(np.float32)
    home = np.indices((sectors, BANDS)).reshape(2, -1) * [[TILE], [band_rows]]
    home = home + np.array([[_margin(settings) + 0.5], [band_rows + 0.5]])
    weights = np.ones((1, BANDS)) if space.weights is None else space.weights
    weights = weights.repeat(sectors // len(weights), axis=0)
    weights = weights * np.frombuffer(kept_columns, bool)[::TILE, None]
    return modes, _Plan(
        (home + tile_displacements(space.mean, settings)).astype(np.float32),
        routes,
        np.einsum("rm,mat->rat", routes, moves),
        np.rint(_WHOLE_WEIGHT * weights).astype(np.int64).ravel(),
        settings.rotation_columns,
        settings.least_shared_bits,
        settings.typical_shared_bits,
        _PULL * settings.chance_sd**2,
    )


def _local_pushes(moves: Singles) -> Floats:
    """Mixtures of modes that move one part of the iris most, and spare parts that already fit."""
    by_tile = moves[1:].reshape(len(moves) - 1, 2, -1, BANDS)
    pushes = []
    for axis, band in ((0, 2), (0, 6), (1, 4)):
        mixtures = by_tile[:, axis, :: by_tile.shape[2] // 8, band].T
        sizes = np.linalg.norm(mixtures, axis=1, keepdims=True) + 1e-9
        pushes.append(np.hstack([0.6 * sizes * (axis == 0), mixtures / sizes]))
    return np.concatenate(pushes)


@compiled
def _place_of_least(costs: Floats) -> tuple[int, int]:
    """A kernel that calls `argmin` makes Numba load SciPy, which adds 0.15 s to every command."""
    place = (0, 0)
    for row in range(costs.shape[0]):
        for column in range(costs.shape[1]):
            if costs[row, column] < costs[place]:
                place = (row, column)
    return place


@compiled
def _search_each(gallery: Words, offsets: Words, plan: _Plan, found: Singles) -> None:
    """Fill each row of `found` with the distance, the shared bits and the amount of each mode."""
    start, routes, moves, weights, max_turn, least_bits, typical_bits, pull = plan
    count, words, directions = len(weights), gallery.shape[3], len(routes) - len(_GRID_SD)
    last_column, last_row = offsets.shape[0] - 1, offsets.shape[1] - 1
    probe = offsets.ravel()
    tiles, cells = np.empty(count * words * 2, np.uint64), np.empty(count, np.uint32)
    place, amounts = np.empty_like(start), np.empty(routes.shape[1], np.float32)
    on_grid, to_beat = np.empty((len(_GRID_SD), max_turn + 1)), np.empty(len(_STEPS_SD))

    def trial(route: int, step: float) -> tuple[float, float]:
        """The cost and the shared bits after a step, without taking it."""
        by, variance = np.float32(step), 0.0
        inside = abs(amounts[0] + by * routes[route, 0]) <= 1.5 * max_turn
        for mode in range(1, len(amounts)):
            amount = amounts[mode] + by * routes[route, mode]
            variance += amount**2
            inside &= abs(amount) <= _BOUND_SD
        for tile in range(count):
            column = min(max(np.int32(place[0, tile] + by * moves[route, 0, tile]), 0), last_column)
            row = min(max(np.int32(place[1, tile] + by * moves[route, 1, tile]), 0), last_row)
            cells[tile] = (column * (last_row + 1) + row) * 2 * words
        shared = differing = 0
        for word in range(words):
            for tile in range(count):
                # Unsigned, so that Numba does not test each index for being negative.
                here, there = (
                    np.uint64(2 * (word * count + tile)),
                    np.uint64(cells[tile] + 2 * word),
                )
                both = tiles[here + np.uint64(1)] & probe[there + np.uint64(1)]
                shared += weights[tile] * count_ones(both)
                differing += weights[tile] * count_ones(both & (tiles[here] ^ probe[there]))
        bits = shared / _WHOLE_WEIGHT
        distance = allow_for_overlap(differing / _WHOLE_WEIGHT, bits, typical_bits)
        if not inside or bits < least_bits:
            return np.inf, bits
        likeness = math.atanh(min(max(1 - 2 * distance, -0.999999), 0.999999))
        return pull * variance - likeness * abs(likeness), bits

    def move(route: int, step: float) -> None:
        for mode in range(len(amounts)):
            amounts[mode] += step * routes[route, mode]
        for axis in range(2):
            for tile in range(count):
                place[axis, tile] += np.float32(step) * moves[route, axis, tile]

    def go_to_grid(point: int) -> None:
        place[:], amounts[:] = start, 0
        move(directions + point, 1.0)

    for entry in range(len(gallery)):
        cut_into_tiles(gallery[entry], tiles)
        for point in range(len(on_grid)):
            go_to_grid(point)
            for turn in range(max_turn + 1):
                on_grid[point, turn] = trial(0, 2 * turn - max_turn)[0]
        found[entry], lowest = np.nan, np.inf
        found[entry, 1], to_beat[:] = 0, np.inf
        for _ in range(_STARTS):
            point, turn = _place_of_least(on_grid)
            on_grid[point, max(turn - 1, 0) : turn + 2] = np.inf
            go_to_grid(point)
            move(0, 2 * turn - max_turn)
            cost, shared = trial(0, 0.0)
            for stage in range(len(_STEPS_SD)):
                size = _STEPS_SD[stage]
                for route in range(directions):
                    for step in (size, -size):
                        tried, tried_shared = trial(route, step)
                        if tried < cost:
                            cost, shared = tried, tried_shared
                            move(route, step)
                            break
                if cost >= to_beat[stage]:  # a start that falls behind seldom catches up
                    break
                to_beat[stage] = cost
            if cost < lowest:
                lowest = cost
                found[entry, 0] = 0.5 - 0.5 * math.tanh(math.sqrt(max(-cost, 0.0)))
                found[entry, 1], found[entry, 2:] = shared, amounts
