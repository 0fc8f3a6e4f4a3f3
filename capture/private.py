"""Files and folders that only their owner can read, written so that a crash leaves no half."""

import os
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def make_private_folder(folder: Path) -> None:
    """Create `folder` and its missing parents. Folders that exist keep their permissions."""
    for missing in reversed([each for each in (folder, *folder.parents) if not each.is_dir()]):
        missing.mkdir(mode=0o700, exist_ok=True)
        _sync_folder(missing.parent)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a private draft to fill; on success it is synced and becomes `path` in one step."""
    descriptor, name = tempfile.mkstemp(prefix=f".{path.name}.", suffix=".draft", dir=path.parent)
    draft = Path(name)
    try:
        try:
            yield draft
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)
    _sync_folder(path.parent)


def write_private(path: Path, content: bytes | memoryview) -> None:
    """When this returns, `path` holds `content` and survives a power cut."""
    with replacing(path) as draft:
        draft.write_bytes(content)


def _sync_folder(folder: Path) -> None:
    if sys.platform != "win32":  # Windows cannot open a folder; NTFS journals the rename
        descriptor = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)
