"""The results as pictures."""

from pathlib import Path

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from bench.report import conditions, show_seconds
from bench.results import DUCKDB, FLOOR, POLARS, TENON, Result, Standing, standings
from bench.workloads import GROUPS, WORKLOADS

COLOURS = {TENON: "#0b62c4", DUCKDB: "#e9a820", POLARS: "#98a2ad"}
LABELS = {TENON: "tenon", DUCKDB: "DuckDB, same cap, any order", POLARS: "Polars, no cap, any order"}
INK, FAINT = "#1f2328", "#656d76"
WIDTH = 8.5  # inches
BAR = 0.27  # of the distance between two workloads


def save(figure: Figure, results: list[Result], path: Path) -> None:
    figure.supxlabel(conditions(results), fontsize=8, color=FAINT)
    # The same figures give the same bytes.
    with matplotlib.rc_context({"svg.hashsalt": "tenon"}):
        figure.savefig(path.with_suffix(".svg"), metadata={"Date": None, "Creator": None})
    figure.savefig(path.with_suffix(".png"), dpi=150)


def draw_bars(axes: Axes, y: int, row: Standing) -> None:
    """Each workload has its own scale, on which its slowest program is 1."""
    results = [row.programs[program] for program in COLOURS if program in row.programs]
    longest = max((result.median for result in results if not result.error), default=1)
    for place, result in enumerate(results):
        middle = y + (place - (len(results) - 1) / 2) * BAR
        length = 0 if result.error else result.median / longest
        axes.barh(middle, length, BAR * 0.9, color=COLOURS[result.program])
        label = f"{result.program} failed" if result.error else show_seconds(result.median)
        axes.text(length + 0.008, middle, label, va="center", fontsize=8, color=INK)
    if row.lead:
        axes.text(1.24, y, f"{row.lead:.1f}×", ha="right", va="center", size=13, weight="bold", color=COLOURS[TENON])


def plot_times(rows: list[Standing]) -> Figure:
    figure = Figure(figsize=(WIDTH, 1.1 + 0.62 * len(rows)), layout="constrained")
    axes = figure.subplots()
    for y, row in enumerate(rows):
        draw_bars(axes, y, row)
    axes.set_yticks(range(len(rows)), [f"{row.workload}\n{row.cap_mib} MiB" for row in rows], color=INK)
    axes.set(xlim=(0, 1.25), ylim=(len(rows) - 0.5, -0.5), xticks=[], frame_on=False)
    axes.tick_params(length=0)
    axes.set_title("Time from start to exit, each workload to its own scale", loc="left", size=10, color=FAINT)
    axes.set_title("Lead", loc="right", size=10, color=FAINT)
    shown = [program for program in COLOURS if any(program in row.programs for row in rows)]
    keys = [Patch(color=COLOURS[program], label=LABELS[program]) for program in shown]
    figure.legend(handles=keys, loc="outside upper center", ncols=len(keys), frameon=False)
    return figure


def draw_curves(axes: Axes, rows: list[Standing]) -> None:
    for program in (TENON, DUCKDB):
        results = {row.cap_mib: row.programs[program] for row in rows if program in row.programs}
        finished = {cap: result.median for cap, result in results.items() if not result.error}
        if results:
            axes.plot(list(finished), list(finished.values()), "o-", color=COLOURS[program], label=LABELS[program])
        if failed := [cap for cap in results if cap not in finished]:
            style = {"color": COLOURS[program], "label": f"{program} failed", "transform": axes.get_xaxis_transform()}
            axes.plot(failed, [0.97] * len(failed), "x", **style)
    for program, colour, line in ((POLARS, COLOURS[POLARS], "--"), (FLOOR, INK, ":")):
        if (result := rows[0].programs.get(program)) and not result.error:
            axes.axhline(result.median, color=colour, linestyle=line, label=LABELS.get(program, "Floor: I/O alone"))
    axes.set_xscale("log", base=2)
    axes.set_xticks([row.cap_mib for row in rows], [str(row.cap_mib) for row in rows])
    axes.minorticks_off()
    axes.set(title=rows[0].workload, xlabel="Memory cap, MiB", ylabel="Seconds", ylim=(0, axes.get_ylim()[1] * 1.1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.legend(frameon=False, fontsize=8, loc="upper left", bbox_to_anchor=(1, 1))


def plot_memory(sweeps: list[list[Standing]]) -> Figure:
    figure = Figure(figsize=(WIDTH, 0.3 + 3 * len(sweeps)), layout="constrained")
    for place, rows in enumerate(sweeps):
        draw_curves(figure.add_subplot(len(sweeps), 1, place + 1), rows)
    return figure


def draw_all(results: list[Result], folder: Path) -> None:
    """A bar chart for each group at its workloads' own caps, and curves for those that have run at several."""
    sweeps = [standings(results, name) for name in WORKLOADS]
    usual = [row for rows in sweeps for row in rows if row.cap_mib == WORKLOADS[row.workload].memory_mib]
    for group in GROUPS:
        if rows := [row for row in usual if WORKLOADS[row.workload].group == group]:
            save(plot_times(rows), results, folder / group)
    if sweeps := [rows for rows in sweeps if len(rows) > 1]:
        save(plot_memory(sweeps), results, folder / "memory")
