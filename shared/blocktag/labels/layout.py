"""Which form a grid has: lists of tags, pairs with a value, or a matrix."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from blocktag.errors import LabelError
from blocktag.labels.cells import answer_in, is_blank, is_count, plain_value
from blocktag.labels.columns import KEYS, Role, columns_of, names_tracks, plain_name, role_of
from blocktag.labels.table import Cell, Grid


@dataclass(frozen=True)
class Layout:
    """Column numbers by their use."""

    single: dict[Role, int]
    """The track's keys, its artist and its fold."""
    lists: list[int]
    value: int | None
    """Yes, no or a count, for the row's one tag."""
    flags: list[int]
    """A matrix's columns, each named after its tag."""
    implies_no: bool
    blank_is_unknown: bool


def cell_at(cells: list[Cell], column: int | None) -> Cell:
    return cells[column] if column is not None and column < len(cells) else ""


def column_cells(grid: Grid, column: int) -> Iterator[Cell]:
    return (cells[column] for _, cells in grid.rows if column < len(cells))


def find_layout(grid: Grid) -> Layout:
    if not names_tracks(grid.header):
        raise LabelError("no column names the track; call one path")
    by_role = {role: columns_of(grid.header, role) for role in Role}
    single = {role: by_role[role][0] for role in (*KEYS, Role.ARTIST, Role.FOLD) if by_role[role]}
    tag_columns = by_role[Role.TAGS] + by_role[Role.KIND]

    # An export keeps people's labels apart from the model's tags: only the labels are wanted.
    answered = [c for c in tag_columns if any(isinstance(x, dict) for x in column_cells(grid, c))]
    if answered:
        return Layout(single, answered, None, [], False, True)

    # A matrix may well have a tag called `style` or `tag1`.
    doubtful = [c for c in tag_columns if plain_name(grid.header[c]) not in ("tag", "tags")]
    yes_no = [column for column in doubtful if _is_flag(grid, column, strict=False)]
    lists = [c for c in by_role[Role.TAGS] if c not in yes_no]
    named = bool(lists)
    lists = lists or [c for c in by_role[Role.KIND] if c not in yes_no]
    values = [c for c in by_role[Role.KIND] if named and plain_name(grid.header[c]) == "label"]
    values = [c for c in values if _is_flag(grid, c)] + by_role[Role.ANSWER] + by_role[Role.COUNT]
    if values and len(lists) == 1 and not plain_name(grid.header[lists[0]]).endswith("s"):
        counted = values[0] in by_role[Role.COUNT] or any(
            is_count(cell) and answer_in(cell) is None for cell in _distinct(grid, values[0])
        )
        return Layout(single, lists, values[0], [], counted, True)

    free = [
        column
        for column, name in enumerate(grid.header)
        if not named and name and column not in (*single.values(), *lists)
        if role_of(name) not in (*KEYS, Role.FOLD) and not name.lower().startswith("unnamed:")
    ]
    flags = [column for column in free if _is_flag(grid, column)]
    if not lists and not flags:
        shown = ", ".join(repr(name[:30]) for name in grid.header[:8])
        raise LabelError(f"none of the columns ({shown}) holds tags; call one tags")
    marks = {plain_value(cell) for column in flags for cell in _distinct(grid, column)}
    if {"0", "-1"} <= marks:
        raise LabelError("both 0 and -1 occur; write no as 0 and leave an unknown cell empty")
    return Layout(single, lists, None, flags, True, any(answer_in(m) is False for m in marks))


def _distinct(grid: Grid, column: int) -> Counter[str]:
    return Counter(cell if isinstance(cell, str) else "…" for cell in column_cells(grid, column))


def _is_flag(grid: Grid, column: int, *, strict: bool = True) -> bool:
    """Whether the column holds yes and no. If it mostly does, a `strict` look refuses the rest."""
    counts = {cell: count for cell, count in _distinct(grid, column).items() if not is_blank(cell)}
    odd = {cell: count for cell, count in counts.items() if answer_in(cell) is None}
    if 2 * sum(odd.values()) >= sum(counts.values()):
        return False
    if odd and strict:
        cell = next(iter(odd))
        line = next((n for n, cells in grid.rows if cell_at(cells, column) == cell), 0)
        raise LabelError(
            f"row {line}: {cell[:40]!r} under {grid.header[column][:40]!r} is neither yes nor no; "
            "write 1 or 0, or remove the column if it is not a tag"
        )
    return not odd
