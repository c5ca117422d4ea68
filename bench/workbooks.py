"""Writes a table as a workbook, as Excel would: its text in shared strings, and its dates as numbers with a format."""

from collections.abc import Iterable, Sequence
from pathlib import Path

import xlsxwriter


def write(path: Path, names: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, names)
        for number, row in enumerate(rows, 1):
            sheet.write_row(number, 0, row)
