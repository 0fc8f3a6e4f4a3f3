"""Sessions on disk. docs/session-format.md describes the layout."""

from capture.session.layout import DamagedSessionError, has_begun
from capture.session.reader import Session, open_session, read_summary, verify_session
from capture.session.records import (
    AngleCheck,
    AngleOutcome,
    BurstRecord,
    FrameRecord,
    Header,
    LogEntry,
    Summary,
    Take,
)
from capture.session.writer import SessionWriter, locked_session

__all__ = [
    "AngleCheck",
    "AngleOutcome",
    "BurstRecord",
    "DamagedSessionError",
    "FrameRecord",
    "Header",
    "LogEntry",
    "Session",
    "SessionWriter",
    "Summary",
    "Take",
    "has_begun",
    "locked_session",
    "open_session",
    "read_summary",
    "verify_session",
]
