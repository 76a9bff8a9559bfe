"""Secrets that a column header identifies, in CSV, TSV, Markdown and space-aligned tables."""

import re
from collections.abc import Iterator

from animawake.text.redaction.labeled import is_secret
from animawake.text.redaction.labels import LabelKind, find_labels
from animawake.text.redaction.values import MAX_VALUE_LENGTH, Span, ValueContext

_MAX_HEADER_LENGTH = 1000
_CELL_PATTERNS = {
    "|": re.compile(r"(?:^|\|)([^|]*+)"),
    "\t": re.compile(r"(?:^|\t)([^\t]*+)"),
    ",": re.compile(r'(?:^|,)("(?:[^"]|"")*+"|[^,]*+)'),
    ";": re.compile(r'(?:^|;)("(?:[^"]|"")*+"|[^;]*+)'),
    "  ": re.compile(r"(\S++(?: \S++)*+)"),
}
_HEADER_CELL = re.compile(r"[\w ()/#*-]{0,40}")
_PADDING = ' \r"`'
_COLUMN_KINDS = (LabelKind.PASSWORD, LabelKind.KEY, LabelKind.PIN)


def find_spans(text: str, lowercase_text: str) -> Iterator[Span]:
    if "\n" not in text:
        return
    columns: dict[int, LabelKind] = {}
    delimiter = ""
    column_count = 0
    for line in re.finditer(r"(?m)^.*", text):
        cells = _split_cells(line[0], delimiter) if columns else []
        if len(cells) == column_count and columns:
            for index, kind in columns.items():
                value = cells[index][1].strip(_PADDING)
                context = (
                    ValueContext.LITERAL if delimiter in ",;\t" and cells[index][1][:1] != " " else ValueContext.PROSE
                )
                if is_secret(kind, value[:MAX_VALUE_LENGTH], context):
                    start = line.start() + cells[index].start(1) + cells[index][1].index(value)
                    yield start, start + len(value)
        else:
            delimiter, column_count, columns = _parse_header(line[0], lowercase_text[slice(*line.span())])


def _split_cells(line: str, delimiter: str) -> list[re.Match[str]]:
    return list(_CELL_PATTERNS[delimiter].finditer(line))


def _parse_header(line: str, lowercase_line: str) -> tuple[str, int, dict[int, LabelKind]]:
    """Return the delimiter, the column count, and the kind of each secret column by index (empty for other lines)."""
    delimiter = next((delimiter for delimiter in _CELL_PATTERNS if delimiter in line.strip()), None)
    if not delimiter or len(line) > _MAX_HEADER_LENGTH or line.rstrip().endswith((",", ";", ".", ":")):
        return "", 0, {}
    cells = _split_cells(line, delimiter)
    if not all(_HEADER_CELL.fullmatch(cell[1].strip(_PADDING)) for cell in cells):
        return "", 0, {}
    indexes = {cell.start(1) + len(cell[1].rstrip(f"{_PADDING}*")): index for index, cell in enumerate(cells)}
    labels = (
        label for label in find_labels(line, lowercase_line) if label.kind in _COLUMN_KINDS and label.end in indexes
    )
    return delimiter, len(cells), {indexes[label.end]: label.kind for label in labels}
