"""Samples to templates, on all cores. A bad sample is noted, and the batch goes on."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from processing.cache import cached
from processing.codes import CodeName
from processing.errors import InputError, ProcessingError
from processing.pipeline import make_template
from processing.samples import Sample
from processing.template import Template, Templates

Advance = Callable[[float], None]


class Failure(NamedTuple):
    sample: Sample
    reason: str


@dataclass(frozen=True)
class Extraction:
    """For each sample asked for, its template or the reason why there is none."""

    outcomes: list[tuple[Sample, Template | str]]

    @cached_property
    def samples(self) -> list[Sample]:
        """The usable ones, in the order of `templates`."""
        return [sample for sample, made in self.outcomes if isinstance(made, Template)]

    @cached_property
    def failures(self) -> list[Failure]:
        return [Failure(sample, made) for sample, made in self.outcomes if isinstance(made, str)]

    @property
    def some_failures(self) -> str:
        """A few lines to end a message with."""
        return "".join(f"\n  {sample.name}: {reason}" for sample, reason in self.failures[:5])

    def require_any(self) -> None:
        if not self.samples:
            raise InputError(f"No image could be used.{self.some_failures}")

    @cached_property
    def templates(self) -> Templates:
        self.require_any()
        return Templates.of([made for _, made in self.outcomes if isinstance(made, Template)])


def extract(
    samples: Sequence[Sample], code: CodeName = "default", advance: Advance | None = None
) -> Extraction:
    """Only the frames being worked on are in memory. `advance(1)` follows each sample."""

    def outcome(sample: Sample) -> tuple[Sample, Template | str]:
        try:
            return sample, cached(sample, code, lambda: _template(sample, code))
        except (OSError, ProcessingError) as error:
            return sample, str(error)
        finally:
            if advance:
                advance(1)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        return Extraction(list(pool.map(outcome, samples)))


def _template(sample: Sample, code: CodeName) -> Template:
    frames = sample.load()
    return make_template(
        [frame.image for frame in frames],
        angle_deg=sample.angle_deg,
        known=[frame.known for frame in frames],
        code=code,
    )
