"""Times the Python package beside Polars and DuckDB, on tables that are already in memory.

Each program runs in a process of its own, which first loads the tables in its own form.
Exits 1 if tenon's rows are wrong.
"""

import argparse
import json
import statistics
import subprocess
import sys
import time
import tomllib
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

import tenon
from bench import sql, tables
from bench.workload import Workload
from bench.workloads import WORKLOADS

SHAPES = ["parquet_star", "parquet_spill", "parquet_versions", "parquet_as_of"]
SMALL_ROWS = 1000
SMALL_RUNS = 500

Forms = dict[str, Callable[[], object]]  # the ways in which a program can do the work


def tenon_forms(work: Workload, data: Path) -> Forms:
    job = tomllib.loads(work.job())
    for output in job["output"]:
        del output["path"]
    frames = {alias: pq.read_table(data / source.file) for alias, source in work.sources.items()}
    return {"": lambda: tenon.run(job, data=frames)}


def polars_forms(work: Workload, data: Path) -> Forms:
    assert work.polars
    frames = {alias: pl.read_parquet(data / source.file) for alias, source in work.sources.items()}
    plan = work.polars(lambda alias: frames[alias].lazy())
    return {engine: partial(plan.collect, engine=engine) for engine in ("in-memory", "streaming")}


def load_duckdb(work: Workload, data: Path, kind: str) -> Any:  # noqa: ANN401
    db = duckdb.connect(config={"temp_directory": str(data / "out/spill")})
    db.execute("SET asof_loop_join_threshold = 0")
    for alias, source in work.sources.items():
        db.execute(f"CREATE {kind} {alias} AS {sql.scan(source, data)}")
    return db


def duckdb_forms(work: Workload, data: Path) -> Forms:
    db = load_duckdb(work, data, "TABLE")
    db.execute("SET preserve_insertion_order = false")

    def to_arrow(joins: str) -> object:
        return db.sql(f"SELECT {sql.select_list(work)} FROM o {joins}").to_arrow_table()

    return {form: partial(to_arrow, joins) for form, joins in work.joins.items()}


PROGRAMS = {"tenon": tenon_forms, "Polars": polars_forms, "DuckDB": duckdb_forms}


def median_seconds(call: Callable[[], object], runs: int) -> float:
    times = []
    for _ in range(runs):
        start = time.perf_counter()
        result = call()
        times.append(time.perf_counter() - start)
        del result
    return statistics.median(times)


def is_right(work: Workload, data: Path) -> bool:
    """Compares a digest of every value, its type and its place with that of DuckDB's rows, in main order."""
    db = load_duckdb(work, data, "VIEW")
    db.register("ours", pa.table(tenon_forms(work, data)[""]()))
    joins, kept = next(iter(work.joins.values())), f"NOT ({work.rejected or 'false'})"
    theirs = f"SELECT {sql.select_list(work)} FROM o {joins} WHERE {kept} ORDER BY {work.order}"
    return bool(db.sql(sql.digest("FROM ours")).fetchall() == db.sql(sql.digest(theirs)).fetchall())


def small_join_seconds() -> float:
    main = pa.table({"id": [row * 7 % SMALL_ROWS for row in range(SMALL_ROWS)], "quantity": range(SMALL_ROWS)})
    lookup = pa.table({"id": range(SMALL_ROWS), "name": [f"name {row}" for row in range(SMALL_ROWS)]})
    return median_seconds(lambda: tenon.join(main, lookup, key="id"), SMALL_RUNS)


def race(name: str, programs: list[str]) -> str:
    best = {}
    for program in programs:
        child = [sys.executable, "-P", "-m", "bench.frames", *sys.argv[1:], "--child", name, program]
        times: dict[str, float] = json.loads(subprocess.check_output(child))
        best[program] = min((seconds, form) for form, seconds in times.items())
    lead = min((best[peer][0] for peer in programs[1:]), default=0) / best["tenon"][0]
    cells = [f"{seconds:.2f} s" + (f" ({form})" if form else "") for seconds, form in best.values()]
    return f"| `{name}` | {f'**{lead:.1f}x**' if lead else ''} | {' | '.join(cells)} |"


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench --frames", description=__doc__)
    parser.add_argument("names", nargs="*", default=SHAPES, metavar="WORKLOAD", help=f"by default {' '.join(SHAPES)}")
    parser.add_argument("--scale", type=float, default=0.5, help="of the tables")
    parser.add_argument("--runs", type=int, default=3, help="of each form of each program; the median counts")
    parser.add_argument("--alone", action="store_true", help="leave the peers out")
    parser.add_argument("--unchecked", action="store_true", help="do not compare tenon's rows with DuckDB's")
    parser.add_argument("--folder", type=Path, default=Path(__file__).parents[1] / "build/bench", help="of the tables")
    parser.add_argument("--child", nargs=2, help=argparse.SUPPRESS)
    options = parser.parse_intermixed_args()
    data = options.folder.resolve() / f"scale{options.scale:g}-seed1"
    if options.child:
        forms = PROGRAMS[options.child[1]](WORKLOADS[options.child[0]], data)
        print(json.dumps({form: median_seconds(call, options.runs) for form, call in forms.items()}))
        return 0

    programs = list(PROGRAMS)[: 1 if options.alone else None]
    print(f"A join of {SMALL_ROWS:,} rows takes {1000 * small_join_seconds():.2f} ms.\n")
    print(f"| Workload | Lead | {' | '.join(programs)} |\n|---|---:|{'---:|' * len(programs)}")
    data.mkdir(parents=True, exist_ok=True)
    for name in options.names:
        tables.write(data, [source.file for source in WORKLOADS[name].sources.values()], options.scale, 1)
        print(race(name, programs), flush=True)
        if not options.unchecked and not is_right(WORKLOADS[name], data):
            sys.exit(f"tenon's rows for {name} are wrong")
    return 0


if __name__ == "__main__":
    sys.exit(main())
