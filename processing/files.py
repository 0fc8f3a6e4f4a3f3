"""Writing files that hold biometric data: for their owner only, and whole or not at all."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO


def make_private_folder(folder: Path) -> None:
    """Create it and its missing parents. A folder that exists keeps its permissions."""
    for missing in reversed([part for part in (folder, *folder.parents) if not part.is_dir()]):
        missing.mkdir(mode=0o700, exist_ok=True)


@contextmanager
def replacing(path: Path, *, durable: bool = False) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` only if the block ends well.

    `durable` waits for the disk, for data that cannot be made again.
    """
    make_private_folder(path.parent)
    handle, name = tempfile.mkstemp(dir=path.parent, prefix=f"{path.name}.", suffix=".partial")
    partial = Path(name)
    try:
        with os.fdopen(handle, "wb") as file:
            yield file
            if durable:
                file.flush()
                os.fsync(file.fileno())
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_private(path: Path, content: bytes) -> None:
    with replacing(path) as file:
        file.write(content)
