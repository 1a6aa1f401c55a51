"""Which form a grid has: lists of tags, pairs with a value, or a matrix."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass

from blocktag.errors import LabelError
from blocktag.labels.cells import answer_in, is_blank, is_count, plain_value
from blocktag.labels.columns import KEYS, Role, columns_of, names_tracks, plain_name, role_of
from blocktag.labels.table import Cell, Grid

_REJECTION = re.compile(
    r"reject(ed)?|denied|declined|removed|deleted|wrong|incorrect|negative|absent", re.IGNORECASE
)


@dataclass(frozen=True)
class Layout:
    """Column numbers by their use."""

    single: dict[Role, int]
    """The track's keys, its folder, its artist and its fold."""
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
    single = _single_columns(grid, by_role)
    tag_columns = by_role[Role.TAGS] + by_role[Role.KIND]

    # An export keeps people's labels apart from the model's tags: only the labels are wanted.
    answered = [c for c in tag_columns if any(isinstance(x, dict) for x in column_cells(grid, c))]
    if answered:
        return Layout(single, answered, None, [], False, True)

    if "modeltags" in map(plain_name, grid.header):
        raise LabelError("this export holds the model's guesses; use `blocktag export labels`")

    # A matrix may well have a tag called `style` or `tag1`.
    doubtful = [c for c in tag_columns if plain_name(grid.header[c]) not in ("tag", "tags")]
    yes_no = [column for column in doubtful if _is_flag(grid, column, strict=False)]
    lists = [c for c in by_role[Role.TAGS] if c not in yes_no]
    named = bool(lists)
    kinds = [c for c in by_role[Role.KIND] if c not in yes_no]
    # Beside a genre, a column called label holds the record label.
    lists = lists or [c for c in kinds if plain_name(grid.header[c]) != "label"] or kinds
    value = _value_column(grid, lists[0]) if len(lists) == 1 else None
    if value is not None:
        # A score of 3 may be a no, so only a plain value is taken for a count.
        counted = value in by_role[Role.COUNT] or (
            plain_name(grid.header[value]) == "value" and _exceeds_one(grid, value)
        )
        return Layout(single, lists, value, [], counted, True)

    free = [
        column
        for column, name in enumerate(grid.header)
        if not named and name and column not in (*single.values(), *lists)
        if role_of(name) not in (*KEYS, Role.FOLD) and not name.lower().startswith("unnamed:")
        if not (lists and _is_numbering(grid, column))
    ]
    flags = [column for column in free if _is_flag(grid, column)]
    if not lists and not flags:
        shown = ", ".join(repr(name[:30]) for name in grid.header[:8])
        raise LabelError(f"none of the columns ({shown}) holds tags; call one tags")
    marks = {plain_value(cell) for column in flags for cell in _distinct(grid, column)}
    if {"0", "-1"} <= marks:
        raise LabelError("both 0 and -1 occur; write no as 0 and leave an unknown cell empty")
    return Layout(single, lists, None, flags, True, any(answer_in(m) is False for m in marks))


def _single_columns(grid: Grid, by_role: dict[Role, list[int]]) -> dict[Role, int]:
    roles = (*KEYS, Role.FOLDER, Role.ARTIST, Role.FOLD)
    single = {role: by_role[role][0] for role in roles if by_role[role]}
    paths = by_role[Role.PATH]
    # Tag editors write the folder under Path, and the rest under Filename.
    if len(paths) > 1 and all(cell[-1:] in "/\\" for cell in _distinct(grid, paths[0])):
        single[Role.FOLDER], single[Role.PATH] = paths[:2]
    return single


def _value_column(grid: Grid, tags: int) -> int | None:
    """The column that says whether the row's tag applies. To overlook it would turn no into yes."""
    names = [plain_name(name) for name in grid.header]
    labels = [c for c, name in enumerate(names) if name == "label" and c != tags]
    # Beside a genre, a column called label may hold the record label.
    answers = [c for c in labels if names[tags] == "tag" or _is_flag(grid, c)]
    answers += columns_of(grid.header, Role.ANSWER)
    if names[tags].endswith("s"):
        return next((c for c in answers if _is_flag(grid, c, strict=False)), None)
    if found := answers + columns_of(grid.header, Role.COUNT):
        return found[0]
    for column, name in enumerate(grid.header if names[tags] == "tag" else []):
        rejects = any(_REJECTION.fullmatch(cell) for cell in _distinct(grid, column))
        if role_of(name) is None and name and (rejects or _is_flag(grid, column, strict=False)):
            raise LabelError(
                f"the column {name[:40]!r} holds yes and no; if it says whether the tag applies, "
                "call it label and write yes or no, or else remove it"
            )
    return None


def _distinct(grid: Grid, column: int) -> Counter[str]:
    return Counter(cell if isinstance(cell, str) else "…" for cell in column_cells(grid, column))


def _exceeds_one(grid: Grid, column: int) -> bool:
    return any(is_count(cell) and answer_in(cell) is None for cell in _distinct(grid, column))


def _is_numbering(grid: Grid, column: int) -> bool:
    """A library's export is full of numbers that are mostly 0 or 1, such as discs and plays."""
    named = re.search(r"(number|count|^disc)$", plain_name(grid.header[column]))
    return bool(named) or _exceeds_one(grid, column)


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
