"""Samples to templates, on all cores. A bad sample is noted, and the batch goes on."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field, replace
from functools import cached_property, partial
from typing import NamedTuple

from processing._support.workers import LOCAL, Advance, Workers, ignore, in_threads
from processing.cache import made_and_stored, stored_template
from processing.encoding.template import Template, Templates
from processing.errors import InputError, ProcessingError, UnusableImageError
from processing.geometry import Image
from processing.method import DEFAULT_METHOD, Method
from processing.pipeline import BurstTemplate, Known, encode_burst
from processing.quality import assess
from processing.samples import Sample
from processing.stages import segment_with


class Failure(NamedTuple):
    sample: Sample
    reason: str


@dataclass(frozen=True)
class _JudgedTemplate(BurstTemplate):
    flaws: str


@dataclass(frozen=True)
class Extraction:
    """For each sample asked for, its template or the reason why there is none."""

    outcomes: list[tuple[Sample, Template | str]]
    method: Method = DEFAULT_METHOD
    # By a sample's name: the frames that its template does without, by position, with the reason.
    frames_left_out: dict[str, dict[int, str]] = field(default_factory=dict)
    # By name, of the samples that were judged as they were encoded: see `flaws_of`.
    flaws: dict[str, str] = field(default_factory=dict)

    @cached_property
    def samples(self) -> list[Sample]:
        """The usable ones, in the order of `templates`."""
        return [sample for sample, made in self.outcomes if isinstance(made, Template)]

    @cached_property
    def failures(self) -> list[Failure]:
        return [Failure(sample, made) for sample, made in self.outcomes if isinstance(made, str)]

    @cached_property
    def templates(self) -> Templates:
        """Raises `InputError` if there are none."""
        require_usable(len(self.outcomes), self.failures)
        return Templates.of([made for _, made in self.outcomes if isinstance(made, Template)])


def some_of(failures: Sequence[Failure]) -> str:
    """A few lines to end a message with."""
    return "".join(f"\n  {sample.name}: {reason}" for sample, reason in failures[:5])


def require_usable(samples: int, failures: Sequence[Failure]) -> None:
    """Raises `InputError` if every one of that many samples failed."""
    if len(failures) == samples:
        raise InputError(f"No image could be used.{some_of(failures)}")


def extract(
    samples: Sequence[Sample],
    method: Method = DEFAULT_METHOD,
    advance: Advance = ignore,
    workers: Workers = LOCAL,
    *,
    judge: bool = False,
) -> Extraction:
    """Make a template for each sample, or take it from the cache.

    Only the frames being worked on are in memory. `advance` is told how many samples are done.
    A sample that cannot be read or encoded is listed in the result's `failures`. `judge` also
    finds each new template's flaws, which saves `enrol` reading and segmenting its images again.
    """
    made = dict(encode_samples(samples, method, advance, workers, judge=judge))
    outcomes: list[tuple[Sample, Template | str]] = []
    left_out, flaws = {}, {}
    for position, sample in enumerate(samples):
        outcome = made[position]
        outcomes.append((sample, outcome if isinstance(outcome, str) else outcome.template))
        if not isinstance(outcome, str) and outcome.left_out:
            left_out[sample.name] = outcome.left_out
        if isinstance(outcome, _JudgedTemplate):
            flaws[sample.name] = outcome.flaws
    return Extraction(outcomes, method, left_out, flaws)


def flaws_of(frames: Iterable[tuple[Image, Known]], angle_deg: float | None, method: Method) -> str:
    """Why none of a template's frames is fit to match. Empty if one is."""
    flaws = ""
    for image, known in frames:
        quality = assess(image, angle_deg=angle_deg, known=known, segmenter=method.segmenter)
        if not (flaws := "; ".join(quality.flaws)):
            break
    return flaws


def encode_samples(
    samples: Sequence[Sample],
    method: Method,
    advance: Advance,
    workers: Workers,
    *,
    judge: bool = False,
) -> Iterator[tuple[int, BurstTemplate | str]]:
    """Each sample's position, with its template or the reason why it has none, in any order."""
    missing = []
    with closing(in_threads(partial(stored_template, method=method), samples)) as found:
        for position, stored in enumerate(found):
            if stored:
                advance(1)
                yield position, stored
            else:
                missing.append(position)
    uncached = [samples[position] for position in missing]
    for index, made in workers.as_finished(partial(_outcome, method, judge), uncached, advance):
        yield missing[index], made


def _outcome(method: Method, judge: bool, sample: Sample) -> BurstTemplate | str:
    try:
        return made_and_stored(sample, method, lambda: _template(sample, method, judge))
    except (OSError, ProcessingError) as error:
        return str(error)


def _template(sample: Sample, method: Method, judge: bool) -> BurstTemplate:
    frames = sample.load()
    images = [frame.image for frame in frames]
    known: list[Known] = [frame.known for frame in frames]
    if judge:
        for place, image in enumerate(images):
            with suppress(UnusableImageError):  # `encode_burst` gives the reason
                known[place] = segment_with(method.segmenter, image, known[place])
    made = encode_burst(images, method, angle_deg=sample.angle_deg, known=known, eye=sample.eye)
    template = replace(made.template, in_code=None)  # a batch cannot afford to keep every strip
    if not judge:
        return BurstTemplate(template, made.left_out)
    used = ((image, known[at]) for at, image in enumerate(images) if at not in made.left_out)
    return _JudgedTemplate(template, made.left_out, flaws_of(used, sample.angle_deg, method))
