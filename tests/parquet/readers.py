"""Has tenon copy a table, and checks what one reader finds in the copy. readers_test.cpp runs it in an empty folder."""

import subprocess
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

ROWS = 150_000  # enough for two row groups, with several pages to a column


def make_table() -> pa.Table:
    random = np.random.default_rng(1)
    nulls = random.random(ROWS) < 0.1

    def numbers(bits: int) -> pa.Array:
        return pa.array(random.integers(-(2 ** (bits - 1)), 2 ** (bits - 1), ROWS), mask=nulls)

    def texts(distinct: int) -> pa.Array:
        return pa.array([f"Köln {n}" if n else "" for n in random.integers(0, distinct, ROWS)], mask=nulls)

    return pa.table(
        {
            "serial": np.arange(ROWS),
            "i30": numbers(30).cast(pa.int32()),
            "i40": numbers(40),
            "i55": numbers(55),
            **{f"codes{bits}": numbers(bits) for bits in (1, 3, 8, 13)},
            "real": numbers(40).cast(pa.float64()),
            "flag": pa.array(random.random(ROWS) < 0.5, mask=nulls),
            "price": numbers(20).cast(pa.decimal128(21, 2)),
            "day": numbers(16).cast(pa.int32()).cast(pa.date32()),
            "local": numbers(50).cast(pa.timestamp("us")),
            "coarse": numbers(40).cast(pa.timestamp("ms")),
            "instant": numbers(50).cast(pa.timestamp("us", "UTC")),
            "clock": pa.array(random.integers(0, 86_400_000_000, ROWS), pa.time64("us")),
            "key": texts(10**9),
            "tag": texts(300),
            "category": texts(90).dictionary_encode().cast(pa.dictionary(pa.int8(), pa.string())),
            "rare_category": texts(10**9).dictionary_encode(),
            "nothing": pa.nulls(ROWS, pa.string()),
            "late_keys": pa.array([f"k{n if n > 70_000 else n % 50}" for n in range(ROWS)]),  # outgrows its dictionary
            "constant": np.full(ROWS, 7),
            "numbers": pa.array([None if n % 7 == 0 else list(range(n % 4)) for n in range(ROWS)]),
        }
    )


def read(reader: str, path: str) -> pa.Table:
    if reader == "Polars":
        import polars

        return polars.read_parquet(path).to_arrow()
    if reader == "DuckDB":
        import duckdb

        return duckdb.read_parquet(path).to_arrow_table()
    if reader == "fastparquet":
        import fastparquet

        table = pa.Table.from_pandas(fastparquet.ParquetFile(path).to_pandas())
        # pandas has no time of day, so it holds the time since midnight.
        clock = table["clock"].cast(pa.duration("us")).cast(pa.int64())
        return table.drop_columns("clock").append_column("clock", clock)
    return pq.read_table(path)


def check_partitions(reader: str) -> None:
    keys = [None, "", "NULL", "null", "DE", "de", "A/B", "../up", "é a+b", "100%", "%41", "a=b", 'x"\n*?[']
    pq.write_table(pa.table({"id": range(len(keys)), "the key": keys}), "keys.parquet")
    Path("job.toml").write_text(
        "[main]\npath = 'keys.parquet'\n[[output]]\nname = 'o'\npath = 't.parquet'\npartition_by = 'the key'\n"
    )
    subprocess.run(["tenon", "run", "job.toml", "--quiet"], check=True)
    if reader == "pyarrow":  # read_table cannot join a null partition to others
        import pyarrow.dataset

        found = pyarrow.dataset.dataset("t.parquet", partitioning="hive").to_table()
    elif reader == "DuckDB":
        import duckdb

        found = duckdb.sql("FROM 't.parquet/*/*.parquet'").to_arrow_table()
    else:
        found = read(reader, "t.parquet")
    assert found.sort_by("id")["the key"].to_pylist() == keys, found


def main() -> None:
    table = make_table()
    # Pages in the output's own codec are copied as they are.
    pq.write_table(table, "a.parquet", compression=sys.argv[2], row_group_size=ROWS * 2 // 3)
    output = f"name = 'o'\npath = 'b.parquet'\ncompression = '{sys.argv[3]}'"
    Path("job.toml").write_text(f"[main]\nname = 'm'\npath = 'a.parquet'\n[[output]]\n{output}\n")
    subprocess.run(["tenon", "run", "job.toml", "--quiet"], check=True)
    assert pq.read_metadata("b.parquet").num_row_groups > 1
    found = read(sys.argv[1], "b.parquet")
    wrong = []
    for field in table.schema:
        kind = field.type.value_type if pa.types.is_dictionary(field.type) else field.type
        if not found[field.name].cast(kind).equals(table[field.name].cast(kind)):
            wrong.append(field.name)
    assert not wrong, f"{sys.argv[1]} finds other values in {wrong}"
    if sys.argv[1] != "fastparquet":  # which undoes no escapes
        check_partitions(sys.argv[1])


if __name__ == "__main__":
    main()
