"""How long work reports on itself. The commands draw it; the library is silent."""

from collections.abc import Callable

Advance = Callable[[float], None]
"""Takes the share of a task that was done since the last call."""
Progress = Callable[[str], Advance]
"""Starts a task with this title."""


def ignore(share: float) -> None:
    pass


def silent(title: str) -> Advance:
    return ignore
