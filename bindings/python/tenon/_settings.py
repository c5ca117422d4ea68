"""Spells Python's values as the settings of a job and the flags of a command, whose own readers then check them."""

import os
import sys
from collections.abc import Mapping, Sized
from datetime import date, datetime, timedelta
from decimal import Decimal
from numbers import Integral, Rational, Real
from typing import Any, Protocol, SupportsIndex, TypedDict, cast

from tenon._native import Setting, Shape, Source
from tenon._waiting import Watcher, warn

FilePath = str | os.PathLike[str]


class Frame(Protocol):
    """A table of pyarrow, Polars, pandas or DuckDB, or anything else with Arrow's stream interface."""

    def __arrow_c_stream__(self) -> object: ...


class Options(TypedDict, total=False):
    """What every call takes."""

    memory: str | int | None
    """The cap, such as "2GiB", or in bytes. Frames do not count. By default a quarter of the machine."""
    threads: int | None
    temp: FilePath | None
    """The folder for scratch files."""
    now: str | datetime | None
    """What `now()` gives."""
    progress: Watcher
    """Whether to draw a bar, or a function to call. By default a long run draws one in a terminal or a notebook."""


def spell(value: object, place: str) -> tuple[Shape, str]:
    match value:
        case str():
            return Shape.text, value
        case bool():
            return Shape.boolean, str(value).lower()
        case Integral() if isinstance(value, SupportsIndex):  # NumPy's timedelta64 is not, and would lose its unit
            return Shape.integer, str(int(value))
        case Decimal() | Real() if not isinstance(value, Rational):
            return Shape.decimal, format(Decimal(str(value)), "f")
        case datetime():
            return Shape.timestamp if value.utcoffset() is None else Shape.instant, value.isoformat()
        case date():
            return Shape.date, value.isoformat()
        case timedelta():
            nanoseconds = value // timedelta(microseconds=1) * 1000 + getattr(value, "nanoseconds", 0)  # of pandas
            return Shape.text, format(Decimal(f"{nanoseconds}e-9"), "f").rstrip("0").rstrip(".") + "s"
        case os.PathLike():
            return Shape.text, os.fsdecode(value)
    raise TypeError(f"{place}: expected Python's own text, number, bool, date, timedelta or path, not {type(value)}")


def setting_of(value: object, name: str, place: str) -> Setting:
    """An entry that is None counts as left out."""
    if isinstance(value, Mapping):
        items = [setting_of(item, str(key), f"{place}[{key!r}]") for key, item in value.items() if item is not None]
        return Setting(name, place, Shape.table, "", items)
    if isinstance(value, list | tuple):
        items = [setting_of(item, name, f"{place}[{index}]") for index, item in enumerate(value)]
        return Setting(name, place, Shape.list, "", items)
    return Setting(name, place, *spell(value, place), [])


def spell_name(name: str) -> str:
    """For the left of NAME=VALUE, where a name with `=` goes in backquotes."""
    return f"`{name.replace('`', '``')}`" if "=" in name else name


def keywords_of(flags: Mapping[str, object]) -> dict[str, list[str]]:
    """A list repeats its flag, and a dict repeats it as NAME=VALUE. A last `_` only keeps Python's own words apart."""
    keywords = {}
    for keyword, value in flags.items():
        if value is None or keyword == "progress":
            continue
        if keyword == "memory" and isinstance(value, Integral):
            value = f"{value}B"
        elif isinstance(value, Mapping):
            value = [f"{spell_name(str(name))}={spell(item, keyword)[1]}" for name, item in value.items()]
        values = value if isinstance(value, list | tuple) else [value]
        keywords[keyword.removesuffix("_")] = [spell(item, keyword)[1] for item in values]
    return keywords


def detached(frame: Any) -> object:  # noqa: ANN401
    """A copy of a pandas frame, which is edited in place and would otherwise change the results that share with it."""
    copy = frame.copy()
    if copy.index.name is not None and type(copy.index).__name__ == "RangeIndex":  # Arrow would leave it out
        copy.index = sys.modules["pandas"].Index(copy.index.to_numpy(), name=copy.index.name)
    return copy


def read_frame(frame: object, place: str) -> Source:
    """Takes all the batches, on the caller's thread, to which a generator or a database's cursor may be tied."""
    if not hasattr(frame, "__arrow_c_stream__"):
        raise TypeError(
            f"{place}: expected a data frame with __arrow_c_stream__, not {type(frame).__name__}. "
            "Collect a lazy frame first, and give a dataset as a reader."
        )
    if (pandas := sys.modules.get("pandas")) and isinstance(frame, pandas.DataFrame):
        frame = detached(frame)
    # Through the C interface, an exception in the code behind a reader would be cut down to its message.
    if read_all := getattr(type(frame), "read_all", None):  # of the type, since some frames give columns as attributes
        frame = read_all(frame)
        if not cast(Sized, frame):
            warn([f"{place} is a reader with no rows. If it has been read before, make a new one."])
    return Source.of_stream(cast(Frame, frame).__arrow_c_stream__())
