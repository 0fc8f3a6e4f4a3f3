"""Names and digests of code, so that a stored result is reused only while its code is unchanged."""

import functools
import hashlib
import inspect
import pickle
import sys
import uuid
from collections.abc import Iterable
from pathlib import Path
from types import ModuleType

_PACKAGE = Path(__file__).parents[1]


def digest_of(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:24]


@functools.cache
def package_digest() -> str:
    """Changes with any source file or shipped network of `processing`."""
    files = (path for path in _PACKAGE.rglob("*") if "__pycache__" not in path.parts)
    return _digest_of_files(path for path in files if path.is_file())


def stage_name(stage: object) -> str:
    """What results call a stage: its attribute `name`, or else its class."""
    return str(getattr(stage, "name", None) or type(stage).__name__)


def stage_digest(stage: object) -> str:
    """A stage's attribute `fingerprint`, or else a digest of its source files and attributes."""
    if stated := getattr(stage, "fingerprint", None):
        return digest_of(stated)
    try:
        state = pickle.dumps(stage.__getstate__())
        sources = _digest_of_files(_files_used_by(sys.modules[type(stage).__module__]))
    except AttributeError, KeyError, OSError, TypeError, pickle.PicklingError:
        return uuid.uuid4().hex  # as in a notebook: nothing shows that it is unchanged
    return digest_of(type(stage).__qualname__, sources, hashlib.sha256(state).hexdigest())


def _files_used_by(module: ModuleType) -> set[Path]:
    """The module's file, and those of the modules beside it that it imports."""
    first = Path(inspect.getfile(module))
    beside = first.parents[module.__name__.count(".")]
    files, waiting = {first}, [module]
    while waiting:
        for value in list(vars(waiting.pop()).values()):
            used = inspect.getmodule(value)
            if used and (name := getattr(used, "__file__", None)) and Path(name) not in files:
                is_neighbour = (beside / used.__name__.replace(".", "/")) in (
                    Path(name).with_suffix(""),
                    Path(name).parent,
                )
                is_library = "site-packages" in Path(name).parts or _PACKAGE in Path(name).parents
                if is_neighbour and not is_library:
                    files.add(Path(name))
                    waiting.append(used)
    return files


def _digest_of_files(files: Iterable[Path]) -> str:
    digest = hashlib.sha256()
    for path in sorted(files):
        digest.update(path.read_bytes())
    return digest.hexdigest()
