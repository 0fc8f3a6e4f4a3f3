"""The frames that an experiment works on."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

from processing._support.workers import Progress, Workers
from processing.errors import InputError
from processing.evaluation.examples import Example, read_examples
from processing.extract import Failure
from processing.samples import Sample
from processing.stages import Segmenter


@dataclass(frozen=True)
class Dataset:
    examples: list[Example]  # all of them left eyes, or seen as such
    failures: list[Failure]
    simulated: bool
    mirrored: bool

    @classmethod
    def read(
        cls,
        samples: Sequence[Sample],
        workers: Workers,
        progress: Progress,
        segmenter: Segmenter | None = None,
    ) -> Self:
        """Left eyes, as in the papers; right ones, mirrored, if there are no others."""
        left = [sample for sample in samples if sample.eye == "left"]
        examples, failures = read_examples(left or samples, workers, progress, segmenter=segmenter)
        if not left:
            examples = [example.mirrored() for example in examples]
        simulated = any(sample.simulated for sample in samples)
        data = cls(examples, failures, simulated, mirrored=not left)
        if len({example.subject for example in data.at(0)}) < 2 or not data.angles_deg:
            raise InputError("This takes frontal and off-angle images of several subjects.")
        return data

    @cached_property
    def people(self) -> list[str]:
        return sorted({example.subject for example in self.examples})

    @cached_property
    def angles_deg(self) -> list[float]:
        """Of the probes."""
        return sorted({example.angle_deg for example in self.examples} - {0})

    def at(self, *angles_deg: float) -> list[Example]:
        return [example for example in self.examples if example.angle_deg in angles_deg]
