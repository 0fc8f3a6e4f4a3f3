"""Check new templates, and their labels, before they are enrolled.

A wrong template in a gallery gives wrong identifications for as long as it stays there.
"""

from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from processing import match
from processing._support.workers import LOCAL, Advance, Workers, ignore
from processing.encoding.template import Template, Templates
from processing.errors import InputError
from processing.extract import Extraction, flaws_of
from processing.gallery import Gallery
from processing.method import Method
from processing.samples import Eye, Sample

MAX_CHECKED_PAIRS = 1_000_000_000  # about half an hour
_Label = tuple[str, Eye]


@dataclass(frozen=True, eq=False)
class _Entry:
    gallery: Gallery
    row: int

    @property
    def label(self) -> _Label:
        return self.gallery.subjects[self.row].casefold(), self.gallery.eyes[self.row]

    @property
    def template(self) -> Template:
        return self.gallery.templates[self.row]

    def __str__(self) -> str:
        gallery, row = self.gallery, self.row
        return f"{gallery.names[row]} ({gallery.subjects[row]}, {gallery.eyes[row]} eye)"


def require_checkable(enrolled: int, new: int) -> None:
    """Raise `InputError` if comparing each new template with every other would take hours."""
    if (pairs := new * enrolled + new * (new - 1) // 2) > MAX_CHECKED_PAIRS:
        raise InputError(
            f"Checking the labels of {new:,} templates takes {pairs:,} comparisons, and the limit"
            f" is {MAX_CHECKED_PAIRS:,}. Enrol fewer at a time, or add --no-check (check=False)."
        )


def unfit(
    extraction: Extraction, rows: Sequence[int], advance: Advance = ignore, workers: Workers = LOCAL
) -> dict[int, str]:
    """Which `rows` of the extraction's templates have no frame that is fit to match, and why."""
    samples = {row: extraction.samples[row] for row in rows}
    # Those that came from a cache, or were encoded without `judge`.
    unjudged = [sample for sample in samples.values() if sample.name not in extraction.flaws]
    advance(len(samples) - len(unjudged))
    jobs = [(sample, extraction.frames_left_out.get(sample.name, {})) for sample in unjudged]
    found = workers.each(partial(_flaws, extraction.method), jobs, advance)
    flaws = extraction.flaws | dict(zip((sample.name for sample in unjudged), found, strict=True))
    return {row: flaws[sample.name] for row, sample in samples.items() if flaws[sample.name]}


def _flaws(method: Method, job: tuple[Sample, Container[int]]) -> str:
    sample, left_out = job
    used = (frame for place, frame in enumerate(sample.load()) if place not in left_out)
    return flaws_of(((frame.image, frame.known) for frame in used), sample.angle_deg, method)


def mislabelled(
    old: Gallery | None,
    new: Gallery,
    rows: Sequence[int],
    method: Method,
    advance: Advance = ignore,
) -> dict[int, str]:
    """Which `rows` of `new` are a stranger under an id, or an eye that has another id, and why.

    Among new images that contradict each other, the larger group stays, and then the earlier.
    """
    lookalikes = {}
    for row, found in _lookalikes(old, new, rows, method):
        lookalikes[row] = found
        advance(1)
    suspect = {row for row, found in lookalikes.items() if found}
    suspect |= {each.row for found in lookalikes.values() for each in found if each.gallery is new}

    by_label: dict[_Label, list[_Entry]] = defaultdict(list)
    for entry in (_Entry(new, row) for row in rows):
        by_label[entry.label].append(entry)
    enrolled: dict[_Label, list[_Entry]] = defaultdict(list)
    for entry in (_Entry(old, row) for row in range(len(old))) if old else ():
        enrolled[entry.label].append(entry)

    reasons: dict[int, str] = {}
    for label, entries in by_label.items():
        reasons |= _strangers(enrolled[label], entries, suspect, method)
    for row in rows:
        for other in lookalikes[row]:
            if other.gallery is old or other.row not in reasons:
                reasons[row] = f"it shows the same eye as {other}"
                break
    return reasons


def _lookalikes(
    old: Gallery | None, new: Gallery, rows: Sequence[int], method: Method
) -> Iterator[tuple[int, list[_Entry]]]:
    """For each row, the enrolled or earlier templates that match it under another label."""
    # Every template meets every other, which a search for warps would make a hundred times slower.
    unsearched = replace(method, frontalize="none", model=None)
    limit = match.threshold(method, len(new) + len(old or ()))
    wanted = set(rows)
    for row in rows:
        entry = _Entry(new, row)
        found = []
        for gallery, count in ((old, len(old or ())), (new, row)):
            if gallery and count:
                distances = match.distances(gallery.templates[:count], entry.template, unsearched)
                near = np.flatnonzero(distances <= limit).tolist()
                found += [_Entry(gallery, at) for at in near if gallery is old or at in wanted]
        yield row, [other for other in found if other.label != entry.label]


def _strangers(
    enrolled: list[_Entry], entries: list[_Entry], suspect: set[int], method: Method
) -> dict[int, str]:
    """Of one eye's new entries, those that no chain of matches joins to the rest."""
    if len(enrolled) + len(entries) == 1:
        return {}
    everyone = enrolled + entries
    templates, limit = Templates.of([e.template for e in everyone]), match.threshold(method)
    group = np.maximum(np.arange(len(everyone)) - len(enrolled) + 1, 0)  # the enrolled are group 0
    for place in range(len(enrolled), len(everyone)):
        if place:
            distances = match.distances(templates[:place], templates[place], method)
            joined = [group[place], *group[:place][distances <= limit]]
            group[np.isin(group, joined)] = min(joined)

    def merit(number: int) -> tuple[bool, int, bool, int]:
        members = [everyone[place] for place in np.flatnonzero(group == number)]
        is_clear = not any(member.row in suspect for member in members)
        return number == 0, len(members), is_clear, -number

    kept = np.flatnonzero(group == max(np.unique(group).tolist(), key=merit))
    reasons = {}
    for place in np.setdiff1d(np.arange(len(everyone)), kept).tolist():
        is_doubtful = match.scores(templates[kept], templates[place], method).doubt.all()
        finding = "cannot be shown to be" if is_doubtful else "is not"
        reasons[everyone[place].row] = f"it {finding} the same eye as {everyone[kept[0]]}"
    return reasons
