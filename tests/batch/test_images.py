"""One picture, saved in many ways, is read as the same picture."""

import cv2
import numpy as np
import PIL.Image
import pytest

from processing.errors import InputError
from processing.images import read_image, read_mask, write_png

GREY = (np.add.outer(np.arange(96), np.arange(161))).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "mode"),
    [
        *((f"a.{suffix}", mode) for suffix in ("png", "BMP", "tif") for mode in ("L", "P", "RGB")),
        ("linkes Auge é 左.PNG", "RGBA"),
        ("a.png", "LA"),
        ("a.tiff", "RGBA"),
        ("a.pgm", "L"),
    ],
)
def test_eight_bit_files(tmp_path, name, mode):
    PIL.Image.fromarray(GREY).convert(mode).save(tmp_path / name)
    assert np.array_equal(read_image(tmp_path / name), GREY)


@pytest.mark.parametrize("bits", [8, 10, 12, 16])
@pytest.mark.parametrize(
    ("suffix", "channels"),
    [(".png", 1), (".png", 3), (".png", 4), (".tif", 1), (".tif", 3), (".pgm", 1)],
)
def test_sensor_data_in_sixteen_bits(tmp_path, bits, suffix, channels):
    shifted = GREY.astype(np.uint16) << (bits - 8)
    stretched = np.round(GREY / 255 * (2**bits - 1)).astype(np.uint16)
    for levels in (shifted, stretched):
        path = tmp_path / f"a{suffix}"
        path.write_bytes(cv2.imencode(suffix, np.dstack([levels] * channels))[1])
        assert np.array_equal(read_image(path), GREY)


@pytest.mark.parametrize("shape", [(1, 1), (50, 1), (37, 201), (1, 1, 3), (37, 201, 3)])
def test_a_written_png_gives_other_programs_the_same_pixels(tmp_path, shape):
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)[::-1, ::-1]
    write_png(path := tmp_path / "a.png", pixels)
    with PIL.Image.open(path) as picture:
        assert np.array_equal(picture, pixels)
    blue_first = pixels[..., ::-1] if pixels.ndim == 3 else pixels
    assert np.array_equal(cv2.imread(path, cv2.IMREAD_UNCHANGED), blue_first)


def test_a_jpeg_is_turned_as_viewers_show_it(tmp_path):
    exif = PIL.Image.Exif()
    exif[0x0112] = 6  # turn clockwise to view
    PIL.Image.fromarray(np.rot90(GREY)).save(tmp_path / "a.JPG", quality=95, exif=exif)
    assert np.abs(read_image(tmp_path / "a.JPG") - GREY.astype(int)).max() <= 3


@pytest.mark.parametrize("suffix", ["png", "bmp", "jpg", "tif", "pgm"])
@pytest.mark.parametrize("kept", [0.002, 0.5, 0.9])
def test_a_truncated_file_is_named_so(tmp_path, suffix, kept):
    path = tmp_path / f"a.{suffix}"
    PIL.Image.fromarray(np.random.default_rng(0).integers(0, 256, (90, 90), np.uint8)).save(path)
    path.write_bytes(path.read_bytes()[: int(kept * path.stat().st_size)])
    with pytest.raises(InputError, match="truncated"):
        read_image(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"notes", "not a PNG"),
        (b"P5 6000 6000 255 ", "megapixels"),
        (b"P5 10000 10000 255 ", "megapixels"),
        (b"P5 60000 60000 255 ", "megapixels"),
        (cv2.imencode(".tif", GREY.astype(np.float32))[1].tobytes(), "8 or 16 bits"),
    ],
    ids=["empty", "text", "large", "larger", "largest", "floats"],
)
def test_what_is_refused(tmp_path, content, message):
    (tmp_path / "a.png").write_bytes(content)
    with pytest.raises(InputError, match=message):
        read_image(tmp_path / "a.png")


@pytest.mark.parametrize(
    "saved", [GREY > 99, (GREY > 99).astype(np.uint8), (GREY > 99) * np.uint16(900)]
)
def test_a_mask_is_whatever_is_not_zero(tmp_path, saved):
    PIL.Image.fromarray(saved).save(tmp_path / "mask.png")
    assert np.array_equal(read_mask(tmp_path / "mask.png"), GREY > 99)


@pytest.mark.parametrize("bits", [10, 12, 14])
def test_stuck_pixels_do_not_darken_the_picture(tmp_path, bits):
    picture = np.tile(np.arange(256, dtype=np.uint8), (40, 1))
    stored = picture.astype(np.uint16) << (bits - 8)
    stored[7, 9] = stored[:, 100] = 0xFFFF
    cv2.imwrite(str(tmp_path / "stuck.png"), stored)
    picture[7, 9] = picture[:, 100] = 255
    assert np.array_equal(read_image(tmp_path / "stuck.png"), picture)
