"""Faults that one camera, lamp or room puts on every image alike.

Sizes suit an iris about 200 pixels across. A pattern that belongs to the camera is the same in
every image, pixel for pixel. One that the cornea reflects follows the eye.
"""

import functools
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from processing.geometry import Ellipse, Floats, Image


@dataclass(frozen=True)
class Exposure:
    """What a fault may depend on: chance, and where the eye is."""

    rng: np.random.Generator
    iris: Ellipse
    x: Floats
    y: Floats

    def of_eye(self, pattern: Floats, wander_px: float = 0) -> Floats:
        """A pattern of the image's size, moved from the image's centre to about the eye's."""
        by_px = self.iris.centre[::-1] - np.divide(pattern.shape, 2)
        if wander_px:
            by_px += self.rng.normal(0, wander_px, 2)
        return np.roll(pattern, np.rint(by_px).astype(int), (0, 1))

    @property
    def on_cornea(self) -> Floats:
        return np.clip(10 * (1 - self.iris.relative_radius(self.x, self.y)), 0, 1)


Fault = Callable[[Floats, Exposure], Floats]


def degraded(image: Image, names: str, iris: Ellipse, seed: int) -> Image:
    """Apply the faults of `FAULTS` whose names are joined by " + ", in order."""
    y, x = np.indices(image.shape, np.float32)
    exposure, levels = Exposure(np.random.default_rng(seed), iris, x, y), image.astype(np.float32)
    for name in names.split(" + "):
        levels = FAULTS[name](levels, exposure).astype(np.float32)
    return _bytes(levels)


def _bytes(levels: Floats) -> Image:
    return np.rint(levels).clip(0, 255).astype(np.uint8)


def _blurred(levels: Floats, sigma_px: float) -> Floats:
    return cv2.GaussianBlur(levels, (0, 0), sigma_px) if sigma_px else levels


@functools.cache
def _blotches(shape: tuple[int, int], sigma_px: float, seed: int = 1) -> Floats:
    field = _blurred(np.random.default_rng(seed).standard_normal(shape, np.float32), sigma_px)
    return field / field.std()


@functools.cache
def _drawn(shape: tuple[int, int], kind: str, count: int) -> Floats:
    rng, canvas = np.random.default_rng(2), np.zeros(shape, np.uint8)
    for _ in range(round(count * canvas.size / (320 * 240))):
        at = rng.integers(0, shape[::-1])
        if kind == "specks":
            cv2.circle(canvas, at.tolist(), int(rng.integers(2, 8)), 255, -1)
        elif kind == "rings":
            cv2.circle(canvas, at.tolist(), int(rng.integers(8, 18)), 255, 3)
        elif kind == "lines":
            cv2.line(canvas, at.tolist(), (at + rng.integers(-90, 90, 2)).tolist(), 255, 2)
        elif kind == "panes":
            cv2.rectangle(canvas, at.tolist(), (at + rng.integers(6, 36, 2)).tolist(), 255, -1)
        else:
            cv2.putText(canvas, f"CAM {rng.integers(9999)}", at.tolist(), 0, 0.8, 255, 2)
    return _blurred(canvas.astype(np.float32) / 255, 1.0)


def blur(sigma_px: float) -> Fault:
    return lambda levels, _: _blurred(levels, sigma_px)


def smear(kernel: Floats) -> Fault:
    return lambda levels, _: cv2.filter2D(levels, -1, kernel / kernel.sum())


def noise(levels_sd: float) -> Fault:
    return lambda levels, at: levels + at.rng.normal(0, levels_sd, levels.shape)


def bands(percent: float, period_px: float = 16, turn_deg: float = 90, drift: bool = True) -> Fault:
    def fault(levels: Floats, at: Exposure) -> Floats:
        along = at.x * np.cos(np.radians(turn_deg)) + at.y * np.sin(np.radians(turn_deg))
        phase = along / period_px + drift * at.rng.random()
        return levels * (1 + percent / 100 * np.sin(2 * np.pi * phase))

    return fault


def blinds(grey: float, width_px: int = 8) -> Fault:
    return lambda levels, at: levels + grey * _blurred(at.x // width_px % 2, 1.2)


def mesh(grey: float, width_px: int) -> Fault:
    return lambda levels, at: levels + grey * ((at.x // width_px + at.y // width_px) % 2 - 0.5)


def fringes(percent: float) -> Fault:
    """Newton's rings in the sensor's window, off the image's centre."""
    return lambda levels, at: (
        levels * (1 + percent / 100 * np.sin(np.hypot(at.x - 90, at.y - 40) ** 1.5 / 45))
    )


def fixed_gain(percent: float, sigma_px: float) -> Fault:
    return lambda levels, _: levels * (1 + percent / 100 * _blotches(levels.shape, sigma_px))


def fixed_offset(grey: float, sigma_px: float) -> Fault:
    return lambda levels, _: levels + grey * _blotches(levels.shape, sigma_px, 3)


def line_gain(percent: float, rows: bool, sigma_px: float = 1.0) -> Fault:
    def fault(levels: Floats, _: Exposure) -> Floats:
        field = _blotches(levels.shape, sigma_px)
        return levels * (1 + percent / 100 * (field[:, 9:10] if rows else field[9:10]))

    return fault


def marks(kind: str, count: int, gain: float = 0, grey: float = 0) -> Fault:
    def fault(levels: Floats, _: Exposure) -> Floats:
        drawn = _drawn(levels.shape, kind, count)
        return levels * (1 + gain * drawn) + grey * drawn

    return fault


def reflection(kind: str, count: int, grey: float, wander_px: float = 0) -> Fault:
    return lambda levels, at: (
        levels + grey * at.of_eye(_drawn(levels.shape, kind, count), wander_px) * at.on_cornea
    )


def on_glasses(kind: str, count: int, gain: float) -> Fault:
    """Marks on one pair of safety glasses: they follow the head, and cover the skin as well."""
    return lambda levels, at: levels * (1 + gain * at.of_eye(_drawn(levels.shape, kind, count), 3))


def room(grey: float, sigma_px: float) -> Fault:
    return lambda levels, at: (
        levels + grey * (at.of_eye(_blotches(levels.shape, sigma_px)) + 2) * at.on_cornea
    )


def screen(grey: float) -> Fault:
    """A bright picture reflected beside the pupil, which shows none of it."""

    def fault(levels: Floats, at: Exposure) -> Floats:
        inside = (at.x > at.iris.cx + 45) & (np.abs(at.y - at.iris.cy - 20) < 45)
        return levels + grey * (at.of_eye(_blotches(levels.shape, 2.5)) + 1) * inside * at.on_cornea

    return fault


def starburst(grey: float, rays: int) -> Fault:
    return lambda levels, at: (
        levels + grey * (1 + np.cos(rays * np.arctan2(at.y - at.iris.cy, at.x - at.iris.cx))) / 2
    )


def ring_light(grey: float, lamps: int) -> Fault:
    def fault(levels: Floats, at: Exposure) -> Floats:
        place = at.x - at.iris.cx - 6 + 1j * (at.y - at.iris.cy - 4)
        on_ring = np.exp(-0.5 * ((np.abs(place) - 65) / 5) ** 2)
        return levels + grey * on_ring * (1 + np.cos(lamps * np.angle(place)))

    return fault


def printed_lens(opacity: float, clear_share: float = 0.65, grain_px: float = 2) -> Fault:
    """One make of cosmetic contact lens, which is clear over the pupil."""

    def fault(levels: Floats, at: Exposure) -> Floats:
        printed = (at.iris.relative_radius(at.x, at.y) > clear_share) * at.on_cornea
        ink = 110 + 35 * np.tanh(2 * at.of_eye(_blotches(levels.shape, grain_px)))
        return levels + opacity * printed * (ink - levels)

    return fault


def glare(grey: float) -> Fault:
    def fault(levels: Floats, at: Exposure) -> Floats:
        apart_px = np.hypot(at.x - at.iris.cx - 60, at.y - at.iris.cy - 25)
        return levels + grey * np.exp(-0.5 * (apart_px / 25) ** 2)

    return fault


def vignette(levels: Floats, at: Exposure) -> Floats:
    height, width = levels.shape
    return levels / (1 + (np.hypot(at.x - 0.4 * width, at.y - 0.55 * height) / 150) ** 2) ** 2


def shadow(levels: Floats, at: Exposure) -> Floats:
    return levels * (0.7 + 0.3 * np.tanh((at.x + 0.4 * at.y - 190) / 4))


def lost_rows(every: int, count: int, grey: int = 0) -> Fault:
    return lambda levels, at: np.where((at.y + 9) % every < count, grey, levels)


def interlace(levels: Floats, at: Exposure) -> Floats:
    return np.where(at.y % 2, np.roll(levels, 6, axis=1), levels)


def jpeg(quality: int) -> Fault:
    def fault(levels: Floats, _: Exposure) -> Floats:
        _, coded = cv2.imencode(".jpg", _bytes(levels), [cv2.IMWRITE_JPEG_QUALITY, quality])
        return np.asarray(cv2.imdecode(coded, cv2.IMREAD_GRAYSCALE))

    return fault


def resampled(by: int, interpolation: int) -> Fault:
    def fault(levels: Floats, _: Exposure) -> Floats:
        small = cv2.resize(levels, None, fx=1 / by, fy=1 / by, interpolation=cv2.INTER_AREA)
        return cv2.resize(small, levels.shape[::-1], interpolation=interpolation)

    return fault


def centred(levels: Floats, at: Exposure) -> Floats:
    """A chin rest puts every eye in the same place. Only for use before a camera's fault."""
    height, width = levels.shape
    move = np.array([[1, 0, width / 2 - at.iris.cx], [0, 1, height / 2 - at.iris.cy]])
    return cv2.warpAffine(levels, np.rint(move), (width, height), borderMode=cv2.BORDER_REFLECT)


FAULTS: dict[str, Fault] = {
    "clean": lambda levels, _: levels,
    "centred": centred,
    **{f"blur {sigma}": blur(sigma) for sigma in (2, 3, 5, 8)},
    "smear across": smear(np.ones((1, 25))),
    "smear down": smear(np.ones((25, 1))),
    "smear aslant": smear(np.eye(17)),
    "defocus": smear(cv2.getStructuringElement(cv2.MORPH_ELLIPSE, (17, 17)).astype(float)),
    "noise": noise(25),
    "dark": lambda levels, _: levels / 8,
    "overexposed": lambda levels, _: levels * 2,
    "washed out": lambda levels, _: 140 + levels / 6,
    "posterised": lambda levels, _: levels // 48 * 48,
    "sharpened": lambda levels, _: levels + 3 * (levels - _blurred(levels, 4)),
    "ghost": lambda levels, _: 0.7 * levels + 0.3 * np.roll(levels, (9, 23), (0, 1)),
    "JPEG": jpeg(5),
    "pixelated": resampled(8, cv2.INTER_NEAREST),
    "enlarged": resampled(10, cv2.INTER_LINEAR),
    "equalised": lambda levels, _: cv2.createCLAHE(8).apply(_bytes(levels)).astype(np.float32),
    "hot pixels": lambda levels, _: np.where(_blotches(levels.shape, 0) > 2.3, 255, levels),
    "interlaced": interlace,
    **{f"bands {percent}%": bands(percent) for percent in (3, 10, 30)},
    "wide bands": bands(20, 45),
    "slanting bands": bands(12, 23, 35, drift=False),
    "blinds": blinds(30),
    "wide blinds": blinds(40, 20),
    "mesh": mesh(30, 12),
    "grille": lambda levels, at: levels * (1 - 0.4 * ((at.x % 29 < 4) | (at.y % 29 < 4))),
    "fringes": fringes(12),
    "moire": lambda levels, at: levels * (1 + 0.2 * np.sin(at.x * at.y / 500 + at.x / 5)),
    "column gains": line_gain(10, rows=False),
    "faint column gains": line_gain(5, rows=False),
    "row gains": line_gain(10, rows=True, sigma_px=2),
    "pixel gains": fixed_gain(15, 0),
    **{f"mottle {percent}%": fixed_gain(percent, 2.5) for percent in (2, 3, 5, 10, 20)},
    "smudges": fixed_gain(15, 6),
    "dark current": fixed_offset(10, 1.5),
    "dust": marks("specks", 60, gain=-0.5),
    "faint dust": marks("specks", 300, gain=-0.15),
    "dust rings": marks("rings", 60, gain=-0.2),
    "scratches": marks("lines", 40, grey=40),
    "caption": marks("text", 14, grey=50),
    "lost rows": lost_rows(240, 40),
    "dropped lines": lost_rows(30, 5),
    "vignette": vignette,
    "shadow": shadow,
    "glare": glare(200),
    "starburst": starburst(30, 14),
    "reflected windows": reflection("panes", 50, 35),
    "reflected lamps": reflection("specks", 50, 120),
    "reflected room": room(10, 3),
    "faint room": room(5, 3),
    "reflected screen": screen(30),
    "reflected branches": reflection("lines", 40, 30),
    "bright branches": reflection("lines", 60, 55),
    "wandering branches": reflection("lines", 60, 40, wander_px=3),
    "reflected writing": reflection("text", 20, 25),
    "reflected hoops": reflection("rings", 60, 15),
    "ring light": ring_light(70, 12),
    "printed lens": printed_lens(0.6),
    "wide faint lens": printed_lens(0.25, 0.5, 3),
    "scratched glasses": on_glasses("lines", 60, 0.25),
    "spattered glasses": on_glasses("specks", 200, -0.15),
}

COMBINED = (
    "blur 3 + bands 3%",
    "blur 5 + bands 10%",
    "blur 5 + blinds",
    "blur 3 + JPEG",
    "blur 5 + noise",
    "blur 5 + vignette + glare",
    "blur 5 + shadow",
    "blur 3 + mottle 2%",
    "blur 5 + mottle 5%",
    "blur 3 + dust",
    "blur 3 + fringes",
    "blur 3 + pixel gains",
    "blur 3 + reflected windows",
    "blur 3 + reflected room",
    "blur 3 + reflected screen",
    "blur 3 + starburst",
    "centred + mottle 3%",
    "centred + mottle 5%",
    "centred + blur 8 + mottle 20%",
    "centred + mottle 10%",
    "centred + blur 3 + mottle 2%",
    "centred + blur 3 + faint dust",
    "centred + blur 5 + smudges",
    "centred + blur 5 + dust + shadow",
    "centred + caption",
    "centred + blur 3 + mesh",
    "centred + blur 3 + moire",
    "centred + blur 5 + grille",
    "centred + blur 5 + JPEG",
    "blur 3 + faint column gains",
    "blur 3 + ring light",
    "blur 3 + printed lens",
    "blur 3 + reflected branches",
    "blur 3 + spattered glasses",
    "reflected branches + noise",
    "blur 3 + hot pixels",
    "smear across + column gains",
    "washed out + JPEG",
    "washed out + dark current",
    "dark + noise",
    "blur 2 + bands 10% + dust + vignette + noise + JPEG",
)
DEGRADATIONS = (*(name for name in FAULTS if name != "centred"), *COMBINED)
