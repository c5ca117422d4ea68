"""The calls of the package, as a program uses them."""

import contextlib
import datetime as dt
import gc
import io
import os
import pickle
import re
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa
from support import InFolder, copy, table_of

import tenon

ROOT = Path(__file__).parents[2]
ORDERS = pa.table({"order": [1, 2, 3], "customer": ["a", "z", "b"]})
CUSTOMERS = pa.table({"id": ["a", "b"], "name": ["Ann", "<Bo>"]})
TWICE = pa.concat_tables([CUSTOMERS] * 2)


def orders_job(customers: object = CUSTOMERS, **lookup: object) -> dict[str, Any]:
    return {
        "main": {"name": "o", "data": ORDERS},
        "lookup": [{"name": "c", "data": customers, "key": {"id": "o.customer"}, **lookup}],
        "output": [{"name": "out"}],
    }


def cross_job(rows: int, *outputs: dict[str, object]) -> dict[str, Any]:
    """A job with `rows` squared joined rows."""
    numbers = pa.table({"n": range(rows)})
    return {"main": {"data": numbers}, "lookup": [{"name": "l", "data": numbers, "join": "cross"}], "output": outputs}


def names(rows: object) -> list[str | None]:
    return table_of(rows)["name"].to_pylist()


class Runs(InFolder):
    def test_a_dict_is_a_job(self) -> None:
        job = orders_job(join="inner")
        job["output"].append({"name": "lost", "catch": "unmatched", "columns": ["order", "_line", "_reason"]})
        result = tenon.run(job, memory="64MiB", threads=1, temp=self.folder)
        self.assertEqual(names(result.outputs["out"]), ["Ann", "<Bo>"])
        self.assertEqual(table_of(result.outputs["lost"]).to_pylist(), [{"order": 2, "_line": 2, "_reason": "no_key"}])
        self.assertEqual([result.ledger["main"]["read"], result.ledger["memory_cap"]], [3, 64 << 20])
        self.assertEqual(
            (len(result.outputs["out"]), result.outputs["out"].columns), (2, ["order", "customer", "name"])
        )

    def test_a_list_of_steps_is_a_job(self) -> None:
        (self.folder / "changes.csv").write_text("id,name\na,Ann\n")
        (self.folder / "copy.toml").write_text(
            '[main]\npath = "${temp}/d.csv"\n[[output]]\nname = "out"\npath = "out.csv"\n'
            'columns = ["name", "year(params.day) as year"]\n'
        )
        merge = {"dimension": "${temp}/d.csv", "changes": self.folder / "changes.csv", "key": "id", "at": "${day}"}
        steps = [
            {"name": "keep", "merge": merge | {"create": True}},
            {"name": "copy", "job": self.folder / "copy.toml"},
        ]
        night, params = {"step": steps}, {"day": dt.date(2027, 1, 2)}
        self.assertTrue(tenon.check(night, params=params).ok)
        self.assertIn("line 2", tenon.explain(night, where='name == "Ann"', step="copy", params=params).text)
        self.assertFalse((self.folder / "out.csv").exists())
        ledger = tenon.run(night, params=params).ledger
        self.assertEqual([ledger["params"], ledger["steps"]["keep"]["changes"]["new"]], [{"day": "2027-01-02"}, 1])
        self.assertEqual((self.folder / "out.csv").read_text(), "name,year\nAnn,2027\n")
        with self.assertRaisesRegex(tenon.JobError, "list of steps"):
            tenon.run(night, params=params, data={"main": ORDERS})

    def test_rows_outlast_their_result_and_feed_another_job(self) -> None:
        rows = tenon.run(orders_job()).outputs["out"]
        self.assertEqual(names(copy({"data": rows})), ["Ann", None, "<Bo>"])
        table = table_of(rows)
        del rows
        gc.collect()
        self.assertEqual(names(table), ["Ann", None, "<Bo>"])

    def test_frames_are_let_go(self) -> None:
        gc.collect()
        before = pa.total_allocated_bytes()
        result = copy({"data": pa.table({"n": range(100_000)})})
        self.assertEqual((pa.total_allocated_bytes(), len(result.outputs["out"])), (before, 100_000))

    def test_data_replaces_a_source_of_a_job_file_and_leaves_its_store_alone(self) -> None:
        (self.folder / "orders.csv").write_text("order,customer\n1,b\n")
        (self.folder / "job.toml").write_text("""
            [main]
            path = "orders.csv"
            [[lookup]]
            name = "c"
            path = "missing.csv"
            delimiter = ";"
            store = "c.store"
            key = { id = "main.customer" }
            [[output]]
            name = "out"
            path = "out-${day}.csv"
        """)
        tenon.run(self.folder / "job.toml", data={"c": CUSTOMERS}, params={"day": dt.date(2027, 1, 2)})
        self.assertEqual((self.folder / "out-2027-01-02.csv").read_text(), "order,customer,name\n1,b,<Bo>\n")
        self.assertFalse((self.folder / "c.store").exists())
        with self.assertRaisesRegex(tenon.JobError, '"cc", which is no source'):
            tenon.run(self.folder / "job.toml", data={"cc": CUSTOMERS}, params={"day": "x"})

    def test_data_keeps_the_computed_columns_of_its_source(self) -> None:
        (self.folder / "c.csv").write_text("id,name\nb,Bea\n")
        store = self.folder / "c.store"
        job = orders_job(None, path=self.folder / "c.csv", store=store, computed={"loud": "upper(name)"})
        tenon.run(job)
        for given, loud in [(CUSTOMERS, ["ANN", None, "<BO>"]), (tenon.Snapshot(store), [None, None, "BEA"])]:
            self.assertEqual(table_of(tenon.run(job, data={"c": given}))["loud"].to_pylist(), loud)

    def test_the_names_in_a_dict_of_flags_may_have_equals_signs(self) -> None:
        main, lookup = pa.table({"a=`b": ["07"]}), pa.table({"c=d": ["7"], "name": ["Ann"]})
        flags = {"key": {"a=`b": "c=d"}, "type": {"c=d": "int"}, "lookup_computed": {"x=y": 'name == "Ann"'}}
        self.assertEqual(
            table_of(tenon.join(main, lookup, **flags)).to_pylist(), [{"a=`b": "07", "name": "Ann", "x=y": True}]
        )
        tenon.merge(self.folder / "d.store", lookup, key={"a=b": "c=d"}, at="2027-01-01", create=True)
        self.assertEqual(tenon.Snapshot(self.folder / "d.store").key_columns, ["a=b"])

    def test_a_param_has_the_type_of_its_value(self) -> None:
        job = {"main": {"data": ORDERS}, "output": [{"name": "out", "where": "order > params.least"}]}
        self.assertEqual(len(tenon.run(job, params={"least": 1}).outputs["out"]), 2)
        with self.assertWarnsRegex(RuntimeWarning, '"other", which the job never uses') as warned:
            tenon.run(job, params={"least": 1, "other": 2})
        self.assertEqual(warned.filename, __file__)

    def test_a_reader_that_is_given_twice_serves_both(self) -> None:
        reader = CUSTOMERS.to_reader()
        self.assertEqual(names(tenon.join(reader, reader, key="id", select="lookup.name")), ["Ann", "<Bo>"])

    def test_a_reader_that_has_been_read_is_warned_of(self) -> None:
        reader = CUSTOMERS.to_reader()
        reader.read_all()
        with self.assertWarnsRegex(RuntimeWarning, "make a new one"):
            tenon.join(ORDERS, reader, key={"customer": "id"})

    def test_a_result_keeps_a_pandas_index_and_outlasts_an_edit(self) -> None:
        orders = pd.DataFrame({"n": [1, 2], "customer": ["a", "b"]}, index=pd.RangeIndex(101, 103, name="order"))
        result = tenon.join(orders, CUSTOMERS, key={"customer": "id"})
        orders.loc[101, "n"] = 99
        self.assertEqual(table_of(result).select(["n", "order"]).to_pydict(), {"n": [1, 2], "order": [101, 102]})

    def test_a_store_keeps_the_types_that_are_merged_into_it(self) -> None:
        store = self.folder / "d.store"
        kinds = {"wait": pa.duration("s"), "seen": pa.timestamp("ns", "Europe/Paris"), "n": pa.int8()}
        for day in (1, 2):
            changes = pa.table({"id": ["a"], **{name: pa.array([day], kind) for name, kind in kinds.items()}})
            tenon.merge(store, changes, key="id", at=dt.date(2027, 1, day), create=True)
        with self.assertRaisesRegex(tenon.JobError, "milliseconds"):
            tenon.merge(
                store, changes.set_column(1, "wait", pa.array([2000], pa.duration("ms"))), key="id", at="2027-01-03"
            )
        tenon.merge(store, changes.set_column(3, "n", pa.array([300])), key="id", at="2027-01-03")
        held = table_of(copy({"data": tenon.Snapshot(store)}))
        self.assertEqual({name: held[name].type for name in kinds}, kinds | {"n": pa.int64()})
        self.assertEqual(held["seen"].cast(pa.int64()).to_pylist(), [1, 2, 2])

    def test_python_exits_while_a_daemon_thread_runs_jobs(self) -> None:
        (self.folder / "a.csv").write_text("k\n" + "1\n" * 200_000)
        script = (
            "import threading, time, tenon\n"
            "def work():\n"
            "    while True: tenon.join('a.csv', 'a.csv', key='k', match='first')\n"
            "threading.Thread(target=work, daemon=True).start(); time.sleep(0.3)"
        )
        self.assertEqual(subprocess.run([sys.executable, "-c", script], cwd=self.folder, check=False).returncode, 0)

    def test_rejects_can_be_run_again(self) -> None:
        rejects = tenon.join(ORDERS, CUSTOMERS, key={"customer": "id"}, rejects=True).outputs["rejects"]
        late = pa.table({"id": ["z"], "name": ["Zoe"]})
        got = table_of(tenon.join(rejects, late, key="customer=id", select=["order", "name"]))
        self.assertEqual(got.to_pylist(), [{"order": 2, "name": "Zoe"}])

    def test_join_takes_the_flags_of_the_command(self) -> None:
        (self.folder / "features.csv").write_text("entity;known_at;f\n1;2027-01-01;10\n1;2027-01-05;20\n")
        labels = pa.table({"entity": [1, 1, 2], "seen_at": [dt.date(2027, 1, day) for day in (4, 5, 5)]})
        flags = {"key": "entity", "at": "seen_at", "from_": "known_at", "type": {"f": "int"}, "delimiter": ";"}
        result = tenon.join(labels, self.folder / "features.csv", **flags, nulls_match=False)
        self.assertEqual(table_of(result)["f"].to_pylist(), [10, 20, None])
        tenon.join(labels, self.folder / "features.csv", **flags, select="f", output=self.folder / "out.csv")
        self.assertEqual((self.folder / "out.csv").read_text().split()[:3], ["f", "10", "20"])

    def test_join_finds_the_nearest_row_and_the_longest_prefix(self) -> None:
        calls = pa.table({"number": ["4420", "4499", "4420"], "at": [dt.date(2027, 1, day) for day in (10, 10, 30)]})
        rates = pa.table({"raw": ["+44", "+4420"], "since": ["2027-01-08", "2027-01-11"], "rate": ["uk", "london"]})
        computed = {"code": 'replace(raw, "+", "")'}
        flags = {"prefix": {"number": "code"}, "at": "at", "nearest": "since", "within": dt.timedelta(days=2)}
        result = tenon.join(calls, rates, **flags, lookup_computed=computed)
        self.assertEqual(table_of(result)["rate"].to_pylist(), ["london", "uk", None])

    def test_within_keeps_the_nanoseconds_of_pandas_and_refuses_to_lose_a_unit(self) -> None:
        trades, quotes = (pa.table({"at": pa.array(times, pa.timestamp("ns"))}) for times in ([1500, 1501], [0]))
        flags = {"at": "at", "from_": "at", "select": "lookup._miss"}
        result = tenon.join(trades, quotes, **flags, within=pd.Timedelta(1500, "ns"))
        self.assertEqual(table_of(result)["_miss"].to_pylist(), [None, "too_far"])
        with self.assertRaisesRegex(TypeError, "within: .* not .*timedelta64"):
            tenon.join(trades, quotes, **flags, within=pd.Timedelta(1500, "ns").to_numpy())

    def test_the_flags_of_an_output_file_leave_the_rejects_that_come_back(self) -> None:
        out = self.folder / "out.csv"
        flags = {"key": "customer=id", "output_mode": "append", "output_delimiter": ";", "rejects": True}
        for _ in range(2):
            self.assertEqual(table_of(tenon.join(ORDERS, CUSTOMERS, **flags, output=out))["order"].to_pylist(), [2])
        self.assertEqual(out.read_text(), "order;customer;name\n" + "1;a;Ann\n3;b;<Bo>\n" * 2)

    def test_merge_and_probe(self) -> None:
        store = self.folder / "tiers.store"
        for day, tier in [(1, "gold"), (5, "iron")]:
            changes = pa.table({"id": [7], "tier": [tier]})
            result = tenon.merge(store, changes, key="id", at=dt.date(2027, 1, day), create=True)
        self.assertEqual(result.ledger["changes"]["changed"], 1)
        snapshot = tenon.Snapshot(store)
        self.assertEqual((len(snapshot), snapshot.key_columns, snapshot.has_range), (2, ["id"], True))
        probes = pa.table({"who": [7, 8, 7], "when": [dt.date(2027, 1, day) for day in (4, 4, 6)]})
        answers = table_of(snapshot.probe(probes)).select(["_row", "_miss", "tier"]).to_pydict()
        self.assertEqual(answers, {"_row": [1, 2, 3], "_miss": [None, "no_key", None], "tier": ["gold", None, "iron"]})
        with self.assertRaisesRegex(tenon.JobError, "with `output`"):
            tenon.merge(self.folder / "tiers.csv", changes, key="id", at="2027-01-01", create=True)

    def test_numbers_probe_a_store_of_text(self) -> None:
        (self.folder / "parts.csv").write_text("id,name\n7,bolt\n")
        lookup = {"name": "p", "path": self.folder / "parts.csv", "store": self.folder / "s", "key": {"id": "customer"}}
        tenon.run({"main": {"data": ORDERS}, "lookup": [lookup], "output": [{"name": "out"}]})
        self.assertEqual(names(tenon.Snapshot(self.folder / "s").probe(pa.table({"id": [8, 7]}))), [None, "bolt"])

    def test_check_and_explain(self) -> None:
        self.assertTrue(tenon.check(orders_job()).ok)
        audit = tenon.check(orders_job(TWICE))
        self.assertEqual((audit.ok, audit.findings[0]["kind"]), (False, "ambiguous_probes"))
        explanation = tenon.explain(orders_job(), 3)
        self.assertIn("<Bo>", str(explanation))
        self.assertIn("&lt;Bo&gt;", explanation._repr_html_())

    def test_a_result_shows_its_ledger(self) -> None:
        self.assertRegex(tenon.run(orders_job())._repr_html_(), r"(?s)<pre.*3 rows read")

    def test_the_manual(self) -> None:
        """Runs the Python blocks of each page in order, and holds each `>>>` to what follows it."""
        for page in ("README.md", "docs/reference/python.md"):
            blocks = re.findall(r"(?s)(<!-- not run[^\n]*\n)?```pycon\n(.*?)```", (ROOT / page).read_text())
            session = self.folder / "session.txt"
            session.write_text("\n".join(code for skipped, code in blocks if not skipped))
            self.assertIn(">>>", session.read_text())
            subprocess.run([sys.executable, "-m", "doctest", "-o", "ELLIPSIS", session], cwd=self.folder, check=True)


class Failures(InFolder):
    def test_each_kind_has_its_class_and_a_ledger(self) -> None:
        with self.assertRaises(tenon.DataError) as raised:
            tenon.run(orders_job(TWICE))
        error = pickle.loads(pickle.dumps(raised.exception))
        self.assertEqual((error.ledger["lookups"]["c"]["rows"], error.ledger["error"]), (4, str(error)))
        with self.assertRaisesRegex(
            tenon.JobError, r"job\['lookup'\]\[0\]\['mach'\]: unknown setting.*match"
        ) as raised:
            tenon.run(orders_job(mach="all"))
        self.assertEqual(raised.exception.ledger["status"], "failed")
        with self.assertRaises(tenon.SystemError):
            copy({"data": ORDERS}, path="/dev/full")

    def test_join_names_its_flags(self) -> None:
        with self.assertRaisesRegex(tenon.DataError, "--match"):
            tenon.join(ORDERS, TWICE, key={"customer": "id"})

    def test_a_wrong_call_says_what_is_right(self) -> None:
        with self.assertRaisesRegex(tenon.JobError, 'unknown keyword "orderby".*order_by'):
            tenon.join(ORDERS, CUSTOMERS, key="id", orderby="name")
        with self.assertRaisesRegex(tenon.JobError, 'unknown keyword "memroy".*memory'):
            tenon.run(orders_job(), memroy="1GiB")
        with self.assertRaisesRegex(tenon.JobError, "nulls of its own"):
            tenon.run(orders_job(null="NA"))
        with self.assertRaisesRegex(TypeError, "__arrow_c_stream__, not list"):
            tenon.run(orders_job([1]))

    def test_an_error_in_the_callers_stream_reaches_the_caller(self) -> None:
        def batches() -> Iterator[pa.RecordBatch]:
            yield from ORDERS.to_batches()
            raise ZeroDivisionError("from the generator")

        class OnlyStream:
            def __arrow_c_stream__(self, requested_schema: object = None) -> object:
                return pa.RecordBatchReader.from_batches(ORDERS.schema, batches()).__arrow_c_stream__()

        with self.assertRaisesRegex(ZeroDivisionError, "from the generator"):
            copy({"data": pa.RecordBatchReader.from_batches(ORDERS.schema, batches())})
        with self.assertRaisesRegex(tenon.DataError, "from the generator"):
            copy({"data": OnlyStream()})

    def test_ctrl_c_stops_a_run_and_leaves_its_outputs(self) -> None:
        out = self.folder / "out.csv"
        out.write_text("before")
        endless = cross_job(300_000, {"name": "out", "path": out, "where": "main.n + l.n == 5"})
        threading.Timer(0.2, os.kill, [os.getpid(), signal.SIGINT]).start()  # which also needs the GIL to be free
        with self.assertRaises(KeyboardInterrupt):
            tenon.run(endless)
        self.assertEqual((out.read_text(), list(self.folder.iterdir())), ("before", [out]))

    def test_progress_goes_to_a_function_that_can_stop_the_run(self) -> None:
        def stop(progress: tenon.Progress) -> None:
            raise LookupError(str(progress))

        with self.assertRaisesRegex(LookupError, ": .* rows"):
            tenon.run(cross_job(300_000, {"name": "out", "where": "main.n + l.n == 5"}), progress=stop)

    def test_a_long_run_draws_a_bar_and_erases_it(self) -> None:
        def interrupt_once_drawn() -> None:
            while not screen.getvalue():
                time.sleep(0.05)
            os.kill(os.getpid(), signal.SIGINT)

        with contextlib.redirect_stderr(io.StringIO()) as screen, self.assertRaises(KeyboardInterrupt):
            threading.Thread(target=interrupt_once_drawn, daemon=True).start()
            tenon.run(cross_job(300_000, {"name": "out", "where": "main.n + l.n == 5"}), progress=True)
        self.assertRegex(screen.getvalue(), r"^\r\[[# ]{20}\] \w.*\r +\r$")


class Streams(InFolder):
    def test_batches_come_in_order_and_then_the_result(self) -> None:
        job = cross_job(1000, {"name": "out", "columns": "main.n * 1000 + l.n as n"}, {"name": "few", "where": "false"})
        stream = tenon.stream(job, "out", memory="64MiB")
        with self.assertRaisesRegex(ValueError, "batches left"):
            stream.result()
        batches = [table_of(batch) for batch in stream]
        self.assertGreater(len(batches), 1)
        self.assertTrue(pa.concat_tables(batches).equals(pa.table({"n": range(1_000_000)})))
        self.assertEqual((stream.result().ledger["main"]["read"], list(stream.result().outputs)), (1000, ["few"]))

    def test_another_library_reads_it_once(self) -> None:
        stream = tenon.stream(orders_job())
        self.assertEqual(names(stream), ["Ann", None, "<Bo>"])
        with self.assertRaisesRegex(OSError, "only once"):
            pa.table(stream)

    def test_a_late_failure_reaches_either_kind_of_reader(self) -> None:
        job = cross_job(1000, {"name": "out", "max_rows": 900_000})
        with self.assertRaisesRegex(tenon.DataError, "max_rows"):
            list(tenon.stream(job, memory="64MiB"))
        with self.assertRaisesRegex(OSError, "max_rows"):
            pa.table(tenon.stream(job, memory="64MiB"))

    def test_leaving_early_stops_the_run(self) -> None:
        job = cross_job(300_000, {"name": "out"}, {"name": "file", "path": self.folder / "out.csv", "where": "false"})
        with tenon.stream(job) as stream:
            next(stream)
        next(tenon.stream(job))
        self.assertEqual(list(self.folder.iterdir()), [])

    def test_files_wait_until_even_a_short_stream_has_been_read(self) -> None:
        job = {"main": {"data": ORDERS}, "output": [{"name": "out"}, {"name": "file", "path": self.folder / "out.csv"}]}
        with tenon.stream(job) as stream:
            next(stream)
            time.sleep(0.2)
        self.assertEqual(list(self.folder.iterdir()), [])
        self.assertEqual(len(list(tenon.stream(job))), 1)
        self.assertTrue((self.folder / "out.csv").exists())

    def test_it_keeps_to_the_least_cap(self) -> None:
        program = """
import pyarrow as pa, tenon
def peak(): return int(open("/proc/self/status").read().split("VmHWM:")[1].split()[0]) << 10
rows = pa.table({"text": ["x" * 100] * 2000})
job = {"main": {"data": rows}, "lookup": [{"name": "l", "data": rows, "join": "cross"}], "output": [{"name": "out"}]}
before = peak()
print(sum(map(len, tenon.stream(job, memory="64MiB"))), peak() - before)
"""
        rows, growth = map(int, subprocess.check_output([sys.executable, "-c", program]).split())
        self.assertEqual(rows, 4_000_000)  # 800 MB
        self.assertLess(growth, 64 << 20)
