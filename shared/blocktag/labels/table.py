"""The one form that every kind of label table is read into."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from blocktag.errors import LabelError
from blocktag.tags import MAX_TAGS

MAX_TABLE_BYTES = 128 * 2**20
MAX_ROWS = 3_000_000
MAX_COLUMNS = MAX_TAGS + 100
MAX_CELLS = 50_000_000

# Text, or from JSON a list of tags or a mapping from tag to yes or no.
Cell = str | list[str] | dict[str, str]


@dataclass(frozen=True)
class Grid:
    """Named columns whose meaning is still open. Each row has its line, and may be short."""

    header: list[str]
    rows: list[tuple[int, list[Cell]]]


@dataclass(slots=True)
class LabelRow:
    """All that a table says of one track. `line` is where it first appears, 0 in a folder."""

    line: int
    path: str = ""
    ref: str = ""
    id: str = ""
    artist: str = ""
    fold: str = ""
    labels: dict[str, bool] = field(default_factory=dict)
    """Explicit yeses and noes."""
    implied: set[str] = field(default_factory=set)
    """Noes that an export lists as merely implied."""
    unknown: tuple[str, ...] = ()
    """Tags left open, although the table implies noes."""

    @property
    def key(self) -> str:
        return self.path or self.ref or self.id


@dataclass(frozen=True)
class LabelTable:
    """A row for each track. With `implies_no`, a row says no to the table's other tags."""

    name: str
    tags: tuple[str, ...]
    rows: list[LabelRow]
    implies_no: bool = True
    ignored_columns: tuple[str, ...] = ()

    def implied_noes(self, row: LabelRow) -> set[str]:
        """The noes that serve training only: they never replace a label or hide a tag."""
        return set(self.tags if self.implies_no else row.implied).difference(
            row.labels, row.unknown
        )

    def place(self, row: LabelRow) -> str:
        return f"{self.name} row {row.line}" if row.line else self.name


def check_limit(count: int, limit: int, what: str) -> None:
    if count > limit:
        raise LabelError(f"more than {limit:,} {what}, which is the limit")


@contextmanager
def naming(place: str) -> Iterator[None]:
    """Put the place in front of a label error raised inside."""
    try:
        yield
    except LabelError as error:
        joint = " " if str(error).startswith("row ") else ": "
        raise LabelError(f"{place}{joint}{error}") from None
