"""What the commands that read audio files have in common."""

import re
from pathlib import Path
from typing import Annotated

import typer

AudioPaths = Annotated[
    list[Path], typer.Argument(metavar="PATH...", readable=False, help="Audio files and folders.")
]
Jobs = Annotated[
    int | None,
    typer.Option(min=1, envvar="BLOCKTAG_JOBS", help="Files at once. Default: one for each core."),
]


def printable(name: str) -> str:
    """Spell out control characters and undecodable bytes, which a terminal would act on."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], name)
