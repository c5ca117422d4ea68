"""Waits for a run, which has threads of its own, and meanwhile shows its progress."""

import json
import shutil
import sys
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from tenon import _native
from tenon._errors import Ledger, error_of

QUIET_SECONDS = 1.0  # a shorter run draws nothing
REDRAW_SECONDS = 0.2
BAR_WIDTH = 20


@dataclass(frozen=True)
class Progress:
    """How far the current phase of a run has got. `str` gives it as a line."""

    phase: str
    rows: int
    seconds: float
    fraction: float | None
    """From 0 to 1, where the phase's size is known."""
    text: str

    def __str__(self) -> str:
        return self.text


Watcher = bool | Callable[[Progress], object] | None


class ProgressBar:
    """One line on standard error. It uses no escapes, which a notebook would not follow."""

    def __init__(self) -> None:
        self.next_draw = time.monotonic() + QUIET_SECONDS
        self.width = 0

    def __call__(self, progress: Progress) -> None:
        if time.monotonic() < self.next_draw:
            return
        self.next_draw = time.monotonic() + REDRAW_SECONDS
        bar = "#" * min(int(BAR_WIDTH * (progress.fraction or 0)), BAR_WIDTH)
        line = f"[{bar:{BAR_WIDTH}}] {progress}"[: shutil.get_terminal_size().columns - 1]
        print(f"\r{line:{self.width}}", end="", file=sys.stderr, flush=True)
        self.width = len(line)

    def erase(self) -> None:
        if self.width:
            print(f"\r{'':{self.width}}\r", end="", file=sys.stderr, flush=True)


def is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())


def wait(task: _native.Task, is_ready: Callable[[], bool], watcher: Watcher) -> None:
    """Any exception, such as that of Ctrl-C, stops the run before it goes on to the caller."""
    bar = ProgressBar()
    try:
        while not is_ready():
            if callable(watcher):
                watcher(Progress(*task.progress()))
            elif watcher or (watcher is None and is_watched()):
                bar(Progress(*task.progress()))
    except BaseException:
        stop(task)
        raise
    finally:
        bar.erase()


def stop(task: _native.Task) -> None:
    task.cancel()
    while not task.wait():
        pass


def warn(messages: list[str]) -> None:
    for message in messages:
        warnings.warn(message, RuntimeWarning, skip_file_prefixes=(str(Path(__file__).parent),))


def finish(task: _native.Task, watcher: Watcher) -> tuple[Ledger, str, str]:
    """Returns the ledger, what the command would print, and the JSON of a check."""
    wait(task, task.wait, watcher)
    status, message, ledger_json, text, details = task.outcome()
    if status != 0:
        raise error_of(status, message, ledger_json)
    ledger = json.loads(ledger_json)
    warn(ledger["warnings"])
    return ledger, text, details
