"""Open the images and data sets that a command is given, with progress and remarks."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from cli.common.notes import note
from cli.common.progress import progress
from processing.errors import UnusableImageError

if TYPE_CHECKING:
    from processing.encoding.template import Template
    from processing.method import Method
    from processing.samples import CameraChoice, Eye, Sample


@contextmanager
def naming(image: Path) -> Iterator[None]:
    """Say which file an unusable image came from."""
    try:
        yield
    except UnusableImageError as error:
        error.args = (f"{image}: {error}",)
        raise


def template_of(image: Path, angle_deg: float | None, eye: Eye | None, method: Method) -> Template:
    """Also says what is wrong with the image, since that may explain the result."""
    from processing import analyse, assess, read_image

    pixels = read_image(image)
    with naming(image):
        made = analyse(pixels, method, angle_deg=angle_deg, eye=eye)
    for remark in assess(pixels, angle_deg=made.angle_deg, known=made.segmentation).remarks:
        note(f"{image}: {remark}")
    return made.template


def is_data(path: Path) -> bool:
    from capture import data

    return data.is_data(path)


def load_data(
    path: Path,
    *,
    cache: bool = True,
    every_frame: bool = False,
    keep_failed: bool = False,
    camera: CameraChoice | None = None,
) -> list[Sample]:
    from capture import data

    options = {"cache": cache, "every_frame": every_frame, "keep_failed": keep_failed}
    return data.load_data(path, camera=camera, progress=progress, note=note, **options)
