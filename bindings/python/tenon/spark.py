"""Runs a tenon job in shards on Apache Spark: python -m tenon.spark JOB.toml --shards N

This file imports nothing from the package, so that spark-submit can also take it alone.
The job, its inputs, its stores and its outputs must be on a file system that every machine sees at the same path.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pyspark import SparkConf, SparkContext, TaskContext

Ledger = dict[str, Any]

# The data or the job is at fault, so another attempt would end the same way.
FINAL_STATUSES = (1, 2)
SYSTEM_FAILED = 3

# Every shard counts the same rows of a lookup. These counts are of its own probes.
PROBE_COUNTS = ("probes", "matched", "several")


@dataclass(frozen=True)
class Job:
    path: Path  # absolute
    shards: int
    program: str
    flags: list[str]  # for `tenon split` and `tenon run` alike

    def command(self, verb: str, *flags: str) -> list[str]:
        return [self.program, verb, str(self.path), *self.flags, *flags]


class Failure(Exception):
    """Ends the run with one of tenon's exit statuses."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


def split_job(job: Job) -> bytes:
    """Builds the stores and finds the cuts, on this machine."""
    done = subprocess.run(job.command("split", f"--shards={job.shards}", "--drafts"), capture_output=True, check=False)
    said = done.stderr.decode(errors="replace")
    if done.returncode != 0:
        status = done.returncode if done.returncode in FINAL_STATUSES else SYSTEM_FAILED
        raise Failure(status, said.removeprefix("tenon: ").strip() or f"tenon split ended with {done.returncode}")
    sys.stderr.write(said)
    return done.stdout


def run_shard(job: Job, split: bytes, number: int) -> tuple[int, Ledger]:
    """One Spark task. Returns tenon's exit status and ledger, and raises where Spark should try again."""
    task = TaskContext.get()
    with tempfile.TemporaryDirectory(prefix="tenon-") as folder:
        split_file, ledger_file = Path(folder, "split.json"), Path(folder, "ledger.json")
        split_file.write_bytes(split)
        command = job.command(
            "run",
            f"--shard={number}/{job.shards}",
            f"--split={split_file}",
            f"--ledger={ledger_file}",
            f"--threads={task.cpus() if task else 1}",
            "--quiet",
        )
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode not in (0, *FINAL_STATUSES) or not ledger_file.exists():
            raise RuntimeError(f"shard {number} ended with {done.returncode}: {done.stderr.decode(errors='replace')}")
        return done.returncode, json.loads(ledger_file.read_bytes())


def add_counts(all_counts: list[dict[str, int]]) -> dict[str, int]:
    total: Counter[str] = Counter()
    for counts in all_counts:
        total.update(counts)
    return dict(total)


def add_lookups(lookups: list[Ledger]) -> Ledger:
    return {
        **{name: value for name, value in lookups[0].items() if name != "plan"},
        **{name: sum(lookup[name] for lookup in lookups) for name in PROBE_COUNTS},
        "missed": add_counts([lookup["missed"] for lookup in lookups]),
    }


def add_ledgers(ledgers: list[Ledger]) -> Ledger:
    """The counts that a single run would have given."""
    return {
        "status": "ok",
        "warnings": list(dict.fromkeys(warning for ledger in ledgers for warning in ledger["warnings"])),
        "main": add_counts([ledger["main"] for ledger in ledgers]),
        "lookups": {name: add_lookups([each["lookups"][name] for each in ledgers]) for name in ledgers[0]["lookups"]},
        "outputs": {name: add_counts([each["outputs"][name] for each in ledgers]) for name in ledgers[0]["outputs"]},
    }


def run_shards(job: Job, split: bytes) -> list[Ledger]:
    with SparkContext(conf=SparkConf().setAppName(f"tenon {job.path.name}")) as spark:
        numbers = spark.parallelize(range(1, job.shards + 1), job.shards)
        results = numbers.map(partial(run_shard, job, split)).collect()
    for status, ledger in results:  # the first fault in the flow, as a single run reports
        if status != 0:
            raise Failure(status, ledger["error"])
    return [ledger for _, ledger in results]


def forget_misses(folder: Path) -> None:
    """NFS remembers that a name was missing, until it next opens the folder above it and sees that this has changed."""
    for each in (*reversed(folder.parents), folder):
        with suppress(OSError):
            os.close(os.open(each, os.O_RDONLY))


def publish(drafts: dict[Path, Path]) -> None:
    """Renames each draft over its part. If that fails for one, all are left as they were."""
    for draft in drafts.values():
        if not draft.exists():
            raise Failure(SYSTEM_FAILED, f"{draft} is missing. Put the outputs where every machine shares them.")
    backups = {part: part.with_name(f".old.{part.name}") for part in drafts if part.is_file()}
    with ExitStack() as undo:
        for source, target in [*backups.items(), *((draft, part) for part, draft in drafts.items())]:
            source.replace(target)
            undo.callback(target.replace, source)
        undo.pop_all()
    discard(backups)
    for folder in {part.parent for part in drafts}:
        descriptor = os.open(folder, os.O_RDONLY)
        os.fsync(descriptor)
        os.close(descriptor)


def discard(copies: dict[Path, Path]) -> None:
    for copy in copies.values():
        copy.unlink(missing_ok=True)


def run_job(job: Job) -> Ledger:
    split = split_job(job)
    parts = {name: [job.path.parent / part for part in paths] for name, paths in json.loads(split)["parts"].items()}
    drafts = {part: part.with_name(f".draft.{part.name}") for paths in parts.values() for part in paths}
    discard(drafts)  # of a driver that was killed
    with ExitStack() as tidy:
        tidy.callback(discard, drafts)
        try:
            ledgers = run_shards(job, split)
        finally:
            for folder in {part.parent for part in drafts}:
                forget_misses(folder)
        publish(drafts)
    paths = {name: [str(part) for part in paths] for name, paths in parts.items()}
    return {**add_ledgers(ledgers), "parts": paths, "shards": ledgers}


def summary(ledger: Ledger) -> str:
    if "error" in ledger:
        lines = f"tenon: {ledger['error']}".split("\n")
    else:
        lines = [f"tenon: warning: {warning}" for warning in ledger["warnings"]]
        lines.append("main: " + ", ".join(f"{count:,} {name}" for name, count in ledger["main"].items() if count))
        lines += [f"output {name}: {output['rows']:,} rows" for name, output in ledger["outputs"].items()]
    # No input may steer a terminal.
    return "\n".join("".join(each if each.isprintable() else ascii(each)[1:-1] for each in line) for line in lines)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("job", type=Path, help="the job, in TOML")
    parser.add_argument("--shards", type=int, required=True, metavar="N", help="how many tasks to cut it into")
    parser.add_argument("--tenon", default="tenon", metavar="PROGRAM", help="where tenon is on every machine")
    parser.add_argument("--set", action="append", default=[], metavar="NAME=VALUE", help="override or add a param")
    parser.add_argument("--ledger", type=Path, metavar="FILE", help="write the sum of the ledgers, as JSON")
    parser.add_argument("--memory", default="1GiB", metavar="SIZE", help="the cap of each shard (%(default)s)")
    parser.add_argument("--temp", metavar="DIR", help="each machine's folder for scratch files")
    parser.add_argument("--now", metavar="TIME", help="what now() gives; by default the start of the run")
    arguments = parser.parse_args()
    if arguments.ledger and arguments.ledger.suffix != ".json":  # so that a slip cannot overwrite an input
        parser.error("--ledger must end in .json")

    given = [("set", param) for param in arguments.set]
    given += [(name, getattr(arguments, name)) for name in ("memory", "temp", "now")]
    flags = [f"--{name}={value}" for name, value in given if value is not None]
    program = str(Path(arguments.tenon).absolute()) if "/" in arguments.tenon else arguments.tenon
    try:
        status, ledger = 0, run_job(Job(arguments.job.absolute(), arguments.shards, program, flags))
    except Exception as error:  # Spark's giving up, too
        status = error.status if isinstance(error, Failure) else SYSTEM_FAILED
        ledger = {"status": "failed", "error": str(error)}
    print(summary(ledger), file=sys.stderr)
    if arguments.ledger:
        arguments.ledger.write_text(json.dumps(ledger, indent=2) + "\n")
    return status


if __name__ == "__main__":
    sys.exit(main())
