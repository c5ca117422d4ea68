"""Writes one table with other programs, in each of their ways, and requires tenon to read every cell back."""

import csv
import io
import subprocess
from datetime import date, datetime, time, timedelta
from itertools import product
from pathlib import Path

import openpyxl
import xlsxwriter

# Each value, its format, and the text that it must give.
CELLS: list[tuple[object, str, str]] = [
    (42, "General", "42"),
    (-1.1, "0.00", "-1.1"),
    (0.125, "0%", "0.125"),
    (123456789012345, "#,##0", "123456789012345"),
    (True, "General", "true"),
    ("007", "@", "007"),
    (' Zoë, "<&>" 😀 ', "General", ' Zoë, "<&>" 😀 '),
    ("two\nlines", "General", "two\nlines"),
    (None, "General", ""),
    (date(2026, 1, 15), "dd/mm/yyyy", "2026-01-15"),
    (date(1904, 1, 2), "d mmm yy", "1904-01-02"),
    (date(9999, 12, 31), "yyyy-mm-dd", "9999-12-31"),
    (datetime.fromisoformat("2026-01-15 23:59:59.25"), "yyyy-mm-dd hh:mm:ss", "2026-01-15 23:59:59.25"),
    (time(8, 30), "hh:mm", "08:30:00"),
    (timedelta(hours=37, minutes=30), "[h]:mm", "37:30:00"),
]


def write_with_openpyxl(*, from_1904: bool, iso_dates: bool) -> None:
    book = openpyxl.Workbook(iso_dates=iso_dates)
    if from_1904:
        book.epoch = openpyxl.utils.datetime.MAC_EPOCH
    sheet = book.create_sheet("Data")
    sheet.append(["n", "value"])
    for n, (value, shown, _) in enumerate(CELLS):
        sheet.append([n, value])
        sheet.cell(n + 2, 2).number_format = shown
    book.save("book.xlsx")


def write_with_xlsxwriter(*, from_1904: bool, inline_strings: bool) -> None:
    with xlsxwriter.Workbook("book.xlsx", {"date_1904": from_1904, "constant_memory": inline_strings}) as book:
        sheet = book.add_worksheet("Data")
        sheet.write_row(0, 0, ["n", "value"])
        for n, (value, shown, _) in enumerate(CELLS):
            sheet.write_formula(n + 1, 0, "=ROW()-2", None, n)
            sheet.write(n + 1, 1, value, book.add_format({"num_format": shown}))
        chart = book.add_chart({"type": "bar"})
        chart.add_series({"values": "=Data!$A$2:$A$3"})
        book.add_chartsheet().set_chart(chart)


def check() -> None:
    Path("job.toml").write_text("[main]\npath = 'book.xlsx'\n[[output]]\nname = 'o'\npath = '-'\n")
    rows = list(csv.reader(io.StringIO(subprocess.check_output(["tenon", "run", "job.toml", "-q"]).decode())))
    assert rows == [["n", "value"], *([str(n), text] for n, (_, _, text) in enumerate(CELLS))], rows


for system, way in product([False, True], repeat=2):
    write_with_openpyxl(from_1904=system, iso_dates=way)
    check()
    write_with_xlsxwriter(from_1904=system, inline_strings=way)
    check()
