"""Times tenon beside DuckDB and Polars as whole processes, and checks its output byte for byte.

Exits 1 where tenon fails, its output is wrong, or its peak memory is over the cap.
With --micro as the first argument, it runs the micro-benchmarks instead, and passes the rest to Google Benchmark.
With --growth, it measures how the time grows with the size, for every kind of lookup.
With --load, it times a join into PostgreSQL beside psql.
With --frames, it times the Python package on tables in memory.
With --keys, it times a lookup that asks PostgreSQL for the main flow's keys.
"""

import argparse
import sys
from pathlib import Path

from bench import plots, report, results, tables
from bench.measure import GNU_TIME
from bench.race import Rules, race
from bench.workloads import GROUPS, WORKLOADS

BUILD = Path(__file__).resolve().parent.parent / "build"
LEAST_SCALE = 0.001  # below it some tables have no rows


def caps(text: str) -> list[int]:
    return [int(cap) for cap in text.split(",")]


def parse_options() -> argparse.Namespace:
    listing = "\n".join(f"  {work.group:8} {name:16} {work.about}" for name, work in WORKLOADS.items())
    parser = argparse.ArgumentParser(
        prog="scripts/bench",
        description=__doc__,
        epilog=f"groups and workloads:\n{listing}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("names", nargs="*", default=["core"], metavar="WORKLOAD", help="or a group, or all")
    parser.add_argument("--scale", type=float, default=1, help="of the tables; at 1, core needs 15 GB of disk")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--runs", type=int, default=3, help="of each program; the median counts")
    parser.add_argument("--memory", type=caps, metavar="MIB[,MIB...]", help="replaces each workload's own cap")
    parser.add_argument("--alone", action="store_true", help="leave the peers out, and keep their earlier results")
    parser.add_argument("--context", action="store_true", help="also DuckDB in order, and with no cap; not counted")
    parser.add_argument("--scaling", action="store_true", help="also tenon on one thread, for its serial shares")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench", help="holds the tables and the results")
    parser.add_argument("--tenon", type=Path, default=BUILD / "release/tenon", help="time this binary; build nothing")
    parser.add_argument("--report", action="store_true", help="run nothing; print and draw the results so far")
    options = parser.parse_intermixed_args()
    if unknown := set(options.names) - {"all", *GROUPS, *WORKLOADS}:
        parser.error(f"no workload or group is named {', '.join(sorted(unknown))}; --help lists them")
    if options.runs < 1 or options.scale < LEAST_SCALE:
        parser.error(f"--runs is at least 1, and --scale at least {LEAST_SCALE}")
    if not Path(GNU_TIME).exists():
        parser.error(f"this needs GNU time as {GNU_TIME}; install the package named time")
    return options


def race_all(options: argparse.Namespace, data: Path, results_file: Path) -> bool:
    rules = Rules(options.tenon.resolve(), data, options.runs, not options.alone, options.context, options.scaling)
    passed = True
    for name, work in WORKLOADS.items():
        if not {name, work.group, "all"} & set(options.names):
            continue
        sources = [*work.sources.values(), *WORKLOADS[work.same_answer_as or name].sources.values()]
        tables.write(data, [source.file for source in sources], options.scale, options.seed)
        for place, cap_mib in enumerate(options.memory or [work.memory_mib]):
            measured = race(name, cap_mib, rules, with_uncapped=place == 0)
            results.merge(results_file, measured)
            print(*map(report.describe, measured), sep="\n", flush=True)
            passed &= not measured[0].error
    return passed


def main() -> int:
    options = parse_options()
    data = options.folder.resolve() / f"scale{options.scale:g}-seed{options.seed}"
    folder = data / "results"
    folder.mkdir(parents=True, exist_ok=True)
    passed = options.report or race_all(options, data, folder / "results.json")

    so_far = results.load(folder / "results.json")
    if not so_far:
        sys.exit(f"{folder} has no results yet")
    text = report.markdown(so_far)
    (folder / "results.md").write_text(text)
    plots.draw_all(so_far, folder)
    print(f"\n{text}\nThese results and their plots are in {folder}")
    return 0 if passed else 1


if __name__ == "__main__":
    sys.exit(main())
