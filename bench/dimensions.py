"""The workloads that keep a dimension of 2 million keys with five versions each."""

from dataclasses import replace

import polars as pl

from bench.workload import Scan, Source, Workload

CAP_MIB = 512
MERGED_AT = "2027-01-02 00:00:00"
DIMENSION = Source("dimension.csv", types={"order_id": "BIGINT"})
TRACKED = ("holder", "plan", "premium")
BUILD = "store build dimension.csv out/kept --key id --from valid_from --until valid_to"
FLAGS = f"--key id --ignore order_id --at '{MERGED_AT}'"


def closed_where(test: str) -> str:
    """In SQL, the dimension's columns, with the open versions closed that pass `test`."""
    return f"o.* REPLACE (CASE WHEN o.valid_to IS NULL AND ({test}) THEN '{MERGED_AT}' ELSE o.valid_to END AS valid_to)"


def opened(rows: str) -> str:
    return f"UNION ALL SELECT c.order_id, c.id, '{MERGED_AT}', NULL, c.holder, c.plan, c.premium FROM {rows}"


def closed_and_opened(old: pl.LazyFrame, ended: pl.LazyFrame, new: pl.LazyFrame) -> pl.LazyFrame:
    """The dimension with the open versions of the keys in `ended` closed, and the rows of `new` as new versions."""
    closes = pl.col("valid_to").is_null() & pl.col("ends")
    old = old.join(ended.select("id", ends=True), on="id", how="left")
    old = old.with_columns(valid_to=pl.when(closes).then(pl.lit(MERGED_AT)).otherwise("valid_to")).drop("ends")
    return pl.concat([old, new.with_columns(valid_from=pl.lit(MERGED_AT))], how="diagonal")


def snapshot_merged(scan: Scan) -> pl.LazyFrame:
    current = scan("o").filter(pl.col("valid_to").is_null()).select("id", *TRACKED)
    differs = pl.any_horizontal(pl.col(name).ne_missing(pl.col(f"{name}_old")) for name in TRACKED)
    both = scan("c").join(current, on="id", how="full", suffix="_old", coalesce=True)
    changed = both.filter(differs).select("order_id", "id", *TRACKED).collect(engine="streaming").lazy()
    return closed_and_opened(scan("o"), changed, changed.filter(pl.col("order_id").is_not_null()))


DIFFERS = " OR ".join(f"c.{name} IS DISTINCT FROM o.{name}" for name in TRACKED)
CURRENT = "(FROM o WHERE valid_to IS NULL) o"
OPENED_BY_SNAPSHOT = opened(f"c LEFT JOIN {CURRENT} ON c.id = o.id WHERE {DIFFERS}")

MERGE = Workload(
    "commands",
    "`tenon merge` into a file, changing 5% of the keys; the peers take every row for a change, and check nothing",
    CAP_MIB,
    sources={"o": DIMENSION, "c": replace(DIMENSION, file="changes.csv")},
    columns=[],
    sql_columns=closed_where("c.id IS NOT NULL"),
    joins={"": f"LEFT JOIN c ON c.id = o.id {opened('c')}"},
    order="order_id",
    polars=lambda scan: closed_and_opened(scan("o"), scan("c"), scan("c")),
    command=f"merge dimension.csv changes.csv {FLAGS} -o out/joined.csv",
)

DIMENSION_WORKLOADS = {
    "store_build": Workload(
        "commands",
        "`tenon store build`; the peers load the table, with no index",
        CAP_MIB,
        sources={"o": DIMENSION},
        columns=["o.*"],
        joins={"": ""},
        polars=lambda scan: scan("o"),
        command=BUILD,
        keeps=True,
    ),
    "merge": MERGE,
    "merge_snapshot": replace(
        MERGE,
        about="`tenon merge --snapshot` into a file: 5% of the keys change, 1% leave and 1% are new",
        sources={"o": DIMENSION, "c": replace(DIMENSION, file="snapshot.csv")},
        sql_columns=closed_where(DIFFERS),
        joins={"": f"LEFT JOIN c ON c.id = o.id {OPENED_BY_SNAPSHOT}"},
        polars=snapshot_merged,
        command=f"merge dimension.csv snapshot.csv {FLAGS} --snapshot -o out/joined.csv",
    ),
    "merge_store": replace(
        MERGE,
        about="`tenon merge` of 0.1% as many rows into the store of `store_build`, with no peer",
        sources={"o": DIMENSION, "c": replace(DIMENSION, file="few_changes.csv")},
        columns=["o.*"],
        setup=BUILD,
        command=f"merge out/kept few_changes.csv {FLAGS}",
        keeps=True,
    ),
}
