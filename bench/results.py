"""The figures measured so far, kept in a JSON file."""

import json
import os
import platform
import re
import statistics
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from pathlib import Path

TENON, DUCKDB, POLARS, FLOOR = "tenon", "DuckDB", "Polars", "Floor"
CALAMINE = "calamine"
PEERS = (DUCKDB, POLARS, CALAMINE)
# These are shown for context, and never count as a peer.
DUCKDB_IN_ORDER, DUCKDB_UNCAPPED = "DuckDB, main order", "DuckDB, no cap"
ONE_THREAD = "tenon, 1 thread"


def this_machine() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    gib = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGESIZE") / 2**30
    return f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()}, {gib:.0f} GiB"


@dataclass
class Result:
    """The runs of one program on one workload."""

    workload: str
    program: str
    cap_mib: int | None = None
    form: str = ""  # which way of writing the query
    version: str = ""
    seconds: list[float] = field(default_factory=list)
    peak_mib: float = 0
    output_mib: float = 0
    error: str = ""
    phases: list[tuple[str, float, float]] = field(default_factory=list)  # name, seconds and serial seconds
    hardware: str = field(default_factory=this_machine)
    measured: str = field(default_factory=lambda: datetime.now(UTC).isoformat(timespec="seconds"))

    @property
    def median(self) -> float:
        """Infinite after a failure, so that any success is faster."""
        return float("inf") if self.error else statistics.median(self.seconds)


def load(path: Path) -> list[Result]:
    return [Result(**fields) for fields in json.loads(path.read_text())] if path.exists() else []


def merge(path: Path, new: list[Result]) -> None:
    """Replaces what the file had for the same workload, program and cap."""
    replaced = {(result.workload, result.program, result.cap_mib) for result in new}
    kept = [result for result in load(path) if (result.workload, result.program, result.cap_mib) not in replaced]
    part = path.with_suffix(".part")
    part.write_text(json.dumps([asdict(result) for result in kept + new], indent=1) + "\n")
    part.replace(path)


@dataclass(frozen=True)
class Standing:
    """One workload at one cap, with each program in its fastest form."""

    workload: str
    cap_mib: int
    programs: dict[str, Result]

    @property
    def lead(self) -> float | None:
        """How many times as fast as the fastest peer tenon is, where both finished."""
        peers = [result.median for name, result in self.programs.items() if name in PEERS and not result.error]
        own = self.programs[TENON]
        return min(peers) / own.median if peers and not own.error else None

    @property
    def size(self) -> float | None:
        """The size of tenon's output, over that of the largest of the peers'."""
        largest = max((result.output_mib for name, result in self.programs.items() if name in PEERS), default=0)
        return self.programs[TENON].output_mib / largest if largest else None


def standings(results: list[Result], workload: str) -> list[Standing]:
    """One for each cap at which tenon has run, in rising order."""
    slowest_first = sorted((r for r in results if r.workload == workload), key=lambda r: r.median, reverse=True)
    caps = sorted({r.cap_mib for r in slowest_first if r.program == TENON and r.cap_mib})
    return [Standing(workload, cap, {r.program: r for r in slowest_first if r.cap_mib in (cap, None)}) for cap in caps]
