"""Another matcher's scores, read from a table and laid over an evaluation's own pairs."""

import functools
import math
import posixpath
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from processing._support.workers import Progress
from processing.errors import InputError
from processing.evaluation.captures import MAX_PAIRS
from processing.evaluation.pairs import LACKING, SCORE, Pairs, ScoreRow
from processing.evaluation.stored import StoredScores
from processing.images import SUFFIXES
from processing.manifest.table import Record, TableFormat, folded, number, open_table, plain_title
from processing.matching.doubt import Doubt
from processing.samples import Sample

_SIGNS = {"distance": 1, "similarity": -1}
_NO_SCORE = {"", "na", "n/a", "#n/a", "null", "none", "-", "-nan", "-nan(ind)"}
_THOUSANDS_OR_DECIMALS = re.compile(r"[+-]?[1-9]\d{0,2},\d{3}")
_BATCH_ROWS = 100_000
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
    names, sums = _Names(samples), _Sums(pairs)
    with open_table(path, _FORMAT, progress) as (columns, records):
        rows = _parsed(path, columns, records, names)
        while batch := list(islice(rows, _BATCH_ROWS)):
            sums.add(np.array(batch))
    stored, lacking = StoredScores(pairs, scratch), np.zeros(2, int)
    stored.fill((sums.row(probe), False) for probe in pairs.probes())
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
    return stored, FileFit(genuine, impostor, sums.averaged, sums.unused, names.unknown)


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


class _Sums:
    """The sum of the scores given for each pair, and their number."""

    def __init__(self, pairs: Pairs) -> None:
        self.averaged = self.unused = 0
        self._pairs = pairs
        self._starts = np.cumulative_sum(pairs.reach, include_initial=True)
        self._places = np.full(len(pairs.reach), len(pairs.gallery))
        self._places[pairs.gallery] = np.arange(len(pairs.gallery))
        self._sums = np.zeros(self._starts[-1], np.float32)
        # Negative while the only rows found name the pair the other way round.
        self._counts = np.zeros(self._starts[-1], np.int16)
        self._listed = np.zeros(-(-self._starts[-1] // 8), np.uint8)  # a bit for each pair

    def add(self, rows: np.ndarray) -> None:
        """Each row is a gallery capture's position, a probe's, and a distance or NaN."""
        first, second, values = rows[:, 0].astype(int), rows[:, 1].astype(int), rows[:, 2]
        pairs, used = self._pairs, np.zeros(len(rows), bool)
        apart = (first >= 0) & (second >= 0) & (pairs.bursts[first] != pairs.bursts[second])
        for sign, gallery, probe in ((1, first, second), (-1, second, first)):
            fits = apart & (self._places[gallery] < pairs.reach[probe])
            used |= fits
            slots, scores = (self._starts[probe] + self._places[gallery])[fits], values[fits]
            np.bitwise_or.at(self._listed, slots // 8, (1 << slots % 8).astype(np.uint8))
            is_score = np.abs(scores) < np.finfo(np.float32).max
            if sign > 0:
                outranked = slots[is_score & (self._counts[slots] < 0)]
                self._sums[outranked] = self._counts[outranked] = 0
            taken = is_score & (sign * self._counts[slots] >= 0)
            np.add.at(self._sums, slots[taken], scores[taken].astype(np.float32))
            np.add.at(self._counts, slots[taken], sign)
        self.unused += int(np.count_nonzero(~used))

    def row(self, probe: int) -> ScoreRow:
        slots = self._starts[probe] + self._places[self._pairs.partners(probe)]
        counts, row = np.abs(self._counts[slots]), np.zeros(len(slots), SCORE)
        is_listed = self._listed[slots // 8] >> slots % 8 & 1
        row["distance"] = np.where(counts, self._sums[slots] / np.maximum(counts, 1), np.nan)
        row["doubt"] = np.where(counts, 0, np.where(is_listed, Doubt.NO_DISTANCE, LACKING))
        self.averaged += int(np.count_nonzero(counts > 1))
        return row
