"""Reads the rows of a CSV file as import lines."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

from animawake.errors import InvalidInputError
from animawake.sources.importers.formats import dates
from animawake.sources.importers.formats.base import ParseContext
from animawake.sources.importers.formats.fields import normalize_keyword
from animawake.sources.importers.formats.lines import ImportRow, find_columns
from animawake.sources.importers.json_records import InvalidRecord

MAX_LINE_LENGTH = 2_000_000  # characters
_MAX_HEADER_LINE_NUMBER = 20
_MAX_HEADER_LENGTH = 10_000  # characters
_TOTALS_KEYWORDS = ("total", "totals", "grandtotal")
_RELEASED_SHORT_DATE = re.compile(r"(\d\d?)[/-](\d\d?)[/-](\d{4}|\d\d)\b")


@dataclass(frozen=True)
class _CsvHeader:
    line_number: int
    separator: str
    titles: list[str]
    columns: dict[str, int]  # the index of each field

    @property
    def width(self) -> int:
        """The number of cells, without the empty ones with which a spreadsheet pads a row."""
        return max((number for number, title in enumerate(self.titles, 1) if title.strip()), default=0)

    def get_fields(self, cells: list[str]) -> dict[str, str]:
        return {name: cells[index] for name, index in self.columns.items() if index < len(cells)}

    def get_extras(self, cells: list[str]) -> list[tuple[str, str]]:
        return [
            (title.strip() or f"column {index + 1}", cell)
            for index, (title, cell) in enumerate(zip(self.titles, cells, strict=False))
            if cell and index not in self.columns.values()
        ]


def read_rows(stream: TextIO, context: ParseContext) -> Iterator[tuple[int, ImportRow | InvalidRecord]]:
    csv.field_size_limit(MAX_LINE_LENGTH)
    header, released_header = _find_headers(list(islice(_read_lines(stream), _MAX_HEADER_LINE_NUMBER)))
    if "text" not in header.columns:
        yield 1, InvalidRecord("it has no column called `text`; add a header row that names one")
        return
    with context.file.open_text() as released_stream:
        released_rows = _read_released_fields(released_stream, released_header)
        released_line_number = 0
        released_fields = None
        day_indexes = _find_day_indexes(stream, header, dates.SHORT_DATE)
        for line_number, cells in _read_cells(stream, header):
            if isinstance(cells, InvalidRecord):
                yield line_number, cells
                continue
            while released_line_number < line_number:
                released_line_number, released_fields = next(released_rows, (line_number, None))
            fields = header.get_fields(cells)
            if "at" in fields:
                fields["at"] = dates.normalize_date(fields["at"], day_indexes)
            is_released = released_line_number == line_number
            extras = header.get_extras(cells)
            yield line_number, ImportRow(fields, extras, released_fields if is_released else None)


def _read_released_fields(stream: TextIO, header: _CsvHeader) -> Iterator[tuple[int, dict[str, str]]]:
    day_indexes = _find_day_indexes(stream, header, _RELEASED_SHORT_DATE)
    for line_number, cells in _read_cells(stream, header):
        if not isinstance(cells, InvalidRecord):
            fields = header.get_fields(cells)
            fields["at"] = dates.normalize_date(fields.get("at", ""), day_indexes, _RELEASED_SHORT_DATE)
            yield line_number, fields


def _find_day_indexes(stream: TextIO, header: _CsvHeader, date_pattern: re.Pattern[str]) -> set[int]:
    rows = (cells for _, cells in _read_cells(stream, header) if not isinstance(cells, InvalidRecord))
    return dates.find_day_indexes((header.get_fields(cells).get("at") for cells in rows), date_pattern)


def _split_line(line: str, separator: str) -> list[str]:
    return next(csv.reader([line[:_MAX_HEADER_LENGTH]], delimiter=separator, skipinitialspace=True))


def _find_headers(lines: list[str]) -> tuple[_CsvHeader, _CsvHeader]:
    """Return the header, and the row that version 0.1.0 took for it: the first of those that name the most fields."""
    headers = [
        _CsvHeader(line_number, separator, titles, find_columns(titles))
        for line_number, line in enumerate(lines, 1)
        for separator in "\t,;|"
        for titles in [_split_line(line, separator)]
    ]
    first_header = max(headers, key=lambda header: (len(header.columns), "text" in header.columns))
    if "text" not in first_header.columns:
        return first_header, first_header
    # "Notes" is a title if a wider row below it names the text column too, and fits the rows that follow.
    for header in headers:
        if header.line_number > first_header.line_number and "text" in header.columns:
            rows = [_split_line(line, header.separator) for line in lines[header.line_number :] if line.strip()]
            fitting_count = sum(len(cells) == len(header.titles) for cells in rows)
            is_adjacent = not any(map(str.strip, lines[first_header.line_number : header.line_number - 1]))
            is_below_title = header.width > first_header.width or (first_header.width == 1 and is_adjacent)
            if is_below_title and fitting_count * 2 >= len(rows) > 0:
                return header, first_header
    return first_header, first_header


def _read_cells(stream: TextIO, header: _CsvHeader) -> Iterator[tuple[int, list[str] | InvalidRecord]]:
    stream.seek(0)
    lines = islice(_read_lines(stream), header.line_number, None)
    reader = csv.reader(lines, delimiter=header.separator, skipinitialspace=True, strict=True)
    while True:
        line_number = header.line_number + reader.line_num + 1
        try:
            cells = [cell.strip() for cell in next(reader)]
        except StopIteration:
            return
        except csv.Error:
            reason = f"a quote is unclosed or misplaced by line {header.line_number + reader.line_num}; correct it"
            yield line_number, InvalidRecord(reason)
            continue
        if any(cells[len(header.titles) :]):
            reason = f"it has more cells than the header; put quotes around text that contains {header.separator!r}"
            yield line_number, InvalidRecord(reason)
        elif cells and normalize_keyword(cells[0]) in _TOTALS_KEYWORDS:
            yield line_number, InvalidRecord("it is a row of totals")
        elif any(cells) and cells != ["```"] and cells != header.titles:
            yield line_number, cells


def _read_lines(stream: TextIO) -> Iterator[str]:
    while line := stream.readline(MAX_LINE_LENGTH + 1):
        if len(line) > MAX_LINE_LENGTH:
            raise InvalidInputError(
                f"it has a line of over {MAX_LINE_LENGTH:,} characters, so it was not read", "split that line"
            )
        yield line
