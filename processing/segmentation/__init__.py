"""Find the pupil, the limbus, the lids and the pixels of the iris that can be seen."""

from processing.segmentation.segmenter import Segmentation, segment

__all__ = ["Segmentation", "segment"]
