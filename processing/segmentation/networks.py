"""Run the finder and the outliner. `models.segmenter` holds their recipe."""

import functools
import math
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from processing._support.onnx_session import open_network
from processing.geometry import Floats, Gaze, Image
from processing.segmentation.window import Window

_WEIGHTS = Path(__file__).parents[1] / "weights"


@dataclass(frozen=True)
class Outline:
    """The outliner's answer. The maps are logits over a window's view, positive inside."""

    window: Window
    pupil: Floats  # both discs carry on beneath the lids
    iris: Floats
    opening: Floats
    clear: Floats  # the opening, less the lashes and reflections on the iris
    eye_logit: float  # positive for an open eye
    upside_down_logit: float
    gaze: Gaze
    limbus_error: float  # the mean gap that it expects from the true limbus, in iris radii

    def averaged(self, other: Outline) -> Outline:
        """The mean of two opinions about one window."""
        direction = (self.gaze.direction + other.gaze.direction) / 2
        names = {field.name for field in fields(self)} - {"window", "gaze"}
        means = {name: (getattr(self, name) + getattr(other, name)) / 2 for name in names}
        return replace(self, gaze=Gaze.from_direction(*direction[:2]), **means)


class Networks:
    """A finder and an outliner, as ONNX graphs. Any thread may run them."""

    def __init__(self, finder: bytes, outliner: bytes) -> None:
        self.finder, self.outliner = finder, outliner

    @functools.cached_property
    def _sessions(self) -> tuple[Any, Any]:
        return open_network(self.finder), open_network(self.outliner)

    def find(self, image: Image, window: Window) -> Floats:
        """Logits of the discs of all irises in the window."""
        logits: Floats = _run(self._sessions[0], window.network_input(image))[0][0]
        return logits

    def outline(self, image: Image, window: Window, *, mirrored: bool = False) -> Outline:
        """Outline the eye in the window. Looking at it `mirrored` gives a second opinion."""
        view = window.network_input(image)
        maps, facts = _run(self._sessions[1], view[:, ::-1] if mirrored else view)
        pupil, iris, opening, clear = maps[..., ::-1].copy() if mirrored else maps
        is_eye, upside_down, right, down, log_error = facts.tolist()
        gaze = Gaze.from_direction(-right if mirrored else right, down)
        limbus_error = math.exp(min(log_error, 0))
        return Outline(window, pupil, iris, opening, clear, is_eye, upside_down, gaze, limbus_error)


@functools.cache
def shipped_networks() -> Networks:
    return Networks(*((_WEIGHTS / f"{name}.onnx").read_bytes() for name in ("finder", "outliner")))


def _run(session: Any, view: Image) -> list[Floats]:
    return [part[0] for part in session.run(None, {"grey": view[None, None].astype(np.float32)})]
