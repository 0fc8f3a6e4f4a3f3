"""A segmenter that `rig-train --approach segmenter` adapted to one lab's images, and its file."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import BaseModel, ConfigDict

from processing._support.array_file import file_state, read_arrays, write_arrays
from processing.errors import InputError
from processing.geometry import Boundaries, Image
from processing.segmentation.networks import Networks
from processing.segmentation.segmenter import Segmentation, segment

VERSION = 1
MAX_SEGMENTER_MB = 100
_KIND = "irisrig_segmenter"


class SegmenterCard(BaseModel):
    """What a segmenter learned from."""

    model_config = ConfigDict(frozen=True)

    subjects: tuple[str, ...]
    simulated: bool
    images: int
    steps: int


@dataclass(frozen=True, eq=False)
class TrainedSegmenter:
    """A lab's own segmenter, for `Method(segmenter=...)` and the quality gate."""

    path: Path
    card: SegmenterCard
    fingerprint: str  # of the file's contents
    networks: Networks = field(repr=False)

    @property
    def name(self) -> str:
        return self.path.name

    def segment(self, image: Image, known: Boundaries | Segmentation | None = None) -> Segmentation:
        """As `processing.segmentation.segment`, with this segmenter's networks."""
        return segment(image, known, self.networks)

    def __reduce__(self) -> tuple[Any, ...]:
        return load_segmenter, (self.path,)  # a worker reads the file once, not once a task


def save_segmenter(path: Path, card: SegmenterCard, networks: Networks) -> None:
    graphs = {"finder": networks.finder, "outliner": networks.outliner}
    arrays = {name: np.frombuffer(graph, np.uint8) for name, graph in graphs.items()}
    write_arrays(path, _KIND, VERSION, card, arrays)


def load_segmenter(path: str | Path) -> TrainedSegmenter:
    """Open a file that `rig-train --approach segmenter` wrote.

    Raises `InputError` if it is missing, damaged, of a newer format or another kind of model.
    """
    path = Path(path).absolute()
    if not path.is_file():
        raise InputError(
            f"There is no segmenter file {path}. rig-train --approach segmenter writes one."
        )
    return _read(path, file_state(path, MAX_SEGMENTER_MB))


@functools.lru_cache(maxsize=2)
def _read(path: Path, _unchanged_while: object) -> TrainedSegmenter:
    card, arrays, digest = read_arrays(path, _KIND, VERSION, SegmenterCard)
    networks = Networks(arrays["finder"].tobytes(), arrays["outliner"].tobytes())
    return TrainedSegmenter(path, card, digest, networks)
