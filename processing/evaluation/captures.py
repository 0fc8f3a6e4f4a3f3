"""What an evaluation knows about each capture, and the choice of gallery and probes by it."""

import re
from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import repeat
from typing import Self

import numpy as np

from processing.encoding.template import Template
from processing.errors import InputError
from processing.evaluation.pairs import Pairs, numbered
from processing.geometry import Mask
from processing.manifest.row import read_angle
from processing.manifest.table import folded, plain_title
from processing.samples import ESTIMATED_FRONTAL_DEG, LABEL_PREFIX, Sample

MAX_PAIRS = 100_000_000
NO_VALUE = "(not given)"
_GROUP_DEG = 10
_MAX_ANGLES = 25  # more than this are readings, not stops, and are grouped
_SURELY_TURNED_DEG = 30  # no burst has both a frontal estimate and one that rounds to this
_BUILT_IN = ("angle", "camera", "eye", "session", "side", "subject", "table_deg")
_ALIASES = {"angle_deg": "angle", "seen_from": "side", "visit": "session"}

# By the name of a label or of one of `_BUILT_IN`: the value, or any of the values, to be taken.
Selection = Mapping[str, str | float | Sequence[str | float]]


def rounded_estimate_deg(gaze_deg: float) -> float:
    """The angle that a capture is reported under if its angle was estimated as this."""
    if abs(gaze_deg) < ESTIMATED_FRONTAL_DEG:
        return 0.0
    return float(round(gaze_deg / _GROUP_DEG) * _GROUP_DEG)


@dataclass(frozen=True)
class Captures:
    """Samples, with the angle that each is reported under. That is None while it is unknown."""

    samples: Sequence[Sample]
    angles_deg: Sequence[float | None]

    @classmethod
    def of(cls, samples: Sequence[Sample], made: Sequence[Template | str] | None = None) -> Self:
        """`made` is each sample's template or failure, which supplies any missing angle."""
        angles = list(map(_nominal_deg, samples, made or repeat(None), strict=False))
        if len(set(angles)) > _MAX_ANGLES:
            # A half rounds away from 0, so that only what is frontal is grouped there.
            angles = [
                a and _GROUP_DEG * float(np.trunc(a / _GROUP_DEG + np.sign(a) / 2)) for a in angles
            ]
        return cls(samples, angles)

    @cached_property
    def label_names(self) -> list[str]:
        return list(dict.fromkeys(name for sample in self.samples for name in sample.labels))

    @cached_property
    def sides(self) -> list[str]:
        """Where the camera stood. A positive angle is to the subject's right: a left eye's nose."""
        return [
            ("nasal" if (angle > 0) == (sample.eye == "left") else "temporal")
            if angle
            else ("frontal" if angle == 0 else "")
            for sample, angle in zip(self.samples, self.angles_deg, strict=True)
        ]

    def column(self, name: str) -> str:
        """What a typed name means: `label:NAME`, or else something that every capture has."""
        bare = name.strip().removeprefix(LABEL_PREFIX)
        plain = plain_title(bare)
        alike = [each for each in self.label_names if plain_title(each) == plain]
        if alike:
            return LABEL_PREFIX + (bare if bare in alike else alike[0])
        if (built_in := _ALIASES.get(plain, plain)) in _BUILT_IN:
            return built_in
        known = ", ".join([*self.label_names, *_BUILT_IN])
        raise InputError(f"No capture has a label {name}. Choose from: {known}.")

    def values(self, name: str) -> list[str]:
        """Each capture's value, as text. Values that differ only in case are spelled alike."""
        column = self.column(name)
        found: Iterable[object]
        if column.startswith(LABEL_PREFIX):
            found = (s.labels.get(column.removeprefix(LABEL_PREFIX)) for s in self.samples)
        elif column in ("angle", "side"):
            found = self.angles_deg if column == "angle" else self.sides
        else:
            found = (getattr(sample, column) for sample in self.samples)
        spellings: dict[str, str] = {}
        return [spellings.setdefault(folded(text), text) for text in map(_text, found)]

    def groups(self, name: str) -> dict[str, Mask]:
        """The captures that have each value: numbers in their order, text as it first appears."""
        values = self.values(name)
        order = list(dict.fromkeys(values))
        numbers = numbered(values)
        groups = {value: numbers == number for number, value in enumerate(order)}
        try:
            order.sort(key=lambda value: np.inf if value == NO_VALUE else float(value))
        except ValueError:
            order = sorted(groups, key=NO_VALUE.__eq__)
        return {value: groups[value] for value in order}

    def chosen(self, selection: Selection, role: str) -> Mask:
        """The captures that fit every part of a selection. An unknown angle fits none."""
        fits = np.ones(len(self.samples), bool)
        for name, wanted in selection.items():
            values = self.values(name)
            present = set(map(folded, values))
            is_list = isinstance(wanted, str) and folded(wanted) not in present
            typed = str(wanted).split(",") if is_list else _listed(wanted)
            is_angle = self.column(name) in ("angle", "table_deg")
            taken = {folded(_text(_angle(each) if is_angle else each)) for each in typed}
            if absent := taken - present:
                some = ", ".join(list(dict.fromkeys(values))[:_MAX_ANGLES])
                raise InputError(
                    f"The {role} cannot be chosen by {name}={min(absent)}: the values are {some}."
                )
            fits &= [folded(value) in taken for value in values]
        if not fits.any():
            raise InputError(f"No capture fits everything that was asked of the {role}.")
        return fits

    def pairs(self, gallery: Selection, probes: Selection) -> Pairs:
        """The pairs to compare. The gallery is frontal unless it is chosen by angle or side.

        Raises `InputError` if there are none, or too many.
        """
        in_gallery, in_probes = self.chosen(gallery, "gallery"), self.chosen(probes, "probes")
        if not self._names_view(gallery):
            in_gallery &= [angle == 0 for angle in self.angles_deg]
        if not in_gallery.any():
            raise InputError(
                "There is no frontal image, at angle 0, to compare the others with. To use"
                " another view, name it: --gallery angle=30."
            )
        # Rows that the user tells apart by a label are separate captures, even at one stop.
        labels = [n for n in (*gallery, *probes) if self.column(n).startswith(LABEL_PREFIX)]
        bursts = map(_burst, self.samples, self.angles_deg, strict=False)
        pairs = Pairs.between(
            in_gallery,
            in_probes,
            numbered(sample.subject for sample in self.samples),
            eyes=(sample.eye for sample in self.samples),
            bursts=zip(bursts, *map(self.values, labels), strict=True),
        )
        if len(pairs) == 0:
            raise InputError(
                "There is nothing to compare: that takes two separate captures."
                " Frames of one eye with the same session and angle are a single burst."
            )
        if len(pairs) > MAX_PAIRS:
            raise InputError(
                f"That makes {len(pairs):,} pairs; the limit is {MAX_PAIRS:,}. Use fewer frames or"
                " subjects, or choose some with --gallery and --probe."
            )
        return pairs

    def paired(self, gallery: Selection, probes: Selection) -> tuple[Captures, Pairs]:
        """As `pairs`, with only the captures that were chosen, so that no other is encoded."""
        pairs = self.pairs(gallery, probes)
        taken = self.chosen(probes, "probes")
        taken[pairs.gallery] = True
        kept = np.flatnonzero(taken).tolist()
        fewer = Captures([self.samples[i] for i in kept], [self.angles_deg[i] for i in kept])
        return fewer, pairs.among(taken)

    def describe(self, selection: Selection, unless_by_view: str = "") -> str:
        """A selection in words."""
        parts = [unless_by_view] * bool(unless_by_view and not self._names_view(selection))
        for name, wanted in selection.items():
            parts.append(f"{name} {' or '.join(map(_text, _listed(wanted)))}")
        return ", ".join(parts) or "every capture"

    def _names_view(self, selection: Selection) -> bool:
        return bool({"angle", "side", "table_deg"} & set(map(self.column, selection)))


def _nominal_deg(sample: Sample, made: Template | str | None) -> float | None:
    if sample.angle_deg is not None or made is None:
        return sample.nominal_deg
    # A failure still shows at its stop.
    return sample.table_deg if isinstance(made, str) else rounded_estimate_deg(made.angle_deg)


def _burst(sample: Sample, angle_deg: float | None) -> Hashable:
    """A session's rows that name no stop may still show that they are different views."""
    names_stop = sample.angle_deg is not None or sample.table_deg is not None or sample.burst_name
    return sample.burst, not names_stop and abs(angle_deg or 0) >= _SURELY_TURNED_DEG


def _listed(wanted: str | float | Sequence[str | float]) -> Sequence[str | float]:
    return [wanted] if isinstance(wanted, str | int | float) else wanted


def _angle(typed: str | float) -> object:
    try:
        return read_angle(str(typed).strip())
    except ValueError:
        raise InputError(f"{typed!r} is not an angle. Write it as -30 or 50.") from None


def _text(value: object) -> str:
    if isinstance(value, float):
        return f"{value + 0.0:g}"
    # Control characters would act on a terminal, and cannot stand in an SVG file.
    return (
        NO_VALUE if value is None else re.sub(r"[\x00-\x1f]", " ", str(value)).strip() or NO_VALUE
    )
