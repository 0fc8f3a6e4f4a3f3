"""The distances of an experiment, which are few enough to keep in memory and to pool."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from processing.encoding.codes import CodeName
from processing.encoding.template import Template
from processing.evaluation.examples import Example
from processing.evaluation.metrics import Figure, Metrics, Trials, measure
from processing.evaluation.pairs import Pairs
from processing.evaluation.resampling import Interval
from processing.frontalize.correction import Pix2Pix
from processing.geometry import Floats, Mask
from processing.method import Method
from processing.pipeline import encode_view

Encoded = Sequence[tuple[Example, Template]]


def encode_examples(
    examples: Sequence[Example], code: CodeName, pix2pix: Pix2Pix | None = None
) -> Encoded:
    """Each example with its template in that code, after the networks if there are any."""
    return [(example, encode_view(example.view, code, pix2pix)[1]) for example in examples]


@dataclass(frozen=True, eq=False)
class Scores:
    """Genuine and impostor pairs, with an entry for each in the three arrays."""

    distances: NDArray[np.float32]  # NaN counts as `processing.evaluation.metrics` says
    gallery_people: NDArray[np.int32]
    probe_people: NDArray[np.int32]
    people: int  # in the whole data set; scores with the same number are resampled alike

    @classmethod
    def of(cls, gallery: Encoded, probes: Encoded, method: Method, people: Sequence[str]) -> Self:
        """Compare every probe with every gallery image. `people` lists the data set's subjects."""
        examples, templates = zip(*gallery, *probes, strict=True)
        number = {subject: index for index, subject in enumerate(people)}
        in_gallery = np.arange(len(examples)) < len(gallery)
        pairs = Pairs.between(
            in_gallery,
            ~in_gallery,
            np.array([number[example.subject] for example in examples], np.int32),
            eyes=(example.eye for example in examples),
            bursts=range(len(examples)),
        )
        parts = []
        for probe, (row, _) in zip(pairs.probes(), pairs.compared(templates, method), strict=True):
            genuine, impostor = pairs.kinds(pairs.gallery, probe)
            trials = pairs.trials(pairs.gallery, probe, row, genuine | impostor)
            parts.append(cls(*trials[:3], len(people)))
        return cls.pooled(parts)

    @classmethod
    def pooled(cls, parts: Sequence[Scores]) -> Self:
        """All the pairs of several scores of one data set."""
        return cls(
            np.concatenate([part.distances for part in parts]),
            np.concatenate([part.gallery_people for part in parts]),
            np.concatenate([part.probe_people for part in parts]),
            parts[0].people,
        )

    @cached_property
    def is_genuine(self) -> Mask:
        return np.asarray(self.gallery_people == self.probe_people)

    @property
    def genuine(self) -> Floats:
        return self.distances[self.is_genuine]

    @property
    def impostor(self) -> Floats:
        return self.distances[~self.is_genuine & ~np.isnan(self.distances)]

    def batches(self) -> list[Trials]:
        gallery, probes = (
            np.asarray(p, np.int32) for p in (self.gallery_people, self.probe_people)
        )
        return [Trials(np.asarray(self.distances, np.float32), gallery, probes)]

    @cached_property
    def metrics(self) -> Metrics:
        return measure(self.batches, self.people)

    @property
    def figures(self) -> dict[Figure, float]:
        return dict(self.metrics.figures)

    def interval(self, figure: Figure) -> Interval:
        return self.metrics.interval(figure)
