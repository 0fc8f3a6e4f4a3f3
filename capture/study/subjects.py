"""Subject ids. An id names a folder, so it must mean the same on every file system."""

import re

from capture.errors import CaptureError

_VALID_ID = re.compile(r"[A-Za-z0-9][A-Za-z0-9_-]{0,31}")
_WINDOWS_DEVICE = re.compile(r"con|prn|aux|nul|com\d|lpt\d")


def subject_id(typed: str) -> str:
    """The id as it is stored: `S042` and ` s042 ` are one person."""
    subject = typed.strip()
    if not _VALID_ID.fullmatch(subject):
        raise CaptureError(
            f"{typed[:40]!r} is not a subject id. Use a pseudonym such as s042: up to 32 letters "
            "(a-z), digits, - and _, starting with a letter or digit."
        )
    subject = subject.lower()
    if _WINDOWS_DEVICE.fullmatch(subject):
        raise CaptureError(f"Windows reserves the name {subject!r}. Choose another subject id.")
    return subject


def is_subject_id(name: str) -> bool:
    return _VALID_ID.fullmatch(name) is not None and name == name.lower()
