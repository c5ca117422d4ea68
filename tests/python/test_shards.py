"""Shards of Parquet, held to what pyarrow reads."""

import json
import os
import subprocess
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq
from support import InFolder

JOB = """
[main]
path = "in"
where = "{where}"
[[lookup]]
name = "l"
path = "lookup.parquet"
key = {{ k = "main.k" }}
plan = "{plan}"
[[output]]
name = "typed"
path = "out/typed.parquet"
columns = ["_file", "_line", "_row", "main.*", "l.v"]
[[output]]
name = "text"
path = "out/text.csv"
"""


class Shards(InFolder):
    def tenon(self, *words: str) -> bytes:
        return subprocess.check_output([Path(os.environ["TENON_BUILD"], "tenon"), *words, "-q"], cwd=self.folder)

    def test_the_parts_add_up_to_a_single_run(self) -> None:
        (self.folder / "in").mkdir()
        for name, rows, group in [("a", 90_000, 40_000), ("b", 0, 1), ("c", 1000, 300), ("d", 70_000, 70_000)]:
            table = pa.table(
                {"n": range(rows), "k": [n % 7 for n in range(rows)]}, pa.schema(dict.fromkeys("nk", "int64"))
            )
            pq.write_table(table, self.folder / f"in/{name}.parquet", row_group_size=group)
        pq.write_table(pa.table({"k": [1, 2], "v": [["one"], []]}), self.folder / "lookup.parquet")
        out = self.folder / "out"
        for count, plan, where in [(2, "memory", ""), (3, "partitioned", "n >= 50000"), (9, "direct", "")]:
            (self.folder / "job.toml").write_text(JOB.format(plan=plan, where=where).replace('where = ""', ""))
            self.tenon("run", "job.toml")
            split = self.tenon("split", "job.toml", f"--shards={count}")
            (self.folder / "split.json").write_bytes(split)
            for number in range(1, count + 1):
                self.tenon("run", "job.toml", f"--shard={number}/{count}", *["--split=split.json"] * (number % 2))
            parts = {name: [self.folder / part for part in some] for name, some in json.loads(split)["parts"].items()}
            tables = [pq.read_table(part) for part in parts["typed"]]
            self.assertTrue(pa.concat_tables(tables).equals(pq.read_table(out / "typed.parquet")), count)
            self.assertTrue(b"".join(map(Path.read_bytes, parts["text"])) == (out / "text.csv").read_bytes(), count)
            if count == 2:
                self.assertEqual([table.num_rows for table in tables], [90_000, 71_000])
