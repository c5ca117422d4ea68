"""The Spark driver, with the program that TENON names. scripts/test-spark runs this."""

import json
import os
import runpy
import subprocess
import tempfile
import unittest
from pathlib import Path
from typing import Any
from unittest import mock

from cluster import PATIENCE_SECONDS, Cluster, family_of, kill_family, wait_until

DRIVER = Path(__file__).parents[2] / "bindings/python/tenon/spark.py"
TENON = os.environ["TENON"]
ROWS = 600_000
KEYS = 50_000

JOB = """
[main]
name = "o"
path = "orders-*.csv"
types = { quantity = "int" }
[[lookup]]
name = "c"
path = "customers.csv"
store = "customers.store"
key = { id = "o.customer" }
join = "inner"
[[output]]
name = "joined"
path = "out/joined.csv"
columns = ["_file", "_line", "_row", "o.*", "c.name"]
[[output]]
name = "rejects"
path = "out/rejects.csv"
catch = ${catch}
"""

# Stands in for tenon. It freezes the first attempt at shard 3 once that has opened an output, and names it.
WATCHER = """#!/bin/bash
cd "$(dirname "$0")"
echo "$*" >>calls
[[ $* == *--shard=3/* ]] && mkdir frozen 2>/dev/null || exec "$TENON" "$@"
"$TENON" "$@" &
until [[ ! -e /proc/$!/fd/0 || $(readlink /proc/$!/fd/*) == *deleted* ]]; do :; done
kill -STOP $!
echo $$ >frozen/next && mv frozen/next frozen/pid
exec sleep infinity
"""


def order(row: int) -> str:
    note = ('"two\r\nlines"', '5" nail', '"a ""b"", c"', "", '"\n"')[row % 5]
    quantity = "many" if row > ROWS // 5 and row % 50_003 == 0 else row % 9  # in every shard but the first
    return f"{row * 7 % (KEYS + 500)},{quantity},{note}\r\n" + ("\r\n" if row % 1000 == 0 else "")


def counts(ledger: dict[str, Any]) -> object:
    lookups = {name: lookup | {"plan": None} for name, lookup in ledger["lookups"].items()}
    return ledger["status"], ledger["main"], lookups, ledger["outputs"]


class DriverTest(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        for name, rows in (("orders-1.csv", range(ROWS // 4)), ("orders-2.csv", range(ROWS // 4, ROWS))):
            (self.folder / name).write_text("customer,quantity,note\r\n" + "".join(map(order, rows)))
        (self.folder / "customers.csv").write_text("id,name\n" + "".join(f"{key},n{key}\n" for key in range(KEYS)))
        (self.folder / "spark").mkdir()
        self.cluster = self.enterContext(Cluster(self.folder / "spark"))

    def submit(self, master: str, catch: list[str], program: str) -> subprocess.Popen[bytes]:
        job = self.folder / "job.toml"
        job.write_text(JOB.replace("${catch}", json.dumps(catch)))
        arguments = [str(DRIVER), str(job), "--shards", "6", "--memory", "128MiB", "--tenon", program]
        return self.cluster.spawn("driver", "spark-submit", "--master", master, *arguments, "--ledger=ledger.json")

    def printed(self) -> str:
        return (self.folder / "spark" / "driver.out").read_text()

    def ledger_of(self, driver: subprocess.Popen[bytes], status: int) -> dict[str, Any]:
        self.assertEqual(driver.wait(PATIENCE_SECONDS), status, self.printed())
        return json.loads((self.folder / "spark" / "ledger.json").read_text())

    def run_whole(self) -> dict[str, Any]:
        command = [TENON, "run", "job.toml", "--ledger", "whole.json"]
        subprocess.run(command, cwd=self.folder, capture_output=True, check=False)
        return json.loads((self.folder / "whole.json").read_text())

    def test_a_worker_killed_midway_changes_nothing(self) -> None:
        watcher, frozen = self.folder / "watcher", self.folder / "frozen" / "pid"
        watcher.write_text(WATCHER)
        watcher.chmod(0o755)
        self.cluster.start(workers=2)
        driver = self.submit(self.cluster.url, ["unmatched", "malformed"], str(watcher))
        wait_until(lambda: frozen.exists() or driver.poll() is not None, "shard 3")
        self.assertTrue(frozen.exists(), self.printed())
        [victim] = [worker for worker in self.cluster.workers if int(frozen.read_text()) in family_of(worker.pid)]
        kill_family(victim)

        ledger = self.ledger_of(driver, 0)
        calls = (self.folder / "calls").read_text()
        self.assertEqual((calls.count("--shards=6"), calls.count("--shard=3/6")), (1, 2))
        self.assertEqual(counts(ledger), counts(self.run_whole()))
        self.assertEqual(ledger["main"]["read"], ROWS)
        for name in ("joined", "rejects"):
            parts = b"".join(Path(part).read_bytes() for part in ledger["parts"][name])
            self.assertTrue(parts == (self.folder / "out" / f"{name}.csv").read_bytes(), name)
        self.assertEqual(len(list((self.folder / "out").iterdir())), 2 * 6 + 2)

    def test_the_first_fault_is_reported_and_the_old_parts_stay(self) -> None:
        old = self.folder / "out" / "joined.part-00001-of-00006.csv"
        old.parent.mkdir()
        old.write_text("of an earlier run")
        ledger = self.ledger_of(self.submit("local[2]", ["unmatched"], TENON), 1)
        self.assertEqual(ledger["error"], self.run_whole()["error"])
        self.assertEqual(list(old.parent.iterdir()), [old])
        self.assertEqual(old.read_text(), "of an earlier run")


class CachedMissTest(unittest.TestCase):
    def test_drafts_are_found_where_nfs_remembers_that_they_were_missing(self) -> None:
        folder = Path(self.enterContext(tempfile.TemporaryDirectory()))
        part = folder / "out" / "all.part-00001-of-00001.csv"
        draft = part.with_name(f".draft.{part.name}")
        misses: set[Path] = set()
        really_exists, really_open = Path.exists, os.open

        def is_missed(path: Path) -> bool:
            return not misses.isdisjoint((path, *path.parents))

        def open_folder(path: Path, flags: int) -> int:
            if is_missed(path):
                raise FileNotFoundError(path)
            misses.difference_update([miss for miss in misses if miss.parent == path])
            return really_open(path, flags)

        def run_elsewhere(_job: object, _split: bytes) -> list[dict[str, Any]]:
            part.parent.mkdir()
            draft.write_text("rows")
            misses.update((part.parent, draft))
            return [{"warnings": [], "main": {}, "lookups": {}, "outputs": {}}]

        driver = runpy.run_path(str(DRIVER))
        split = json.dumps({"parts": {"all": [str(part)]}})
        with (
            mock.patch.dict(driver["run_job"].__globals__, split_job=lambda _: split, run_shards=run_elsewhere),
            mock.patch.object(Path, "exists", lambda path: really_exists(path) and not is_missed(path)),
            mock.patch.object(os, "open", open_folder),
        ):
            driver["run_job"](driver["Job"](folder / "job.toml", 1, TENON, []))
        self.assertEqual(part.read_text(), "rows")


if __name__ == "__main__":
    unittest.main()
