"""Usage: python -m bench.polars_peer WORKLOAD DATA. Runs a workload on Polars' streaming engine."""

import sys
from pathlib import Path

import polars as pl

from bench.workloads import WORKLOADS

TYPES = {"INT": pl.Int32(), "BIGINT": pl.Int64(), "DECIMAL(9,2)": pl.Decimal(9, 2), "TIMESTAMP": pl.Datetime("us")}


def run(name: str, data: str) -> None:
    work = WORKLOADS[name]

    def scan(alias: str) -> pl.LazyFrame:
        source = work.sources[alias]
        if source.stored:
            return pl.scan_parquet(f"{data}/{source.table}.parquet")
        if source.is_parquet:
            return pl.scan_parquet(f"{data}/{source.file}")
        if source.file.endswith(".jsonl"):
            schema = {name: TYPES.get(kind, pl.String()) for name, kind in source.json_types(Path(data)).items()}
            return pl.scan_ndjson(f"{data}/{source.file}", schema=schema)
        types = {column: TYPES[kind] for column, kind in source.types.items()}
        return pl.scan_csv(f"{data}/{source.file}", infer_schema=False, schema_overrides=types)

    assert work.polars
    rows, path = work.polars(scan), f"{data}/out/joined.{work.output_format}"
    if work.output_format == "parquet" or work.keeps:
        rows.sink_parquet(path, compression=work.codec, maintain_order=False, engine="streaming")
    elif work.output_format == "jsonl":
        rows.sink_ndjson(path, maintain_order=False, engine="streaming")
    else:
        rows.sink_csv(path, maintain_order=False, engine="streaming")


if __name__ == "__main__":
    run(*sys.argv[1:])
