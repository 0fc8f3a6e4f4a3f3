"""Building and changing a stored gallery. A change is made whole, by one process at a time."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from itertools import groupby
from pathlib import Path
from typing import IO

from filelock import FileLock, Timeout

from processing._support.files import make_private_folder, remove_drafts, replacing
from processing._support.workers import LOCAL, Advance, Progress, Workers, ignore, unwatched
from processing.encoding.template import Template, Templates
from processing.encoding.template_file import write_templates
from processing.errors import InputError
from processing.extract import Extraction, extract
from processing.gallery import Gallery
from processing.method import DEFAULT_METHOD, Method
from processing.samples import Sample
from processing.screening import mislabelled, require_checkable, unfit

_LOCK_WAIT_S = 60


@dataclass(frozen=True)
class Enrolment:
    """What `enrol` did. `size` is the number of templates that the gallery now holds."""

    added: int
    already_there: int
    left_out: list[tuple[str, str]]  # a name that was not enrolled, and why
    size: int


def frontal_where_possible(samples: Sequence[Sample]) -> list[Sample]:
    """Leave out the off-angle views of every eye that has a frontal one."""
    served = {(sample.subject, sample.eye) for sample in samples if sample.is_frontal}
    return [
        sample
        for sample in samples
        if sample.angle_deg is None
        or sample.is_frontal
        or (sample.subject, sample.eye) not in served
    ]


def extract_bursts(
    samples: Sequence[Sample],
    method: Method = DEFAULT_METHOD,
    advance: Advance = ignore,
    workers: Workers = LOCAL,
    *,
    judge: bool = True,
) -> Extraction:
    """As `extract`, but frames of one burst give one template, named after the first."""
    by_burst = defaultdict(list)
    for sample in samples:
        # Without an angle, a session's frames may be different views, which must not be fused.
        same_view = sample.angle_deg is not None
        by_burst[sample.burst if same_view else (sample.name,)].append(sample)
    bursts = list(by_burst.values())
    step = len(samples) / max(len(bursts), 1)
    whole = [_joined(burst) for burst in bursts]
    joined = extract(whole, method, lambda n: advance(n * step), workers, judge=judge)
    outcomes, flaws = [], dict(joined.flaws)
    frames_left_out: dict[str, dict[int, str]] = {}
    for burst, (sample, made) in zip(bursts, joined.outcomes, strict=True):
        strays = joined.frames_left_out.get(sample.name, {})
        if len(burst) == 1:
            outcomes.append((sample, made))
            frames_left_out |= {sample.name: strays} if strays else {}
        elif isinstance(made, str):  # one unreadable file must not cost the rest of its burst
            outcomes += extract(burst, method).outcomes
        else:
            rest = [each for place, each in enumerate(burst) if place not in strays]
            outcomes.append((_joined(rest), made))
            if sample.name in flaws:
                flaws[rest[0].name] = flaws.pop(sample.name)
            outcomes += [(burst[place], reason) for place, reason in strays.items()]
    return Extraction(outcomes, method, frames_left_out, flaws)


def enrol(
    path: str | Path, new: Gallery, *, check: bool = True, progress: Progress = unwatched
) -> Enrolment:
    """Add `new` to the gallery at `path`, creating it if need be. Nothing in it is overwritten.

    Unless `check` is off, a template is left out if it is unfit to match, is a stranger under an
    existing id, or shows an eye that has another id. The result names each of them. Raises
    `InputError` or `IncomparableError` if `new` does not belong in that file.
    """
    path = Path(path)
    with _changing(path) as file:
        old = Gallery.load(path) if path.exists() else None
        done = _extend(file, old, _as_enrolled(old, new) if old else new, check, progress)
        del old  # Windows cannot replace a file that is mapped
    return done


def unenrol(path: str | Path, subject: str) -> int:
    """Remove a subject's templates, and return how many. Raises `InputError` if there are none."""
    path = Path(path)
    if not path.is_file():
        Gallery.load(path)  # raises, before a mistyped path gets a folder and a lock
    with _changing(path) as file:
        gallery = Gallery.load(path)
        kept = [r for r, s in enumerate(gallery.subjects) if s.casefold() != subject.casefold()]
        removed = len(gallery) - len(kept)
        if not removed:
            raise InputError(f"{subject} is not in {path}.")
        if not kept:
            raise InputError(f"{subject} is the only subject in {path}. Delete the file instead.")
        _write(file, [(gallery, kept)])
        del gallery  # Windows cannot replace a file that is mapped
    return removed


def _joined(burst: list[Sample]) -> Sample:
    if len(burst) == 1:
        return burst[0]
    return replace(
        burst[0],
        load=lambda: [frame for sample in burst for frame in sample.load()],
        fingerprint=lambda: " ".join(sample.fingerprint() for sample in burst),
        cache_dir=None,  # the name is its first frame's, which has a template of its own
    )


@contextmanager
def _changing(path: Path) -> Iterator[IO[bytes]]:
    path = path.resolve()  # change a linked gallery, not the link
    make_private_folder(path.parent)
    try:
        lock = FileLock(f"{path}.lock", timeout=_LOCK_WAIT_S, mode=0o600)
        with lock:
            remove_drafts(path)  # they hold templates, and would outlive a withdrawal
            with replacing(path, durable=True) as file:
                yield file
    except Timeout:
        raise InputError(f"Another program is changing {path}. Try again later.") from None


def _as_enrolled(old: Gallery, new: Gallery) -> Gallery:
    """`new`, encoded again if `old` holds the code of an earlier release."""
    if old.simulated != new.simulated:
        kind = "simulated" if old.simulated else "real"
        raise InputError(f"The gallery holds {kind} eyes and these are not. Use another file.")
    if new.model:
        old.require_model(new.model)
    if (
        new.extraction
        and (method := old.method_for(new.extraction.method)).code_name != new.templates.code
    ):
        new = Gallery.of(extract(new.extraction.samples, method))
    old.require_settings(new.templates.settings)
    return new


def _extend(
    file: IO[bytes], old: Gallery | None, new: Gallery, check: bool, progress: Progress
) -> Enrolment:
    enrolled = {_digest(old.templates[row]): (old, row) for row in range(len(old))} if old else {}
    fresh, reasons = [], {}
    for row in range(len(new)):
        owner, at = enrolled.setdefault(_digest(new.templates[row]), (new, row))
        subject, eye = owner.subjects[at], owner.eyes[at]
        if owner is new and at == row:
            fresh.append(row)
        elif (subject.casefold(), eye) != (new.subjects[row].casefold(), new.eyes[row]):
            same = owner.names[at]
            reasons[row] = f"it is the same image as {same}, enrolled as {subject}, {eye} eye"
    if check:
        require_checkable(len(old or ()), len(fresh))
        method = new.extraction.method if new.extraction else Method(code=new.templates.code)
        if new.extraction:
            with progress("Checking images", len(fresh)) as advance:
                reasons |= unfit(new.extraction, fresh, advance)
        fit = [row for row in fresh if row not in reasons]
        with progress("Checking labels", len(fit)) as advance:
            reasons |= mislabelled(old, new, fit, method, advance)
    added = [row for row in fresh if row not in reasons]
    left_out = [(new.names[row], reason) for row, reason in sorted(reasons.items())]
    if not old and not added:
        lines = "".join(f"\n  {name}: {reason}" for name, reason in left_out[:5])
        raise InputError(f"Nothing could be enrolled.{lines}")
    _write(file, [*([(old, list(range(len(old))))] if old else []), (new, added)])
    repeats = len(new) - len(added) - len(left_out)
    return Enrolment(len(added), repeats, left_out, size=len(old or ()) + len(added))


def _digest(template: Template) -> bytes:
    """Only the same pixels give the very same template, whatever their file is called."""
    return hashlib.sha256(template.words.tobytes()).digest()


def _write(file: IO[bytes], parts: list[tuple[Gallery, list[int]]]) -> None:
    labels = {
        column: [getattr(gallery, column)[row] for gallery, rows in parts for row in rows]
        for column in ("names", "subjects", "eyes")
    }
    stacks = [stack for gallery, rows in parts for stack in _runs(gallery.templates, rows)]
    model = next((gallery.model for gallery, rows in parts if rows and gallery.model), None)
    write_templates(file, stacks, {**labels, "simulated": parts[0][0].simulated, "model": model})


def _runs(templates: Templates, rows: list[int]) -> Iterator[Templates]:
    """Consecutive rows as slices, which unlike a selection copy nothing."""
    for _, group in groupby(enumerate(rows), lambda pair: pair[1] - pair[0]):
        run = [row for _, row in group]
        yield templates[run[0] : run[-1] + 1]
