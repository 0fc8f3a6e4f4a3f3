"""Templates and distances kept for the next run, and used only while nothing has changed."""

import hashlib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import get_args
from zipfile import BadZipFile

import numpy as np
from numpy.typing import NDArray

from processing.codes import CodeName
from processing.errors import InputError
from processing.files import replacing
from processing.method import Method
from processing.pipeline import settings_id
from processing.samples import Sample
from processing.template import Template, Templates
from processing.template_file import read_templates, write_templates

_SUFFIX = ".template"


def cached(sample: Sample, code: CodeName, make: Callable[[], Template]) -> Template:
    """The sample's stored template if it is current; otherwise a new one, which is stored."""
    if sample.cache_dir is None:
        return make()
    path = sample.cache_dir / _file_name(sample, code)
    key = {"content": sample.fingerprint(), "angle_deg": sample.angle_deg}
    with suppress(InputError, OSError):  # absent or damaged: it is only a copy
        stored, stored_key = read_templates(path)
        if stored_key == key and stored.settings == settings_id(code):
            return replace(stored[0], words=stored.words[0].copy())  # lets go of the file
        del stored
    template = make()
    # Data on a read-only disk still has to work.
    with suppress(OSError), replacing(path) as file:
        write_templates(file, [Templates.of([template])], key)
    return template


def cached_distances(
    path: Path | None,
    method: Method,
    inputs: Sequence[NDArray[np.generic]],
    make: Callable[[], NDArray[np.float32]],
) -> NDArray[np.float32]:
    """The stored distances if the same matcher made them from the same inputs; else new ones."""
    if path is None:
        return make()
    digest = hashlib.sha256(repr(method).encode())
    for array in inputs:
        digest.update(np.ascontiguousarray(array).data)
    # The matcher has no revision number to trust, so any change to the package counts.
    for source in sorted(Path(__file__).parent.rglob("*")):
        if source.is_file() and "__pycache__" not in source.parts:
            digest.update(source.read_bytes())
    key = digest.hexdigest()
    with suppress(BadZipFile, EOFError, KeyError, OSError, ValueError), path.open("rb") as file:
        stored = np.load(file)
        if stored["key"] == key:
            return np.asarray(stored["distances"])
    distances = make()
    with suppress(OSError), replacing(path) as file:
        np.savez(file, key=key, distances=distances)
    return distances


def prune(folder: Path, samples: Sequence[Sample]) -> None:
    """Delete the templates of all other samples, so that none outlives its image's listing."""
    wanted = {_file_name(sample, code) for sample in samples for code in get_args(CodeName)}
    for path in folder.glob(f"*{_SUFFIX}"):
        if path.name not in wanted:
            with suppress(OSError):
                path.unlink()


def _file_name(sample: Sample, code: CodeName) -> str:
    return f"{hashlib.sha256(sample.name.encode()).hexdigest()[:24]}.{code}{_SUFFIX}"
