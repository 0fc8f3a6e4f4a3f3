"""The papers' experiments: plans, scores and reports. `models.pix2pix` does the training."""
