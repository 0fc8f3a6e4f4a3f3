"""Model files: safetensors, so only arrays and text, with a version, a card and a checksum."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel

from processing._support.files import write_private
from processing.errors import InputError

Arrays = Mapping[str, NDArray[Any]]
_KINDS = {"irisrig_model": "a frontalizer", "irisrig_segmenter": "a segmenter"}


def write_arrays(path: Path, kind: str, version: int, card: BaseModel, arrays: Arrays) -> None:
    """`kind` is the key that holds the version, and so says what the file is for."""
    text, arrays = card.model_dump_json(), {k: np.ascontiguousarray(a) for k, a in arrays.items()}
    metadata = {kind: str(version), "card": text, "sha256": _digest(text, arrays)}
    write_private(path, safetensors.numpy.save(dict(arrays), metadata), durable=True)


def file_state(path: Path, most_mb: int) -> tuple[int, int, int]:
    """A key for a cache, which changes when the file does. Refuses one beyond the size limit."""
    status = path.stat()
    if status.st_size > most_mb * 1e6:
        raise InputError(f"{path} is too large for a model: the limit is {most_mb:,} MB.")
    return status.st_ino, status.st_mtime_ns, status.st_size


def read_arrays[Card: BaseModel](
    path: Path, kind: str, version: int, card_type: type[Card]
) -> tuple[Card, Arrays, str]:
    """The card, the arrays and the checksum. Raises `InputError` for any other or newer file."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            for other in metadata.keys() & _KINDS.keys() - {kind}:
                raise InputError(f"{path} holds {_KINDS[other]}, and {_KINDS[kind]} is needed.")
            if (found := int(metadata[kind])) > version:
                raise InputError(f"{path} has a newer format ({found}). Upgrade irisrig.")
            arrays = {key: file.get_tensor(key) for key in file.offset_keys()}
        if _digest(metadata["card"], arrays) != metadata["sha256"]:
            raise ValueError("checksum")
        return card_type.model_validate_json(metadata["card"]), arrays, metadata["sha256"]
    except (KeyError, TypeError, ValueError, safetensors.SafetensorError) as error:
        raise InputError(
            f"{path} is damaged, or is not a model from rig-train. Restore it or train it again."
        ) from error


def _digest(card: str, arrays: Arrays) -> str:
    digest = hashlib.sha256(card.encode())
    for key, array in sorted(arrays.items()):
        digest.update(f"{key} {array.dtype} {array.shape}".encode())
        digest.update(array.tobytes())
    return digest.hexdigest()
