"""Reads a CSV file of ours, also after a spreadsheet has saved it in its own way."""

import csv
import io
import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from trainer.errors import RunInputError

_WHOLE = re.compile(r"\d+([.,]0{1,2})?|\d([.,]\d+)?[eE]\+?\d+")  # not 1.000 or 1,000, which may be a thousand


class Row(NamedTuple):
    line: int
    cells: list[str]  # of the columns that were asked for, in their order


def read_rows(path: Path, content: bytes, columns: Sequence[str]) -> list[Row]:
    """Cells may be parted by commas, semicolons or tabs, and the columns may stand in any order among others."""
    try:
        text = content.decode("utf-8-sig").rstrip("\0")  # a power cut may leave zeros at the end
        for delimiter in ",;\t":
            reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
            for cells in reader:
                header = [name.strip().lower() for name in cells]
                if columns[0] in header:
                    rows = [Row(reader.line_num, cells) for cells in reader if any(map(str.strip, cells))]
                    return _picked(path, header, rows, columns, unfinished=not text.endswith(("\n", "\r")))
    except (UnicodeDecodeError, csv.Error) as error:
        raise RunInputError(f"{path} is not a CSV file in UTF-8: {error}") from error
    if text.strip():
        raise RunInputError(f"{path} has no column {columns[0]}; commas, semicolons or tabs must part the columns")
    return []


def with_plain_numbers(path: Path, rows: list[Row], columns: Sequence[str]) -> list[Row]:
    """Checks every cell but a "name", and gives it a decimal point. The first column is a whole number."""
    places = [place for place, name in enumerate(columns) if name != "name"]
    marks: set[str] = set()
    for line, cells in rows:
        for place in places:
            cell = cells[place]
            marks.update(mark for mark in ".," if mark in cell)
            if len(marks) > 1:
                raise RunInputError(
                    f"{path}, line {line}: the numbers have both points and commas, so {cell!r:.40} is ambiguous; "
                    "save them without thousands separators"
                )
            cells[place] = cell.replace(",", ".").replace("\u2212", "-")
            if not _is_finite(cells[place]) or not (place or _WHOLE.fullmatch(cell)):
                raise RunInputError(
                    f"{path}, line {line}: expected numbers without thousands separators, "
                    f"got {cell!r:.40} for {columns[place]}"
                )
        cells[0] = cells[0] if cells[0].isdecimal() else str(round(float(cells[0])))
    return rows


def _picked(path: Path, header: list[str], rows: list[Row], columns: Sequence[str], *, unfinished: bool) -> list[Row]:
    if missing := [name for name in columns if name not in header]:
        raise RunInputError(f"{path} has no column {missing[0]}")
    if rows and unfinished and is_cut_short(rows[-1].cells, len(header)):
        rows.pop()
    places = [header.index(name) for name in columns]
    for line, cells in rows:
        if len(cells) <= max(places) or any(map(str.strip, cells[len(header) :])):
            raise RunInputError(f"{path}, line {line}: expected {len(header)} cells, got {len(cells)}")
    return [Row(line, [cells[place].strip() for place in places]) for line, cells in rows]


def is_cut_short(cells: list[str], width: int) -> bool:
    """Whether a last row that has no line end is still being written, or was when a kill came."""
    return cells[0].isdecimal() and (len(cells) < width or not cells[-1])


def _is_finite(cell: str) -> bool:
    try:
        return math.isfinite(float(cell))
    except ValueError:
        return False
