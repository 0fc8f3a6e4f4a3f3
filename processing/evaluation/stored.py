"""An evaluation's templates and scores, kept on disk so that memory does not grow with them."""

import hashlib
import os
import pickle
import shutil
import tempfile
import weakref
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, cast

import numpy as np

from processing import match
from processing._support.files import naming_errors, replacing
from processing._support.workers import Advance, Workers
from processing.encoding.template import Template
from processing.evaluation.pairs import SCORE, Pairs, ScoreRow
from processing.extract import Failure, encode_samples, require_usable
from processing.method import Method
from processing.samples import Sample

_IN_MEMORY_BYTES = 32_000_000


class Scratch:
    """Bytes in memory or, once they are many, in a nameless file on the disk of `folder`."""

    def __init__(self, folder: Path | None) -> None:
        folder = (folder or Path(tempfile.gettempdir())).absolute()
        self._folder = next(each for each in (folder, *folder.parents) if each.is_dir())
        spooled = tempfile.SpooledTemporaryFile(_IN_MEMORY_BYTES, dir=str(self._folder))  # noqa: SIM115
        self.file = cast(IO[bytes], spooled)
        weakref.finalize(self, _discard, self.file)

    def append(self, content: bytes) -> tuple[int, int]:
        """Returns where it starts and ends."""
        with naming_errors(self._folder):
            start = self.file.seek(0, os.SEEK_END)
            self.file.write(content)
            self.file.flush()
        return start, start + len(content)

    def read(self, start: int, end: int) -> bytes:
        self.file.seek(start)
        return self.file.read(end - start)


def _discard(file: IO[bytes]) -> None:
    with suppress(OSError):  # a full disk has been reported already
        file.close()


class StoredTemplates(Sequence[Template | str]):
    """Each sample's template by one method, or the reason why it has none.

    Raises `InputError` if no sample is usable.
    """

    def __init__(
        self,
        samples: Sequence[Sample],
        method: Method,
        advance: Advance,
        workers: Workers,
        scratch: Path | None,
    ) -> None:
        self.method = method
        self.frontalizers: set[str] = set()  # what corrected any of the views
        self._scratch, self._spans = Scratch(scratch), np.zeros((len(samples), 2), np.int64)
        reasons = {}
        for position, outcome in encode_samples(samples, method, advance, workers):
            made = outcome if isinstance(outcome, str) else outcome.template
            self._spans[position] = self._scratch.append(pickle.dumps(made))
            if isinstance(made, str):
                reasons[position] = made
            else:
                self.frontalizers.add(made.frontalizer)
        self.failures = [Failure(samples[i], reason) for i, reason in sorted(reasons.items())]
        require_usable(len(samples), self.failures)

    def __len__(self) -> int:
        return len(self._spans)

    def __getitem__(self, position: Any) -> Any:
        return pickle.loads(self._scratch.read(*self._spans[position].tolist()))


class StoredScores:
    """A row of scores for each probe."""

    def __init__(self, pairs: Pairs, scratch: Path | None) -> None:
        self._starts = np.cumulative_sum(pairs.counts, include_initial=True) * SCORE.itemsize
        self._scratch = Scratch(scratch)
        self.searched_warp = False  # for any of the pairs

    def __getitem__(self, probe: int) -> ScoreRow:
        return np.frombuffer(self._scratch.read(*self._starts[probe : probe + 2].tolist()), SCORE)

    def fill(self, rows: Iterable[tuple[ScoreRow, bool]]) -> None:
        """Store the rows of all probes, as `Pairs.compared` yields them."""
        for row, searched in rows:
            self._scratch.append(row.tobytes())
            self.searched_warp |= searched

    def restore(self, cache: Path, key: str) -> bool:
        """Fill it from a file that `save` wrote under this key. False if there is no such file."""
        # The file is only a copy, and a damaged archive raises errors of a dozen kinds.
        with suppress(Exception), zipfile.ZipFile(cache) as archive:
            with archive.open(f"{key}.npy") as member:
                np.lib.format.read_magic(member)
                np.lib.format.read_array_header_1_0(member)
                shutil.copyfileobj(member, self._scratch.file)  # checks the CRC at the end
            self.searched_warp = archive.read("searched_warp") == b"True"
            return bool(self._scratch.file.tell() == self._starts[-1])
        return False

    def save(self, cache: Path, key: str) -> None:
        """Keep a copy for the next run, unless the folder is read-only."""
        shape = (int(self._starts[-1]) // SCORE.itemsize,)
        header = {"descr": SCORE.descr, "fortran_order": False, "shape": shape}
        with suppress(OSError), replacing(cache) as file, zipfile.ZipFile(file, "w") as archive:
            archive.writestr("searched_warp", str(self.searched_warp))
            with archive.open(f"{key}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array_header_1_0(member, header)
                self._scratch.file.seek(0)
                shutil.copyfileobj(self._scratch.file, member)


def compare_all(
    pairs: Pairs,
    templates: StoredTemplates,
    advance: Advance,
    cache: Path | None,
    scratch: Path | None,
) -> tuple[StoredScores, str]:
    """Every pair's score, from `cache` if nothing has changed, and the frontalizer that ran."""
    scores, method = StoredScores(pairs, scratch), templates.method
    key = _key(pairs, templates) if cache else ""
    if cache and scores.restore(cache, key):
        advance(len(pairs))
    else:
        scores = StoredScores(pairs, scratch)
        scores.fill(pairs.compared(templates, method, advance))
        if cache:
            scores.save(cache, key)
    ran = templates.frontalizers
    return scores, match.frontalizer_that_ran(method, ran, searched=scores.searched_warp)


def _key(pairs: Pairs, templates: StoredTemplates) -> str:
    digest = hashlib.sha256(templates.method.fingerprint.encode())
    for array in (pairs.gallery, pairs.reach, pairs.bursts):
        digest.update(array.tobytes())
    for made in templates:
        if isinstance(made, str):
            digest.update(b"unusable")
        else:
            traits = sorted((name, float(value)) for name, value in made.traits.items())
            digest.update(repr((float(made.angle_deg), made.eye, traits)).encode())
            digest.update(made.words.tobytes())
            digest.update(b"" if made.scene is None else made.scene.tobytes())
    return digest.hexdigest()
