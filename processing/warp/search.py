"""The search itself, on packed bits.

The gallery's code is cut into tiles of one word each. The probe is cut the same way at every
offset, once, so that trying a warp costs one look-up and two bit counts a tile.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from processing.bit_counts import count_ones
from processing.codes import CodeSettings
from processing.compiled import compiled
from processing.geometry import Floats, Mask
from processing.hamming import allow_for_overlap, in_parallel, read_only
from processing.normalize import STRIP_COLUMNS
from processing.template import Words
from processing.warp.modes import BANDS, TERMS, TILE, WarpSpace, tile_displacements

Singles = NDArray[np.float32]

_STARTS = 2  # best rotations from which the search sets out
_STEPS_SD = np.array([1.0, 0.7, 0.5, 0.3, 0.15], np.float32)
_BOUND_SD = 3.0
_PULL_PER_VARIANCE = 0.0005  # toward the mean warp, in distance
_TRIALS = 400  # about, for one pair


@dataclass(frozen=True)
class Fits:
    distance: Singles  # NaN where too few bits are shared
    shared_bits: NDArray[np.int32]
    terms: Floats  # of each best warp


def best_warps(
    gallery: Words, probe: Words, settings: CodeSettings, space: WarpSpace, kept_columns: Mask
) -> Fits:
    sectors, count = settings.columns // TILE, len(gallery)
    rotation = np.eye(1, TERMS) * STRIP_COLUMNS / settings.columns  # by one column of the code
    modes = np.concatenate([rotation, space.modes])
    margin = settings.columns // 4
    home = np.indices((sectors, BANDS)).reshape(2, -1) * [[TILE], [settings.rows // BANDS]]
    start = (
        home
        + tile_displacements(space.mean, settings)
        + [[margin + 0.5], [settings.rows // BANDS + 0.5]]
    )
    weights = np.ones((1, BANDS)) if space.weights is None else space.weights
    weights = weights.repeat(sectors // len(weights), axis=0)
    whole_weights = np.rint(16 * weights * kept_columns[::TILE, None]).astype(np.int64).ravel()
    offsets = _tiles_at_every_offset(np.array(probe), settings.strips_per_word, margin)
    moves = tile_displacements(modes, settings)
    words = read_only(gallery)
    limits = settings.rotation_columns, settings.least_shared_bits, settings.typical_shared_bits
    found = np.empty((count, 2 + len(modes)), np.float32)

    def search(part: slice) -> None:
        _search_each(
            words[part],
            offsets,
            start.astype(np.float32),
            moves,
            whole_weights,
            limits,
            found[part],
        )

    in_parallel(search, count, _TRIALS * probe[0].size)
    return Fits(found[:, 0], found[:, 1].astype(np.int32), space.mean + found[:, 2:] @ modes)


@compiled
def _tiles_at_every_offset(probe: Words, bits_per_row: int, margin: int) -> Words:
    """Columns x rows x words x (bits, valid), wrapped by `margin` columns and ending in empty rows."""
    _, columns, words = probe.shape
    rows = (64 + 8) // bits_per_row + 1
    tiles = np.zeros((columns + 2 * margin, rows, words, 2), np.uint64)
    for column in range(len(tiles) - 1, -1, -1):
        for row in range(1, rows - 1):
            low_bit = row * bits_per_row - 8
            for word in range(words):
                for plane in range(2):
                    whole = probe[plane, (column - margin) % columns, word]
                    moved = (
                        whole >> np.uint64(low_bit)
                        if low_bit >= 0
                        else whole << np.uint64(-low_bit)
                    )
                    rest = tiles[min(column + 1, len(tiles) - 1), row, word, plane] << np.uint64(8)
                    tiles[column, row, word, plane] = rest | moved & np.uint64(255)
    return tiles


@compiled
def _search_each(
    gallery: Words,
    offsets: Words,
    start: Singles,
    moves: Singles,
    weights: NDArray[np.int64],
    limits: tuple[int, int, int],
    found: Singles,
) -> None:
    """Fill each row of `found` with the distance, the shared bits and the amount of each mode."""
    max_turn, least_bits, typical_bits = limits
    count, words = len(weights), gallery.shape[3]
    last_column, last_row = offsets.shape[0] - 1, offsets.shape[1] - 1
    probe = offsets.ravel()
    tiles, cells = np.empty(count * words * 2, np.uint64), np.empty(count, np.uint32)
    place, amounts = np.empty_like(start), np.empty(len(moves), np.float32)
    by_turn = np.empty(2 * max_turn + 1)

    def trial(mode: int, step: float) -> tuple[float, float]:
        by = np.float32(step)
        for tile in range(count):
            column = min(max(np.int32(place[0, tile] + by * moves[mode, 0, tile]), 0), last_column)
            row = min(max(np.int32(place[1, tile] + by * moves[mode, 1, tile]), 0), last_row)
            cells[tile] = (column * (last_row + 1) + row) * 2 * words
        shared = differing = 0
        for word in range(words):
            for tile in range(count):
                here, there = (
                    np.uint64(2 * (word * count + tile)),
                    np.uint64(cells[tile] + 2 * word),
                )
                both = tiles[here + np.uint64(1)] & probe[there + np.uint64(1)]
                shared += weights[tile] * count_ones(both)
                differing += weights[tile] * count_ones(both & (tiles[here] ^ probe[there]))
        if shared < 16 * least_bits:
            return np.inf, 0.0
        return allow_for_overlap(differing / 16, shared / 16, typical_bits), shared / 16

    def move(mode: int, step: float) -> None:
        amounts[mode] += step
        for axis in range(2):
            for tile in range(count):
                place[axis, tile] += np.float32(step) * moves[mode, axis, tile]

    for entry in range(len(gallery)):
        _cut_into_tiles(gallery[entry], tiles)
        found[entry] = 0
        found[entry, 0] = np.inf
        place[:] = start
        for turn in range(len(by_turn)):
            by_turn[turn] = trial(0, turn - max_turn)[0]
        for _ in range(_STARTS):
            turn = int(by_turn.argmin())
            by_turn[max(turn - 3, 0) : turn + 4] = np.inf
            place[:], amounts[:] = start, 0
            move(0, turn - max_turn)
            distance, shared = trial(0, 0.0)
            for size in _STEPS_SD:
                for mode in range(len(moves)):
                    for step in (size, -size):
                        before, after = amounts[mode], amounts[mode] + step
                        if abs(after) > (_BOUND_SD if mode else max_turn):
                            continue
                        pull = _PULL_PER_VARIANCE * (after**2 - before**2) if mode else 0.0
                        tried, tried_shared = trial(mode, step)
                        if tried + pull < distance:
                            distance, shared = tried, tried_shared
                            move(mode, step)
                            break
            distance += _PULL_PER_VARIANCE * np.sum(amounts[1:] ** 2)
            if distance < found[entry, 0]:
                found[entry, 0], found[entry, 1], found[entry, 2:] = distance, shared, amounts
        if found[entry, 0] == np.inf:
            found[entry, 0] = np.nan


@compiled
def _cut_into_tiles(code: Words, tiles: Words) -> None:
    """Flat, as words x sectors x bands x (bits, valid)."""
    _, columns, words = code.shape
    for word in range(words):
        for sector in range(columns // TILE):
            for band in range(BANDS):
                for plane in range(2):
                    tile = np.uint64(0)
                    for column in range(TILE):
                        byte = code[plane, sector * TILE + column, word] >> np.uint64(8 * band)
                        tile |= (byte & np.uint64(255)) << np.uint64(8 * column)
                    tiles[2 * ((word * (columns // TILE) + sector) * BANDS + band) + plane] = tile
