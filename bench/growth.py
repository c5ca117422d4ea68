"""Runs every kind of lookup, and merge, check and store build, at one size and at ten times it, under the least cap.

Exits 1 if a result is wrong, the cap is passed, the time grows over 13 times, or scratch is over 4 times the input.
"""

import argparse
import shlex
import shutil
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import duckdb

from bench.measure import GNU_TIME, clear
from bench.sql import literal
from bench.tables import MACROS

CAP_MIB = 64
MOST_GROWTH = 13
MOST_SCRATCH = 4
BLOCK_BYTES = 512  # the unit in which the kernel counts what a process writes

BY_KEY = 'key = { k = "o.k" }'
RANGE = 'range = { at = "o.x", from = "lo", until = "hi" }'
INNERMOST = (RANGE, 'match = "first"', 'order_by = ["lo desc"]')
ONCE = 'match = "once"'
FIRST_TO_ASK = "if(id = min(id) OVER (PARTITION BY j), j, NULL)"


@dataclass(frozen=True)
class Shape:
    """Lookup row `j` of `n` starts at `100 * j`. Each main row has the key of some row, and a point inside it."""

    settings: tuple[str, ...]
    key: str = "j"  # in SQL, as are the next two
    end: str = "100 * j + 100"
    found: str = "j"  # the row that such a main row must get
    lookups: int = 1  # each after the first asks for the row after the one that was found
    command: str = "run job.toml"


SHAPES = {
    "key": Shape((BY_KEY,)),
    "hot_key": Shape((BY_KEY, *INNERMOST[1:]), key="if(j % 2 = 0, 0, j)", found="if(j % 2 = 0, n - 2, j)"),
    "history": Shape((BY_KEY, RANGE), key="j // 5"),
    "as_of": Shape((BY_KEY, 'range = { at = "o.x", from = "lo" }'), key="j % 3"),
    "keyless": Shape((RANGE,), end="100 * j + 90"),
    "nested": Shape(INNERMOST, end="100 * (2 * n - j)"),
    "overlapping": Shape(INNERMOST, end="100 * (j + 1000)"),
    "chained": Shape((BY_KEY,), found="(j + 3) % n", lookups=4),
    "full": Shape((*INNERMOST, 'join = "full"'), end="100 * (j + 1000)"),
    "next": Shape(('range = { at = "o.x", next = "hi" }',)),
    "nearest": Shape(('range = { at = "o.x", nearest = "lo", within = 50 }',)),
    "prefix": Shape(('prefix = { k = "o.k + text(o.x)" }',)),
    "once": Shape((BY_KEY, ONCE), found=FIRST_TO_ASK),
    "hot_once": Shape((BY_KEY, ONCE, 'order_by = ["lo"]'), key="0", found="id"),
    "merge": Shape((), command="merge out/kept lookup.csv --key k --at 2027-01-01 --create"),
    "check": Shape((BY_KEY, RANGE), key="j // 5", command="check job.toml"),
    "store_build": Shape((), command="store build lookup.csv out/kept --key k"),
}


@dataclass(frozen=True)
class Cost:
    seconds: float
    cpu_seconds: float
    peak_mib: float
    scratch: float  # for each byte of input


def job(shape: Shape) -> str:
    lines = ["[main]", 'name = "o"', 'path = "main.csv"', 'types = { x = "int" }']
    for number in range(shape.lookups):
        lines += ["[[lookup]]", f'name = "l{number}"', 'path = "lookup.csv"', 'types = { lo = "int", hi = "int" }']
        lines += [f'key = {{ k = "l{number - 1}.next" }}'] if number else shape.settings
    columns = f'columns = ["o.*", "l{shape.lookups - 1}.v"]'
    return "\n".join([*lines, "[[output]]", 'name = "joined"', 'path = "out/joined.csv"', columns, ""])


def write_tables(shape: Shape, rows: int, folder: Path) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    key = f"code('K', {shape.key}) AS k"
    queries = {
        "main": f"SELECT i AS id, {key}, 100 * j + 50 AS x FROM (SELECT i, n, rnd(i, 1, n) AS j FROM numbers)",
        "lookup": f"SELECT {key}, 100 * j AS lo, {shape.end} AS hi, code('K', (j + 1) % n) AS next, "
        "lpad(j::VARCHAR, 32, '0') AS v FROM (SELECT n, scramble(i, n) AS j FROM numbers)",
    }
    with duckdb.connect() as db:
        db.execute(f"SET VARIABLE seed = 0; {MACROS}")
        db.execute(f"CREATE VIEW numbers AS SELECT i, {rows}::BIGINT AS n FROM range({rows}) t(i)")
        for name, query in queries.items():
            db.execute(f"COPY ({query}) TO {literal(folder / f'{name}.csv')}")
    (folder / "job.toml").write_text(job(shape))


def is_right(shape: Shape, rows: int, folder: Path) -> bool:
    joined = f"SELECT *, x // 100 AS j, {rows} AS n FROM read_csv({literal(folder / 'out/joined.csv')})"
    checked = f"SELECT v::BIGINT IS NOT DISTINCT FROM {shape.found} AS is_right FROM ({joined})"
    query = f"SELECT count(*) FROM ({checked}) WHERE is_right"
    with duckdb.connect() as db:
        return bool(db.execute(query).fetchone() == (rows,))


def measure(tenon: Path, shape: Shape, folder: Path) -> Cost:
    """Scratch is all that the process writes, less what it leaves behind."""
    out, usage = folder / "out", folder / "usage"
    clear(out)
    command = [tenon, *shlex.split(shape.command), "--quiet", "--memory", f"{CAP_MIB}MiB", "--temp", "."]
    timed = [GNU_TIME, "-f", "%e %U %S %M %O", "-o", usage, *command]
    subprocess.run(list(map(str, timed)), cwd=folder, check=True, stdout=subprocess.DEVNULL)
    seconds, user, system, peak_kib, blocks = map(float, usage.read_text().split())
    left = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    read = shape.lookups * (folder / "lookup.csv").stat().st_size
    read += (folder / "main.csv").stat().st_size if shape.settings else 0
    return Cost(seconds, user + system, peak_kib / 1024, max(blocks * BLOCK_BYTES - left, 0) / read)


def grow(name: str, options: argparse.Namespace) -> bool:
    shape, costs, right = SHAPES[name], [], True
    for rows in (options.rows, 10 * options.rows):
        folder = options.folder / f"{name}-{rows}"
        write_tables(shape, rows, folder)
        runs = sorted((measure(options.tenon, shape, folder) for _ in range(options.runs)), key=lambda run: run.seconds)
        costs.append(runs[(len(runs) - 1) // 2])
        right &= not shape.command.startswith("run") or is_right(shape, rows, folder)
        shutil.rmtree(folder)
    small, large = costs
    growth, scratch = large.seconds / small.seconds, max(small.scratch, large.scratch)
    peak_mib = max(small.peak_mib, large.peak_mib)
    print(
        f"| `{name}` | {small.seconds:.2f} s | {large.seconds:.2f} s | {growth:.1f} | "
        f"{large.cpu_seconds / small.cpu_seconds:.1f} | {scratch:.1f} | {peak_mib:.0f} MiB |",
        *([] if right else ["WRONG"]),
        flush=True,
    )
    return right and growth <= MOST_GROWTH and scratch <= MOST_SCRATCH and peak_mib <= CAP_MIB


def main() -> int:
    build = Path(__file__).resolve().parent.parent / "build"
    parser = argparse.ArgumentParser(prog="scripts/bench --growth", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="SHAPE", help=f"by default all of: {', '.join(SHAPES)}")
    parser.add_argument("--rows", type=int, default=500_000, help="of each table at the smaller size; an even number")
    parser.add_argument("--runs", type=int, default=3, help="at each size; the median counts")
    parser.add_argument("--folder", type=Path, default=build / "bench/growth", help="holds the tables of one shape")
    parser.add_argument("--tenon", type=Path, default=build / "release/tenon", help="time this binary; build nothing")
    options = parser.parse_args()
    if unknown := set(options.names) - set(SHAPES):
        parser.error(f"no shape is named {', '.join(sorted(unknown))}")
    options.tenon = options.tenon.resolve()
    options.folder = options.folder.resolve()
    print("| Shape | Time | At ten times the size | Growth | In CPU time | Scratch / input | Peak memory |")
    print("|---|---|---|---|---|---|---|")
    passed = [grow(name, options) for name in options.names or SHAPES]
    return 0 if all(passed) else 1


if __name__ == "__main__":
    sys.exit(main())
