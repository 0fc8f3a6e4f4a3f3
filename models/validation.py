"""Recognition error on people whom a model has not seen."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from processing.errors import InputError
from processing.evaluation.examples import Example, Pair, pair_up, split_by_person
from processing.evaluation.scores import Scores, encode_examples
from processing.frontalize.pix2pix.frontalizer import Pix2Pix
from processing.method import Method

_PARTS = 5
_MOST_SUBJECTS = 40  # pairs grow with their square, and more would be lost to training


@dataclass(frozen=True)
class Split:
    training: list[Pair]
    validation: list[Pair]

    @classmethod
    def of(cls, examples: Sequence[Example], seed: int) -> Self:
        """A fifth of the people are held back, each with one frame a stop."""
        pairs = pair_up(examples)
        if not pairs:
            raise InputError("Training takes off-angle images and a frontal one of the same eye.")
        subjects = len({pair.probe.subject for pair in pairs})
        parts = max(min(_PARTS, subjects // 2), subjects // _MOST_SUBJECTS, 2)
        held = split_by_person([pair.probe for pair in pairs], parts, seed)[0]
        stops = {(p.subject, p.eye, p.angle_deg): Pair(p, f) for p, f in pairs if p.subject in held}
        return cls([pair for pair in pairs if pair.probe.subject not in held], list(stops.values()))


def recognition(
    pairs: Sequence[Pair], method: Method, frontalizer: Pix2Pix | None
) -> dict[float, Scores]:
    """The scores of the off-angle views against the frontal ones, by angle to the nearest 10°."""
    people = sorted({pair.probe.subject for pair in pairs})
    frontal = {(example.subject, example.eye): example for _, example in pairs}
    gallery, by_angle = encode_examples(list(frontal.values()), method.code), {}
    for angle in sorted({round(pair.probe.angle_deg, -1) for pair in pairs}):
        turned = [probe for probe, _ in pairs if round(probe.angle_deg, -1) == angle]
        probes = encode_examples(turned, method.code, frontalizer)
        by_angle[angle] = Scores.of(gallery, probes, method, people)
    return by_angle
