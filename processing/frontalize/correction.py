"""The built-in corrections that `--frontalize` chooses between."""

import functools
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self, cast, get_args

from processing.encoding.codes import CODES, CodeName, CodeSettings
from processing.encoding.encode import Responses, respond
from processing.encoding.normalize import Strip
from processing.encoding.template import UNCORRECTED
from processing.errors import InputError
from processing.frontalize.model_file import SHIPPED, Model, load_model
from processing.frontalize.pix2pix.canvas import moved
from processing.frontalize.pix2pix.frontalizer import Pix2Pix
from processing.frontalize.view import View
from processing.geometry import Image
from processing.samples import ESTIMATED_FRONTAL_DEG, Eye
from processing.segmentation import Segmentation

__all__ = ["WARP", "Correction", "Kind", "Pix2Pix", "is_reserved"]

WARP = "warp"  # also the approach of a model that calibrates the search
_THEN_WARP = f"+{WARP}"
OPTICS = "optics"
SHIPPED_NETWORK = "pix2pix"

# A model decides by itself whether optics comes first, so beside one the kind is none or warp.
Kind = Literal["auto", "none", "warp", "optics", "optics+warp"]


@dataclass(frozen=True)
class Correction:
    """Up to three steps: optics and a network for each image, then a search for each pair."""

    kind: Kind = "auto"
    model: Model | None = None
    generators: Pix2Pix | None = field(default=None, repr=False)  # in place of a model's

    @classmethod
    def named(cls, typed: str | Path) -> Self:
        """As `--frontalize` is typed: a `Kind`, MODEL or MODEL+warp."""
        if typed in get_args(Kind):
            return cls(cast(Kind, typed))
        name = str(typed)
        model = load_model(name.removesuffix(_THEN_WARP))
        searches = name.endswith(_THEN_WARP) or model.card.approach == WARP
        return cls("warp" if searches else "none", model)

    def code_for(self, asked: CodeName) -> CodeName:
        """The code to use: some models bring their own. Raises `InputError` if none suits."""
        brought = self.pix2pix if self.model or self.generators else None
        code = (brought and brought.approach.code) or asked
        if brought and self.searches_warp and CODES[code].resized == "code":
            raise InputError("A resized code has lost the iris's rows, so it cannot be warped.")
        return code

    @property
    def traces(self) -> bool:
        """Whether optics unwraps the off-angle views."""
        if self.generators:
            return self.generators.approach.traced
        return self.model.card.traced if self.model else self.kind not in ("none", "warp")

    @property
    def pix2pix(self) -> Pix2Pix | None:
        """Applied while templates are made."""
        if self.generators:
            return self.generators
        return _pix2pix_of(self._network) if self._network else None

    @property
    def calibration(self) -> Model | None:
        """Narrows the search for a warp."""
        return self.model if self.model and self.model.card.approach == WARP else None

    @property
    def searches_warp(self) -> bool:
        return self.kind not in ("none", OPTICS)

    @property
    def image_step_name(self) -> str:
        """What results call the correction of a single off-angle image."""
        return self._steps_name(traced=self.traces, by_network=bool(self.pix2pix))

    @property
    def search_name(self) -> str:
        """What results call the search of a pair."""
        return _model_name(self.calibration, "calibrated warp") if self.calibration else WARP

    def view(
        self, image: Image, found: Segmentation, angle_deg: float | None, eye: Eye | None
    ) -> View:
        """Unwrap the iris. Without `angle_deg`, it is estimated."""
        return (View.traced_from if self.traces else View.of)(image, found, angle_deg, eye)

    def respond(self, view: View, settings: CodeSettings) -> tuple[Responses, str]:
        """A built-in code's responses to the corrected view, and the name of what corrected it."""
        network = self.network_for(view)
        made = network.respond(view, settings) if network else respond(view.strip, settings)
        return made, self.name_for(view)

    def strip(self, view: View) -> tuple[Strip, str]:
        """The corrected strip for someone else's encoder, and the name of what corrected it."""
        network = self.network_for(view)
        return moved(view.strip, network.flow(view)) if network else view.strip, self.name_for(view)

    def network_for(self, view: View) -> Pix2Pix | None:
        """None if no generator serves this view."""
        may_be_frontal = view.is_estimated and abs(view.angle_deg) < ESTIMATED_FRONTAL_DEG
        if (view.traced is None and (may_be_frontal or self.traces)) or not self.pix2pix:
            return None
        return self.pix2pix if self.pix2pix.serves(view) else None

    def name_for(self, view: View) -> str:
        """The steps that correct this view."""
        return self._steps_name(traced=bool(view.traced), by_network=bool(self.network_for(view)))

    def advice_for_real(self, data: Path) -> str | None:
        """A warning for a model that has been tried only on simulated eyes."""
        if not self.model or not self.model.card.simulated or self.model.is_shipped:
            return None
        return (
            f"{self.model.name} has seen only simulated eyes, and these are real."
            f' To train one on these eyes: rig-train "{data}" --out lab.model'
        )

    @property
    def _network(self) -> Model | None:
        if self.model:
            return None if self.calibration else self.model
        return _shipped_network() if self.kind == "auto" else None

    def _steps_name(self, *, traced: bool, by_network: bool) -> str:
        steps = [OPTICS] * traced
        if by_network and self.pix2pix:
            model = None if self.generators else self._network
            steps.append(_model_name(model, f"Pix2Pix {self.pix2pix.approach.name}"))
        return " + ".join(steps) or UNCORRECTED


def is_reserved(typed: str) -> bool:
    """Whether `--frontalize` would read this as something other than a model file's name."""
    return typed in (*get_args(Kind), *SHIPPED) or typed.endswith(_THEN_WARP)


def _model_name(model: Model | None, kind: str) -> str:
    if model is None:
        return kind
    origin = ", trained on simulated eyes" if model.card.simulated else ""
    return f"{model.name} ({kind}{origin})"


@functools.cache
def _shipped_network() -> Model:
    return load_model(SHIPPED_NETWORK)


_pix2pix_of = functools.lru_cache(maxsize=3)(Pix2Pix.of)
