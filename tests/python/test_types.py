"""Every Arrow type keeps its values and its type, on every way through the engine."""

import datetime as dt
import random
import uuid
from decimal import Decimal

import duckdb
import pandas as pd
import polars as pl
import polars.testing
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq
from support import InFolder, copy, share, table_of

import tenon

TEXTS = ["", "a", 'say "b", then\nc', "twelve bytes", "thirteen byte", "ü" * 40]
BYTES = [b"", b"\x00\xff", b"\\x41", b"long enough to lie outside a view"]
MOMENTS = [dt.datetime(1969, 12, 31, 23, 59, 59), dt.datetime(2027, 3, 28, 1, 30)]
DAYS = [dt.date(1, 1, 1), dt.date(1969, 12, 31), dt.date(9999, 12, 31)]
POINT = pa.struct([("x", pa.float32()), ("tags", pa.list_(pa.string()))])

IN_PARQUET = {
    "null": (pa.null(), []),
    "bool": (pa.bool_(), [True, False]),
    **{f"int{n}": (getattr(pa, f"int{n}")(), [-(2 ** (n - 1)), 0, 2 ** (n - 1) - 1]) for n in (8, 16, 32, 64)},
    **{f"uint{n}": (getattr(pa, f"uint{n}")(), [0, 2**n - 1]) for n in (8, 16, 32, 64)},
    **{f"float{n}": (getattr(pa, f"float{n}")(), [0.1, -0.0, float("inf"), float("nan")]) for n in (16, 32, 64)},
    "decimal32": (pa.decimal32(9, 2), [Decimal("-9999999.99"), Decimal("0.10")]),
    "decimal64": (pa.decimal64(18, 0), [Decimal(10**18 - 1)]),
    "money": (pa.decimal128(9, 2), [Decimal("-0.01"), Decimal("12.50")]),
    "decimal128": (pa.decimal128(38, 10), [Decimal("-" + "9" * 28 + "." + "9" * 10), Decimal(1)]),
    **{name: (getattr(pa, name)(), TEXTS) for name in ("string", "large_string", "string_view")},
    **{name: (getattr(pa, name)(), BYTES) for name in ("binary", "large_binary", "binary_view")},
    "fixed": (pa.binary(3), [b"abc", b"\0\0\0"]),
    "uuid": (pa.uuid(), [uuid.UUID(int=7).bytes, uuid.UUID(int=2**128 - 1).bytes]),
    "date32": (pa.date32(), DAYS),
    "time_ms": (pa.time32("ms"), [dt.time(0), dt.time(23, 59, 59, 1000)]),
    "time_ns": (pa.time64("ns"), [dt.time(0), dt.time(23, 59, 59, 999999)]),
    "stamp_ns": (pa.timestamp("ns"), MOMENTS),
    "zoned": (pa.timestamp("us", "Europe/Paris"), MOMENTS),
    "duration": (pa.duration("ms"), [dt.timedelta(days=-3), dt.timedelta(milliseconds=1)]),
    "coded": (pa.dictionary(pa.int32(), pa.string()), TEXTS),
    "list": (pa.list_(pa.int16()), [[], [1, None, 3]]),
    "large_list": (pa.large_list(pa.large_string()), [[], TEXTS, [None]]),
    "struct": (POINT, [{"x": 0.1, "tags": TEXTS}, {"x": None, "tags": None}]),
    "points": (pa.list_(POINT), [[None, {"x": float("nan"), "tags": []}]]),
    "map": (pa.map_(pa.int32(), pa.list_(pa.date32())), [[], [(2, DAYS), (1, None)]]),
    "by_list": (pa.map_(pa.list_(pa.int8()), pa.bool_()), [[([1, 2], True)]]),
}
ONLY_ARROW = {
    "date64": (pa.date64(), DAYS),
    "time_s": (pa.time32("s"), [dt.time(1, 2, 3)]),
    "stamp_s": (pa.timestamp("s", "+05:30"), MOMENTS),
    "interval": (pa.month_day_nano_interval(), [(1, -2, 3)]),
    "small_codes": (pa.dictionary(pa.int8(), pa.int64(), ordered=True), [30, 10, 20]),
    "vector": (pa.list_(pa.float64(), 2), [[1.5, None], [0.1, -2e300]]),
    "list_view": (pa.list_view(pa.bool_()), [[], [True, None]]),
    "coded_list": (pa.list_(pa.dictionary(pa.int8(), pa.string())), [["b", None, "a"], []]),
}


def make_table(columns: dict[str, tuple[pa.DataType, list[object]]], rows: int) -> pa.Table:
    """Its batches are slices that start within a byte of their bitmaps, and one is empty."""
    chance = random.Random(1)
    arrays = {name: pa.array(chance.choices([*some, None], k=rows + 3), kind) for name, (kind, some) in columns.items()}
    whole = pa.record_batch({"id": range(-3, rows), **arrays})
    return pa.Table.from_batches([whole.slice(3, 5), whole.slice(8, 0), whole.slice(8)])


class Types(InFolder):
    def test_the_main_flow_is_copied(self) -> None:
        table = make_table(IN_PARQUET | ONLY_ARROW, 3000)
        self.assert_same(table_of(copy({"data": table})), table)
        self.assert_same(table_of(share({"data": table})), table)

    def test_a_left_join_shares_the_buffers_of_the_main_frame(self) -> None:
        table = make_table(IN_PARQUET | ONLY_ARROW, 3000)
        lookup = pa.table({"id": [2999, 1], "more": ["last", "second"]})
        for plan in ("memory", "partitioned", "direct"):
            got = table_of(tenon.join(table, lookup, key="id", plan=plan, type={"int8": "text"}))
            self.assert_same(got.drop_columns(["more", "int8"]), table.drop_columns(["int8"]))
            self.assertEqual(got["more"].to_pylist(), [None, "second", *[None] * 2997, "last"])
            self.assertEqual(got["int8"], table["int8"].cast(pa.string()))
            self.assertEqual(
                got["string"].chunks[-1].buffers()[2].address, table["string"].chunk(0).buffers()[2].address
            )

    def test_a_lookup_is_copied_under_every_plan(self) -> None:
        table = make_table(IN_PARQUET | ONLY_ARROW, 300)
        rows = table.to_pylist()
        ids = [7, 500, 299, 0, 7, None, *range(100, 200)]
        wanted = [rows[id] if id in range(300) else dict.fromkeys(rows[0]) | {"id": id} for id in ids]
        for settings in [
            *({"plan": plan} for plan in ("memory", "partitioned", "direct")),
            {"store": self.folder / "s"},
        ]:
            with self.subTest(settings):
                lookup = {"name": "l", "data": table, "key": {"id": "main.id"}, **settings}
                job = {"main": {"data": pa.table({"id": ids})}, "lookup": [lookup], "output": [{"name": "out"}]}
                got = table_of(tenon.run(job))
                self.assertEqual(got.schema, table.schema)
                self.assertTrue(repr(got.to_pylist()) == repr(wanted))
        kept = table_of(tenon.join(pa.table({"id": ids}), tenon.Snapshot(self.folder / "s"), key="id"))
        self.assert_same(kept, got)

    def test_from_a_frame_to_parquet_and_back(self) -> None:
        table, file = make_table(IN_PARQUET, 300), self.folder / "all.parquet"
        copy({"data": table}, path=file)
        self.assert_same(pq.read_table(file), table)
        self.assert_same(table_of(copy({"path": file})), table)

    def test_parquet_takes_the_nearest_type_for_those_that_it_lacks(self) -> None:
        table = make_table({name: ONLY_ARROW[name] for name in ("date64", "time_s", "stamp_s", "small_codes")}, 50)
        copy({"data": table}, path=self.folder / "near.parquet")
        self.assertEqual(pq.read_table(self.folder / "near.parquet").to_pylist(), table.to_pylist())
        with self.assertRaisesRegex(tenon.JobError, '"interval" has an Arrow type that Parquet lacks'):
            copy({"data": make_table(ONLY_ARROW, 9).select(["interval"])}, path=self.folder / "no.parquet")

    def test_a_frame_is_spelt_as_the_same_table_in_parquet_is(self) -> None:
        table = make_table(IN_PARQUET, 300)
        pq.write_table(table, self.folder / "all.parquet")
        copy({"data": table}, path=self.folder / "frame.csv")
        copy({"path": self.folder / "all.parquet"}, path=self.folder / "file.csv")
        self.assertEqual((self.folder / "frame.csv").read_bytes(), (self.folder / "file.csv").read_bytes())

    def test_any_width_of_key_meets_any_other(self) -> None:
        numbers = [pa.int8(), pa.uint16(), pa.int32(), pa.uint64(), pa.decimal128(22, 2), pa.float32()]
        texts = [pa.string(), pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())]
        times = [pa.timestamp(unit, zone) for unit, zone in [("s", "UTC"), ("ns", "Asia/Tokyo")]]
        for kinds, base in [(numbers, pa.int64()), (texts, pa.string()), (times, pa.timestamp("s", "UTC"))]:
            for ours, theirs in [(ours, theirs) for ours in kinds for theirs in kinds]:
                main = pa.table({"k": pa.array([100, None, 1, 5]).cast(base).cast(ours)})
                lookup = pa.table({"k": pa.array([1, 100]).cast(base).cast(theirs), "v": ["one", "hundred"]})
                got = table_of(tenon.join(main, lookup, key="k"))["v"].to_pylist()
                self.assertEqual(got, ["hundred", None, "one", None], (ours, theirs))

    def test_computed_and_declared_columns_have_the_usual_types(self) -> None:
        (self.folder / "in.csv").write_text("n,m,d,t,s\n1,2.5,2027-01-02,2027-01-02T03:04:05Z,a\n,,,,b\n")
        source = {
            "path": self.folder / "in.csv",
            "types": {"n": "int", "m": "decimal(5,2)", "d": "date", "t": "instant"},
        }
        wanted = {
            "n": pa.array([1, None]),
            "m": pa.array([Decimal("2.50"), None], pa.decimal128(5, 2)),
            "d": pa.array([dt.date(2027, 1, 2), None]),
            "t": pa.array([dt.datetime(2027, 1, 2, 3, 4, 5), None], pa.timestamp("us", "UTC")),
            "is_a": pa.array([True, False]),
        }
        self.assert_same(table_of(copy(source, columns=[*"nmdt", "s == 'a' as is_a"])), pa.table(wanted))

    def test_a_null_that_hides_bytes_is_null(self) -> None:
        words = pa.array([b"fine", b"\xff\xfe"] * 100)
        present = pa.array([True, False] * 100).buffers()[1]
        hiding = pa.Array.from_buffers(pa.string(), 200, [present, *words.buffers()[1:]])
        table = pa.Table.from_batches([pa.record_batch({"s": hiding})] * 2)
        self.assert_same(table_of(copy({"data": table})), table)

    def test_dictionaries_that_differ_by_batch_are_gathered(self) -> None:
        kind = pa.dictionary(pa.int8(), pa.string())
        table = pa.table({"c": pa.chunked_array([pa.array([f"{n}-{i}" for i in range(100)], kind) for n in range(3)])})
        got = table_of(copy({"data": table}))
        self.assertEqual((got["c"].type.index_type, got.to_pylist()), (pa.int32(), table.to_pylist()))

    def test_distinct_tells_empty_text_from_null(self) -> None:
        got = table_of(copy({"data": pa.table({"s": ["", None, "", None]})}, distinct=True))
        self.assertEqual(got["s"].to_pylist(), ["", None])

    def test_rows_of_very_different_sizes(self) -> None:
        table = pa.table({"s": pa.array(["a"] * 50_000 + ["b" * 300_000] * 20 + ["c"] * 50_000, pa.string_view())})
        self.assertTrue(table_of(copy({"data": table})).equals(table))
        with self.assertRaisesRegex(tenon.DataError, "a row of more than .* Raise --memory"):
            tenon.join(pa.table({"s": ["d" * 3_000_000]}), table[:1], key="s", memory="64MiB")

    def test_what_cannot_be_read_is_refused_only_if_it_is_used(self) -> None:
        table = pa.table({"id": [1, 2], "runs": pc.run_end_encode(pa.array([5, 5]))})
        with self.assertRaisesRegex(tenon.JobError, 'column "runs" .* cannot read'):
            copy({"data": table})
        self.assert_same(table_of(copy({"data": table}, columns=["id"])), table.select(["id"]))

    def test_damage_is_reported(self) -> None:
        not_text = pa.array([b"\xff"]).view(pa.string())
        past_end = pa.DictionaryArray.from_arrays([3], ["a"], safe=False)
        for column, cause in [(not_text, "not UTF-8"), (past_end, "past its dictionary")]:
            with self.assertRaisesRegex(tenon.DataError, f'column "c" of the rows of main is damaged.*{cause}'):
                copy({"data": pa.table({"c": column})})
        with self.assertRaisesRegex(tenon.JobError, "repeated"):
            copy({"data": pa.table([[1], [2]], names=["a", "a"])})
        with self.assertRaisesRegex(tenon.JobError, "single column"):
            copy({"data": pa.chunked_array([[1]])})

    def test_a_table_with_no_rows_keeps_its_columns(self) -> None:
        table = make_table(IN_PARQUET | ONLY_ARROW, 9).schema.empty_table()
        self.assert_same(table_of(copy({"data": table})), table)


class Libraries(InFolder):
    def test_polars(self) -> None:
        frame = pl.DataFrame(
            {
                "text": [*TEXTS[:2], None, TEXTS[-1]],
                "size": pl.Series(["S", "L", None, "S"], dtype=pl.Enum(["S", "M", "L"])),
                "kind": pl.Series(["x", "y", "x", None], dtype=pl.Categorical),
                "at": pl.Series(MOMENTS * 2).dt.replace_time_zone("Asia/Tokyo"),
                "nested": [[{"a": 1, "b": "c"}], [], None, [None]],
                "nothing": [None] * 4,
            }
        )[1:]
        for rows in (frame, pl.concat([frame] * 5000, rechunk=True)):
            for make in (copy, share):
                polars.testing.assert_frame_equal(pl.DataFrame(make({"data": rows})), rows)
        copy({"data": frame}, path=self.folder / "frame.parquet")
        self.assertEqual(pl.read_parquet(self.folder / "frame.parquet").rows(), frame.rows())
        self.assertEqual(pq.read_table(self.folder / "frame.parquet").to_pylist(), frame.to_dicts())

    def test_pandas(self) -> None:
        frame = pd.DataFrame(
            {
                "n": [1.5, None, 3],
                "text": ["a", None, ""],
                "size": pd.Categorical(["L", "S", None], ["S", "M", "L"], ordered=True),
                "at": pd.date_range("2027-01-01", periods=3, tz="Europe/Oslo"),
            }
        )
        for make in (copy, share):
            pd.testing.assert_frame_equal(pd.DataFrame.from_arrow(make({"data": frame})), frame)

    def test_duckdb(self) -> None:
        rows = duckdb.sql("""
            SELECT i, nullif(i % 3, 0)::VARCHAR s, [i, NULL] l, [i, 1]::INT[2] a, MAP {i: s} m,
                   CASE WHEN i % 7 > 0 THEN {'d': (i / 4)::DECIMAL(9,2), 's': s} END r FROM range(9000) t(i)""")
        for make in (copy, share):
            self.assertTrue(duckdb.from_arrow(make({"data": rows})).fetchall() == rows.fetchall())
            self.assertTrue(pl.DataFrame(make({"data": rows})).equals(pl.DataFrame(rows)))
