"""A function for each command."""

import json
import os
from collections.abc import Mapping
from typing import Any, Unpack, cast

from tenon._native import Job, Setting, Source, Task
from tenon._results import Audit, Explanation, Result, Stream, result_of
from tenon._settings import FilePath, Frame, Options, keywords_of, read_frame, setting_of, spell
from tenon._store import Snapshot
from tenon._waiting import Watcher, finish, warn

AnyJob = FilePath | Mapping[str, Any]
Params = Mapping[str, object] | None
Data = Mapping[str, Frame | Snapshot] | None


def read_sources(data: Mapping[str, object]) -> dict[str, Source]:
    """A frame that is given twice is read once, since a reader would be empty the second time."""
    read: dict[int, Source] = {}
    for name, given in data.items():
        if id(given) not in read:
            read[id(given)] = given._native.source() if isinstance(given, Snapshot) else read_frame(given, name)
    return {name: read[id(given)] for name, given in data.items()}


def take_data(job: Mapping[str, Any], inline: dict[str, object]) -> dict[str, Any]:
    """Returns the job without the `data` of its sources, which goes to `inline`."""

    def without_data(source: object) -> object:
        if not isinstance(source, Mapping) or source.get("data") is None:
            return source
        inline[str(source.get("name") or "main")] = source["data"]
        return {name: value for name, value in source.items() if name != "data"}

    lookups = job.get("lookup")
    if isinstance(lookups, list | tuple):
        lookups = [without_data(lookup) for lookup in lookups]
    elif lookups is not None:
        raise TypeError('job["lookup"]: expected a list, with a dict for each lookup')
    return {**job, "main": without_data(job.get("main")), "lookup": lookups}


def read_job(job: AnyJob, params: Params, data: Data) -> Job:
    data = data or {}
    inline: dict[str, object] = {}
    if isinstance(job, Mapping):
        settings = take_data(job, inline)
        file, document, text = "job", setting_of(settings, "", "job"), repr(settings)
    else:
        file, document, text = os.fsdecode(job), None, ""
    places = {name: f"params[{name!r}]" for name in params or {}}
    given = [Setting(name, places[name], *spell(value, places[name]), []) for name, value in (params or {}).items()]
    sources = read_sources({**inline, **data})
    added = {name: sources[name] for name in inline}
    parsed, warnings = Job.read(file, document, text, added, {name: sources[name] for name in data}, given)
    warn(warnings)
    return parsed


def read_command(inputs: dict[str, object], flags: dict[str, object]) -> tuple[dict[str, list[str]], dict[str, Source]]:
    files = {name: given for name, given in inputs.items() if isinstance(given, str | os.PathLike)}
    keywords = keywords_of(flags | files)
    return keywords, read_sources({name: given for name, given in inputs.items() if name not in files})


def options_among(keywords: dict[str, list[str]]) -> dict[str, list[str]]:
    return {name: values for name, values in keywords.items() if name in Options.__optional_keys__}


def run(job: AnyJob, *, params: Params = None, data: Data = None, **options: Unpack[Options]) -> Result:
    """Runs a job: the path of its file, or a dict that is shaped like the TOML.

    In a dict, a source may have a frame as `data` instead of a `path`. The argument `data` gives frames by the names
    of sources, in place of wherever the job reads those from. `params` override or add params, as `--set` does.
    An output that has no `path` comes back in the result's `outputs`. A job that is a list of steps has no frames.

    The options are `memory`, `threads`, `temp`, `now` and `progress`. It raises DataError, JobError or SystemError.
    After those, as after Ctrl-C, the output files are as they were.
    """
    task = Task.run(read_job(job, params, data), keywords_of(options), None)
    return result_of(task, options.get("progress"))


def stream(
    job: AnyJob, output: str | None = None, *, params: Params = None, data: Data = None, **options: Unpack[Options]
) -> Stream:
    """As `run`, but gives one output a batch at a time, so that it may be far larger than memory.

    `output` names it, where several have no `path`. A run that fails may have given some batches before it raises.
    """
    return Stream(Task.run(read_job(job, params, data), keywords_of(options), output or ""), options.get("progress"))


def join(main: FilePath | Frame | Snapshot, lookup: FilePath | Frame | Snapshot, **flags: object) -> Result:
    """Joins two frames or files. The keywords are the flags of `tenon join`, and the options of `run`.

        tenon.join(orders, "customers.csv", key={"customer": "id"}, rejects=True)
        tenon.join(labels, features, key="entity", at="seen_at", from_="known_at")
        tenon.join(trades, quotes, key="symbol", at="time", nearest="time", within=timedelta(seconds=5))

    Write `_` for `-`, a list for a flag that is repeated, and a dict for one that takes NAME=VALUE. The rows come
    back as the output `joined`, unless `output` names a file, or a table in `output_database`. `rejects` is a file,
    or True for the output `rejects`.
    """
    if isinstance(flags.get("rejects"), bool):
        flags["rejects"] = "-" if flags["rejects"] else None
    keywords, sources = read_command({"MAIN": main, "LOOKUP": lookup}, flags)
    return result_of(Task.join(keywords, sources, options_among(keywords)), cast(Watcher, flags.get("progress")))


def merge(dimension: FilePath, changes: FilePath | Frame, **flags: object) -> Result:
    """Folds changes into a slowly changing dimension. The keywords are the flags of `tenon merge`, spelt as for `join`.

        tenon.merge("customers.store", export, key="id", at=day, snapshot=True, create=True)

    A store is updated in place. A file is written to `output`, which may be its own path.
    With `dimension_database`, `dimension` is a table's name. With `changes_database`, `changes` is a query.
    """
    keywords, sources = read_command({"DIMENSION": os.fsdecode(dimension), "CHANGES": changes}, flags)
    return result_of(Task.merge(keywords, sources, options_among(keywords)), cast(Watcher, flags.get("progress")))


def check(job: AnyJob, *, params: Params = None, data: Data = None, **options: Unpack[Options]) -> Audit:
    """Audits a job's data, and writes nothing. A fault in the data is a finding, and raises nothing."""
    task = Task.check(read_job(job, params, data), keywords_of(options))
    ledger, text, details = finish(task, options.get("progress"))
    report = json.loads(details)
    return Audit(ledger, text, report["status"] == "ok", report["findings"])


def explain(
    job: AnyJob,
    line: int | None = None,
    *,
    where: str = "",
    step: str = "",
    file: FilePath = "",
    limit: int = 10,
    params: Params = None,
    data: Data = None,
    **options: Unpack[Options],
) -> Explanation:
    """Shows why one main row matched what it did, and where it went. It writes nothing.

    `line` counts from 1: in a frame the rows, and in a file the lines with the header. `file` says which file, where
    the main flow has several. `limit` is how many rows of each kind to list. Instead of `line`, `where` is a test on
    the main flow's columns, and the first row to pass it is meant. `step` says which, where several steps are jobs.
    """
    if (line is None) == (not where):
        raise ValueError("give either `line` or `where`")
    if (line is not None and line < 1) or limit < 1:
        raise ValueError("`line` and `limit` are 1 or more")
    parsed = read_job(job, params, data)
    task = Task.explain(parsed, keywords_of(options), line or 0, os.fsdecode(file), limit, where, step)
    ledger, text, _ = finish(task, options.get("progress"))
    return Explanation(ledger, text)
