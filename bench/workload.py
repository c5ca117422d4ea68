"""What an entry in the table of workloads says, and the tenon job that it stands for."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

import polars as pl

Scan = Callable[[str], pl.LazyFrame]  # gives the source that has this alias
Plan = Callable[[Scan], pl.LazyFrame]

TENON_TYPES = {"INT": "int", "BIGINT": "int", "DECIMAL(9,2)": "decimal(9,2)", "TIMESTAMP": "timestamp"}


@dataclass(frozen=True)
class Source:
    file: str
    settings: tuple[str, ...] = ()  # lines of the job
    types: dict[str, str] = field(default_factory=dict)  # as DuckDB spells them; every other CSV column is text
    stored: bool = False  # tenon keeps it in a store, DuckDB in a database file, and Polars as Parquet

    @property
    def table(self) -> str:
        return self.file.split(".")[0]

    @property
    def is_parquet(self) -> bool:
        return self.file.endswith(".parquet")

    def json_types(self, data: Path) -> dict[str, str]:
        """The type of each field of JSON Lines, as DuckDB spells it, so that no peer has to infer them."""
        with (data / self.file).open() as file:
            first = json.loads(file.readline())
        return {name: "BIGINT" if isinstance(value, int) else "VARCHAR" for name, value in first.items()}


@dataclass(frozen=True)
class Workload:
    group: str
    about: str
    memory_mib: int
    sources: dict[str, Source]  # by alias; the first is the main flow, "o"
    columns: list[str]
    joins: dict[str, str]  # the SQL after `FROM o`, in each form that may be DuckDB's fastest, by the form's name
    polars: Plan | None = None
    sql_columns: str = ""  # where `columns` are not SQL too
    main_sql: str = ""  # a query that stands for `o` in those joins, where they need more than its rows
    settings: tuple[str, ...] = ()  # more lines for the output
    rejected: str = ""  # in SQL, the rows that tenon routes to a second output
    order: str = "o.order_id::BIGINT"  # in SQL, the main flow's order
    match_order: str = ""  # and the order of the rows that tie in it
    same_answer_as: str = ""  # a workload whose reference answer this one shares
    output_format: str = "csv"
    codec: Literal["snappy", "zstd"] = "snappy"  # of Parquet. Snappy is DuckDB's default, and quicker than Polars' own.
    command: str = ""  # tenon's arguments, in the folder of the tables, where it does not run the job
    setup: str = ""  # more of them, run untimed before each run. The peers have no such start, and are left out.
    keeps: bool = False  # the command builds the store out/kept, and each peer loads the table into its own format

    def job(self) -> str:
        """The job, for a file beside the tables. It writes to the folder `out` there."""
        lines = [f"# {self.about}"]
        for alias, source in self.sources.items():
            if self.keeps and alias != "o":
                continue
            origin = 'store = "out/kept"' if self.keeps else f'path = "{source.file}"'
            lines += ["", "[main]" if alias == "o" else "[[lookup]]", f'name = "{alias}"', origin]
            if source.stored:
                lines.append(f'store = "{source.table}.tenon"')
            lines += [f'types.{column} = "{TENON_TYPES[kind]}"' for column, kind in source.types.items()]
            lines += source.settings

        def add_output(name: str, columns: list[str], *settings: str) -> None:
            lines.extend(["", "[[output]]", f'name = "{name}"', f'path = "out/{name}.{self.output_format}"'])
            lines.extend([f"columns = {json.dumps(columns)}", *settings])

        add_output("joined", self.columns, *self.settings)
        if self.rejected:
            add_output("rejects", ["o.*"], 'catch = "unmatched"')
        return "\n".join(lines) + "\n"
