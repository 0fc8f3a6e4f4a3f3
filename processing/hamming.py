"""The masked Hamming distance at the best rotation, on packed bits."""

import math
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from processing.compiled import compiled, count_ones
from processing.template import Words

_WORDS_WORTH_A_THREAD = 2_000_000  # about a millisecond


@dataclass(frozen=True)
class Scores:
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
) -> Scores:
    """Compare packed codes (see `template.pack`); `kept_columns` are those of the gallery."""
    count, (_, columns, words) = len(gallery), probe.shape
    shifts = np.arange(-max_shift, max_shift + 1)
    turned = np.take(probe, np.arange(columns) + shifts[:, None], axis=1, mode="wrap")
    if kept_columns is not None:
        turned[1][:, ~kept_columns] = 0
    turned = turned.reshape(2, len(shifts), -1)
    # One read-only type for stored and fresh galleries alike, so that the kernel compiles once.
    flat = np.ascontiguousarray(gallery).reshape(count, 2, columns * words)
    flat.flags.writeable = False
    distance, (shared, best) = np.empty(count, np.float32), np.empty((2, count), np.int32)

    def score(part: slice) -> None:
        _best_turns(
            flat[part], turned, least_bits, typical_bits, distance[part], shared[part], best[part]
        )

    in_parallel(score, count, turned[0].size, threads)
    return Scores(distance, shared, best - max_shift)


def in_parallel(
    work: Callable[[slice], None], count: int, words_each: int, threads: int | None = None
) -> None:
    """Share `count` items among the cores, if there is enough to do."""
    parts = min(threads or os.cpu_count() or 1, count * words_each // _WORDS_WORTH_A_THREAD)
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
    turned: Words,
    least_bits: int,
    typical_bits: int,
    distance: NDArray[np.float32],
    shared_bits: NDArray[np.int32],
    best_turn: NDArray[np.int32],
) -> None:
    for entry in range(len(gallery)):
        bits, valid = gallery[entry, 0], gallery[entry, 1]
        lowest, shared_bits[entry], best_turn[entry] = np.inf, 0, 0
        for turn in range(turned.shape[1]):
            other_bits, other_valid = turned[0, turn], turned[1, turn]
            shared = differing = 0
            for word in range(len(bits)):
                both = valid[word] & other_valid[word]
                shared += count_ones(both)
                differing += count_ones(both & (bits[word] ^ other_bits[word]))
            if shared >= least_bits:
                score = allow_for_overlap(differing, shared, typical_bits)
                if score < lowest:
                    lowest, shared_bits[entry], best_turn[entry] = score, shared, turn
        distance[entry] = lowest if lowest < np.inf else np.nan
