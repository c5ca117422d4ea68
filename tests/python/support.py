"""What the tests of the Python package share."""

import tempfile
import unittest
from pathlib import Path
from typing import Any

import pyarrow as pa

import tenon


def table_of(rows: object) -> pa.Table:
    table = pa.table(rows)
    table.validate(full=True)
    return table


def share(source: dict[str, Any], **output: object) -> tenon.Result:
    return tenon.run({"main": source, "output": [{"name": "out", **output}]})


def copy(source: dict[str, Any], **output: object) -> tenon.Result:
    """With a `where`, the output cannot share the source's buffers, so every value goes through the engine."""
    return share(source, where="true", **output)


class InFolder(unittest.TestCase):
    def setUp(self) -> None:
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def assert_same(self, got: pa.Table, wanted: pa.Table) -> None:
        self.assertEqual(got.column_names, wanted.column_names)
        for name in wanted.column_names:
            self.assertEqual(got[name].type, wanted[name].type, name)
            self.assertTrue(repr(got[name].to_pylist()) == repr(wanted[name].to_pylist()), name)  # NaN is NaN
