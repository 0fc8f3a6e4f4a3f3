"""What can go wrong with a capture or a study. A message names the cause and what to do."""


class CaptureError(Exception):
    """A fault that the operator can act on."""
