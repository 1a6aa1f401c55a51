"""A label table on this machine, restated so that the service knows the tracks it means."""

import json
import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from blocktag.labels import LabelRow, LabelTable, Matches, match_rows
from blocktag.labels.cells import IMPLIED_NO


def match_files(
    table: LabelTable, folder: Path, files: Mapping[Path, str], ids: Mapping[Path, str]
) -> Matches[Path]:
    """Match rows to the named `files`: by id, by the path from the table's `folder`, or by name."""
    given = {file.resolve(): file for file in files}
    certain = {
        row.path: given.get(file := (folder / row.path).resolve(), file)
        for row in table.rows
        if os.path.isfile(folder / row.path)  # noqa: PTH113 (never raises)
    }
    names = [
        (name, file) for file in given.values() for name in (files[file], str(file.absolute()))
    ]
    matches = match_rows(table, names, {ids[file]: file for file in ids}, certain=certain)
    wanted = set(given.values())
    outside = [row for row, file in matches.found if file not in wanted]
    return Matches(
        [(row, file) for row, file in matches.found if file in wanted],
        matches.missing
        + [f"{table.place(row)}: {row.key!r} is not among the files given" for row in outside],
    )


def restate(table: LabelTable, rows: Sequence[tuple[LabelRow, str]]) -> bytes:
    """JSON Lines that say of each track id what its row says, implied noes included."""
    affirmed = {tag for row, _ in rows for tag in row.labels}
    # Where lists of tags imply just the same noes, they are far shorter.
    as_lists = (
        table.implies_no and affirmed == set(table.tags) and not any(r.unknown for r, _ in rows)
    )

    def statement(row: LabelRow) -> dict[str, object]:
        if as_lists:
            return {"tags": sorted(row.labels)}
        return {"labels": dict.fromkeys(table.implied_noes(row), IMPLIED_NO) | row.labels}

    lines = (
        json.dumps({"id": track, "artist": row.artist, **statement(row)}, sort_keys=True)
        for row, track in rows
    )
    return "\n".join(lines).encode()
