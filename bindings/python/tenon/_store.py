"""Reads a store."""

import os
from typing import Literal, Unpack

from tenon import _native
from tenon._results import Result, result_of
from tenon._settings import FilePath, Frame, Options, keywords_of, read_frame


class Snapshot:
    """A store as it was when opened, whatever is built or merged into it later. Any number of threads may use it.

    It can also be the `data` of a source, or either side of `join`.
    """

    def __init__(self, folder: FilePath) -> None:
        self._native = _native.Snapshot(os.fsdecode(folder))

    def __len__(self) -> int:
        return self._native.size()

    @property
    def columns(self) -> list[str]:
        return self._native.columns()

    @property
    def key_columns(self) -> list[str]:
        return self._native.key_columns()

    @property
    def has_range(self) -> bool:
        return self._native.has_range()

    def probe(
        self, probes: Frame, match: Literal["one", "first", "last", "all"] = "all", **options: Unpack[Options]
    ) -> Result:
        """Finds each probe's rows, and reads only the pages that can hold them.

        `probes` has a column for each of `key_columns`, in that order, and then one for `at` if the store has a range.
        The result has a row for each match and each miss: the probe's number from 1 as `_row`, why it missed as
        `_miss`, and the store's columns.
        """
        job = self._native.probe_job(read_frame(probes, "probes"), match)
        return result_of(_native.Task.run(job, keywords_of(options), None), options.get("progress"))
