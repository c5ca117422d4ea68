"""Every workload: tenon's job, and the same work as DuckDB and Polars do it best.

The peers get the easier task: one output file instead of routed rejects, no check for duplicate keys, no sync, and
no row order.
"""

from dataclasses import replace

import polars as pl

from bench.dimensions import DIMENSION_WORKLOADS
from bench.exports import EXPORTS
from bench.matches import MATCH_WORKLOADS
from bench.parquet import PARQUET_WORKLOADS
from bench.workload import Plan, Scan, Source, Workload

SPILLING_MIB = 512  # a fraction of the large lookups
ROOMY_MIB = 4096

ACCOUNT = ["o.*", "a.holder", "a.street", "a.city", "a.iban", "a.segment", "a.credit"]
ON_ACCOUNT = "LEFT JOIN a ON a.account_id = o.account_id"
INNER = 'join = "inner"'
VALIDITY = {"valid_from": "TIMESTAMP", "valid_to": "TIMESTAMP"}
ORDERS = Source("orders.csv")
TIMED_ORDERS = Source("orders.csv", types={"ordered_at": "TIMESTAMP"})

# Each in tenon's language and in SQL.
EXPRESSIONS = {
    "holder": ("upper(a.holder)", "upper(a.holder)"),
    "place": ('lower(a.city) + " / " + a.segment', "concat(lower(a.city), ' / ', a.segment)"),
    "bank": ("substring(a.iban, 4, 10)", "a.iban[5:10]"),
    "street": ('replace(a.street, " Street", " St")', "replace(a.street, ' Street', ' St')"),
    "house": ('split_part(a.street, " ", 1)', "split_part(a.street, ' ', 1)"),
    "store": ('pad_left(o.store_id, 6, "0")', "lpad(o.store_id, 6, '0')"),
    "ordered": ('format(o.ordered_at, "dd/MM/yyyy")', "strftime(o.ordered_at, '%d/%m/%Y')"),
    "due": ("add_days(date(o.ordered_at), 30)", "o.ordered_at::DATE + 30"),
    "week": ("week(o.ordered_at)", "week(o.ordered_at)"),
    "age": ('days_between(date(o.ordered_at), date("2030-01-01"))', "DATE '2030-01-01' - o.ordered_at::DATE"),
}


def key(*columns: str) -> str:
    return "key = { " + ", ".join(f'{column} = "o.{column}"' for column in columns) + " }"


def accounts(*settings: str, stored: bool = False) -> Source:
    return Source("accounts.csv", (key("account_id"), *settings), stored=stored)


def policies(*settings: str, types: dict[str, str] = VALIDITY) -> Source:
    return Source("policies.csv", (key("policy_id"), *settings), types)


def left_join(alias: str, *on: str) -> Plan:
    return lambda scan: scan("o").join(scan(alias), on=on, how="left")


def as_of(main: pl.LazyFrame, lookup: pl.LazyFrame, at: str, start: str, by: str | None) -> pl.LazyFrame:
    return main.sort(at).join_asof(lookup.sort(start), left_on=at, right_on=start, by=by, check_sortedness=False)


def version_at(alias: str, at: str, by: str) -> Plan:
    return lambda scan: as_of(scan("o"), scan(alias).drop("valid_to"), at, "valid_from", by).drop("valid_from")


def few_accounts(scan: Scan) -> pl.LazyFrame:
    orders = scan("o").collect().lazy()
    return orders.join(scan("a").join(orders, on="account_id", how="semi"), on="account_id", how="left")


def ten_lookups(scan: Scan) -> pl.LazyFrame:
    rows = scan("o")
    for n in range(10):
        rows = rows.join(scan(f"l{n}").rename({"id": f"id{n}", "label": f"label{n}"}), on=f"id{n}", how="left")
    return rows


def shape(tables: str, about: str, on: tuple[str, ...] = ("id",)) -> Workload:
    """A left join by key of the tables of one shape."""
    return Workload(
        "shapes",
        about,
        ROOMY_MIB,
        sources={"o": Source(f"{tables}_main.csv"), "l": Source(f"{tables}_lookup.csv", (key(*on),))},
        columns=["o.*", "l.label", "l.score"],
        joins={"": "LEFT JOIN l ON " + " AND ".join(f"l.{column} = o.{column}" for column in on)},
        polars=left_join("l", *on),
    )


def from_form(name: str, form: str, about: str) -> Workload:
    """A workload of the table, with its inputs in another form. Parquet brings its own types."""
    work = WORKLOADS[name]
    sources = {
        alias: replace(source, file=f"{source.table}.{form}", types={} if "parquet" in form else source.types)
        for alias, source in work.sources.items()
    }
    return replace(work, about=about, sources=sources, same_answer_as=name)


def from_export(form: str, about: str) -> Workload:
    """`notes` with its main flow in another form. It is held against `notes`, and has no peers."""
    work = WORKLOADS["notes"]
    sources = work.sources | {"o": Source(f"notes_main.{form}", EXPORTS[form].settings)}
    return replace(work, about=about, sources=sources, joins={}, polars=None, same_answer_as="notes")


WORKLOADS = {
    "star": Workload(
        "core",
        "Three lookups that fit in memory, a computed column, and rejects",
        ROOMY_MIB,
        sources={
            "o": Source("orders.csv", types={"quantity": "INT"}),
            "c": Source("customers.csv", (key("customer_id"), INNER)),
            "p": Source("products.csv", (key("product_id"),), {"price": "DECIMAL(9,2)"}),
            "s": Source("stores.csv", (key("store_id"),)),
        },
        columns=["o.*", "c.name", "c.segment", "p.title", "o.quantity * p.price as total", "s.region"],
        joins={
            "": "LEFT JOIN c ON c.customer_id = o.customer_id LEFT JOIN p ON p.product_id = o.product_id "
            "LEFT JOIN s ON s.store_id = o.store_id"
        },
        rejected="c.customer_id IS NULL",
        polars=lambda scan: (
            scan("o")
            .join(scan("c").drop("city"), on="customer_id", how="left")
            .join(scan("p"), on="product_id", how="left")
            .join(scan("s"), on="store_id", how="left")
            .with_columns(total=pl.col("quantity") * pl.col("price"))
            .drop("price")
        ),
    ),
    "spill": Workload(
        "core",
        "A lookup several times the size of the cap, and rejects",
        SPILLING_MIB,
        sources={"o": ORDERS, "a": accounts(INNER)},
        columns=ACCOUNT,
        joins={"": ON_ACCOUNT},
        rejected="a.account_id IS NULL",
        polars=left_join("a", "account_id"),
    ),
    "history": Workload(
        "core",
        "A dimension with five versions a key, several times the size of the cap",
        SPILLING_MIB,
        sources={
            "o": TIMED_ORDERS,
            "p": policies('range = { at = "o.ordered_at", from = "valid_from", until = "valid_to" }'),
        },
        columns=["o.*", "p.holder", "p.plan", "p.premium"],
        joins={  # DuckDB's ASOF form of this takes about twice as long
            "": "LEFT JOIN p ON p.policy_id = o.policy_id AND o.ordered_at >= p.valid_from "
            "AND o.ordered_at < coalesce(p.valid_to, 'infinity')"
        },
        polars=version_at("p", "ordered_at", "policy_id"),
    ),
    "ranges": Workload(
        "core",
        "Closed intervals with no key",
        ROOMY_MIB,
        sources={
            "o": Source("orders.csv", types={"ip": "BIGINT"}),
            "n": Source(
                "networks.csv",
                ('range = { at = "o.ip", from = "ip_from", through = "ip_to" }',),
                {"ip_from": "BIGINT", "ip_to": "BIGINT"},
            ),
        },
        columns=["o.*", "n.city", "n.asn"],
        sql_columns="o.*, CASE WHEN o.ip <= n.ip_to THEN n.city END AS city, "
        "CASE WHEN o.ip <= n.ip_to THEN n.asn END AS asn",
        joins={"": "ASOF LEFT JOIN n ON o.ip >= n.ip_from"},
        polars=lambda scan: (
            as_of(scan("o"), scan("n"), "ip", "ip_from", None)
            .with_columns(pl.when(pl.col("ip") <= pl.col("ip_to")).then(pl.col("city", "asn")))
            .drop("ip_from", "ip_to")
        ),
    ),
    "fanout": Workload(
        "core",
        "All matches, in lookup order, from a lookup with duplicate keys",
        ROOMY_MIB,
        sources={"o": ORDERS, "t": Source("tags.csv", (key("customer_id"), 'match = "all"'))},
        columns=["o.order_id", "o.customer_id", "t.tag", "t.score"],
        joins={"": "LEFT JOIN t ON t.customer_id = o.customer_id"},
        match_order="t.rowid",
        polars=lambda scan: scan("o").select("order_id", "customer_id").join(scan("t"), on="customer_id", how="left"),
    ),
    "stored": Workload(
        "core",
        "A day's orders against a large lookup that is kept between runs",
        SPILLING_MIB,
        sources={"o": Source("few_orders.csv"), "a": accounts(stored=True)},
        columns=ACCOUNT,
        joins={"": ON_ACCOUNT},
        polars=few_accounts,
    ),
    "tiny": Workload(
        "core",
        "A thousand rows: the cost of starting",
        SPILLING_MIB,
        sources={"o": Source("tiny_orders.csv"), "s": Source("stores.csv", (key("store_id"),))},
        columns=["o.*", "s.region"],
        joins={"": "LEFT JOIN s ON s.store_id = o.store_id"},
        polars=left_join("s", "store_id"),
    ),
    "full": Workload(
        "mapping",
        "A full join",
        SPILLING_MIB,
        sources={"o": ORDERS, "a": accounts('join = "full"')},
        columns=[*ACCOUNT, "a.account_id as account"],
        joins={"": "FULL JOIN a ON a.account_id = o.account_id"},
        match_order="a.rowid",
    ),
    "as_of": Workload(
        "mapping",
        "The latest version by a time, from start times alone",
        SPILLING_MIB,
        sources={
            "o": TIMED_ORDERS,
            "p": policies('range = { at = "o.ordered_at", from = "valid_from" }', types={"valid_from": "TIMESTAMP"}),
        },
        columns=["o.*", "p.holder", "p.plan", "p.premium"],
        joins={
            "asof": "ASOF LEFT JOIN p ON p.policy_id = o.policy_id AND o.ordered_at >= p.valid_from",
            "lead": "LEFT JOIN (SELECT *, lead(valid_from, 1, 'infinity') OVER (PARTITION BY policy_id "
            "ORDER BY valid_from) AS next_from FROM p) p "
            "ON p.policy_id = o.policy_id AND o.ordered_at >= p.valid_from AND o.ordered_at < p.next_from",
        },
        same_answer_as="history",
    ),
    "condition": Workload(
        "mapping",
        "A condition on each of five candidates",
        SPILLING_MIB,
        sources={
            "o": TIMED_ORDERS,
            "p": policies(
                'condition = "o.ordered_at >= p.valid_from && (p.valid_to == null || o.ordered_at < p.valid_to)"'
            ),
        },
        columns=["o.*", "p.holder", "p.plan", "p.premium"],
        joins={
            "": "LEFT JOIN p ON p.policy_id = o.policy_id AND o.ordered_at >= p.valid_from "
            "AND o.ordered_at < coalesce(p.valid_to, 'infinity')"
        },
        same_answer_as="history",
    ),
    "order_by": Workload(
        "mapping",
        "The newest of five rows a key",
        SPILLING_MIB,
        sources={
            "o": ORDERS,
            "p": policies('order_by = ["valid_from desc"]', 'match = "first"', types={"valid_from": "TIMESTAMP"}),
        },
        columns=["o.*", "p.holder", "p.plan", "p.premium"],
        joins={
            "max": "LEFT JOIN (FROM p SEMI JOIN (SELECT policy_id, max(valid_from) AS valid_from FROM p GROUP BY ALL) "
            "USING (policy_id, valid_from)) p ON p.policy_id = o.policy_id",
            "arg_max": "LEFT JOIN (SELECT policy_id, unnest(arg_max({holder: holder, plan: plan, premium: premium}, "
            "valid_from)) FROM p GROUP BY policy_id) p ON p.policy_id = o.policy_id",
            "window": "LEFT JOIN (FROM p QUALIFY row_number() OVER (PARTITION BY policy_id ORDER BY valid_from DESC) "
            "= 1) p ON p.policy_id = o.policy_id",
        },
    ),
    "distinct": Workload(
        "mapping",
        "Distinct joined rows, of which about nine in ten are kept",
        SPILLING_MIB,
        sources={"o": ORDERS, "a": accounts()},
        columns=["o.quantity", "a.holder", "a.city"],
        settings=("distinct = true",),
        joins={"": f"{ON_ACCOUNT} GROUP BY o.quantity, a.holder, a.city"},
        order="min(o.order_id::BIGINT)",
    ),
    "expressions": Workload(
        "mapping",
        "Ten text and date expressions",
        SPILLING_MIB,
        sources={"o": TIMED_ORDERS, "a": accounts()},
        columns=["o.order_id", *(f"{ours} as {name}" for name, (ours, _) in EXPRESSIONS.items())],
        sql_columns="o.order_id, " + ", ".join(f"{sql} AS {name}" for name, (_, sql) in EXPRESSIONS.items()),
        joins={"": ON_ACCOUNT},
    ),
    "plain": shape("plain", "Four columns and a short key, for comparison with the other shapes"),
    "narrow": replace(shape("narrow", "Two columns a table"), columns=["o.*", "l.label"]),
    "wide": replace(shape("wide", "200 columns a table"), columns=["o.*", *(f"l.l{n}" for n in range(199))]),
    "long_keys": shape("long_keys", "Keys of 86 bytes with a long common prefix"),
    "composite": shape("composite", "A key of three columns", on=("id", "branch", "line")),
    "accented": shape("accented", "Keys that are not ASCII"),
    "zipf": shape("zipf", "Keys drawn by Zipf's law"),
    "sorted": replace(shape("sorted", "Both tables sorted by key, and as long as each other"), memory_mib=SPILLING_MIB),
    "misses": Workload(
        "shapes",
        "An inner join in which 99% of the probes miss",
        ROOMY_MIB,
        sources={"o": Source("misses_main.csv"), "l": Source("misses_lookup.csv", (key("id"), INNER))},
        columns=["o.*", "l.label", "l.score"],
        joins={"": "JOIN l ON l.id = o.id"},
        polars=lambda scan: scan("o").join(scan("l"), on="id"),
    ),
    "ten_lookups": Workload(
        "shapes",
        "Ten lookups",
        ROOMY_MIB,
        sources={"o": Source("ten_main.csv")}
        | {f"l{n}": Source("ten_lookup.csv", (f'key = {{ id = "o.id{n}" }}',)) for n in range(10)},
        columns=["o.*", *(f"l{n}.label as label{n}" for n in range(10))],
        joins={"": " ".join(f"LEFT JOIN l{n} ON l{n}.id = o.id{n}" for n in range(10))},
        polars=ten_lookups,
    ),
    "long_history": Workload(
        "shapes",
        "A thousand versions a key",
        ROOMY_MIB,
        sources={
            "o": Source("long_history_main.csv", types={"seen": "TIMESTAMP"}),
            "l": Source(
                "long_history_lookup.csv",
                (key("id"), 'range = { at = "o.seen", from = "valid_from", until = "valid_to" }'),
                VALIDITY,
            ),
        },
        columns=["o.*", "l.label", "l.score"],
        joins={"": "ASOF LEFT JOIN l ON l.id = o.id AND o.seen >= l.valid_from"},
        polars=version_at("l", "seen", "id"),
    ),
    "overlaps": Workload(
        "shapes",
        "The lowest price in force, among intervals that overlap up to 32 deep",
        ROOMY_MIB,
        sources={
            "o": Source("overlaps_main.csv", types={"day": "INT"}),
            "l": Source(
                "overlaps_lookup.csv",
                (
                    key("id"),
                    'range = { at = "o.day", from = "first_day", through = "last_day" }',
                    'order_by = ["price"]',
                    'match = "first"',
                    INNER,
                ),
                {"first_day": "INT", "last_day": "INT", "price": "INT"},
            ),
        },
        columns=["o.order_id", "l.price"],
        sql_columns="o.order_id, min(l.price) AS price",
        joins={"": "JOIN l ON l.id = o.id AND o.day BETWEEN l.first_day AND l.last_day GROUP BY o.order_id"},
        polars=lambda scan: (
            scan("o")
            .join(scan("l"), on="id")
            .filter(pl.col("day").is_between("first_day", "last_day"))
            .group_by("order_id")
            .agg(pl.col("price").min())
        ),
    ),
    "small_main": Workload(
        "shapes",
        "A day's orders against a huge file",
        SPILLING_MIB,
        sources={"o": Source("few_orders.csv"), "a": accounts()},
        columns=ACCOUNT,
        joins={"": ON_ACCOUNT},
        polars=few_accounts,
        same_answer_as="stored",
    ),
}

WORKLOADS |= (
    {
        "quoted": from_form("plain", "quoted.csv", "`plain` with every field quoted"),
        "gzip": from_form("plain", "csv.gz", "`plain` from gzip files"),
        "zstd": from_form("plain", "csv.zst", "`plain` from zstd files"),
        "parquet_input": from_form("plain", "typed.parquet", "`plain` from Parquet files"),
    }
    | {
        f"parquet_{name}": replace(
            from_form(name, "typed.parquet", f"`{name}` from Parquet to Parquet"),
            group="parquet",
            output_format="parquet",
            same_answer_as="",
        )
        for name in ("spill", "history")
    }
    | PARQUET_WORKLOADS
)

WORKLOADS["notes"] = shape("notes", "`plain` with a column of free text")
WORKLOADS |= {
    "spark_csv": from_export("spark.csv", "`notes` from CSV with backslashes, as Spark writes it"),
    "escaped": from_export("escaped.tsv", "`notes` from PostgreSQL's text"),
    "fixed": from_export("fixed.txt", "`notes` from fixed widths"),
}

WORKLOADS |= {
    "many_ranges": replace(
        WORKLOADS["ranges"],
        group="shapes",
        about="`ranges`, with as many intervals as rows and a cap that they do not fit",
        memory_mib=256,
        sources={
            "o": Source("many_ranges_main.csv", types={"ip": "BIGINT"}),
            "n": replace(WORKLOADS["ranges"].sources["n"], file="many_ranges_lookup.csv"),
        },
    ),
    "jsonl": replace(from_form("plain", "jsonl", "`plain` from JSON Lines"), group="formats"),
    "jsonl_out": replace(
        from_form("plain", "jsonl", "`plain` from JSON Lines to JSON Lines"),
        group="formats",
        output_format="jsonl",
        same_answer_as="",
    ),
    "workbook": replace(
        shape("sheet", "A sheet of a million rows, beside calamine, which only reads it"),
        group="formats",
        sources={"o": Source("sheet_main.xlsx"), "l": Source("sheet_lookup.csv", (key("id"),))},
    ),
    "join": replace(
        WORKLOADS["plain"],
        group="commands",
        about="`plain` through `tenon join`",
        command="join plain_main.csv plain_lookup.csv --key id -o out/joined.csv",
        same_answer_as="plain",
    ),
} | DIMENSION_WORKLOADS

WORKLOADS |= MATCH_WORKLOADS

GROUPS = list(dict.fromkeys(work.group for work in WORKLOADS.values()))
