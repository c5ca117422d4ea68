"""The lookups that SQL and data frames have to spell out: next, nearest, within, prefixes, networks and once."""

from collections.abc import Callable
from typing import Literal

import polars as pl

from bench.workload import Plan, Scan, Source, Workload

CAP_MIB = 4096


def quoted(about: str, looks: str, joins: dict[str, str], polars: Plan, sql_columns: str = "") -> Workload:
    settings = ('key = { symbol = "o.symbol" }', f'range = {{ at = "o.traded_at", {looks} }}')
    return Workload(
        "matches",
        about,
        CAP_MIB,
        sources={
            "o": Source("trades.csv", types={"traded_at": "TIMESTAMP"}),
            "q": Source("quotes.csv", settings, {"quoted_at": "TIMESTAMP"}),
        },
        columns=["o.*", "q.bid"],
        joins=joins,
        polars=polars,
        sql_columns=sql_columns,
    )


def quote_at(strategy: Literal["backward", "forward", "nearest"], tolerance: str | None = None) -> Plan:
    return lambda scan: (
        scan("o")
        .sort("traded_at")
        .join_asof(
            scan("q").sort("quoted_at"),
            left_on="traded_at",
            right_on="quoted_at",
            by="symbol",
            strategy=strategy,
            tolerance=tolerance,
            check_sortedness=False,
        )
        .drop("quoted_at")
    )


# A prefix or a network is a block of numbers: `size` of them from `lo`. The peers either join once for each size, or
# cut the line where blocks start and end, find the smallest block of each stretch, and search those.


def block_joins(place: str, blocks: str, sizes: list[int]) -> dict[str, str]:
    """`place` is a main row's number, and `blocks` selects `lo`, `size` and `label`. `sizes` ascend."""

    def smallest(number: str) -> str:
        joins = " ".join(
            f"LEFT JOIN (SELECT lo, label FROM ({blocks}) WHERE size = {n}) b{n} ON b{n}.lo = {number} // {n} * {n}"
            for n in sizes
        )
        return f"{joins}, LATERAL (SELECT coalesce({', '.join(f'b{n}.label' for n in sizes)}) AS label) l"

    cuts = f"SELECT DISTINCT unnest([lo, lo + size]) AS cut FROM ({blocks})"
    return {
        "asof": f"ASOF LEFT JOIN (SELECT cut, l.label FROM ({cuts}) c {smallest('cut')}) l ON {place} >= l.cut",
        "joins": smallest(place),
    }


def block_search(place: pl.Expr, blocks: Callable[[pl.LazyFrame], pl.LazyFrame], sizes: list[int]) -> Plan:
    def plan(scan: Scan) -> pl.LazyFrame:
        rows = blocks(scan("l")).collect()
        cuts = pl.concat([pl.Series([0]), rows["lo"], rows["lo"] + rows["size"]]).unique().to_frame("cut")
        for n in sizes:
            own = rows.filter(size=n).select("lo", pl.col("label").alias(f"b{n}"))
            cuts = cuts.with_columns(lo=pl.col("cut") // n * n).join(own, on="lo", how="left")
        cuts = cuts.select("cut", label=pl.coalesce(f"b{n}" for n in sizes)).sort("cut")
        starts, labels = cuts["cut"].rechunk(), cuts["label"].rechunk()

        def search(places: pl.Series) -> pl.Series:
            return labels.gather(starts.search_sorted(places, "right") - 1)

        return scan("o").with_columns(label=place.map_batches(search, pl.String, is_elementwise=True))

    return plan


def sql_address(text: str) -> str:
    return "(" + " + ".join(f"split_part({text}, '.', {n + 1})::BIGINT * {256 ** (3 - n)}" for n in range(4)) + ")"


def address(text: pl.Expr) -> pl.Expr:
    parts = text.str.split_exact(".", 3).struct
    return pl.sum_horizontal(parts[n].cast(pl.Int64) * 256 ** (3 - n) for n in range(4))


def numbered(rows: pl.LazyFrame) -> pl.LazyFrame:
    return rows.with_columns(n=pl.int_range(pl.len()).over("account"))


CODE_SIZES = [10**n for n in range(6)]  # a code has 2 to 7 digits
NETWORK_SIZES = [2**n for n in range(8, 25)]
ON_SYMBOL = "q.symbol = o.symbol"

MATCH_WORKLOADS = {
    "next": quoted(
        "The first quote at or after each trade",
        'next = "quoted_at"',
        {"": f"ASOF LEFT JOIN q ON {ON_SYMBOL} AND o.traded_at <= q.quoted_at"},
        quote_at("forward"),
    ),
    "nearest": quoted(
        "The quote that is closest to each trade",
        'nearest = "quoted_at"',
        {  # each quote is the closest from just past halfway between it and the one before
            "": "ASOF LEFT JOIN (SELECT *, coalesce(make_timestamp((epoch_us(quoted_at) + epoch_us(lag(quoted_at) "
            "OVER (PARTITION BY symbol ORDER BY quoted_at))) // 2 + 1), TIMESTAMP '1970-01-01') AS since FROM q) q "
            f"ON {ON_SYMBOL} AND o.traded_at >= q.since"
        },
        quote_at("nearest"),
    ),
    "within": quoted(
        "The latest quote, unless it is over a minute old",
        'from = "quoted_at", within = "1min"',
        {"": f"ASOF LEFT JOIN q ON {ON_SYMBOL} AND o.traded_at >= q.quoted_at"},
        quote_at("backward", "1m"),
        "o.*, CASE WHEN o.traded_at <= q.quoted_at + INTERVAL 1 MINUTE THEN q.bid END AS bid",
    ),
    "prefix": Workload(
        "matches",
        "The longest dialling code of each call",
        CAP_MIB,
        sources={"o": Source("calls.csv"), "l": Source("codes.csv", ('prefix = { code = "o.number" }',))},
        columns=["o.*", "l.label"],
        joins=block_joins(
            "left(o.number, 7)::BIGINT",
            "SELECT rpad(code, 7, '0')::BIGINT AS lo, (10 ** (7 - length(code)))::BIGINT AS size, label FROM l",
            CODE_SIZES,
        ),
        polars=block_search(
            pl.col("number").str.head(7).cast(pl.Int64),
            lambda codes: codes.with_columns(
                lo=pl.col("code").str.pad_end(7, "0").cast(pl.Int64),
                size=pl.lit(10, pl.Int64).pow(7 - pl.col("code").str.len_bytes()),
            ),
            CODE_SIZES,
        ),
    ),
    "cidr": Workload(
        "matches",
        "The most specific network of each address",
        CAP_MIB,
        sources={
            "o": Source("hits.csv"),
            "l": Source("routes.csv", ('types.net = "cidr"', 'prefix = { net = "o.ip" }')),
        },
        columns=["o.*", "l.label"],
        joins=block_joins(
            sql_address("o.ip"),
            f"SELECT {sql_address('first')} AS lo, 1::BIGINT << (32 - bits) AS size, label FROM "
            "(SELECT split_part(net, '/', 1) AS first, split_part(net, '/', 2)::INT AS bits, label FROM l)",
            NETWORK_SIZES,
        ),
        polars=block_search(
            address(pl.col("ip")),
            lambda routes: routes.with_columns(
                lo=address(pl.col("net").str.split("/").list[0]),
                size=pl.lit(2, pl.Int64).pow(32 - pl.col("net").str.split("/").list[1].cast(pl.UInt32)),
            ),
            NETWORK_SIZES,
        ),
    ),
    "once": Workload(
        "matches",
        "Each payment settles the first open invoice of its account",
        CAP_MIB,
        sources={
            "o": Source("payments.csv", types={"order_id": "BIGINT"}),
            "i": Source(
                "invoices.csv", ('key = { account = "o.account" }', 'match = "once"'), {"invoice_id": "BIGINT"}
            ),
        },
        columns=["o.*", "i.invoice_id"],
        sql_columns="o.* EXCLUDE (n), i.invoice_id",
        main_sql="SELECT *, row_number() OVER (PARTITION BY account ORDER BY order_id) AS n FROM o",
        joins={
            "": "LEFT JOIN (SELECT *, row_number() OVER (PARTITION BY account ORDER BY invoice_id) AS n FROM i) i "
            "ON i.account = o.account AND i.n = o.n"
        },
        polars=lambda scan: numbered(scan("o")).join(numbered(scan("i")), on=["account", "n"], how="left").drop("n"),
    ),
}
