"""Times a lookup whose query has `${keys.id}`, against an indexed table in a PostgreSQL server that it starts.

Exits 1 where tenon fails, or its rows differ from those of the same join on the server.
"""

import argparse
import random
import statistics
import sys
from pathlib import Path

from bench import postgres
from bench.measure import time_command

BUILD = Path(__file__).resolve().parent.parent / "build"
TABLE_ROWS = 20_000_000
KEYS = 10_000
QUERY = "SELECT id, name, balance FROM accounts WHERE id IN (${keys.id})"
SAME_JOIN = "SELECT o.*, name, balance FROM orders o LEFT JOIN accounts USING (id) ORDER BY order_id"


def fill(server: postgres.Server, rows: int) -> None:
    server.run(
        "CREATE UNLOGGED TABLE accounts AS SELECT id, 'account ' || id AS name, id % 100000 AS balance "
        f"FROM generate_series(1, {rows}) AS id; ALTER TABLE accounts ADD PRIMARY KEY (id)"
    )
    server.run("VACUUM ANALYZE accounts")
    server.run("CREATE TABLE orders (order_id int, id int)")


def is_right(server: postgres.Server, orders: Path, joined: Path) -> bool:
    server.run("TRUNCATE orders")
    server.run(f"\\copy orders FROM '{orders}' CSV HEADER")
    return joined.read_text() == server.run(f"COPY ({SAME_JOIN}) TO STDOUT CSV HEADER")


def main() -> int:
    parser = argparse.ArgumentParser(prog="scripts/bench --keys", description=__doc__)
    parser.add_argument("--scale", type=float, default=1, help="of the table; at 1 it needs 2 GB of disk")
    parser.add_argument("--runs", type=int, default=3, help="each with other keys; the median counts")
    parser.add_argument("--folder", type=Path, default=BUILD / "bench", help="holds the server's data")
    parser.add_argument("--tenon", type=Path, default=BUILD / "release/tenon", help="time this binary; build nothing")
    options = parser.parse_args()
    folder = options.folder.resolve() / "keys"
    folder.mkdir(parents=True, exist_ok=True)
    rows = max(int(TABLE_ROWS * options.scale), KEYS)

    seconds = []
    with postgres.server(folder) as server:
        fill(server, rows)
        join = ["join", "orders.csv", QUERY, "--lookup-database", server.uri, "--key", "id", "-o", "out/joined.csv"]
        for seed in range(options.runs):
            keys = random.Random(seed).sample(range(1, rows + 1), KEYS)
            (folder / "orders.csv").write_text("order_id,id\n" + "".join(f"{n},{key}\n" for n, key in enumerate(keys)))
            run = time_command([str(options.tenon.resolve()), *join], folder / "out")
            if run.error or not is_right(server, folder / "orders.csv", folder / "out/joined.csv"):
                sys.exit(run.error or "tenon's rows are wrong")
            seconds.append(run.seconds)
    print(f"{KEYS:,} keys against {rows:,} rows: {statistics.median(seconds):.2f} s, and at most {max(seconds):.2f} s")
    return 0


if __name__ == "__main__":
    sys.exit(main())
