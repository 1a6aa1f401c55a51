"""Decodes an original and publishes its audio as numbered chunks."""

import asyncio
import time
import uuid
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass, field
from itertools import islice
from typing import BinaryIO, Literal

import numpy as np

from blocktag.arrays import Floats
from blocktag.audio import CHUNK_SAMPLES, AudioStream, open_audio
from blocktag.messaging import codec, topics
from blocktag.messaging.messages import Chunk
from blocktag.messaging.payloads import pack_samples
from blocktag.messaging.ports import Bus, UnavailableError
from blocktag_services.foreground import Foreground
from blocktag_services.workers import Workers

BULK_SECONDS = 600
# For a file that does not state its length: ten minutes at 320 kbit/s.
_BULK_BYTES = 24_000_000
_BATCH_CHUNKS = 6


@dataclass
class Attempt:
    """One sending of a track's chunks."""

    bus: Bus
    track: str
    generation: int
    audio: AudioStream
    bulk: bool
    sent_at: float = field(default_factory=time.time)
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    _count: int = 0
    _unconfirmed: list[asyncio.Future[int]] = field(default_factory=list)

    async def send(
        self, scale: float = 0, pcm: bytes = b"", end: Literal["last", "abort"] | None = None
    ) -> None:
        chunk = Chunk(
            track=self.track,
            generation=self.generation,
            attempt=self.id,
            sent_at=self.sent_at,
            number=self._count,
            end=end,
            scale=scale,
            pcm=pcm,
        )
        self._count += 1
        topic = topics.BULK_CHUNKS if self.bulk else topics.CHUNKS
        self._unconfirmed.append(await codec.send(self.bus, topic, chunk))
        # A failure ends the upload now, and not after hours of audio.
        while end != "abort" and self._unconfirmed and self._unconfirmed[0].done():
            self._unconfirmed.pop(0).result()

    async def confirm(self) -> None:
        await asyncio.gather(*self._unconfirmed)

    async def abort(self) -> None:
        if self._count:
            with suppress(UnavailableError, TimeoutError):
                await asyncio.wait_for(self.send(end="abort"), 1)


class Sender:
    def __init__(self, bus: Bus, foreground: Foreground, max_seconds: float) -> None:
        self._bus, self._foreground, self._max_seconds = bus, foreground, max_seconds
        self._workers = {bulk: Workers("decoding", background=bulk) for bulk in (False, True)}

    @asynccontextmanager
    async def sending(
        self,
        file: BinaryIO,
        track: str,
        generation: int,
        *,
        size: int,
        bulk: bool,
        keep: Callable[[], Awaitable[None]] | None = None,
    ) -> AsyncIterator[Attempt]:
        """Enters once every chunk is sent, and leaves once all are durable. Raises `AudioError`.

        `keep` archives the file. It is awaited once the file has proved to be audio, and before
        anything is published.
        """
        with ExitStack() as stack:
            opening = open_audio(file, max_seconds=self._max_seconds)
            audio = await self._workers[bulk].run(_open, stack, opening)
            seconds = audio.declared_duration
            bulk = bulk or (size > _BULK_BYTES if seconds is None else seconds > BULK_SECONDS)
            if not bulk:
                stack.enter_context(self._foreground.busy())
            if keep:
                await keep()
            attempt = Attempt(self._bus, track, generation, audio, bulk)
            try:
                await self._send_pieces(attempt)
            except BaseException:
                await attempt.abort()
                raise
            yield attempt
            await attempt.confirm()

    async def _send_pieces(self, attempt: Attempt) -> None:
        pieces, end = _pieces(attempt.audio), None
        while not end:
            if attempt.bulk:
                await self._foreground.lull()
            # A lone upload is analysed while it is decoded. A crowd saves hand-overs instead.
            count = 1 if not attempt.bulk and self._foreground.uploads == 1 else _BATCH_CHUNKS
            batch = await self._workers[attempt.bulk].run(list, islice(pieces, count))
            for scale, pcm, end in batch:
                await attempt.send(scale, pcm, end)


def _open(stack: ExitStack, opening: AbstractContextManager[AudioStream]) -> AudioStream:
    audio = stack.enter_context(opening)
    audio.metadata  # noqa: B018 (it reads the file, which must not happen on the event loop)
    return audio


def _pieces(audio: AudioStream) -> Iterator[tuple[float, bytes, Literal["last"] | None]]:
    """Chunks as full as they can be, for each costs a message and two hand-overs."""
    held: list[Floats] = []
    for samples in audio:
        held.append(samples)
        if sum(map(len, held)) > CHUNK_SAMPLES:
            joined = np.concatenate(held)
            held = [joined[CHUNK_SAMPLES:]]
            yield *pack_samples(joined[:CHUNK_SAMPLES]), None
    yield *pack_samples(np.concatenate(held)), "last"
