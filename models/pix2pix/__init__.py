"""Pix2Pix networks, their losses and their training. Only this side needs torch."""
