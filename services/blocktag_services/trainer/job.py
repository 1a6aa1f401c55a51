"""The process that does a refit, as its parent sees it."""

import asyncio
import logging
import os
import sys
from asyncio.subprocess import PIPE
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress

import msgspec

from blocktag.errors import TrainingError
from blocktag.messaging.messages import Promotion, ServedTag
from blocktag_services.trainer.lesson import Lesson

log = logging.getLogger(__name__)
_NICENESS = 5


class Job(msgspec.Struct, frozen=True, kw_only=True):
    lesson: Lesson
    descriptor: int
    groups: list[str]
    live: Promotion
    file: bytes | None
    evidence: bytes | None
    starter: bool
    recipe: str
    min_positives: int


class Refitted(msgspec.Struct, frozen=True, kw_only=True):
    file: bytes | None
    evidence: bytes
    tags: dict[str, ServedTag]
    reason: str


@asynccontextmanager
async def refit_process(descriptor: int) -> AsyncIterator[Callable[[Job], Awaitable[Refitted]]]:
    """Start a process that can do one job."""
    # One core is left to tagging.
    threads = str(max(1, (os.cpu_count() or 1) - 1))
    process = await asyncio.create_subprocess_exec(
        *(sys.executable, "-P", "-m", "blocktag_services.trainer.refit"),
        stdin=PIPE,
        stdout=PIPE,
        stderr=PIPE,
        pass_fds=[descriptor],
        env={"OMP_NUM_THREADS": threads, "OPENBLAS_NUM_THREADS": threads, **os.environ},
    )
    with suppress(OSError):
        niceness = os.getpriority(os.PRIO_PROCESS, 0) + _NICENESS
        os.setpriority(os.PRIO_PROCESS, process.pid, niceness)

    async def run(job: Job) -> Refitted:
        output, errors = await process.communicate(msgspec.msgpack.encode(job))
        if process.returncode == 0:
            return msgspec.msgpack.decode(output, type=Refitted)
        lines = errors.decode(errors="replace").strip().splitlines()
        if (process.returncode or 0) < 0 or not lines:
            raise TrainingError("the fit was killed, perhaps for lack of memory")
        if len(lines) > 1:
            log.error("\n".join(lines))
        raise TrainingError(lines[-1])

    try:
        yield run
    finally:
        with suppress(ProcessLookupError):
            process.kill()
        await process.communicate()
