"""The workloads that write Parquet, on tables that DuckDB wrote with its default settings."""

from dataclasses import replace

import polars as pl

from bench.workload import Scan, Source, Workload

SPILLING_MIB = 512
ROOMY_MIB = 4096
FEATURES = [f"f{n}" for n in range(12)]


def lookup(table: str, column: str, *settings: str) -> Source:
    return Source(f"{table}.parquet", (f'key = {{ {column} = "o.{column}" }}', *settings))


def left_join(about: str, main: Source, other: Source, column: str, kept: list[str]) -> Workload:
    return Workload(
        "parquet",
        about,
        ROOMY_MIB,
        sources={"o": main, "l": other},
        columns=["o.*", *(f"l.{name}" for name in kept)],
        joins={"": f"LEFT JOIN l ON l.{column} = o.{column}"},
        polars=lambda scan: scan("o").join(scan("l").select(column, *kept), on=column, how="left"),
        output_format="parquet",
    )


def star(about: str, form: str, sales: str) -> Workload:
    return Workload(
        "parquet",
        about,
        ROOMY_MIB,
        sources={
            "o": Source(f"{sales}.{form}"),
            "s": replace(lookup("shops", "shop_id"), file=f"shops.{form}"),
            "i": replace(lookup("items", "item_id"), file=f"items.{form}"),
        },
        columns=["o.*", "s.town", "s.floor_area", "i.brand", "i.category", "i.list_price"],
        joins={"": "LEFT JOIN s ON s.shop_id = o.shop_id LEFT JOIN i ON i.item_id = o.item_id"},
        polars=lambda scan: (
            scan("o").join(scan("s"), on="shop_id", how="left").join(scan("i"), on="item_id", how="left")
        ),
        output_format="parquet",
    )


def latest(main: pl.LazyFrame, rows: pl.LazyFrame, at: str, start: str, by: str) -> pl.LazyFrame:
    joined = main.sort(at).join_asof(rows.sort(start), left_on=at, right_on=start, by=by, check_sortedness=False)
    return joined.drop(start)


def tariff_in_force(scan: Scan) -> pl.LazyFrame:
    return latest(scan("o"), scan("t").drop("valid_to"), "sold_at", "valid_from", "member_id")


PARQUET_WORKLOADS = {
    "parquet_star": star("Two small lookups on integer keys", "parquet", "sales"),
    "parquet_versions": Workload(
        "parquet",
        "A spilled history on an integer key",
        SPILLING_MIB,
        sources={
            "o": Source("sales.parquet"),
            "t": lookup(
                "tariffs", "member_id", 'range = { at = "o.sold_at", from = "valid_from", until = "valid_to" }'
            ),
        },
        columns=["o.*", "t.plan", "t.rebate", "t.adviser"],
        joins={
            "range": "LEFT JOIN t ON t.member_id = o.member_id AND o.sold_at >= t.valid_from "
            "AND o.sold_at < coalesce(t.valid_to, 'infinity')",
            "asof": "ASOF LEFT JOIN t ON t.member_id = o.member_id AND o.sold_at >= t.valid_from",
        },
        polars=tariff_in_force,
        output_format="parquet",
    ),
    "parquet_as_of": Workload(
        "parquet",
        "Labels, each with the twelve features that were known at its time",
        ROOMY_MIB,
        sources={
            "o": Source("labels.parquet"),
            "f": lookup("features", "entity", 'range = { at = "o.seen_at", from = "known_at" }'),
        },
        columns=["o.*", *(f"f.{name}" for name in FEATURES)],
        joins={"": "ASOF LEFT JOIN f ON f.entity = o.entity AND o.seen_at >= f.known_at"},
        polars=lambda scan: latest(scan("o"), scan("f"), "seen_at", "known_at", "entity"),
        output_format="parquet",
    ),
    "parquet_wide": left_join(
        "100 columns of five types, and 50 more from the lookup",
        Source("surveys.parquet"),
        lookup("panels", "panel_id"),
        "panel_id",
        [f"p{n}" for n in range(50)],
    ),
    "parquet_nulls": left_join(
        "20 columns that are 95% null",
        Source("signals.parquet"),
        lookup("items", "item_id"),
        "item_id",
        ["brand", "list_price"],
    ),
    "parquet_text": left_join(
        "About 400 bytes of prose a row",
        Source("reviews.parquet"),
        lookup("items", "item_id"),
        "item_id",
        ["brand", "category"],
    ),
    "parquet_fanout": replace(
        left_join(
            "All matches, three on average",
            Source("few_sales.parquet"),
            lookup("offers", "item_id", 'match = "all"'),
            "item_id",
            ["offer_id", "seller", "offer_price"],
        ),
        match_order="l.offer_id",
    ),
    "parquet_zstd": replace(
        star("`parquet_star` on a quarter of the rows, with zstd in and out", "zstd.parquet", "few_sales"),
        settings=('compression = "zstd"',),
        codec="zstd",
    ),
    "csv_to_parquet": left_join(
        "`plain` with its types, written as Parquet",
        Source("plain_main.csv", types={"order_id": "BIGINT", "quantity": "BIGINT", "amount": "DECIMAL(9,2)"}),
        Source("plain_lookup.csv", ('key = { id = "o.id" }',), {"score": "DECIMAL(9,2)"}),
        "id",
        ["label", "score"],
    ),
}
