"""The masked Hamming distance at the best rotation, on packed bits."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from processing._support.compiled import compiled
from processing.encoding.bit_counts import BLOCK_WORDS, count_block

Words = NDArray[np.uint64]
_WORDS_WORTH_A_THREAD = 2_000_000  # about a millisecond


@dataclass(frozen=True)
class RigidScores:
    distance: NDArray[np.float32]  # NaN where too few bits are shared
    shared_bits: NDArray[np.int32]
    shift: NDArray[np.int32]  # columns by which the probe is turned anticlockwise of the gallery


def rigid_scores(
    gallery: Words,
    probe: Words,
    max_shift: int,
    *,
    kept_columns: NDArray[np.bool_] | None = None,
    least_bits: int = 1,
    typical_bits: int = 1,
    threads: int | None = None,
) -> RigidScores:
    """Compare packed codes (see `template.pack`); `kept_columns` are those of the gallery."""
    count, (_, columns, words) = len(gallery), probe.shape
    if columns * words % BLOCK_WORDS or gallery.shape[1:] != probe.shape:
        raise ValueError(f"codes must be alike, and whole blocks of {BLOCK_WORDS} words")
    # Wrapped at both ends, so that every turn is a slice of one array that stays in the cache.
    wrapped = probe.take(np.arange(-max_shift, columns + max_shift), axis=1, mode="wrap")
    kept = np.full((columns, words), np.iinfo(np.uint64).max, np.uint64)
    if kept_columns is not None:
        kept[~kept_columns] = 0
    flat = read_only(gallery).reshape(count, 2, columns * words)
    distance, (shared, turn) = np.empty(count, np.float32), np.empty((2, count), np.int32)

    def score(part: slice) -> None:
        found = distance[part], shared[part], turn[part]
        _best_turns(flat[part], wrapped, kept.ravel(), least_bits, typical_bits, *found)

    in_parallel(score, count, (2 * max_shift + 1) * kept.size, threads)
    return RigidScores(distance, shared, turn - max_shift)


def read_only(words: Words) -> Words:
    """One type for stored and fresh galleries alike, so that a kernel compiles once."""
    view = np.ascontiguousarray(words).view()
    view.flags.writeable = False
    return view


def in_parallel(
    work: Callable[[slice], None], count: int, words_each: int, threads: int | None = None
) -> None:
    """Share `count` items among the cores, if there is enough to do."""
    parts = min(threads or os.process_cpu_count() or 1, count * words_each // _WORDS_WORTH_A_THREAD)
    if parts < 2:
        return work(slice(count))
    edges = [count * part // parts for part in range(parts + 1)]
    with ThreadPoolExecutor(parts) as pool:
        list(pool.map(work, [slice(*ends) for ends in pairwise(edges)]))
    return None


@compiled
def allow_for_overlap(differing: float, shared: float, typical_bits: int) -> float:
    """Few bits stray further from 0.5 by chance, so draw them back (Daugman 2007)."""
    return 0.5 - (0.5 - differing / shared) * math.sqrt(min(shared / typical_bits, 1.0))


@compiled
def _best_turns(
    gallery: Words,
    wrapped: Words,
    kept: Words,
    least_bits: int,
    typical_bits: int,
    distance: NDArray[np.float32],
    shared_bits: NDArray[np.int32],
    best_turn: NDArray[np.int32],
) -> None:
    other_bits, other_valid, step = wrapped[0].ravel(), wrapped[1].ravel(), wrapped.shape[2]
    bits, valid = np.empty_like(kept), np.empty_like(kept)  # aligned, which a gallery may not be
    for entry in range(len(gallery)):
        for word in range(len(kept)):
            bits[word] = gallery[entry, 0, word]
            valid[word] = gallery[entry, 1, word] & kept[word]
        lowest, shared_bits[entry], best_turn[entry] = np.inf, 0, 0
        for turn in range((len(other_bits) - len(bits)) // step + 1):
            shared = differing = 0
            for here in range(0, len(bits), BLOCK_WORDS):
                there = here + turn * step
                counts = count_block(
                    bits[here:], valid[here:], other_bits[there:], other_valid[there:]
                )
                shared, differing = shared + counts[0], differing + counts[1]
            if shared >= least_bits:
                score = allow_for_overlap(differing, shared, typical_bits)
                if score < lowest:
                    lowest, shared_bits[entry], best_turn[entry] = score, shared, turn
        distance[entry] = lowest if lowest < np.inf else np.nan
