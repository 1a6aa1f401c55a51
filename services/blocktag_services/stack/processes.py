"""Child processes that never outlive their parent."""

import os
import signal
import socket
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path

from blocktag.errors import BlocktagError

LOOPBACK = "127.0.0.1"
STOP_SECONDS = 20

# Blocks on a pipe from the parent. The kernel closes that pipe however the parent ends.
_WATCHDOG = f"""
read _
kill "$1" || exit
for _ in $(seq {STOP_SECONDS}); do sleep 1; kill -0 "$1" || exit; done
kill -9 "$1"
"""


class StackError(BlocktagError):
    """A local server cannot be fetched or started."""


def free_ports(count: int) -> list[int]:
    """Return distinct loopback ports on which nothing listens."""
    with ExitStack() as held:
        sockets = [held.enter_context(socket.create_server((LOOPBACK, 0))) for _ in range(count)]
        return [listener.getsockname()[1] for listener in sockets]


class Child:
    """A program that can be started, stopped and started again.

    Its output is appended to `log`, or shares the parent's when there is none.
    """

    def __init__(
        self,
        name: str,
        command: Sequence[str | Path],
        *,
        log: Path | None = None,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.log = log
        self._command = command
        self._environment = {**os.environ, **(environment or {})}
        self._process: subprocess.Popen[bytes] | None = None
        self._watchdog: subprocess.Popen[bytes] | None = None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def running(self) -> bool:
        return self._process is not None and self._process.poll() is None

    def start(self) -> None:
        self.stop()
        with ExitStack() as files:
            output = files.enter_context(self.log.open("ab")) if self.log else None
            # A session of its own keeps Ctrl-C away, so that the parent chooses the order of stops.
            self._process = subprocess.Popen(
                self._command,
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
                env=self._environment,
                start_new_session=True,
            )
        self._watchdog = subprocess.Popen(
            ["/bin/sh", "-c", _WATCHDOG, "watchdog", str(self._process.pid)],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )

    def wait_until(self, ready: Callable[[], bool], seconds: float = 120) -> None:
        """Block until `ready()` holds. Raise StackError if the program ends or takes too long."""
        deadline = time.monotonic() + seconds
        while not ready():
            if not self.running or time.monotonic() > deadline:
                self.stop()
                where = f"in {self.log}" if self.log else "above"
                raise StackError(f"{self.name} did not start; the cause is {where}")
            time.sleep(0.1)

    def stop(self, how: signal.Signals = signal.SIGTERM) -> int | None:
        """Signal the program, kill it if it lingers, and return its exit status."""
        process, watchdog = self._process, self._watchdog
        if process is None or watchdog is None:
            return None
        process.send_signal(how)
        try:
            process.wait(STOP_SECONDS)
        except subprocess.TimeoutExpired:
            process.kill()
        watchdog.kill()
        watchdog.communicate()
        self._process = self._watchdog = None
        return process.wait()
