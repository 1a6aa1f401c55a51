"""Each command as a whole process, on a small and a large collection, and the loop of teaching.

Usage: python -m benchmarks.commands TABLE TAG
with a table of the plain form that has artists, and a tag of it to teach under a new name.
"""

import argparse
import csv
import os
import random
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.markdown import print_table
from benchmarks.pipeline import BLOCKTAG, running, timed

SMALL, ANSWERS, TAUGHT = 60, 10, "house tag"


def blocktag(*arguments: object, url: object = "") -> None:
    environment = os.environ | {"BLOCKTAG_URL": str(url)}
    command = [*BLOCKTAG, *map(str, arguments)]
    subprocess.run(command, check=True, capture_output=True, env=environment)


def offline(rows: list[dict], folder: Path) -> Iterator[tuple[str, float]]:
    with (table := folder / "labels.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["path", "tags", "artist"], extrasaction="ignore")
        writer.writeheader()
        writer.writerows(rows)
    learning = (table, "--cache", folder / "cache")
    yield "`tag`", timed(blocktag, "tag", *(row["path"] for row in rows))
    yield "`train`", timed(blocktag, "train", *learning, "-o", folder / "model")
    yield "`train` again", timed(blocktag, "train", *learning, "-o", folder / "model")
    yield "`evaluate` after it", timed(blocktag, "evaluate", *learning)


def served(runner: str, rows: list[dict], tag: str) -> Iterator[tuple[str, float]]:
    yeses = [row["path"] for row in rows if tag in row["tags"].split(";")][:ANSWERS]
    noes = [row["path"] for row in rows if tag not in row["tags"].split(";")][:ANSWERS]
    with running(runner) as service:

        def command(*arguments: object) -> float:
            return timed(lambda: blocktag(*arguments, url=service.client.base_url))

        def seconds_until(*, is_taught: bool) -> float:
            """Until every track has a model that does, or does not, find unlabelled tracks."""
            start = time.perf_counter()
            while time.perf_counter() - start < 120:
                found = service.client.get("/v1/tracks", params={"tag": TAUGHT, "limit": 1})
                status = service.client.get("/v1/status").json()
                if (found.json()["total"] > len(yeses)) == is_taught and not status["retagging"]:
                    return time.perf_counter() - start
                time.sleep(0.2)
            raise TimeoutError("the catalogue did not follow")

        yield "`upload`", command("upload", *(row["path"] for row in rows))
        yield "`search`", command("search", "mood:calm")
        yield "`export tags`", command("export", "tags")
        command("labels", "set", *noes, "--no", TAUGHT)
        command("labels", "set", *yeses, "--yes", TAUGHT)
        yield "from the last label to a tagged catalogue", seconds_until(is_taught=True)
        yield "`models rollback`", command("models", "rollback") + seconds_until(is_taught=False)


def measure(rows: list[dict], tag: str) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        seconds = dict(offline(rows, Path(folder)))
    for runner in ("serve", "stack"):
        seconds |= {f"`{runner}`: {what}": time for what, time in served(runner, rows, tag)}
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("tag")
    arguments = parser.parse_args()
    with arguments.table.open(newline="") as file:
        folder = arguments.table.parent.resolve()
        rows = [row | {"path": folder / row["path"]} for row in csv.DictReader(file)]
    random.Random(0).shuffle(rows)
    small, large = (measure(part, arguments.tag) for part in (rows[:SMALL], rows))
    lines = [
        [what, f"{small[what]:.1f}", f"{large[what]:.1f}", f"{large[what] / large['`tag`']:.2f}"]
        for what in small
    ]
    header = ["what", f"s for {SMALL}", f"s for {len(rows)}", "times `tag` on those"]
    print_table("Whole commands", header, lines)


if __name__ == "__main__":
    main()
