"""Write PNG files quickly. OpenCV's writer takes three times as long, nearly all of it in zlib."""

import struct
import zlib

import numpy as np
from numpy.typing import NDArray

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_COLOUR_TYPES = {1: 0, 3: 2}  # by the number of channels: grey, RGB
_SUB_FILTER = 1  # a row holds each pixel's difference from the one on its left


def encode_png(pixels: NDArray[np.uint8]) -> bytes:
    """An 8-bit grey or RGB picture as the content of a PNG file."""
    height, width, channels = np.atleast_3d(pixels).shape
    if pixels.dtype != np.uint8 or channels not in _COLOUR_TYPES:
        raise ValueError(f"not an 8-bit grey or RGB picture: {pixels.dtype}, {pixels.shape}")
    levels = pixels.reshape(height, -1)
    rows = np.empty((height, 1 + width * channels), np.uint8)
    rows[:, 0], rows[:, 1 : 1 + channels] = _SUB_FILTER, levels[:, :channels]
    np.subtract(levels[:, channels:], levels[:, :-channels], out=rows[:, 1 + channels :])
    header = struct.pack(">IIBBBBB", width, height, 8, _COLOUR_TYPES[channels], 0, 0, 0)
    chunks = {b"IHDR": header, b"IDAT": _compressed(rows.data), b"IEND": b""}
    return _SIGNATURE + b"".join(_chunk(kind, content) for kind, content in chunks.items())


def _compressed(content: memoryview) -> bytes:
    try:
        from isal import isal_zlib
    except ImportError:  # it is built for x86-64 and ARM64 only
        # A camera's noise leaves no repeats to find, so looking for them only takes time.
        packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
        return packer.compress(content) + packer.flush()
    return bytes(isal_zlib.compress(content, 1))


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(content, zlib.crc32(kind))
    return b"".join([len(content).to_bytes(4), kind, content, checksum.to_bytes(4)])
