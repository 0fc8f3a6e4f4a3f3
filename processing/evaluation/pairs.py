"""Which captures are compared with which, in evaluations and experiments alike."""

from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from itertools import groupby
from typing import Self

import numpy as np
from numpy.typing import NDArray

from processing import match
from processing._support.workers import Advance, ignore
from processing.encoding.template import Template, Templates
from processing.evaluation.metrics import Trials
from processing.geometry import Mask
from processing.method import Method

Positions = NDArray[np.int32]  # of captures, in their data set

# What is known of one pair. `doubt` is 0, a `Doubt` or one of the two marks below.
SCORE = np.dtype([("distance", "<f4"), ("doubt", "u1")])
UNUSABLE = 255  # one of the captures has no template
LACKING = 254  # another matcher's file does not list the pair
ScoreRow = NDArray[np.void]  # of `SCORE`, one for each partner of a probe

_NO_SCORE = np.array((np.nan, UNUSABLE), SCORE)
_GALLERY_AT_ONCE, _PAIRS_AT_ONCE = 5_000, 10_000_000  # about 50 MB each
_NO_TEMPLATE, _ELSEWHERE = -1, -2  # in place of a capture's place in a block


def numbered(labels: Iterable[Hashable]) -> NDArray[np.int32]:
    """A number for each label, from 0. Equal labels get equal numbers."""
    numbers: dict[Hashable, int] = {}
    return np.array([numbers.setdefault(label, len(numbers)) for label in labels], np.int32)


@dataclass(frozen=True, eq=False)
class Pairs:
    """Every probe with every gallery capture, each pair once, and never within a burst.

    The pairs are not listed, since there may be a hundred million. `partners` gives a probe's.
    """

    people: NDArray[np.int32]  # each capture's subject, as a number
    sides: NDArray[np.int32]  # left or right eye, as a number
    bursts: NDArray[np.int32]
    gallery: Positions
    reach: NDArray[np.int64]  # for each capture, how many of the gallery's first ones it meets

    @classmethod
    def between(
        cls,
        in_gallery: Mask,
        in_probes: Mask,
        people: NDArray[np.int32],
        eyes: Iterable[str],
        bursts: Iterable[Hashable],
    ) -> Self:
        """Each argument has an entry for every capture. One may be gallery and probe at once."""
        gallery_only, both = (np.flatnonzero(in_gallery & is_) for is_ in (~in_probes, in_probes))
        gallery = np.r_[gallery_only, both].astype(np.int32)
        reach = np.where(in_probes, len(gallery), 0).astype(np.int64)
        reach[both] = len(gallery_only) + np.arange(len(both))  # the later ones will meet it
        return cls(people, numbered(eyes), numbered(bursts), gallery, reach)

    def among(self, taken: Mask) -> Pairs:
        """The same pairs, in a data set without the captures that are neither gallery nor probe."""
        gallery = (np.cumsum(taken) - 1)[self.gallery].astype(np.int32)
        people = numbered(self.people[taken].tolist())
        return Pairs(people, self.sides[taken], self.bursts[taken], gallery, self.reach[taken])

    @cached_property
    def counts(self) -> NDArray[np.int64]:
        """How many partners each capture has as a probe."""
        burst_starts = self.bursts.astype(np.int64) * (len(self.gallery) + 1)
        ordered = np.sort(burst_starts[self.gallery] + np.arange(len(self.gallery)))
        own = ordered.searchsorted(burst_starts + self.reach) - ordered.searchsorted(burst_starts)
        return self.reach - own

    def __len__(self) -> int:
        return int(self.counts.sum())

    def probes(self, among: Mask | None = None) -> list[int]:
        """The captures that have partners, in order."""
        has_partners = self.counts > 0
        return list(
            np.flatnonzero(has_partners if among is None else has_partners & among).tolist()
        )

    def partners(self, probe: int) -> Positions:
        """The gallery captures that this probe is compared with."""
        reached = self.gallery[: self.reach[probe]]
        if self.counts[probe] == len(reached):
            return reached
        return reached.compress(self.bursts[reached] != self.bursts[probe])

    def kinds(self, partners: Positions, probe: int) -> tuple[Mask, Mask]:
        """Which pairs are genuine, and which are impostors. One person's two eyes are neither."""
        same_person = self.people[partners] == self.people[probe]
        return same_person & (self.sides[partners] == self.sides[probe]), ~same_person

    def trials(self, partners: Positions, probe: int, row: ScoreRow, kept: Mask) -> Trials:
        """The `kept` ones of a probe's pairs, ready to be measured."""
        gallery_people = self.people[partners[kept]]
        probe_people = np.full_like(gallery_people, self.people[probe])
        return Trials(row["distance"][kept], gallery_people, probe_people, row["doubt"][kept] > 0)

    def compared(
        self, templates: Sequence[Template | str], method: Method, advance: Advance = ignore
    ) -> Iterator[tuple[ScoreRow, bool]]:
        """For each probe its scores, and whether a warp was searched for. Text is no template.

        Only a block of the gallery's templates and a batch of the rows are in memory at a time.
        """
        block_from = lru_cache(1)(partial(self._block, templates))
        threshold = np.float64(match.threshold(method))  # or NumPy rounds it to 32 bits
        batch_numbers = self.counts.cumsum() // _PAIRS_AT_ONCE
        for _, batch in groupby(self.probes(), lambda probe: batch_numbers[probe]):
            rows = {probe: np.full(self.counts[probe], _NO_SCORE) for probe in batch}
            searched = dict.fromkeys(rows, False)
            for start in range(0, self.reach[list(rows)].max(), _GALLERY_AT_ONCE):
                stack, place = block_from(start)
                for probe, row in rows.items():
                    places = place[self.partners(probe)]
                    is_here, in_block = places >= 0, np.count_nonzero(places != _ELSEWHERE)
                    places = places[is_here]
                    if stack and len(places) and isinstance(made := templates[probe], Template):
                        # A slice copies no templates, and holds only a burst more than is needed.
                        found = match.scores(stack[: places[-1] + 1], made, method)
                        distances = row["distance"][is_here] = found.distance[places]
                        row["doubt"][is_here] = found.doubt[places] * ~(distances <= threshold)
                        searched[probe] |= bool(found.searched[places].any())
                    advance(float(in_block))
            yield from zip(rows.values(), searched.values(), strict=True)

    def _block(
        self, templates: Sequence[Template | str], start: int
    ) -> tuple[Templates | None, Positions]:
        """The usable templates of a part of the gallery, and each capture's place among them."""
        place, enrolled = np.full(len(templates), _ELSEWHERE, np.int32), list[Template]()
        for capture in self.gallery[start : start + _GALLERY_AT_ONCE].tolist():
            place[capture] = _NO_TEMPLATE
            if isinstance(made := templates[capture], Template):
                place[capture] = len(enrolled)
                enrolled.append(made)
        return Templates.of(enrolled) if enrolled else None, place
