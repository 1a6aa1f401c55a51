"""When to refit."""

import asyncio
import time
from contextlib import suppress


class Schedule:
    """A burst of changes causes one refit, and a steady trickle cannot put it off for ever."""

    def __init__(self, *, quiet: float, longest_wait: float, interval: float) -> None:
        self._quiet, self._longest_wait, self._interval = quiet, longest_wait, interval
        self._changed = asyncio.Event()
        self._first_change = self._last_change = 0.0
        self._timer = time.monotonic() + interval

    def note_change(self) -> None:
        self._last_change = time.monotonic()
        if not self._changed.is_set():
            self._first_change = self._last_change
            self._changed.set()

    async def wake(self) -> bool:
        """Wait for a change or for the timer. Returns whether the timer is due."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._changed.wait(), self._timer - time.monotonic())
        if time.monotonic() < self._timer:
            return False
        self._timer = time.monotonic() + self._interval
        return True

    async def settle(self) -> None:
        """Wait for the end of the burst. Changes from then on count towards the next refit."""
        while (rest := self._settled_at() - time.monotonic()) > 0:
            await asyncio.sleep(rest)
        self._changed.clear()

    def _settled_at(self) -> float:
        return min(self._last_change + self._quiet, self._first_change + self._longest_wait)
