"""Races one workload: checks tenon's answer, and then times each program in turn."""

import json
import shlex
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

from bench import answers, sql
from bench.measure import Run, output_bytes, time_command, time_floor
from bench.results import CALAMINE, DUCKDB, DUCKDB_IN_ORDER, DUCKDB_UNCAPPED, FLOOR, ONE_THREAD, POLARS, TENON, Result
from bench.workloads import WORKLOADS

HOPELESS = 1.5  # a form of a query that takes this many times as long as another is not run again


@dataclass(frozen=True)
class Rules:
    tenon: Path
    data: Path
    runs: int
    peers: bool
    context: bool
    scaling: bool


@dataclass(frozen=True)
class Entrant:
    result: Result
    run: Callable[[], Run]


def version_of(program: Path | str) -> str:
    words = subprocess.run([program, "--version"], check=True, capture_output=True, text=True).stdout.split()
    return next(word.lstrip("v") for word in words if "." in word)


def peers(name: str, cap_mib: int, rules: Rules) -> Iterator[Entrant]:
    work, out = WORKLOADS[name], rules.data / "out"
    if (main := work.sources["o"].file).endswith(".xlsx"):  # calamine only reads it, and makes no Python object
        read = "import sys, python_calamine as c; c.CalamineWorkbook.from_path(sys.argv[1]).get_sheet_by_index(0)"
        command = [sys.executable, "-c", read, str(rules.data / main)]
        yield Entrant(Result(name, CALAMINE, version=version("python-calamine")), partial(time_command, command, out))
        return
    settings: list[tuple[str, int | None, str]] = [(DUCKDB, cap_mib, "")]
    if rules.context:
        settings += [(DUCKDB_IN_ORDER, cap_mib, f" ORDER BY {work.order}"), (DUCKDB_UNCAPPED, None, "")]
    for program, cap, order in settings:
        for form, joins in work.joins.items():
            command = sql.timed_command(work, joins + order, rules.data, cap)
            yield Entrant(Result(name, program, cap, form, version_of(sql.DUCKDB)), partial(time_command, command, out))
    if work.polars:
        command = [sys.executable, "-P", "-m", "bench.polars_peer", name, str(rules.data)]
        yield Entrant(Result(name, POLARS, version=version("polars")), partial(time_command, command, out))


def one_thread(result: Result, command: list[str], out: Path) -> Entrant:
    """With one thread, a phase's serial time is its share of all the work."""

    def run() -> Run:
        ledger = out / "ledger.json"
        done = time_command([*command, "--threads", "1", "--ledger", str(ledger)], out)
        phases = json.loads(ledger.read_text())["phases"]
        result.phases = [(phase["name"], phase["seconds"], phase["serial_seconds"]) for phase in phases]
        return done

    return Entrant(result, run)


def load_into_cache(files: list[Path]) -> None:
    """A virtual machine may drop idle pages, and then one program would read from the disk and the next would not."""
    subprocess.run(
        ["cat", *filter(Path.is_file, files)], stdout=subprocess.DEVNULL, stdin=subprocess.DEVNULL, check=True
    )


def take_turns(entrants: list[Entrant], runs: int, inputs: list[Path]) -> None:
    """Alternates between the programs, so that a slow spell of the machine falls on all of them."""
    for turn in range(runs):
        for entrant in entrants:
            result = entrant.result
            forms = [other.result for other in entrants if other.result.program == result.program]
            if result.error or (turn > 0 and result.median > HOPELESS * min(form.median for form in forms)):
                continue
            load_into_cache(inputs)
            run = entrant.run()
            result.seconds.append(round(run.seconds, 5))
            result.peak_mib = max(result.peak_mib, run.peak_mib)
            result.output_mib = run.output_mib
            result.error = run.error


def race(name: str, cap_mib: int, rules: Rules, *, with_uncapped: bool) -> list[Result]:
    """tenon's result comes first. It has an error if the answer was wrong or the cap was passed."""
    work, data, out = WORKLOADS[name], rules.data, rules.data / "out"
    job = data / f"{name}.toml"
    job.write_text(work.job())
    run_job = [str(rules.tenon), "run", str(job), "--quiet", "--memory", f"{cap_mib}MiB"]
    command = [run_job[0], *shlex.split(work.command), *run_job[3:]] if work.command else run_job
    setup = [run_job[0], *shlex.split(work.setup), *run_job[3:]] if work.setup else None

    warm_up = time_command(command, out, setup)  # also builds a store
    written_bytes = output_bytes(out)
    if work.keeps and not warm_up.error:
        subprocess.run(run_job, check=True)  # reads the store back
    own = Result(name, TENON, cap_mib, version=version_of(rules.tenon), peak_mib=warm_up.peak_mib)
    own.error = warm_up.error or ("" if answers.is_right(name, data) else "wrong output")
    if own.error:
        return [own]

    inputs = [data / source.file for source in work.sources.values() if not source.stored]
    floor = partial(time_floor, inputs, written_bytes, out)
    entrants = [Entrant(own, partial(time_command, command, out, setup))]
    if not setup:
        entrants.append(Entrant(Result(name, FLOOR), floor))
    if rules.scaling and not work.command:
        entrants.append(one_thread(Result(name, ONE_THREAD, cap_mib), command, out))
    if rules.peers and not setup:
        entrants += peers(name, cap_mib, rules)
    entrants = [entrant for entrant in entrants if with_uncapped or entrant.result.cap_mib]
    take_turns(entrants, rules.runs, [data / source.file for source in work.sources.values()])
    shutil.rmtree(out)
    if own.peak_mib > cap_mib:
        own.error = f"a peak of {own.peak_mib:.0f} MiB is over the cap"
    return [entrant.result for entrant in entrants]
