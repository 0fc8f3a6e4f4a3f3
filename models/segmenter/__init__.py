"""The recipe for the two networks that `processing.segmentation` runs."""
