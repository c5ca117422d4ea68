"""The fault sweep, for a run whose sources and outputs are frames."""

import itertools
import os
import subprocess
import sys
from pathlib import Path

from support import InFolder

ROWS = 6000
REFUSED = 3

# It needs no library of frames: tenon's own outputs are frames, and so a sweep meets only tenon's calls.
PROGRAM = f"""
import os, sys, tenon

def copy(source, **output):
    return tenon.run(dict(main=source, output=[dict(name="out", **output)]), memory="64MiB")

os.mkdir("started")
try:
    rows = copy(dict(path="rows.csv", types=dict(id="int")))
    lookup = dict(name="l", data=rows, key=dict(id="m.id * 2"), join="inner", plan="partitioned")
    outputs = [dict(name="joined", columns=["m.id", "l.note"]), dict(name="lost", path="lost.csv", catch="unmatched")]
    job = dict(main=dict(name="m", data=rows), lookup=[lookup], output=outputs)
    joined = tenon.run(job, memory="64MiB", temp="scratch")
    copy(dict(data=joined), path="joined.csv")
except (tenon.SystemError, MemoryError):
    sys.exit({REFUSED})
"""


def table(ids: range, step: int) -> str:
    return "id,note\n" + "".join(f"{row},n{row * step:040}\n" for row in ids)


class Faults(InFolder):
    def attempt(self, fault: str) -> subprocess.CompletedProcess[str]:
        for name in ("joined.csv", "lost.csv"):
            (self.folder / name).write_text("old\n")
        injector = Path(os.environ["TENON_BUILD"]) / "tenon_faults.so"
        settings = {"LD_PRELOAD": str(injector), "TENON_FAULT": fault, "TENON_FAULT_MARK": "reached"}
        command = [sys.executable, "-B", "-c", PROGRAM]
        return subprocess.run(
            command, cwd=self.folder, env=os.environ | settings, capture_output=True, text=True, check=False
        )

    def sweep(self, kind: str) -> None:
        (self.folder / "rows.csv").write_text(table(range(ROWS), 1))
        (self.folder / "scratch").mkdir()
        refusals = 0
        for nth in itertools.count(1):
            done = self.attempt(f"{kind} {nth} once")
            if (self.folder / "started").exists():  # or else the fault struck Python as it started
                (self.folder / "started").rmdir()
                if "HyperClockCache failed" not in done.stderr:  # with those words, RocksDB ends the process
                    self.assertIn(done.returncode, (0, REFUSED), f"call {nth}: {done.stderr}")
                refusals += done.returncode == REFUSED
                wanted = table(range(ROWS // 2), 2) if done.returncode == 0 else "old\n"
                self.assertTrue((self.folder / "joined.csv").read_text() == wanted, f"call {nth}")
                self.assertIn(len((self.folder / "lost.csv").read_text().splitlines()), (1, 1 + ROWS // 2))
                self.assertEqual(list((self.folder / "scratch").iterdir()), [])
            if not (self.folder / "reached").exists():
                break
            (self.folder / "reached").unlink()
        self.assertEqual(done.returncode, 0)
        self.assertGreater(refusals, 0)

    def test_any_read_may_fail(self) -> None:
        self.sweep("read")

    def test_any_write_may_fail(self) -> None:
        self.sweep("write")

    def test_any_large_allocation_may_fail(self) -> None:
        self.sweep("allocation")
