"""Error rates, separation and their intervals, from distances of any scale.

A distance at or below the threshold is a match. NaN stands for a pair that has no distance. It is
a false non-match if the pair is genuine, and earns no credit if it is not: such impostor pairs are
left out.
"""

import math
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from enum import StrEnum
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from processing.evaluation.resampling import (
    MIN_SUBJECTS,
    RESAMPLES,
    Interval,
    interval,
    tally,
    times_drawn,
)
from processing.geometry import Floats, Mask

TARGET_FMR = 0.001
# With no false match in N pairs, the rate is only known to be under 3/N.
MIN_IMPOSTOR_PAIRS = round(3 / TARGET_FMR)
_MOST_STEPS = 1_000_000  # the ROC is exact up to this many different genuine distances
_RESAMPLED_STEPS = 300

Figure = Literal["eer", "fnmr", "auc", "d_prime", "genuine_mean", "impostor_mean"]
RATES: tuple[Figure, ...] = ("eer", "fnmr", "auc")
_LOWER_IS_BETTER = ("eer", "fnmr", "genuine_mean")


class Trials(NamedTuple):
    """Some pairs. One is genuine if its two people, numbered from 0, are the same."""

    distances: NDArray[np.float32]
    gallery_people: NDArray[np.int32]
    probe_people: NDArray[np.int32]
    undecided: Mask | None = None  # the pairs marked "cannot tell"


@dataclass(frozen=True)
class Roc:
    """The corners of the trade-off curve, from the strictest threshold to the loosest."""

    fmr: Floats
    fnmr: Floats

    @classmethod
    def of(cls, genuine: Floats, impostor: Floats) -> Self:
        """The exact curve of these distances."""
        # Between genuine distances the curve is level, so each gives it two corners.
        steps = np.unique(genuine[~np.isnan(genuine)])

        def counts(distances: Floats) -> NDArray[np.int64]:
            bins = steps.searchsorted(distances, "left") + steps.searchsorted(distances, "right")
            return np.bincount(bins + np.isnan(distances), minlength=2 * len(steps) + 2)

        return cls(*_rates(counts(genuine), counts(impostor)))

    @property
    def eer(self) -> float:
        return float(_eer(self.fmr, self.fnmr))

    @property
    def auc(self) -> float:
        return float(_auc(self.fmr, self.fnmr))

    def fnmr_at(self, fmr: float) -> float:
        return float(_fnmr_at(self.fmr, self.fnmr, fmr))


@dataclass(frozen=True)
class PairCounts:
    """The genuine or the impostor pairs. Mean and deviation are of those that were compared."""

    pairs: int
    not_compared: int  # they have no distance
    cannot_tell: int  # they have a distance, but too little evidence for a decision
    matches: int
    mean: float | None
    sd: float | None

    @property
    def compared(self) -> int:
        return self.pairs - self.not_compared


class Verdict(StrEnum):
    BETTER = "better"
    WORSE = "worse"
    UNCLEAR = "no clear difference"
    NOT_ENOUGH_DATA = "not enough data"


class Gain(NamedTuple):
    """By how much one figure is better than another, with the 95% interval of that."""

    value: float
    interval: Interval

    @property
    def verdict(self) -> Verdict:
        low, high = self.interval
        if math.isnan(low):
            return Verdict.NOT_ENOUGH_DATA
        return Verdict.BETTER if low > 0 else Verdict.WORSE if high < 0 else Verdict.UNCLEAR


@dataclass(frozen=True, eq=False)
class Metrics:
    """The accuracy on some pairs. Rates are fractions.

    A figure that the pairs do not define is None as an attribute, and NaN in `figures`.
    """

    genuine: PairCounts
    impostor: PairCounts
    subjects: int  # who have a genuine pair
    figures: Mapping[Figure, float]
    resampled: Mapping[Figure, Floats]
    curve: Roc | None  # with few enough corners to draw

    @property
    def false_non_matches(self) -> int:
        return self.genuine.pairs - self.genuine.matches

    @property
    def false_matches(self) -> int:
        return self.impostor.matches

    @property
    def eer(self) -> float | None:
        return _defined(self.figures["eer"])

    @property
    def fnmr_at_fmr_0_001(self) -> float | None:
        return _defined(self.figures["fnmr"])

    @property
    def auc(self) -> float | None:
        return _defined(self.figures["auc"])

    @property
    def d_prime(self) -> float | None:
        return _defined(self.figures["d_prime"])

    def lacks(self, figure: Figure) -> str | None:
        """What these pairs would need to resolve the figure. None if they are enough."""
        if self.subjects < MIN_SUBJECTS:
            return f"{MIN_SUBJECTS} subjects with genuine pairs"
        if figure == "fnmr" and self.impostor.compared < MIN_IMPOSTOR_PAIRS:
            return f"{MIN_IMPOSTOR_PAIRS:,} impostor pairs"
        return "genuine and impostor distances" if math.isnan(self.figures[figure]) else None

    def interval(self, figure: Figure) -> Interval:
        """The figure's 95% interval. NaN if the pairs cannot resolve it."""
        if self.lacks(figure):
            return math.nan, math.nan
        low, high = interval(self.figures[figure], self.resampled[figure], self.subjects)
        return (max(low, 0), min(high, 1)) if figure in RATES and low <= high else (low, high)

    def gain_over(self, other: Metrics, figure: Figure) -> Gain:
        """How much better this figure is than that of `other`, measured on the same data set."""
        sign = -1 if figure in _LOWER_IS_BETTER else 1
        own, theirs = self.figures[figure], other.figures[figure]
        value = sign * (own - theirs) + 0.0
        if self.lacks(figure) or other.lacks(figure):
            return Gain(value, (math.nan, math.nan))
        # The spread of d′ grows with its size. On this scale it is about even.
        there, back = (np.arcsinh, np.sinh) if figure == "d_prime" else (np.positive, np.positive)
        lead = float(there(own) - there(theirs))
        resampled = there(self.resampled[figure]) - there(other.resampled[figure])
        low, high = interval(lead, resampled, min(self.subjects, other.subjects))
        # The resamples lean towards the side that chance favoured, so take the longer arm twice.
        reach = max(lead - low, high - lead)
        # Back on the figure's own scale, it is the greater of the two that is less sure.
        base, direction = (theirs, 1) if own >= theirs else (own, -1)
        ends = (back(there(base) + abs(lead) + arm) - base for arm in (-reach, reach))
        low, high = sorted(round(float(sign * direction * end), 12) + 0.0 for end in ends)
        return Gain(value, (max(low, -1), min(high, 1)) if figure in RATES else (low, high))


def measure(
    batches: Callable[[], Iterable[Trials]], people: int, threshold: float = math.nan
) -> Metrics:
    """The metrics of the pairs that `batches` yields. It is called twice.

    `people` is the number in the whole data set, even if these pairs show only some of them.
    """
    steps, subjects, matches, undecided = _survey(batches(), people, threshold)
    # The rates that matter lie among the greatest genuine distances, so keep most steps there.
    spacings = (
        space(1, len(steps) or 1, _RESAMPLED_STEPS) for space in (np.geomspace, np.linspace)
    )
    kept = np.unique(len(steps) - np.rint(np.concatenate(list(spacings))).astype(int))
    cuts = np.unique(np.r_[2 * kept + 1, 2 * kept + 2, 2 * len(steps) + 1].clip(1))
    exact = np.zeros((2, 2 * len(steps) + 2), np.int64)
    coarse_bins = cuts.searchsorted(np.arange(exact.shape[1]), "right").astype(np.int64)
    drawn = times_drawn(people, RESAMPLES if subjects >= MIN_SUBJECTS else 0)
    counts = np.zeros((2, len(cuts) + 1, drawn.shape[1]))
    sums = np.zeros((2, 2, drawn.shape[1]))
    for batch in batches():
        tally(*batch[:3], steps, coarse_bins, drawn, exact, counts, sums)

    with np.errstate(invalid="ignore", divide="ignore"):  # NaN where a kind of pair is absent
        compared = counts[:, :-1].sum(axis=1)
        means = sums[:, 0] / compared
        variances = np.maximum(sums[:, 1] / compared - means**2, 0)
        fmr, fnmr = _rates(*counts)
        drawn_figures = _figures(fmr, fnmr, means, variances)
        own = _figures(*_rates(*exact), means[:, 0], variances[:, 0])
    figures = {figure: float(value) for figure, value in own.items()}
    if compared[1, 0] * TARGET_FMR < 1:
        figures["fnmr"] = math.nan
    if compared[:, 0].min() < 2:
        figures["d_prime"] = math.nan
    genuine, impostor = (
        PairCounts(
            pairs=int(exact[kind].sum()),
            not_compared=int(exact[kind, -1]),
            cannot_tell=int(undecided[kind]),
            matches=int(matches[kind]),
            mean=_defined(means[kind, 0]),
            sd=_defined(math.sqrt(variances[kind, 0])),
        )
        for kind in range(2)
    )
    curve = None if math.isnan(figures["eer"]) else Roc(fmr[:, 0].copy(), fnmr[:, 0].copy())
    resampled = {figure: values[1:] for figure, values in drawn_figures.items()}
    return Metrics(genuine, impostor, subjects, figures, resampled, curve)


def _survey(
    batches: Iterable[Trials], people: int, threshold: float
) -> tuple[NDArray[np.float32], int, NDArray[np.int64], NDArray[np.int64]]:
    """The different genuine distances, their subjects' number, and each kind's decisions."""
    found, held = [np.empty(0, np.float32)], 0
    has_genuine, (matches, undecided) = np.zeros(people, bool), np.zeros((2, 2), np.int64)

    def merged() -> NDArray[np.float32]:
        steps = np.unique(np.concatenate(found))
        return steps[~np.isnan(steps)][:: 1 + len(steps) // _MOST_STEPS].copy()

    for batch in batches:
        is_impostor = batch.gallery_people != batch.probe_people
        has_genuine[batch.probe_people[~is_impostor]] = True
        matches += np.bincount(is_impostor[batch.distances <= np.float64(threshold)], minlength=2)
        if batch.undecided is not None:
            marked = batch.undecided & ~np.isnan(batch.distances)
            undecided += np.bincount(is_impostor[marked], minlength=2)
        found.append(batch.distances[~is_impostor])
        if (held := held + len(found[-1])) > 2 * _MOST_STEPS:
            found, held = [merged()], 0
    return merged(), int(has_genuine.sum()), matches, undecided


# In what follows the first axis runs along the curve, and a second one may run over resamples.


def _rates(genuine: NDArray[np.number], impostor: NDArray[np.number]) -> tuple[Floats, Floats]:
    """FMR and FNMR, from the pairs in each bin of distance. The last bin is for NaN."""
    same, other = (np.cumulative_sum(c, axis=0, include_initial=True) for c in (genuine, impostor))
    return other[:-1] / other[-2], (same[-1] - same[:-1]) / same[-1]


def _eer(fmr: Floats, fnmr: Floats) -> Floats:
    gap = fmr - fnmr
    crossed = np.clip((gap < 0).sum(axis=0, keepdims=True), 1, len(gap) - 1)
    (gap_0, gap_1), (fmr_0, fmr_1) = (
        [np.take_along_axis(values, crossed - back, 0)[0] for back in (1, 0)]
        for values in (gap, fmr)
    )
    return np.asarray(fmr_0 + (fmr_1 - fmr_0) * gap_0 / (gap_0 - gap_1))


def _auc(fmr: Floats, fnmr: Floats) -> Floats:
    return np.asarray(1 - np.trapezoid(fnmr, fmr, axis=0))


def _fnmr_at(fmr: Floats, fnmr: Floats, limit: float) -> Floats:
    return np.asarray(np.where(fmr <= limit, fnmr, np.where(np.isnan(fmr), np.nan, 1)).min(axis=0))


def _figures(fmr: Floats, fnmr: Floats, means: Floats, variances: Floats) -> dict[Figure, Floats]:
    pooled_sd = np.sqrt(variances.mean(axis=0))
    varies = pooled_sd > 1e-6 * np.abs(means).max(axis=0)  # below this it is rounding
    return {
        "eer": _eer(fmr, fnmr),
        "fnmr": _fnmr_at(fmr, fnmr, TARGET_FMR),
        "auc": _auc(fmr, fnmr),
        "d_prime": np.where(varies, (means[1] - means[0]) / pooled_sd, np.nan),
        "genuine_mean": means[0],
        "impostor_mean": means[1],
    }


def _defined(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
