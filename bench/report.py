"""The results as Markdown."""

from bench.results import DUCKDB_IN_ORDER, DUCKDB_UNCAPPED, FLOOR, ONE_THREAD, PEERS, TENON, Result, Standing, standings
from bench.workloads import GROUPS, WORKLOADS

LEAST_PHASE = 0.03  # of a run; a shorter phase is counted in the whole, but not listed


def show_seconds(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def cell(result: Result | None) -> str:
    if result is None:
        return ""
    if result.error:
        return "failed"
    return show_seconds(result.median) + (f" ({result.peak_mib:,.0f})" if result.peak_mib else "")


def unquoted(name: str) -> str:
    return name.replace('"', "")


def grid(lines: list[list[str]]) -> list[str]:
    return ["| " + " | ".join(line) + " |" for line in lines]


def table(rows: list[Standing]) -> list[str]:
    order = (TENON, *PEERS, DUCKDB_IN_ORDER, DUCKDB_UNCAPPED, FLOOR)
    programs = [program for program in order if any(program in row.programs for row in rows)]
    lines = [["Workload", "Cap, MiB", "Lead", *programs], ["---", *["---:"] * (len(programs) + 2)]]
    for row in rows:
        lead = f"**{row.lead:.2f}x**" if row.lead else ""
        lines.append([f"`{row.workload}`", str(row.cap_mib), lead, *(cell(row.programs.get(p)) for p in programs)])
    if all(WORKLOADS[row.workload].output_format == "parquet" for row in rows):
        sizes = ["Size", "---:", *(f"{row.size:.0%}" if row.size else "" for row in rows)]
        lines = [[*line, size] for line, size in zip(lines, sizes, strict=True)]
    return grid(lines)


def scaling_table(rows: list[Standing]) -> list[str]:
    lines = [["Workload", "1 thread", "Speed-up", "Serial", "Serial, by phase"], ["---", *["---:"] * 3, "---"]]
    for row in rows:
        alone = row.programs[ONE_THREAD]
        seconds = sum(whole for _, whole, _ in alone.phases)
        serial = sum(part for _, _, part in alone.phases)
        shares = [
            f"{unquoted(name)} {part / whole:.1%}"
            for name, whole, part in alone.phases
            if whole >= LEAST_PHASE * seconds
        ]
        figures = [show_seconds(alone.median), f"{alone.median / row.programs[TENON].median:.2f}x"]
        lines.append([f"`{row.workload}`", *figures, f"{serial / seconds:.1%}", ", ".join(shares)])
    return grid(lines)


def describe(result: Result) -> str:
    """One line, which gives the cause of a failure."""
    cap = f" at {result.cap_mib} MiB" if result.cap_mib else ""
    form = f" ({result.form})" if result.form else ""
    return f"`{result.workload}`, {result.program}{form}{cap}: {result.error or cell(result)}"


def conditions(results: list[Result]) -> str:
    versions = sorted({f"{r.program} {r.version}" for r in results if r.program in (TENON, *PEERS)})
    return f"{'; '.join(sorted({r.hardware for r in results}))}. {', '.join(versions)}."


def markdown(results: list[Result]) -> str:
    lines = [f"Median times, with peak memory in MiB. {conditions(results)}"]
    for group in GROUPS:
        rows = [row for name, work in WORKLOADS.items() if work.group == group for row in standings(results, name)]
        if rows:
            lines += ["", f"### {group}", "", *table(rows)]
    every = [row for name in WORKLOADS for row in standings(results, name)]
    if rows := [row for row in every if ONE_THREAD in row.programs and not row.programs[ONE_THREAD].error]:
        lines += ["", "### Threads", "", *scaling_table(rows)]
    if failures := [f"- {describe(result)}" for result in results if result.error]:
        lines += ["", "### Failures", "", *failures]
    return "\n".join(lines) + "\n"
