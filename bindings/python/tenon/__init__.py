"""Joins a main flow of rows to lookups of any size, and accounts for every row.

    result = tenon.join(labels, features, key="entity", at="seen_at", from_="known_at")
    polars.DataFrame(result)

A source is a file, or any data frame that has `__arrow_c_stream__`. An output is a file, or comes back as Arrow.
"""

import os
import sys
from pathlib import Path

from tenon._calls import check, explain, join, merge, run, stream
from tenon._errors import DataError, Error, JobError, SystemError
from tenon._native import Table
from tenon._native import version as __version__
from tenon._results import Audit, Explanation, Result, Stream
from tenon._store import Snapshot
from tenon._waiting import Progress

__all__ = [
    "Audit",
    "DataError",
    "Error",
    "Explanation",
    "JobError",
    "Progress",
    "Result",
    "Snapshot",
    "Stream",
    "SystemError",
    "Table",
    "__version__",
    "check",
    "explain",
    "join",
    "merge",
    "run",
    "stream",
]

# For a machine that has no time zones, the wheel carries them, and so does a conda environment.
if not Path("/usr/share/zoneinfo").exists():
    for _zones in filter(
        Path.exists, [Path(__file__).parent / "share/tenon/zoneinfo", Path(sys.prefix, "share/zoneinfo")]
    ):
        os.environ.setdefault("TZDIR", str(_zones))
