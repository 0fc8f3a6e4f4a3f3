"""A manifest's images, one at a time. Corrections go beside it, and the file itself stays as is."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Self

from capture.study.labels import label_text
from capture.study.review.close_up import CloseUp, close_up
from processing.errors import InputError
from processing.geometry import Boundaries
from processing.manifest import read_frame, read_rows, samples_of
from processing.manifest.corrections import corrections_file, read_boundaries, store_boundaries
from processing.manifest.row import ManifestRow
from processing.method import DEFAULT_METHOD
from processing.samples import FRONTAL_DEG, Sample, SampleFrame


@dataclass(frozen=True)
class ManifestFrames:
    """A manifest's images, as a `FrameSeries`."""

    path: Path
    rows: list[ManifestRow]  # as the file has them, without corrections

    @classmethod
    def open(cls, path: Path) -> Self:
        """`path` is a manifest or an export's folder. Raises `InputError` if it cannot be read."""
        path = path / "manifest.csv" if path.is_dir() else path
        return cls(path.absolute(), read_rows(path, corrected=False))

    def __len__(self) -> int:
        return len(self.rows)

    def caption(self, index: int) -> str:
        return f"Image {index + 1:,} of {len(self):,}"

    def description(self, index: int) -> str:
        row = self.rows[index]
        angle = "" if row.angle_deg is None else f" at {row.angle_deg:+g}°"
        whose = f"{row.subject}, {row.eye} eye{angle} ({'simulated' if row.simulated else 'real'})"
        return "   ".join(filter(None, [whose, label_text(row.labels), row.path]))

    def find(self, text: str, after: int) -> int | None:
        """The next image, going round, whose description holds `text`."""
        indices = ((after + step) % len(self) for step in range(1, len(self) + 1))
        return next((i for i in indices if text.casefold() in self.description(i).casefold()), None)

    def look(self, index: int, trying: Boundaries | None = None) -> CloseUp:
        row, stored = self.rows[index], read_boundaries(corrections_file(self.path))
        given, corrected = read_frame(self.path.parent, row), stored.get(row.path)
        remarks = ["The manifest gives these boundaries."] * bool(
            given.known and not (trying or corrected)
        )
        if row.passed_gate is False:
            cause = f": {row.gate_problem}" if row.gate_problem else ""
            remarks.append(f"It failed the quality gate and is not enrolled{cause}.")
        frame = SampleFrame(given.image, trying or corrected or given.known)
        found = close_up(frame, DEFAULT_METHOD, row.angle_deg, row.eye, self._frontal(row, stored))
        return replace(found, is_corrected=corrected is not None, remarks=tuple(remarks))

    def correct(self, index: int, boundaries: Boundaries | None) -> None:
        file = corrections_file(self.path)
        try:
            store_boundaries(file, self.rows[index].path, boundaries)
        except OSError as error:
            raise InputError(f"Cannot save {file}: {error.strerror}.") from error

    def _frontal(self, row: ManifestRow, stored: dict[str, Boundaries]) -> Sample | None:
        """Another frontal image of the same eye, from the same session if possible."""
        candidates = [
            other
            for other in self.rows
            if (other.subject, other.eye) == (row.subject, row.eye)
            and other.angle_deg is not None
            and abs(other.angle_deg) < FRONTAL_DEG
            and other.passed_gate is not False
            and other is not row
        ]
        if not candidates:
            return None
        best = min(candidates, key=lambda c: (c.session != row.session, c.camera == "fixed"))
        [sample] = samples_of(self.path, [best], cache=False)
        if known := stored.get(best.path):
            return replace(sample, load=lambda: [SampleFrame(sample.load()[0].image, known)])
        return sample
