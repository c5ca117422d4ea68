"""A workload as commands for DuckDB's shell: to be timed, and to give the reference answer."""

import subprocess
import sys
from pathlib import Path

from bench.workload import Source, Workload

DUCKDB = str(Path(sys.executable).with_name("duckdb"))


def literal(path: Path) -> str:
    return "'" + str(path).replace("'", "''") + "'"


def execute(sql: str, database: Path | str = ":memory:") -> None:
    subprocess.run([DUCKDB, database, "-c", sql], check=True, stdout=subprocess.DEVNULL)


def scan(source: Source, data: Path) -> str:
    """Spells the schema out. A large file is still sampled: with no row estimate DuckDB plans badly."""
    path = data / source.file
    if source.is_parquet:
        return f"FROM read_parquet({literal(path)})"
    if source.file.endswith(".jsonl"):
        return f"FROM read_json({literal(path)}, format='newline_delimited', columns={source.json_types(data)})"
    plain = data / f"{source.table}.csv"
    if source.file.endswith(".xlsx"):  # only for the reference answer
        path = plain
    with plain.open() as file:
        columns = dict.fromkeys(file.readline().strip().split(","), "VARCHAR") | source.types
    sample = "sample_size=2048" if plain.stat().st_size > 2**20 else "auto_detect=false"
    dialect = "header=true, delim=',', quote='\"', escape='\"', comment='', skip=0"
    return f"FROM read_csv({literal(path)}, {dialect}, {sample}, columns={columns})"


def keep(source: Source, data: Path) -> Path:
    """Gives the database file of a stored lookup. The first call writes it, and the Parquet file for Polars."""
    database = data / f"{source.table}.duckdb"
    if not database.exists():
        part = database.with_suffix(".part")
        copy = f"COPY t TO {literal(database.with_suffix('.parquet'))}"
        execute(f"CREATE OR REPLACE TABLE t AS {scan(source, data)}; {copy}", part)
        part.rename(database)
    return database


def select_list(work: Workload) -> str:
    return work.sql_columns or ", ".join(work.columns)


def main_table(work: Workload) -> str:
    return f"({work.main_sql}) o" if work.main_sql else "o"


def timed_command(work: Workload, joins: str, data: Path, cap_mib: int | None) -> list[str]:
    sql = f"SET memory_limit='{cap_mib}MiB';" if cap_mib else ""
    sql += f"SET temp_directory={literal(data / 'out/spill')}; SET preserve_insertion_order=false;"
    for alias, source in work.sources.items():
        if source.stored:
            sql += f"ATTACH {literal(keep(source, data))} AS kept (READ_ONLY);"
        sql += f"CREATE VIEW {alias} AS {'FROM kept.t' if source.stored else scan(source, data)};"
    if work.keeps:
        return [DUCKDB, str(data / "out/kept.duckdb"), "-c", f"{sql}CREATE TABLE t AS FROM o"]
    output = data / f"out/joined.{work.output_format}"
    options = f"(COMPRESSION {work.codec})" if work.output_format == "parquet" else ""
    query = f"SELECT {select_list(work)} FROM {main_table(work)} {joins}"
    return [DUCKDB, "-c", f"{sql}COPY ({query}) TO {literal(output)} {options}"]


def digest(query: str) -> str:
    """Selects a number that depends on every value of a query's rows, on their types, and on their order."""
    numbered = f"SELECT row_number() OVER () AS n, t FROM ({query}) t"
    return f"SELECT count(*), sum(hash(n, t)), any_value(typeof(t)) FROM ({numbered})"


def write_digest(query: str, path: Path) -> str:
    return f"COPY ({digest(query)}) TO {literal(path)};"


def write_reference(work: Workload, data: Path, out: Path) -> None:
    """Writes the text that tenon must write, or the digests of its Parquet, with all the memory that DuckDB wants."""
    sql = f"SET temp_directory={literal(out / 'spill')};"
    for alias, source in work.sources.items():
        # Loading a table pays only if it is read twice, or for the order of its file.
        kind = "TABLE" if work.rejected or work.match_order == f"{alias}.rowid" else "VIEW"
        sql += f"CREATE {kind} {alias} AS {scan(source, data)};"
    outputs = {"joined": (select_list(work), f"WHERE NOT ({work.rejected})" if work.rejected else "")}
    if work.rejected:
        outputs["rejects"] = ("o.*", f"WHERE {work.rejected}")
    joins = next(iter(work.joins.values()))
    order = ", ".join(filter(None, [work.order, work.match_order]))
    extension = "jsonl" if work.output_format == "jsonl" else "csv"
    for name, (columns, where) in outputs.items():
        query = f"SELECT {columns} FROM {main_table(work)} {joins} {where} ORDER BY {order}"
        path = out / f"{name}.{extension}"
        sql += write_digest(query, path) if work.output_format == "parquet" else f"COPY ({query}) TO {literal(path)};"
    execute(sql)
