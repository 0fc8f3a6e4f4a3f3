"""A study as PNG files and a manifest, for tools that do not read sessions."""

import hashlib
from collections.abc import Mapping
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from capture.errors import CaptureError
from capture.study.export.crop import cropped
from capture.study.export.readme import describe_export
from capture.study.export.selection import ChosenBurst, ExportOptions, choose, fresh_pseudonyms
from capture.study.folder import Study
from capture.study.products import making
from capture.study.register import file_sha256
from capture.study.samples import NOTE_LABEL
from processing._support.files import make_private_folder, require_writable, write_private
from processing._support.workers import Progress, in_threads, unwatched
from processing.images import encode_png
from processing.manifest.row import ManifestRow, write_manifest

__all__ = ["Export", "ExportOptions", "export"]

_EVERYTHING = ExportOptions()


@dataclass(frozen=True)
class Export:
    manifest: Path
    images: int
    subjects: int
    problems: list[str]  # what was missing, or too damaged to export
    warnings: list[str]


def export(
    study: Study, out: Path, progress: Progress = unwatched, options: ExportOptions = _EVERYTHING
) -> Export:
    """Write each stop's current take, of unfinished sessions too, but no blocked view.

    Raises `CaptureError` if `out` is not a new or empty folder, or if there is nothing to export.
    """
    if out.is_file() or (out.exists() and any(out.iterdir())):
        # Mixing two exports would keep the images of people who withdrew in between.
        raise CaptureError(f"{out} is not an empty folder. Export to a new one.")
    require_writable(out)
    bursts, problems = choose(study, options)
    if not bursts:
        which = "no frames" if options == _EVERYTHING else "no such frames"
        raise CaptureError("\n".join([f"{study.folder} holds {which} to export.", *problems]))
    subjects = {burst.subject for burst in bursts}
    key = fresh_pseudonyms(subjects) if options.pseudonyms else {}
    bursts.sort(key=lambda burst: key.get(burst.subject, ""))
    writer = _Writer(out, options, key, problems)
    warnings: list[str] = []
    rows: list[ManifestRow] = []
    details = {"pseudonyms": key} if key else {}
    with making(study.folder, "export", out, subjects, warnings.append, **details):
        make_private_folder(out)
        with (
            progress("Exporting", len(bursts)) as advance,
            closing(in_threads(writer.write, bursts)) as finished,
        ):
            for written in finished:
                rows += written
                advance(1)
        writer.finish(rows)
    exported = len({row.subject for row in rows})
    return Export(out / "manifest.csv", len(rows), exported, problems, warnings)


@dataclass(frozen=True)
class _Writer:
    out: Path
    options: ExportOptions
    pseudonyms: Mapping[str, str]
    problems: list[str]
    checksums: dict[str, str] = field(default_factory=dict)
    sizes_px: set[tuple[int, int]] = field(default_factory=set)

    def write(self, burst: ChosenBurst) -> list[ManifestRow]:
        """Any thread may call it. A burst that cannot be read becomes a problem."""
        try:
            return self._write(burst)
        except CaptureError as error:
            self.problems.append(str(error))
            return []

    def finish(self, rows: list[ManifestRow]) -> None:
        """The checksums come last, so an export that has them is whole."""
        write_manifest(self.out / "manifest.csv", rows)
        readme = describe_export(rows, self.sizes_px, self.options, len(self.problems))
        write_private(self.out / "README.md", readme.encode())
        for name in ("README.md", "manifest.csv"):
            self.checksums[name] = file_sha256(self.out / name)
        lines = (f"{self.checksums[path]}  {path}\n" for path in sorted(self.checksums))
        write_private(self.out / "SHA256SUMS", "".join(lines).encode())

    def _write(self, burst: ChosenBurst) -> list[ManifestRow]:
        source, take, camera = burst.source, burst.take, burst.camera
        simulated, subject = source.session.header.simulated, self._named(burst, burst.subject)
        burst_name = source.burst_name(take, camera)
        frames = source.read_frames(take, camera, burst.indices)
        if self.options.crop:
            frames = cropped(frames, source.automatic_boundaries, burst_name)
        # The name travels with an image that is copied out of its folder.
        stem = "simulated_" * simulated + self._named(burst, source.session.path.stem)
        enrolled, labels, rows = source.enrolled_frames(take, camera), self._labels(burst), []
        for index, frame in zip(burst.indices, frames, strict=True):
            path = f"{subject}/{stem}_{take.eye}_{camera}_{take.commanded_deg:+03g}_{index:02d}.png"
            content, known = encode_png(frame.image), frame.known
            write_private(self.out / path, content)
            self.checksums[path] = hashlib.sha256(content).hexdigest()
            self.sizes_px.add((frame.image.shape[0], frame.image.shape[1]))
            verdict = take.bursts[camera].frames[index].verdict
            problem = ", ".join(verdict.problems if verdict else ())
            rows.append(
                ManifestRow(
                    path=path,
                    subject=subject,
                    eye=take.eye,
                    angle_deg=source.view_angle_deg(take, camera, [index]),
                    camera=camera,
                    session=self._named(burst, source.series_name),
                    frame=index,
                    table_deg=take.commanded_deg,
                    simulated=simulated,
                    burst_name=self._named(burst, burst_name),
                    passed_gate=index in enrolled,
                    gate_problem=(problem if enrolled else take.flag) or None,
                    pupil=known.pupil if known else None,
                    iris=known.iris if known else None,
                    upper_lid=known.upper_lid if known else None,
                    lower_lid=known.lower_lid if known else None,
                    labels=labels,
                )
            )
        return rows

    def _named(self, burst: ChosenBurst, name: str) -> str:
        """`name` begins with the subject's id."""
        return self.pseudonyms.get(burst.subject, burst.subject) + name.removeprefix(burst.subject)

    def _labels(self, burst: ChosenBurst) -> dict[str, str]:
        # An operator's note is free text, and may say who someone is.
        dropped = {*self.options.without_labels, *[NOTE_LABEL] * self.options.pseudonyms}
        dropped = {name.casefold() for name in dropped}
        labels = burst.source.labels
        return {name: value for name, value in labels.items() if name.casefold() not in dropped}
