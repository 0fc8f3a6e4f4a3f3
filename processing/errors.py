"""What can go wrong in processing. A message names the cause and what to do."""


class ProcessingError(Exception):
    """A fault that the user can act on."""


class InputError(ProcessingError):
    """A file is missing, damaged, too large or not what it should be."""


class UnusableImageError(ProcessingError):
    """The image was read, but holds no iris that can be encoded."""


class IncomparableError(ProcessingError):
    """Two templates were made with different settings, or share too few bits."""
