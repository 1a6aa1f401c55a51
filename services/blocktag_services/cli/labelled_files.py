"""What `train` and `evaluate` have in common: their options, and how they show progress."""

import os
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import Annotated

import typer
from platformdirs import user_cache_path

from blocktag.errors import BlocktagError
from blocktag.progress import Advance, Progress
from blocktag_services.cli.options import printable

DEFAULT_CACHE = user_cache_path("blocktag")

Tables = Annotated[
    list[Path],
    typer.Argument(
        metavar="TABLE...", help="Label tables, or a folder with a folder for each tag."
    ),
]
RecipeName = Annotated[
    str,
    typer.Option(
        "--recipe",
        envvar="BLOCKTAG_RECIPE",
        help="default, standard, block-level, block-level:0.9, block-level:uncompressed, "
        "lazy-spitting, spitting or greedy.",
    ),
]
MinPositives = Annotated[
    int,
    typer.Option(min=1, envvar="BLOCKTAG_MIN_POSITIVES", help="Leave out tags with fewer tracks."),
]
AudioFolder = Annotated[
    Path | None,
    typer.Option(
        exists=True, file_okay=False, help="Where to look for the files. Default: beside the table."
    ),
]
SkipMissing = Annotated[
    bool, typer.Option("--skip-missing", help="Go on without files that are missing or unreadable.")
]
Cache = Annotated[
    Path,
    typer.Option(
        envvar="BLOCKTAG_CACHE", show_default=False, help="The folder that keeps features."
    ),
]


def note(line: str) -> None:
    print(printable(line), file=sys.stderr)


def check_output(output: Path, inputs: list[Path]) -> None:
    """Refuse now what would fail after the long work, or would destroy an input."""
    is_special = output.exists() and not output.is_file()
    if is_special or not output.parent.is_dir() or not os.access(output.parent, os.W_OK):
        raise BlocktagError(f"cannot write {output}; name a file in a folder that you can write to")
    if output.resolve() in (path.resolve() for path in inputs):
        raise BlocktagError(f"{output} is an input; choose another name for the output")


def write_whole(output: Path, content: bytes) -> None:
    """A failed write leaves the file that was there."""
    draft = output.with_name(f".{output.name}.{os.getpid()}")
    try:
        draft.write_bytes(content)
        draft.replace(output)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def shown_progress() -> Iterator[Progress]:
    """Bars on a terminal. In a log, a line every ten seconds."""
    from rich import progress
    from rich.console import Console

    console = Console(stderr=True)
    # No refresh thread: workers start fastest from a process that has none.
    bars = progress.Progress(
        console=console, auto_refresh=False, transient=True, disable=not console.is_terminal
    )

    def start(title: str) -> Advance:
        task, done, shown = bars.add_task(title, total=1), 0.0, time.monotonic()

        def advance(share: float) -> None:
            nonlocal done, shown
            done += share
            bars.update(task, completed=done)
            if time.monotonic() - shown > (0.1 if console.is_terminal else 10):
                shown = time.monotonic()
                bars.refresh() if console.is_terminal else note(f"{title}: {done:.0%}")

        return advance

    with bars if console.is_terminal else nullcontext():
        yield start
