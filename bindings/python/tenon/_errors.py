"""The exceptions, which stand for the command's exit statuses."""

import json
from typing import Any

Ledger = dict[str, Any]


class Error(Exception):
    """Ends a run. Its message names the place, the cause and the remedy. Output files are as they were."""

    __module__ = "tenon"
    ledger: Ledger
    """What was counted until then."""


class DataError(Error):
    """The data stopped the run."""

    __module__ = "tenon"


class JobError(Error):
    """The job or the call is wrong."""

    __module__ = "tenon"


class SystemError(Error):
    """The system failed: disk, I/O, or a memory cap that is too small."""

    __module__ = "tenon"


def error_of(status: int, message: str, ledger: str) -> Error:
    error = (DataError, JobError, SystemError)[status - 1](message)
    error.ledger = json.loads(ledger)
    return error
