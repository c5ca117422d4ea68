"""The results as Markdown."""

from bench.results import DUCKDB_IN_ORDER, DUCKDB_UNCAPPED, FLOOR, PEERS, TENON, Result, Standing, standings
from bench.workloads import GROUPS, WORKLOADS


def show_seconds(seconds: float) -> str:
    return f"{seconds * 1000:.3g} ms" if seconds < 0.9995 else f"{seconds:.3g} s"


def cell(result: Result | None) -> str:
    if result is None:
        return ""
    if result.error:
        return "failed"
    return show_seconds(result.median) + (f" ({result.peak_mib:,.0f})" if result.peak_mib else "")


def table(rows: list[Standing]) -> list[str]:
    order = (TENON, *PEERS, DUCKDB_IN_ORDER, DUCKDB_UNCAPPED, FLOOR)
    programs = [program for program in order if any(program in row.programs for row in rows)]
    lines = [["Workload", "Cap, MiB", "Lead", *programs], ["---", *["---:"] * (len(programs) + 2)]]
    for row in rows:
        lead = f"**{row.lead:.2f}x**" if row.lead else ""
        lines.append([f"`{row.workload}`", str(row.cap_mib), lead, *(cell(row.programs.get(p)) for p in programs)])
    return ["| " + " | ".join(line) + " |" for line in lines]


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
    if failures := [f"- {describe(result)}" for result in results if result.error]:
        lines += ["", "### Failures", "", *failures]
    return "\n".join(lines) + "\n"
