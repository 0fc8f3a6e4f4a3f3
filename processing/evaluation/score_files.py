"""Another matcher's scores, read from a table and laid over an evaluation's own pairs."""

import functools
import math
import posixpath
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import groupby, islice
from pathlib import Path

import numpy as np

from processing._support.workers import Progress
from processing.errors import InputError
from processing.evaluation.captures import MAX_PAIRS
from processing.evaluation.pairs import LACKING, SCORE, Pairs, ScoreRow
from processing.evaluation.stored import Scratch, StoredScores
from processing.images import SUFFIXES
from processing.manifest.table import Record, TableFormat, folded, number, open_table, plain_title
from processing.matching.doubt import Doubt
from processing.samples import Sample

_SIGNS = {"distance": 1, "similarity": -1}
_NO_SCORE = {"", "na", "n/a", "#n/a", "null", "none", "-", "-nan", "-nan(ind)"}
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_BATCH_ROWS = 100_000
_SLOTS_AT_ONCE = 2_000_000  # about 30 MB
_ENTRY = np.dtype([("slot", "<i8"), ("distance", "<f4")])
_LISTED_NAMES = 10


def _column_of(title: str) -> str:
    name = plain_title(title)
    return name if name in ("gallery", "probe", *_SIGNS) else ""


_FORMAT = TableFormat("a table of scores", ("gallery", "probe"), _column_of, 20_000, 2 * MAX_PAIRS)


@dataclass(frozen=True)
class FileFit:
    """How a file's rows fell on the evaluation's pairs."""

    lacking_genuine: int
    lacking_impostor: int
    averaged_pairs: int  # those with several rows, such as one for each frame of a burst
    unused_rows: int  # of pairs that the evaluation does not compare, or of unknown images
    unknown_images: list[str]  # the first few


def check_score_file(path: Path) -> None:
    """Raises `InputError` unless the file begins as a table of scores."""
    with open_table(path, _FORMAT) as (columns, _):
        _score_column(path, columns)


def read_score_file(
    path: Path, samples: Sequence[Sample], pairs: Pairs, progress: Progress, scratch: Path | None
) -> tuple[StoredScores, FileFit]:
    """The file's score for each of the pairs, as a distance: a similarity is negated.

    A pair may be listed either way round. Raises `InputError` if a row is unclear, or if the file
    scores none of the pairs.
    """
    names, given = _Names(samples), _PairScores(pairs, scratch)
    with open_table(path, _FORMAT, progress) as (columns, records):
        rows = _parsed(path, columns, records, names)
        while batch := list(islice(rows, _BATCH_ROWS)):
            given.add(np.array(batch))
    stored, lacking = StoredScores(pairs, scratch), np.zeros(2, int)
    stored.fill((row, False) for row in given.rows())
    listed = 0
    for probe in pairs.probes():
        marks = stored[probe]["doubt"]
        is_lacking = marks == LACKING
        lacking += [(is_lacking & kind).sum() for kind in pairs.kinds(pairs.partners(probe), probe)]
        listed += int(np.count_nonzero(marks == 0))
    if not listed:
        unknown = f" It has {names.unknown[0]}, for one." if names.unknown else ""
        raise InputError(
            f"{path} scores none of the pairs that are compared. Name the images as the manifest"
            f" does, such as {samples[0].name}.{unknown}"
        )
    genuine, impostor = lacking.tolist()
    return stored, FileFit(genuine, impostor, given.averaged, given.unused, names.unknown)


def _score_column(path: Path, columns: list[str]) -> str:
    found = [column for column in columns if column in _SIGNS]
    if len(found) != 1:
        raise InputError(
            f"{path} needs exactly one of the columns distance (lower is more alike) and"
            " similarity (higher is more alike)."
        )
    return found[0]


def _parsed(
    path: Path, columns: list[str], records: Iterator[Record], names: _Names
) -> Iterator[tuple[int, int, float]]:
    kind = _score_column(path, columns)
    gallery, probe, score = map(columns.index, ("gallery", "probe", kind))
    position = functools.lru_cache(maxsize=500_000)(names.position)
    unclear, has_decimal_commas = "", False
    for line, cells in records:
        if "," in cells[score] and not has_decimal_commas:
            has_decimal_commas = not _THOUSANDS_OR_DECIMALS.fullmatch(cells[score])
            unclear = unclear or f"line {line}: {kind} is {cells[score]!r}"
        try:
            value = math.nan if cells[score].lower() in _NO_SCORE else number(cells[score])
        except ValueError:
            raise InputError(
                f"{path}, line {line}: {kind} is {cells[score][:80]!r}. Write a number, or leave"
                " it empty if the matcher failed."
            ) from None
        yield position(cells[gallery]), position(cells[probe]), _SIGNS[kind] * value
    if unclear and not has_decimal_commas:
        raise InputError(
            f"{path}, {unclear}, which may be thousands or decimals. Write it without the comma,"
            " or with a decimal point."
        )


class _Names:
    """Finds captures by the names that other programs give their images.

    Those may have more or fewer folders in front, either kind of slash, and no extension.
    """

    def __init__(self, samples: Sequence[Sample]) -> None:
        self.unknown: list[str] = []
        self._exact: dict[str, int] = {}
        self._whole: dict[str, int] = {}  # here and below, -1 for a name that several share
        self._endings: dict[str, int] = {}
        for position, sample in enumerate(samples):
            for name in (*sample.other_names, sample.name):
                self._exact[name] = position
                whole, *shorter = _endings(name)
                for found, keys in ((self._whole, [whole]), (self._endings, shorter)):
                    for key in keys:
                        found[key] = position if found.get(key, position) == position else -1

    def position(self, name: str) -> int:
        """The capture's position, or -1 if the name is that of none or of several."""
        if name in self._exact:
            return self._exact[name]
        endings = _endings(name)
        within = (self._whole[ending] for ending in endings if ending in self._whole)
        position = next(within, self._endings.get(endings[0], -1))
        if position < 0 and len(self.unknown) < _LISTED_NAMES and name not in self.unknown:
            self.unknown.append(name)
        return position


def _endings(name: str) -> list[str]:
    """For `A\\b\\c.png`: a/b/c, b/c and c."""
    path = posixpath.normpath(folded(name).replace("\\", "/"))
    stem, suffix = posixpath.splitext(path)
    parts = (stem if suffix in SUFFIXES else path).split("/")
    return ["/".join(parts[first:]) for first in range(len(parts))]


class _PairScores:
    """A file's scores, sorted on disk into parts of the pairs, and averaged a part at a time.

    Each probe has a slot for every gallery capture within its reach.
    """

    def __init__(self, pairs: Pairs, scratch: Path | None) -> None:
        self.averaged = self.unused = 0
        self._pairs, self._scratch = pairs, Scratch(scratch)
        self._starts = np.cumulative_sum(pairs.reach, include_initial=True)
        self._parts = self._starts[:-1] // _SLOTS_AT_ONCE  # of each probe
        self._places = np.full(len(pairs.reach), len(pairs.gallery))
        self._places[pairs.gallery] = np.arange(len(pairs.gallery))
        # Where the entries lie, by part and by whether they name their pairs the other way round.
        self._spans: dict[tuple[int, bool], list[tuple[int, int]]] = defaultdict(list)

    def add(self, rows: np.ndarray) -> None:
        """Each row is a gallery capture's position, a probe's, and a distance or NaN."""
        first, second, values = rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2]
        values = np.where(np.abs(values) < np.finfo(np.float32).max, values, np.nan)
        pairs, used = self._pairs, np.zeros(len(rows), bool)
        apart = (first >= 0) & (second >= 0) & (pairs.bursts[first] != pairs.bursts[second])
        for is_reversed, gallery, probe in ((False, first, second), (True, second, first)):
            fits = apart & (self._places[gallery] < pairs.reach[probe])
            used |= fits
            entries, parts = np.empty(np.count_nonzero(fits), _ENTRY), self._parts[probe[fits]]
            entries["slot"] = (self._starts[probe] + self._places[gallery])[fits]
            entries["distance"] = values[fits]
            for part in np.unique(parts).tolist():
                span = self._scratch.append(entries[parts == part].tobytes())
                self._spans[part, is_reversed].append(span)
        self.unused += int(np.count_nonzero(~used))

    def rows(self) -> Iterator[ScoreRow]:
        """The scores of each probe in turn."""
        for part, group in groupby(self._pairs.probes(), self._parts.item):
            probes = list(group)
            start, end = self._starts[probes[0]], self._starts[probes[-1] + 1]
            scores = self._means(part, start, end)
            for probe in probes:
                yield scores[
                    self._starts[probe] - start + self._places[self._pairs.partners(probe)]
                ]

    def _means(self, part: int, start: int, end: int) -> ScoreRow:
        """A pair that is named the other way round counts only if it has no other score."""
        scores = np.full(end - start, np.array((0, LACKING), SCORE))
        counts = np.zeros(end - start, np.int32)
        for is_reversed in (False, True):
            is_open = counts == 0
            for span in self._spans[part, is_reversed]:
                entries = np.frombuffer(self._scratch.read(*span), _ENTRY)
                slots, distances = entries["slot"] - start, entries["distance"]
                scores["doubt"][slots] = Doubt.NO_DISTANCE
                taken = is_open[slots] & ~np.isnan(distances)
                np.add.at(scores["distance"], slots[taken], distances[taken])
                np.add.at(counts, slots[taken], 1)
        scores["doubt"][counts > 0] = 0
        with np.errstate(invalid="ignore"):  # NaN where there is no score
            scores["distance"] /= counts
        self.averaged += int(np.count_nonzero(counts > 1))
        return scores
