"""What the calls return."""

import html
from dataclasses import dataclass, field
from typing import Any, Self

from tenon import _native
from tenon._errors import Ledger
from tenon._native import Table
from tenon._waiting import Watcher, finish, stop, wait


@dataclass(frozen=True, repr=False)
class Account:
    ledger: Ledger
    """The document that `--ledger` writes."""
    text: str
    """What the command would print."""

    def __repr__(self) -> str:
        return self.text.rstrip("\n")

    def _repr_html_(self) -> str:
        return f'<pre class="tex2jax_ignore mathjax_ignore">{html.escape(repr(self))}</pre>'


@dataclass(frozen=True, repr=False)
class Result(Account):
    """Of a run or a merge. As a data frame, it stands for the first of `outputs`."""

    outputs: dict[str, Table] = field(default_factory=dict)
    """Those that have no path, by name."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        if not self.outputs:
            raise ValueError("the result has no rows, since every output has a path")
        return next(iter(self.outputs.values())).__arrow_c_stream__(requested_schema)


@dataclass(frozen=True, repr=False)
class Audit(Account):
    """Of a check."""

    ok: bool
    """False if the run would stop on the data."""
    findings: list[dict[str, Any]]
    """Worst first, as `tenon check --json` gives them."""


@dataclass(frozen=True, repr=False)
class Explanation(Account):
    """The way of one main row through a job. Print it."""


def result_of(task: _native.Task, watcher: Watcher) -> Result:
    ledger, text, _ = finish(task, watcher)
    return Result(ledger, text, task.tables())


class Stream:
    """The batches of one output, while the run goes on. Iterate over it, or give it to another library as a frame.

    It can be read once. The run waits for the reader, and stops if the stream is closed or dropped before its end.
    """

    def __init__(self, task: _native.Task, watcher: Watcher) -> None:
        self._task = task
        self._watcher = watcher
        self._result: Result | None = None
        wait(task, task.wait_for_batch, watcher)
        if not task.has_batch():
            self.result()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Table:
        wait(self._task, self._task.wait_for_batch, self._watcher)
        if (batch := self._task.take_batch()) is not None:
            return batch
        self.result()
        raise StopIteration

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object:
        return self._task.export_stream()

    def result(self) -> Result:
        """The ledger and the other outputs, once every batch has been read. Raises what the run raised."""
        if self._result is None:
            wait(self._task, self._task.wait_for_batch, self._watcher)
            if self._task.has_batch():
                raise ValueError("the stream has batches left; read them first")
            self._result = result_of(self._task, self._watcher)
        return self._result

    def close(self) -> None:
        """Stops the run, unless it has ended. Its output files then stay as they were."""
        stop(self._task)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
