"""The wheel, installed in an environment of its own."""

import os
import subprocess
import sys
from pathlib import Path

import pandas as pd
from support import InFolder

ROOT = Path(__file__).parents[2]

ALONE = """
import tenon
open("in.csv", "w").write("k,at\\n1,2027-01-02 03:04:05\\n")
source = {"path": "in.csv", "types": {"at": "instant"}, "zone": "Asia/Tokyo"}
tenon.run({"main": source, "output": [{"name": "out", "path": "out.parquet"}]})
assert len(tenon.join("in.csv", "out.parquet", key="k").outputs["joined"]) == 1
assert len(tenon.join("in.jsonl", "in.xlsx", key="k", join="inner").outputs["joined"]) == 1
print(*{line.split()[-1] for line in open("/proc/self/maps") if "tnn" in line or "libtenon" in line}, sep="\\n")
"""

BESIDE = """
import sys
sys.path.append(sys.argv[1])
def use_tenon():
    import tenon
    tenon.join("in.csv", "out.parquet", key="k")
def use_others():
    import duckdb, pandas, polars, pyarrow.parquet
    assert pyarrow.parquet.read_table("out.parquet").num_rows == 1
for step in sys.argv[2:]:
    globals()[step]()

import duckdb, pandas, polars, pyarrow, tenon
rows = {"k": [1, 2], "s": ["a", "b"]}
def copy(frame):
    tenon.run({"main": {"data": frame}, "output": [{"name": "out", "path": "copy.parquet"}]})
    return tenon.run({"main": {"path": "copy.parquet"}, "output": [{"name": "out"}]})
assert pyarrow.table(copy(pyarrow.table(rows))).to_pydict() == rows
assert polars.DataFrame(copy(polars.DataFrame(rows))).to_dict(as_series=False) == rows
assert pandas.DataFrame.from_arrow(copy(pandas.DataFrame(rows))).to_dict("list") == rows
assert duckdb.from_arrow(copy(duckdb.sql("VALUES (1, 'a'), (2, 'b')"))).fetchall() == [(1, "a"), (2, "b")]
"""


class Wheel(InFolder):
    def run_clean(self, *command: object) -> str:
        return subprocess.check_output([str(word) for word in command], cwd=self.folder, env={}, text=True)

    def test_it_needs_nothing_else_and_disturbs_nothing_else(self) -> None:
        backend = ROOT / "bindings/python/wheel/backend.py"
        wheel = subprocess.check_output(
            [sys.executable, "-B", backend, os.environ["TENON_BUILD"], self.folder], text=True
        )
        python = self.folder / "env/bin/python"
        self.run_clean(sys.executable, "-m", "venv", "--without-pip", "env")
        self.run_clean(sys.executable, "-m", "pip", "--python", python, "install", "--no-index", wheel.strip())

        (self.folder / "in.jsonl").write_text('{"k": 1}\n')
        pd.DataFrame({"k": [1]}).to_excel(self.folder / "in.xlsx", index=False)
        loaded = self.run_clean(python, "-c", ALONE).split()
        self.assertIn("tnnstdc++.so.6", [Path(library).name for library in loaded])
        self.assertEqual([library for library in loaded if not library.startswith(str(self.folder))], [])
        joined = self.run_clean(
            "env/bin/tenon", "join", "out.parquet", "in.csv", "-k", "k", "--select", "main.at", "-q"
        )
        self.assertEqual(joined, "at\n2027-01-01T18:04:05Z\n")

        others = next(path for path in sys.path if path.endswith("site-packages"))
        self.run_clean(python, "-c", BESIDE, others, "use_tenon", "use_others")
        self.run_clean(python, "-c", BESIDE, others, "use_others", "use_tenon")
