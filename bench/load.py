"""Times a join into a PostgreSQL server that it starts, beside psql's \\copy of the same rows from a finished file.

Exits 1 where tenon fails, its peak memory is over the cap, or the two tables differ.
"""

import argparse
import statistics
import subprocess
import sys
from pathlib import Path

from bench import postgres, tables
from bench.measure import Run, time_command

BUILD = Path(__file__).resolve().parent.parent / "build"
CAP_MIB = 256
INPUTS = ["plain_main.csv", "plain_lookup.csv"]
COLUMNS = "order_id bigint, id text, quantity int, amount numeric(9,2), label text, score numeric(9,2)"
DIGEST = "SELECT count(*), sum(hashtextextended(facts::text, 0)) FROM facts"


def time_load(server: postgres.Server, command: list[str], data: Path) -> Run:
    """Each load has an empty table, and no earlier one's pages to write out."""
    server.run(f"SET client_min_messages = warning; DROP TABLE IF EXISTS facts; CREATE TABLE facts ({COLUMNS})")
    server.run("CHECKPOINT")
    run = time_command(command, data / "out")
    if run.error:
        sys.exit(run.error)
    return run


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench --load", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="at 1, 10 million rows, which need 3 GB of disk")
    parser.add_argument("--runs", type=int, default=3, help="of each program; the median counts")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench", help="holds the tables and the server's data")
    parser.add_argument("--tenon", type=Path, default=BUILD / "release/tenon", help="time this binary; build nothing")
    options = parser.parse_args()
    data = options.folder.resolve() / f"scale{options.scale:g}-seed1"
    data.mkdir(parents=True, exist_ok=True)
    tables.write(data, INPUTS, options.scale, 1)
    join = [str(options.tenon.resolve()), "join", *INPUTS, "--key", "id", "--memory", f"{CAP_MIB}MiB", "--quiet"]
    finished = data / "plain_joined.csv"
    subprocess.run([*join, "-o", finished], cwd=data, check=True)

    with postgres.server(data) as server:
        commands = {
            "tenon": [*join, "--output-database", server.uri, "-o", "facts", "--output-mode", "append"],
            "psql": [*server.psql, "-c", f"\\copy facts FROM {finished.name} CSV HEADER"],
        }
        runs: dict[str, list[Run]] = {name: [] for name in commands}
        digests = set()
        for turn in range(options.runs):
            for name, command in commands.items():
                runs[name].append(time_load(server, command, data))
                print(f"{name}: {runs[name][-1].seconds:.2f} s", flush=True)
                if turn == 0:
                    digests.add(server.run(DIGEST))
    finished.unlink()

    ours, theirs = (statistics.median(run.seconds for run in runs[name]) for name in commands)
    peak = max(run.peak_mib for run in runs["tenon"])
    print(f"tenon takes {ours:.2f} s, which is {ours / theirs:.2f} times psql's {theirs:.2f} s, in {peak:.0f} MiB")
    if len(digests) != 1:
        sys.exit("the two tables differ")
    return 0 if peak <= CAP_MIB else 1


if __name__ == "__main__":
    sys.exit(main())
