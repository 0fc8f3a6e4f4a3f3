"""Remarks beside a result, on standard error so that the result can be piped."""

import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from processing.method import Method
    from processing.samples import Sample

LISTED = 10  # of the things that a batch went on without


def note(text: str) -> None:
    print(text, file=sys.stderr)


def note_left_out(reasons: Iterable[tuple[str, str]], limit: int | None = None) -> None:
    """Name what a batch went on without."""
    listed = list(reasons)
    for name, reason in listed[:limit]:
        note(f"Left out {name}: {reason}")
    if limit and len(listed) > limit:
        note(f"... and {len(listed) - limit:,} more.")


def note_model_fit(method: Method, samples: Sequence[Sample], data: Path) -> None:
    """Say where the model, or the lack of one, does not suit the data."""
    turned = [sample for sample in samples if not sample.is_frontal]  # or of unknown angle
    if any(not sample.simulated for sample in turned) and (advice := method.advice_for_real(data)):
        note(advice)
    if model := method.pix2pix:
        unserved = sum(not model.slot_for(s.angle_deg, s.eye) for s in turned if s.angle_deg)
        if unserved:
            note(f"Off-angle captures left as they are, for lack of a generator: {unserved:,}.")
