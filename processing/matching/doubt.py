"""Why a pair that does not match may still show one eye."""

from enum import IntEnum

NEAR_MISS_MARGIN = 0.045  # beyond the threshold. One stranger in 30,000 comes this near.


class Doubt(IntEnum):
    """The reason for "cannot tell". In arrays, 0 marks a pair that was decided."""

    TOO_LITTLE_OVERLAP = 1
    NO_DISTANCE = 2
    LITTLE_DETAIL = 3
    NO_TEXTURE = 4
    STRIPES = 5
    REFLECTION = 6
    CAMERA_PATTERN = 7
    REGULAR_PATTERN = 8
    ONE_PATCH = 9
    OUTER_RING = 10
    NEAR_MISS = 11
    PARTLY_ALIKE = 12

    @property
    def cause(self) -> str:
        return _CAUSES[self]


_CAUSES = {
    Doubt.TOO_LITTLE_OVERLAP: "the two images show too little of the same part of the iris",
    Doubt.NO_DISTANCE: "the matcher gave no distance for the pair",
    Doubt.LITTLE_DETAIL: "the images are too blurred, or share too little detail, to tell",
    Doubt.NO_TEXTURE: "an iris shows too little texture above its image's noise",
    Doubt.STRIPES: "bands or stripes, as from a flickering lamp, cover the iris",
    Doubt.REFLECTION: "a reflection or glare lies over the iris",
    Doubt.CAMERA_PATTERN: (
        "the images agree at the same pixels of the camera, as dust or a sensor's pattern would"
    ),
    Doubt.REGULAR_PATTERN: "the images share a regular pattern, which may not be the iris's",
    Doubt.ONE_PATCH: "the images agree in one patch only, as a shared reflection or shadow would",
    Doubt.OUTER_RING: "the images agree too little near the pupil, as printed contact lenses would",
    Doubt.NEAR_MISS: "the images agree more than strangers' usually do, but too little for a match",
    Doubt.PARTLY_ALIKE: (
        "the images have little noise, yet agree only in part, as a shared reflection or lens would"
    ),
}
