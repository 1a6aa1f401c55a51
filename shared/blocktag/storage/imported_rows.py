"""The rows of an imported label table, as kept in the archive."""

from typing import Literal

import msgspec

from blocktag.storage.archive import Archive


class ImportedRow(msgspec.Struct, frozen=True, array_like=True):
    track: str
    generation: int
    artist: str
    labels: dict[str, bool]
    implied_noes: bytes
    """A bit for each of the table's tags, packed by NumPy."""


class ImportedRows(msgspec.Struct, frozen=True):
    tags: list[str]
    rows: list[ImportedRow]
    version: Literal[1] = 1


def rows_name(import_id: str) -> str:
    return f"imports/{import_id}.msgpack"


def read_rows(archive: Archive, import_id: str) -> ImportedRows:
    return msgspec.msgpack.decode(archive.read(rows_name(import_id)), type=ImportedRows)
