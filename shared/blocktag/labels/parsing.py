"""Bytes to a label table. Nothing here touches the file system."""

import json
import re
import unicodedata
from collections.abc import Iterator
from functools import cache

from blocktag.errors import LabelError
from blocktag.labels.cells import (
    IMPLIED_NO,
    answer_in,
    is_blank,
    is_count,
    plain_value,
    tag_splitter,
)
from blocktag.labels.columns import KEYS, Role
from blocktag.labels.delimited import read_delimited
from blocktag.labels.json_lines import read_json_lines
from blocktag.labels.layout import Layout, cell_at, column_cells, find_layout
from blocktag.labels.table import (
    MAX_CELLS,
    MAX_TABLE_BYTES,
    Cell,
    Grid,
    LabelRow,
    LabelTable,
    check_limit,
    naming,
)
from blocktag.tags import MAX_TAGS, normalise_tag


def parse_table(data: bytes, name: str = "the table") -> LabelTable:
    """Read a table of any form. A `LabelError` gives the `name`, the row and the cause.

    >>> parse_table(b"path,tags\\na.mp3,Rock;Loud").rows[0].labels
    {'rock': True, 'loud': True}
    """
    with naming(name):
        check_limit(len(data), MAX_TABLE_BYTES, "bytes")
        text = _decoded(data)
        if not text.strip():
            raise LabelError("the file is empty")
        is_json = re.match(r'\s*(\[\s*)?\{\s*"', text)
        grid = read_json_lines(text) if is_json else read_delimited(text)
        if not grid.rows:
            raise LabelError("there are no rows below the header")
        check_limit(len(grid.rows) * len(grid.header), MAX_CELLS, "cells")
        return _Reader(grid, find_layout(grid)).table(name)


def _decoded(data: bytes) -> str:
    advice = "in a spreadsheet, save it as CSV UTF-8"
    if data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        raise LabelError(f"this is a workbook, not text; {advice}")
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise LabelError(f"row {line}: the text is not UTF-8; {advice}") from None


class _Reader:
    """Gathers a grid's rows into one row for each track."""

    def __init__(self, grid: Grid, layout: Layout) -> None:
        self._grid, self._layout = grid, layout
        self._tag_of = cache(normalise_tag)
        self._answer_in = cache(answer_in)
        self._flags = [(column, self._tag_of(grid.header[column])) for column in layout.flags]
        self._tags = {tag for _, tag in self._flags}
        self._rows: dict[tuple[str, ...], LabelRow] = {}
        repeats = len({self._key(cells) for _, cells in grid.rows}) * 2 <= len(grid.rows)
        self._split = tag_splitter(
            (cell for column in layout.lists for cell in column_cells(grid, column)),
            lists=not repeats,
        )

    def table(self, name: str) -> LabelTable:
        layout = self._layout
        for line, cells in self._grid.rows:
            try:
                self._add(line, cells)
            except LabelError as error:
                raise LabelError(f"row {line}: {error}") from None
        if not self._tags:
            raise LabelError("no row has a tag")
        used = {*layout.single.values(), *layout.lists, *layout.flags, layout.value}
        ignored = [title for i, title in enumerate(self._grid.header) if title and i not in used]
        rows = list(self._rows.values())
        return LabelTable(name, tuple(sorted(self._tags)), rows, layout.implies_no, tuple(ignored))

    def _text(self, cells: list[Cell], role: Role) -> str:
        return str(cell_at(cells, self._layout.single.get(role)))

    def _key(self, cells: list[Cell]) -> tuple[str, ...]:
        path, *others = (self._text(cells, role) for role in KEYS)
        folder = self._text(cells, Role.FOLDER)
        if path and not is_blank(folder) and not re.search(r"[/\\]", path):
            path = folder.rstrip("/\\") + "/" + path
        return path, *others

    def _add(self, line: int, cells: list[Cell]) -> None:
        key = self._key(cells)
        answers = list(self._answers(cells))
        if not any(key):
            if answers or any(self._answer_in(str(cell_at(cells, c))) for c, _ in self._flags):
                raise LabelError("there are tags but no track; fill in the path on every row")
            return
        is_new = key not in self._rows
        row = self._rows.setdefault(key, LabelRow(line, key[0], key[1], key[2]))
        self._describe(row, self._text(cells, Role.ARTIST), self._text(cells, Role.FOLD))
        for tag, answer in answers:
            self._label(row, tag, answer)
        blank = []
        for column, tag in self._flags:
            marked = self._answer_in(str(cell_at(cells, column)))
            if marked:
                row.labels[tag] = True
            elif marked is None and self._layout.blank_is_unknown:
                blank.append(tag)
        row.unknown = tuple(blank if is_new else sorted(set(blank).intersection(row.unknown)))
        check_limit(len(self._tags), MAX_TAGS, "different tags")

    def _answers(self, cells: list[Cell]) -> Iterator[tuple[str, str]]:
        """Each tag that the row names, with what is said of it."""
        for column in self._layout.lists:
            cell = cell_at(cells, column)
            if isinstance(cell, dict):
                yield from ((self._tag_of(tag), answer) for tag, answer in cell.items())
                continue
            value = self._layout.value
            if isinstance(cell, list):
                tags = tuple(self._tag_of(tag) for tag in cell if tag)
            elif value is None or self._grid.header[column].lower().endswith("s"):
                tags = self._split(cell)
            else:
                tags = (self._tag_of(cell),) if cell else ()
            answer = "yes" if value is None else str(cell_at(cells, value))
            yield from ((tag, answer) for tag in tags)

    def _label(self, row: LabelRow, tag: str, text: str) -> None:
        self._tags.add(tag)
        answer = self._answer_in(text)
        if answer is None and self._layout.implies_no and is_count(text):
            answer = True
        if answer is None:
            if not is_blank(text) and text.lower() != "unknown":
                wanted = "yes, no or a count" if self._layout.implies_no else "yes or no"
                raise LabelError(f"{text[:40]!r} for {tag!r} is not {wanted}")
        elif text.lower() == IMPLIED_NO:
            row.implied.add(tag)
        elif (answer or not self._layout.implies_no) and (
            row.labels.setdefault(tag, answer) != answer
        ):
            raise LabelError(f"{row.key!r} is given both yes and no for {tag!r}; keep one")

    @staticmethod
    def _describe(row: LabelRow, artist: str, fold: str) -> None:
        if not row.artist and not is_blank(artist):
            row.artist = unicodedata.normalize("NFC", " ".join(artist.split()))
        if not is_blank(fold):
            if row.fold not in ("", plain_value(fold)):
                raise LabelError(f"{row.key!r} is in two folds; keep one")
            row.fold = plain_value(fold)
