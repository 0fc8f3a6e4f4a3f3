"""A trained model's file: safetensors, so only arrays and text, with a card that describes it."""

import functools
from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import BaseModel, ConfigDict

from processing._support.array_file import Arrays, file_state, read_arrays, write_arrays
from processing.encoding.codes import CODES
from processing.errors import InputError
from processing.samples import Eye, Sample

VERSION = 2  # 2 added `ModelCard.traced`
MAX_MODEL_MB = 4000  # a dozen networks of the paper's size
SHIPPED = {"pix2pix": Path(__file__).parents[1] / "weights" / "pix2pix.model"}
_VERSION_KEY = "irisrig_model"


class ModelCard(BaseModel):
    model_config = ConfigDict(frozen=True)

    approach: str
    angles_deg: tuple[float, ...]  # those it was trained on
    eyes: tuple[Eye, ...]
    code: str
    code_settings: str  # `CodeSettings.bit_recipe`
    subjects: tuple[str, ...]  # those it was trained on
    simulated: bool
    traced: bool = False  # it works on the strips that optics has corrected
    training: dict[str, Any] = {}  # the recipe, for people to read

    def has_seen(self, samples: Iterable[Sample]) -> set[str]:
        """A simulated subject is never the real person who has the same id."""
        trained = {subject.casefold() for subject in self.subjects}
        alike = (sample.subject for sample in samples if sample.simulated == self.simulated)
        return {subject for subject in alike if subject.casefold() in trained}


@dataclass(frozen=True, eq=False)
class Model:
    path: Path
    card: ModelCard
    arrays: Arrays = field(repr=False)
    digest: str

    @property
    def is_shipped(self) -> bool:
        return self.path in SHIPPED.values()

    @property
    def name(self) -> str:
        return self.path.stem if self.is_shipped else self.path.name

    def require_current_code(self) -> None:
        settings = CODES.get(self.card.code)
        if settings is None or settings.bit_recipe != self.card.code_settings:
            raise InputError(f"{self.path} was trained on other code settings. Train it again.")

    def __reduce__(self) -> tuple[Any, ...]:
        return load_model, (self.path,)  # a worker reads the file once, not once a task


def save_model(path: Path, card: ModelCard, arrays: Arrays) -> None:
    write_arrays(path, _VERSION_KEY, VERSION, card, arrays)


def load_model(name: str | Path) -> Model:
    """Open a model file, or a shipped model by name. Raises `InputError` if it is not sound."""
    path = SHIPPED[name] if isinstance(name, str) and name in SHIPPED else Path(name).absolute()
    if not path.is_file():
        raise InputError(
            f"There is no model file {name}. Name auto, none, optics, pix2pix, warp or a file"
            " that rig-train wrote."
        )
    return _read(path, file_state(path, MAX_MODEL_MB))


@functools.lru_cache(maxsize=3)
def _read(path: Path, _unchanged_while: object) -> Model:
    return Model(path, *read_arrays(path, _VERSION_KEY, VERSION, ModelCard))
