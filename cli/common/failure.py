"""How every command ends when something goes wrong: a short message and an exit status."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

import typer

from capture.errors import CaptureError
from cli.common.interrupts import INTERRUPTED
from cli.common.streams import outliving_readers
from processing.errors import ProcessingError
from rig.errors import CancelledError, RigError

FAILED = 1


@contextmanager
def reporting_failures() -> Iterator[None]:
    """Use as a decorator beneath `@app.command()`, or around a block."""
    try:
        with outliving_readers():
            yield
    except (CaptureError, OSError, ProcessingError, RigError) as error:
        _end(f"Error: {_cause(error)}", error, FAILED)
    except (CancelledError, KeyboardInterrupt) as error:
        _end("Interrupted.", error, INTERRUPTED)


@contextmanager
def logging_failures() -> Iterator[None]:
    """For commands that drive the rig, beneath `reporting_failures`: log any failure."""
    try:
        yield
    except typer.Abort, typer.BadParameter, typer.Exit:
        raise
    except Exception as error:
        from rig.diagnostics import record_failure

        record_failure(error)
        raise


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename and error.strerror:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def _end(message: str, error: BaseException, status: int) -> NoReturn:
    with outliving_readers():
        print(message, *getattr(error, "__notes__", ()), sep="\n", file=sys.stderr)
    raise typer.Exit(status) from error
