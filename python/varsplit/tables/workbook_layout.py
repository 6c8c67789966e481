"""Look inside a zipped workbook before it is loaded.

The loader sets aside memory for every cell up to the last filled one, so a file of 5 kB with one
stray cell can ask for 500 GB.
"""

import io
import re
import zipfile
from collections import defaultdict
from typing import IO
from xml.parsers import expat

from varsplit.errors import InputError
from varsplit.tables.limits import check_bytes, check_shape

# The first and last cell, each as row and column from 0.
type Merge = tuple[tuple[int, int], tuple[int, int]]

# A sheet may span this many cells, or as many as its XML could fill.
MOST_SPANNED = 2 * 10**7
_LEAST_CELL_BYTES = 16
_FILLED_CELL = re.compile(rb' r="([A-Z]+)(\d+)"[^>]*+(?<!/)>(?=\s*<[^/])')


def check_layout(content: bytes) -> dict[str, list[Merge]] | None:
    """Refuse too large a workbook. Give an ods file's merged cells, which calamine lacks."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        if "xl/workbook.xml" not in names and "content.xml" not in names:
            raise InputError(
                "This is a zip archive, but no xlsx or ods workbook. Unpack it, or save it as one."
            )
        check_bytes(sum(part.file_size for part in archive.infolist()))
        for part in archive.infolist():
            most = max(MOST_SPANNED, part.file_size // _LEAST_CELL_BYTES)
            with archive.open(part) as xml:
                if part.filename == "content.xml":
                    return _OdsWalk(most).merges_in(xml)
                if re.fullmatch(r"xl/worksheets/[^/]+", part.filename):
                    _check_xlsx_sheet(xml, most)
    return None


def _check_xlsx_sheet(xml: IO[bytes], most: int) -> None:
    # The sheet's own "dimension" may be absent, and counts cells that are only formatted.
    rows, columns, tail = 0, 0, b""
    while block := xml.read(2**20):
        if cells := _FILLED_CELL.findall(tail + block):
            rows = max(rows, int(cells[-1][1]))
            columns = max(columns, *map(_column_number, {letters for letters, _ in cells}))
            _check_span(rows, columns, most)
        tail = block[-200:]


class _OdsWalk:
    """Follows the rows and cells of an ods file, where one element may stand for millions."""

    def __init__(self, most: int) -> None:
        self.most = most
        self.merges: dict[str, list[Merge]] = defaultdict(list)
        self.sheet = ""
        self.row = self.next_row = self.column = self.widest = 0

    def merges_in(self, xml: IO[bytes]) -> dict[str, list[Merge]]:
        parser = expat.ParserCreate()
        parser.StartElementHandler = self._enter
        parser.ParseFile(xml)
        return self.merges

    def _enter(self, tag: str, attributes: dict[str, str]) -> None:
        if tag == "table:table":
            self.sheet, self.next_row, self.widest = attributes.get("table:name", ""), 0, 0
        elif tag == "table:table-row":
            self.row, self.column = self.next_row, 0
            self.next_row += int(attributes.get("table:number-rows-repeated", 1))
        elif tag in ("table:table-cell", "table:covered-table-cell"):
            first = self.column
            self.column += int(attributes.get("table:number-columns-repeated", 1))
            if "office:value-type" in attributes:
                self.widest = max(self.widest, self.column)
                _check_span(self.next_row, self.widest, self.most)
            if height := attributes.get("table:number-rows-spanned"):
                last = (self.row + int(height) - 1, first)
                self.merges[self.sheet].append(((self.row, first), last))


def _check_span(rows: int, columns: int, most: int) -> None:
    if rows * columns > most:
        raise InputError(
            f"A sheet has values as far as row {rows:,} and column {_column_letters(columns)}, "
            f"which spans more than {most:,} cells. Delete what lies outside the table (Ctrl+End "
            "goes there), or save the table as CSV."
        )
    check_shape(rows, columns)


def _column_number(letters: bytes) -> int:
    return 26 * _column_number(letters[:-1]) + letters[-1] - ord("A") + 1 if letters else 0


def _column_letters(number: int) -> str:
    rest, last = divmod(number - 1, 26)
    return _column_letters(rest) + chr(ord("A") + last) if number else ""
