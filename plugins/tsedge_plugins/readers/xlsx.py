"""Excel workbooks. A sheet is read as the CSV file that it would be saved as, with its titles and rows of units."""

import csv
import io
import re
from dataclasses import replace
from datetime import date, datetime, time, timedelta

from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

from tsedge.data.recordings import Recording, Request
from tsedge.data.tables import check_width, from_text
from tsedge.errors import TsedgeError, one_line, quoted
from tsedge.tables.cells import is_number

_SHEET_OF_NOTES = re.compile(r"(meta|read_?me|notes?\b|info\b).*", re.I)


def read(request: Request) -> list[Recording]:
    sheet, others = _sheet_with_numbers(request)
    check_width(request, sheet.width)
    rows = sheet.to_python()
    text = io.StringIO()
    first_row, _ = sheet.start or (0, 0)
    text.write("\n" * first_row)  # so that a line in a message has the number of its row
    csv.writer(text, lineterminator="\n").writerows(map(_as_cell, row) for row in rows)
    text.seek(0)

    # Fractions have been written with a point. Only numbers that the sheet holds as text may have a decimal comma.
    if any(isinstance(cell, float) and not cell.is_integer() for row in rows for cell in row):
        request = replace(request, reading=replace(request.reading, decimal="."))
    recordings = from_text(request, text)
    notes = tuple(f"the sheet {quoted(name)} is left out: it holds no samples" for name in others)
    return [replace(recording, notes=(*recording.notes, *notes)) for recording in recordings]


def _sheet_with_numbers(request: Request) -> tuple[CalamineSheet, list[str]]:
    """The one sheet that may be a recording, and the names of the others that hold anything."""
    sheets = _filled_sheets(request)
    if not sheets:
        raise TsedgeError(f"{request.path} is empty")
    if len(sheets) == 1:
        return sheets[0], []
    tables = [sheet for sheet in sheets if not _SHEET_OF_NOTES.fullmatch(sheet.name) and _has_numbers(sheet)]
    if not tables:
        raise TsedgeError(f"{request.path} has no sheet with rows of numbers")
    if len(tables) > 1:
        names = ", ".join(quoted(sheet.name) for sheet in tables)
        raise TsedgeError(
            f"{request.path} has numbers on several sheets ({names}); save each recording as a file of its own, "
            "or hide all sheets but one"
        )
    return tables[0], [sheet.name for sheet in sheets if sheet is not tables[0]]


def _filled_sheets(request: Request) -> list[CalamineSheet]:
    with request.path.open("rb") as file:
        try:
            book = CalamineWorkbook.from_filelike(file)
            sheets = [
                book.get_sheet_by_name(about.name, load_merged_cells=False)
                for about in book.sheets_metadata
                if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
            ]
        except CalamineError as error:
            raise TsedgeError(f"{request.path} cannot be read as an Excel workbook: {one_line(error)}") from None
    return [sheet for sheet in sheets if sheet.height]


def _has_numbers(sheet: CalamineSheet) -> bool:
    """Many programs write their numbers into a workbook as text."""
    return any(is_number(str(cell)) for row in sheet.iter_rows() for cell in row)


def _as_cell(value: object) -> object:
    """A workbook holds all numbers as floats, and a time at midnight as a date. Times keep one form throughout."""
    if isinstance(value, float):
        return int(value) if value.is_integer() else value
    if isinstance(value, str):
        return " ".join(value.splitlines())
    if isinstance(value, bool):
        return int(value)
    if isinstance(value, datetime):
        return value.isoformat(" ", "milliseconds")
    if isinstance(value, date):
        return _as_cell(datetime.combine(value, time()))
    if isinstance(value, time):
        return value.isoformat("milliseconds")
    if isinstance(value, timedelta):
        return value.total_seconds()
    return value
