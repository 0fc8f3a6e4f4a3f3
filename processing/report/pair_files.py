"""An evaluation's captures and pairs as CSV files, written a few lines at a time."""

from collections.abc import Iterator
from typing import IO

import numpy as np

from processing._support.spreadsheet import text_cell, value_cell
from processing._support.workers import Progress
from processing.evaluation.pairs import LACKING, UNUSABLE, Positions, ScoreRow
from processing.evaluation.results import Evaluation, ScoredMethod
from processing.matching.doubt import Doubt
from processing.samples import LABEL_PREFIX

CAUSES = {
    **{int(doubt): doubt.cause for doubt in Doubt},
    UNUSABLE: "unusable image",
    LACKING: "not in the file",
}
_CAPTURE_COLUMNS = (
    *("name", "subject", "eye", "angle_deg", "camera", "session", "table_deg"),
    *("seen_from", "simulated", "problem"),
)
_WORDS = ("false", "true")
_LINES_AT_ONCE = 10_000


def write_captures(evaluation: Evaluation, file: IO[bytes]) -> None:
    """A row for each capture, with every label."""
    captures, labels = evaluation.captures, evaluation.captures.label_names
    titles = [LABEL_PREFIX * (name in _CAPTURE_COLUMNS) + name for name in labels]
    file.write(_line(*_CAPTURE_COLUMNS, *map(text_cell, titles)))
    problems = {sample.name: reason for sample, reason in evaluation.failures}
    described = zip(captures.samples, captures.angles_deg, captures.sides, strict=True)
    for sample, angle_deg, side in described:
        file.write(
            _line(
                text_cell(sample.name),
                text_cell(sample.subject),
                sample.eye,
                _angle(angle_deg if sample.angle_deg is None else sample.angle_deg),
                sample.camera,
                text_cell(sample.session or ""),
                _angle(sample.table_deg),
                side,
                _WORDS[sample.simulated],
                text_cell(problems.get(sample.name, "")),
                *(value_cell(sample.labels.get(name, "")) for name in labels),
            )
        )


def write_scores(
    evaluation: Evaluation, of: ScoredMethod, progress: Progress, file: IO[bytes]
) -> None:
    """A row for each pair that has a distance."""
    names = [text_cell(sample.name) for sample in evaluation.samples]
    decisions = ("", "") if np.isnan(of.threshold) else _WORDS
    # There may be a hundred million rows, so what follows the distance is put together once.
    endings = [
        f"{match},{genuine},{text_cell(CAUSES.get(doubt, ''))}\n"
        for doubt in range(256)
        for match in decisions
        for genuine in _WORDS
    ]
    file.write(_line("gallery", "probe", "distance", "match", "genuine", "cannot_tell"))
    with progress("Writing scores", len(evaluation.pairs)) as advance:
        for partners, probe, row in _pieces(evaluation, of):
            distances, genuine = row["distance"], evaluation.pairs.kinds(partners, probe)[0]
            ending = 4 * row["doubt"].astype(int) + 2 * (distances <= np.float64(of.threshold))
            kept, middle = ~np.isnan(distances), f",{names[probe]},"
            columns = (column[kept].tolist() for column in (partners, distances, ending + genuine))
            lines = [
                f"{names[a]}{middle}{d:.7g},{endings[e]}" for a, d, e in zip(*columns, strict=True)
            ]
            file.write("".join(lines).encode())
            advance(len(row))


def write_not_compared(evaluation: Evaluation, of: ScoredMethod, file: IO[bytes]) -> None:
    """A row for each pair that has no distance, with the reason."""
    names = [text_cell(sample.name) for sample in evaluation.samples]
    reasons = [text_cell(CAUSES.get(doubt, Doubt.NO_DISTANCE.cause)) for doubt in range(256)]
    file.write(_line("gallery", "probe", "reason", "genuine"))
    for partners, probe, row in _pieces(evaluation, of):
        kept = np.isnan(row["distance"])
        genuine = evaluation.pairs.kinds(partners[kept], probe)[0]
        columns = (partners[kept].tolist(), row["doubt"][kept].tolist(), genuine.tolist())
        lines = [
            f"{names[a]},{names[probe]},{reasons[doubt]},{_WORDS[is_genuine]}\n"
            for a, doubt, is_genuine in zip(*columns, strict=True)
        ]
        file.write("".join(lines).encode())


def _pieces(evaluation: Evaluation, of: ScoredMethod) -> Iterator[tuple[Positions, int, ScoreRow]]:
    """As `Evaluation.rows`, in pieces: one probe's lines for a large gallery take 200 MB."""
    for partners, probe, row in evaluation.rows(of):
        for start in range(0, len(row), _LINES_AT_ONCE):
            piece = slice(start, start + _LINES_AT_ONCE)
            yield partners[piece], probe, row[piece]


def _line(*cells: str) -> bytes:
    return (",".join(cells) + "\n").encode()


def _angle(angle_deg: float | None) -> str:
    return "" if angle_deg is None else f"{angle_deg + 0.0:g}"
