"""Times one run of a whole process, or of the disk alone."""

import contextlib
import fcntl
import mmap
import os
import shutil
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

GNU_TIME = "/usr/bin/time"  # a child of this process would count this process's memory in its own peak
READ_BYTES = 2**18  # stays in the processor's cache
WRITE_BYTES = 2**22
WRITERS = 4  # enough requests in flight to keep a disk busy


@dataclass(frozen=True)
class Run:
    seconds: float
    peak_mib: float = 0
    error: str = ""
    output_mib: float = 0


def output_bytes(out: Path) -> int:
    return sum(path.stat().st_size for path in out.rglob("*") if path.is_file())


def clear(out: Path) -> None:
    shutil.rmtree(out, ignore_errors=True)
    out.mkdir()
    os.sync()  # no run pays for flushing what the one before it wrote


def time_command(command: list[str], out: Path, setup: list[str] | None = None) -> Run:
    """Runs in the folder that holds `out`, after `setup`, which is not timed."""
    clear(out)
    if setup:
        subprocess.run(setup, cwd=out.parent, check=True)
    usage = out.with_suffix(".usage")
    start = time.perf_counter()
    done = subprocess.run([GNU_TIME, "-f", "%M", "-o", usage, *command], cwd=out.parent, capture_output=True, text=True)
    seconds = time.perf_counter() - start
    error = ""
    if done.returncode:
        lines = done.stderr.strip().splitlines() or [f"exit status {done.returncode}"]
        error = next((line for line in lines if "Error" in line and not line.startswith(" ")), lines[0])[:160]
    return Run(seconds, int(usage.read_text().split()[-1]) / 1024, error, output_bytes(out) / 2**20)


def read_all(path: Path) -> None:
    buffer = bytearray(READ_BYTES)
    with path.open("rb", buffering=0) as file:
        while file.readinto(buffer):
            pass


def time_floor(inputs: list[Path], written_bytes: int, out: Path) -> Run:
    """Reads the inputs, and meanwhile writes and syncs `written_bytes`, past the page cache where that is allowed."""
    clear(out)
    block = mmap.mmap(-1, WRITE_BYTES)  # aligned, as direct writes must be
    block.write(os.urandom(WRITE_BYTES))
    pages = -(-written_bytes // mmap.PAGESIZE) * mmap.PAGESIZE
    start = time.perf_counter()
    with (out / "floor").open("wb") as file, ThreadPoolExecutor() as readers, ThreadPoolExecutor(WRITERS) as writers:
        with contextlib.suppress(OSError):
            fcntl.fcntl(file, fcntl.F_SETFL, os.O_DIRECT)
        os.posix_fallocate(file.fileno(), 0, pages)
        reads = readers.map(read_all, inputs)
        offsets = range(0, pages, WRITE_BYTES)
        list(writers.map(lambda at: os.pwrite(file.fileno(), memoryview(block)[: pages - at], at), offsets))
        os.fsync(file)
        list(reads)
    return Run(time.perf_counter() - start)
