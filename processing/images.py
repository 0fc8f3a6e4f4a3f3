"""Image files, as cameras and editors save them, to and from 8-bit arrays."""

import io
from pathlib import Path

import cv2
import numpy as np
import PIL.Image
import PIL.ImageOps
from numpy.typing import NDArray

from processing._support.files import read_limited, write_private
from processing.errors import InputError
from processing.geometry import Image, Mask

MAX_FILE_MB = 200
MAX_MEGAPIXELS = 25
SUFFIXES = frozenset({".bmp", ".jpeg", ".jpg", ".pgm", ".png", ".tif", ".tiff"})
_FORMATS = ("BMP", "JPEG", "PNG", "PPM", "TIFF")
_SENSOR_BITS = (8, 10, 12, 14, 16)


def read_image(path: str | Path) -> Image:
    """The picture in 8-bit grey, upright. Raises `InputError` if the file is not a whole image."""
    levels = _read_levels(Path(path))
    if levels.dtype == np.uint8:
        return levels.astype(np.uint8)
    # Cameras store 10 or 12 bits in 16 without saying so. The brightest patch tells, where the
    # brightest pixel might be a stuck one.
    brightest = int(cv2.medianBlur(levels.astype(np.uint16), 3).max())
    bits = next(bits for bits in _SENSOR_BITS if brightest < 1 << bits)
    return np.asarray(np.minimum(levels >> (bits - 8), 255), np.uint8)


def read_mask(path: Path) -> Mask:
    mask: Mask = _read_levels(path) != 0
    return mask


def write_png(path: Path, pixels: NDArray[np.uint8]) -> None:
    """Save a grey or RGB picture, readable by its owner only."""
    write_private(path, encode_png(pixels))


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """A grey or RGB picture as the content of a PNG file."""
    from imagecodecs import PNG, png_encode  # three times as fast as OpenCV's writer

    # A camera's noise leaves no repeats to find, so looking for them only takes time.
    rows, strategy = np.ascontiguousarray(pixels), PNG.STRATEGY.HUFFMAN_ONLY
    return bytes(png_encode(rows, level=1, strategy=strategy, filter=PNG.FILTER.SUB))


def _read_levels(path: Path) -> NDArray[np.integer]:
    content = read_limited(path, MAX_FILE_MB)
    too_large = InputError(f"{path} has over {MAX_MEGAPIXELS} megapixels. Crop it to the eye.")
    try:
        with PIL.Image.open(io.BytesIO(content), formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_MEGAPIXELS * 1e6:
                raise too_large
            if picture.format == "TIFF" and getattr(picture, "is_animated", False):
                raise InputError(f"{path} has several pages. Save each as its own image.")
            levels = _decode(picture, content)
    except PIL.Image.DecompressionBombError, PIL.Image.DecompressionBombWarning:
        raise too_large from None
    except PIL.UnidentifiedImageError:
        raise InputError(
            f"{path} is not a PNG, BMP, JPEG, TIFF or PGM image, or is truncated or damaged."
        ) from None
    except (EOFError, OSError, SyntaxError, TypeError, UserWarning, ValueError, cv2.error) as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again.") from error
    if levels.dtype.kind == "f" or levels.min() < 0 or levels.max() > 0xFFFF:
        raise InputError(f"{path} has pixels of an unusual type. Save it with 8 or 16 bits.")
    return levels


def _decode(picture: PIL.Image.Image, content: bytes) -> NDArray[np.integer]:
    picture.load()  # unlike OpenCV, Pillow notices a truncated file
    if picture.mode in ("RGB", "RGBA") and picture.format in ("PNG", "PPM", "TIFF"):
        # These may hold 16 bits a channel, of which Pillow keeps only the upper 8.
        colour = cv2.imdecode(
            np.frombuffer(content, np.uint8), cv2.IMREAD_COLOR | cv2.IMREAD_ANYDEPTH
        )
        if colour is not None and colour.dtype == np.uint16:
            return np.asarray(cv2.cvtColor(colour, cv2.COLOR_BGR2GRAY))
    picture.info.pop("transparency", None)
    PIL.ImageOps.exif_transpose(picture, in_place=True)
    return np.asarray(picture if picture.mode.startswith(("I", "F")) else picture.convert("L"))
