"""JSON Lines, or one JSON array of objects, to a grid."""

import io
import json
from collections.abc import Iterator

from blocktag.errors import LabelError
from blocktag.labels.columns import Role, role_of
from blocktag.labels.table import MAX_CELLS, MAX_COLUMNS, MAX_ROWS, Cell, Grid, check_limit


def read_json_lines(text: str) -> Grid:
    columns: dict[str, int] = {}
    rows: list[tuple[int, list[Cell]]] = []
    for line, record in _records(text):
        if not isinstance(record, dict):
            raise LabelError(f'row {line}: expected an object, as in {{"path": …, "tags": […]}}')
        cells = {
            columns.setdefault(key.strip().lower(), len(columns)): _cell(line, key, value)
            for key, value in record.items()
        }
        rows.append((line, [cells.get(column, "") for column in range(len(columns))]))
        check_limit(len(columns), MAX_COLUMNS, "columns")
        check_limit(len(rows), MAX_ROWS, "rows")
        check_limit(len(rows) * len(columns), MAX_CELLS, "cells")
    return Grid(list(columns), rows)


def _records(text: str) -> Iterator[tuple[int, object]]:
    if text.lstrip().startswith("["):
        records = _parsed(text, 1)
        assert isinstance(records, list)
        yield from enumerate(records, 1)
        return
    for line, record in enumerate(io.StringIO(text, newline=None), 1):
        if record.strip():
            yield line, _parsed(record.rstrip(), line)


def _parsed(text: str, line: int) -> object:
    try:
        return json.loads(text, parse_int=str, parse_float=str, parse_constant=str)
    except json.JSONDecodeError as error:
        raise LabelError(f"row {line + error.lineno - 1}: not valid JSON: {error.msg}") from None
    except RecursionError:
        raise LabelError(f"row {line}: the JSON is nested too deeply") from None


def _cell(line: int, key: str, value: object) -> Cell:
    if not isinstance(value, list | dict):
        return _text(value)
    role = role_of(key)
    if role is None:
        return "…"
    items = list(value.values()) if isinstance(value, dict) else value
    if any(isinstance(item, list | dict) for item in items):
        raise LabelError(f"row {line}: {key[:40]!r} is nested too deeply; give a list of names")
    if role not in (Role.TAGS, Role.KIND):
        return _text(items[0]) if items else ""
    if isinstance(value, dict):
        return {tag: _text(answer) for tag, answer in value.items()}
    return [_text(item) for item in items]


def _text(value: object) -> str:
    return "" if value is None else str(value).strip()
