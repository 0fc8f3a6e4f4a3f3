"""An evaluation as plain data, for summary.json and the page."""

from dataclasses import asdict
from typing import Any

import numpy as np

from processing.evaluation import Breakdown, Choice, Evaluation

VERSION = 1
_LISTED_PAIRS = 20

Summary = dict[str, Any]


def summarize(evaluation: Evaluation) -> Summary:
    samples, distances = evaluation.samples, evaluation.pairs.distances
    simulated = sum(sample.simulated for sample in samples)
    other_eye = ~evaluation.genuine & ~evaluation.impostor
    accepted = distances <= evaluation.threshold
    return {
        "format_version": VERSION,
        "simulated": simulated > 0,
        "simulated_images": simulated,
        "frontalizer": evaluation.method.frontalizer,
        "code": evaluation.method.code,
        "masked_quadrants": sorted(evaluation.method.masked_quadrants),
        "settings": evaluation.extraction.templates.settings,
        "threshold": evaluation.threshold,
        "images": len(samples),
        "estimated_angles": sum(sample.angle_deg is None for sample in samples),
        "unknown_angles": evaluation.angles_deg.count(None),
        "subjects": len({sample.subject for sample in samples}),
        "eyes": len({(sample.subject, sample.eye) for sample in samples}),
        "pairs": len(distances),
        "pairs_not_compared": int(np.isnan(distances).sum()),
        "other_eye_pairs": int(other_eye.sum()),
        "other_eye_matches": int((other_eye & accepted).sum()),
        **_breakdown(evaluation.pooled),
        "by_visit": {kind: _breakdown(each) for kind, each in evaluation.by_visit.items()},
        "failures": [
            {"image": sample.name, "angle_deg": sample.angle_deg, "reason": reason}
            for sample, reason in evaluation.extraction.failures
        ],
        "worst_false_matches": _worst(evaluation, ~evaluation.genuine & accepted, +1),
        "worst_false_non_matches": _worst(
            evaluation, evaluation.genuine & (distances > evaluation.threshold), -1
        ),
    }


def _breakdown(breakdown: Breakdown) -> Summary:
    by_angle = [{"angle_deg": angle, **asdict(each)} for angle, each in breakdown.by_angle.items()]
    return {**asdict(breakdown.overall), "by_angle": by_angle}


def _worst(evaluation: Evaluation, chosen: Choice, sign: int) -> list[Summary]:
    """The likeliest labelling errors."""
    pairs, rows = evaluation.pairs, np.flatnonzero(chosen)
    return [
        {
            "gallery": evaluation.samples[pairs.gallery[row]].name,
            "probe": evaluation.samples[pairs.probe[row]].name,
            "distance": float(pairs.distances[row]),
        }
        for row in rows[np.argsort(sign * pairs.distances[rows])[:_LISTED_PAIRS]]
    ]
