"""Checks tenon's outputs, byte for byte, against those that DuckDB writes when it is told the order."""

import hashlib
import json
import tempfile
from pathlib import Path

from bench import sql
from bench.workloads import WORKLOADS

Digests = dict[str, str]  # by file name


def digests(folder: Path, extension: str = "csv") -> Digests:
    found = {}
    for path in sorted(folder.glob(f"*.{extension}")):
        with path.open("rb") as file:
            found[path.name] = hashlib.file_digest(file, "sha1").hexdigest()
    return found


def reference(name: str, data: Path) -> Digests:
    """Computed once for a folder of tables."""
    name = WORKLOADS[name].same_answer_as or name
    cache = data / f"{name}.answer.json"
    if not cache.exists():
        print(f"Computing the reference answer of {name}", flush=True)
        with tempfile.TemporaryDirectory(dir=data) as folder:
            sql.write_reference(WORKLOADS[name], data, Path(folder))
            cache.write_text(json.dumps(digests(Path(folder)) | digests(Path(folder), "jsonl")))
    return dict(json.loads(cache.read_text()))


def is_right(name: str, data: Path) -> bool:
    """Whether the folder `out` holds the workload's answer."""
    out = data / "out"
    if WORKLOADS[name].output_format != "parquet":
        return digests(out, WORKLOADS[name].output_format) == reference(name, data)

    # Parquet is right if DuckDB reads the answer from it. The same bytes need not be read again.
    written, proven = json.dumps(digests(out, "parquet")), data / f"{name}.proven.json"
    if proven.exists() and proven.read_text() == written:
        return True
    with tempfile.TemporaryDirectory(dir=data) as folder:
        for path in out.glob("*.parquet"):
            sql.execute(sql.write_digest(f"FROM {sql.literal(path)}", Path(folder, f"{path.stem}.csv")))
        if digests(Path(folder)) != reference(name, data):
            return False
    proven.write_text(written)
    return True
