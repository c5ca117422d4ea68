"""The table notes_main as other programs export it. A fifth of its notes need escapes, and a tenth are null."""

from dataclasses import dataclass

NOTE = r"""CASE rnd(i, 70, 10) WHEN 0 THEN NULL WHEN 1 THEN 'CORP\' || word(i, 71)
    WHEN 2 THEN 'a 5" nail, for' || chr(9) || word(i, 71) ELSE person(i) END AS note"""
WIDTHS = {"order_id": 9, "id": 12, "quantity": 9, "amount": 7, "note": 28}


@dataclass(frozen=True)
class Export:
    columns: str  # how DuckDB makes it from the table's text,
    options: str  # and writes it
    settings: tuple[str, ...]  # how tenon reads it


PADDED = " || ".join(f"rpad(coalesce({name}, ''), {width}, ' ')" for name, width in WIDTHS.items())
HEADER = "".join(name.ljust(width) for name, width in WIDTHS.items())

# By what follows the table's name in the file's.
EXPORTS = {
    "spark.csv": Export("*", r"FORMAT csv, ESCAPE '\'", (r"escape = '\'",)),
    "escaped.tsv": Export(
        r"replace(replace(COLUMNS(*), '\', '\\'), chr(9), '\t')",
        r"FORMAT csv, DELIMITER '\t', QUOTE '', ESCAPE '', NULLSTR '\N'",
        (r"escape = '\'", "quote = false"),
    ),
    "fixed.txt": Export(
        f'{PADDED} AS "{HEADER}"', "FORMAT csv, QUOTE '', ESCAPE ''", (f"widths = {list(WIDTHS.values())}",)
    ),
}
