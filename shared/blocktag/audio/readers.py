"""The decoders. The first bytes of a file choose one; its name never does."""

import io
import re
from collections.abc import Iterator
from typing import Any, BinaryIO

import av
import numpy as np
from numpy.typing import NDArray

from blocktag.audio.limits import check_duration, check_layout
from blocktag.errors import AudioError

Piece = tuple[NDArray[Any], float]
"""Samples as (frames, channels), and their rate."""

_PIECE_SAMPLES = 1 << 17  # Over all channels: small enough to stay in the processor's cache.
_SHORTFALL_SECONDS = 0.5  # Encoders pad and headers round, but not by this much.
_SURPLUS_SECONDS = 600
_PROBE_REACH = 1 << 19  # FFmpeg takes whatever has a larger cover picture in front for an MP3.
_CUT_SHORT = "the file ends before the audio does"

# The only FFmpeg demuxers that may run. None of them opens another file or a URL.
_MEDIA_TYPES = {
    "aac": "audio/aac",
    "ac3": "audio/ac3",
    "aiff": "audio/aiff",
    "amr": "audio/amr",
    "ape": "audio/x-ape",
    "asf": "audio/x-ms-wma",
    "au": "audio/basic",
    "avi": "video/x-msvideo",
    "caf": "audio/x-caf",
    "dsf": "audio/x-dsf",
    "eac3": "audio/eac3",
    "flac": "audio/flac",
    "flv": "video/x-flv",
    "matroska": "audio/webm",
    "mov": "audio/mp4",
    "mp3": "audio/mpeg",
    "mpeg": "video/mpeg",
    "mpegts": "video/mp2t",
    "ogg": "audio/ogg",
    "w64": "audio/x-w64",
    "wav": "audio/wav",
    "wv": "audio/x-wavpack",
}
_FFMPEG_OPTIONS = {
    "format_whitelist": ",".join(_MEDIA_TYPES),
    "protocol_whitelist": "none",
    "max_probe_packets": "4",  # The default costs 25 ms on every WAV file.
}
# The format tags 1, 3 and 0xFFFE are integer, float and extensible PCM.
_UNCOMPRESSED = re.compile(
    rb"RIFF....WAVE.*?fmt ....(\x01\0|\x03\0|\xfe\xff)|FORM....AIFF", re.DOTALL
)
_LENGTH_IS_GUESSED = {"aac", "ac3", "amr", "eac3", "mpeg", "mpegts"}


class Reader:
    """Yields pieces of audio. `damaged` is final only after the last one."""

    media_type = "application/octet-stream"
    declared_duration: float | None = None
    damaged: str | None = None

    def metadata(self) -> dict[str, str]:
        return {}

    def pieces(self) -> Iterator[Piece]:
        raise NotImplementedError

    def close(self) -> None:
        pass


def open_reader(file: BinaryIO, max_seconds: float) -> Reader:
    head = _Cursor(file).read(4096)
    if not head:
        raise AudioError("the file is empty")
    # libsndfile would believe a recorder that stopped before it filled in the length.
    if _UNCOMPRESSED.match(head) and b"data\0\0\0\0" not in head:
        return _UncompressedReader(file, "audio/wav" if head[:4] == b"RIFF" else "audio/aiff")
    return _FFmpegReader(file, max_seconds)


class ArrayReader(Reader):
    def __init__(self, samples: NDArray[Any], rate: float) -> None:
        samples = np.asarray(samples)
        if samples.ndim not in (1, 2) or samples.dtype.kind not in "fiu" or not samples.size:
            raise AudioError("pass a non-empty array of numbers with one or two dimensions")
        samples = samples.reshape(len(samples), -1)
        # soundfile puts channels last and librosa first; there are always more frames.
        self._samples = samples if len(samples) >= samples.shape[1] else samples.T
        self._rate = rate
        check_layout(rate, self._samples.shape[1])
        self.declared_duration = len(self._samples) / rate

    def pieces(self) -> Iterator[Piece]:
        step = _piece_frames(self._rate, self._samples.shape[1])
        for start in range(0, len(self._samples), step):
            yield self._samples[start : start + step], self._rate


class _UncompressedReader(Reader):
    """WAV and AIFF, through libsndfile, which hands over 16-bit samples without a conversion."""

    def __init__(self, file: BinaryIO, media_type: str) -> None:
        import soundfile

        self._file = file
        try:
            self._sound = soundfile.SoundFile(_Cursor(file))
        except soundfile.LibsndfileError as error:
            raise AudioError(f"the file's header is damaged: {error.error_string}") from error
        self.media_type = media_type
        self.declared_duration = self._sound.frames / self._sound.samplerate
        # libsndfile shortens a cut file silently, and says so in its log alone.
        sizes = re.search(r"(?:data|SSND) : (\d+) \(should be (\d+)\)", self._sound.extra_info)
        # A program that writes to a pipe puts nearly 2 or 4 GiB for "length unknown".
        if sizes and int(sizes[2]) + 1 < int(sizes[1]) < 0x7F00_0000:
            self.damaged = _CUT_SHORT

    def metadata(self) -> dict[str, str]:
        # libsndfile does not read the ID3 chunk, where most tag editors write.
        try:
            with _open_container(self._file) as container:
                return dict(container.metadata)
        except AudioError:
            return {}

    def pieces(self) -> Iterator[Piece]:
        sound = self._sound
        dtype = "int16" if sound.subtype == "PCM_16" else "float32"
        step = _piece_frames(sound.samplerate, sound.channels)
        while len(samples := sound.read(step, dtype=dtype, always_2d=True)):
            yield samples, sound.samplerate

    def close(self) -> None:
        self._sound.close()


class _FFmpegReader(Reader):
    """Everything compressed. It decodes to the end of the file, whatever a header says."""

    def __init__(self, file: BinaryIO, max_seconds: float) -> None:
        self._file, self._max_seconds = file, max_seconds
        self._container = _open_container(file)
        self._format = self._container.format.name.split(",")[0]
        self.media_type = _MEDIA_TYPES[self._format]
        stream = self._container.streams.best("audio")
        if not isinstance(stream, av.AudioStream) or stream.codec_context is None:
            self.close()
            raise AudioError("the file has no sound track that can be decoded")
        self._stream = stream
        stream.codec_context.thread_count = 1
        self.declared_duration = self._stated_duration()

    def metadata(self) -> dict[str, str]:
        # Ogg keeps its comments with the stream.
        return {**self._stream.metadata, **self._container.metadata}

    def pieces(self) -> Iterator[Piece]:
        seconds, measure_after = 0.0, (self.declared_duration or 0) + _SURPLUS_SECONDS
        for frame in self._long_frames():
            samples = frame.to_ndarray()
            channels = frame.layout.nb_channels
            yield samples.T if frame.format.is_planar else samples.reshape(-1, channels), frame.rate
            seconds += frame.samples / frame.rate
            if seconds > measure_after:
                measure_after = np.inf
                self._refuse_if_too_long()
        if seconds < (self.declared_duration or 0) - _SHORTFALL_SECONDS or self._ogg_is_cut():
            self.damaged = _CUT_SHORT

    def close(self) -> None:
        self._container.close()

    def _long_frames(self) -> Iterator[av.AudioFrame]:
        """Join the codec's frames, so that NumPy is called once for dozens of them."""
        queue, wanted = av.AudioFifo(), 0
        for frame in self._frames():
            frame.pts = None
            try:
                queue.write(frame)
            except ValueError:  # The rate or the channels changed: files were joined.
                yield from _drain(queue)
                queue, wanted = av.AudioFifo(), 0
                queue.write(frame)
            wanted = wanted or _piece_frames(frame.rate, frame.layout.nb_channels)
            if queue.samples >= wanted:
                yield from queue.read_many(wanted)
        yield from _drain(queue)

    def _frames(self) -> Iterator[av.AudioFrame]:
        decode = self._stream.codec_context.decode
        try:
            for packet in self._container.demux(self._stream):
                try:
                    yield from decode(packet)
                except av.FFmpegError:
                    if not re.search(rb"ID3|TAG|LYRICS|^\0+$", bytes(packet)):
                        self.damaged = "parts of the audio cannot be decoded"
        except av.FFmpegError:
            self.damaged = "the file cannot be read to its end"

    def _stated_duration(self) -> float | None:
        """The length that the file itself states; FFmpeg's guesses from the bit rate are left."""
        stream, container = self._stream, self._container
        # Only an MP3 with a length header has a start time.
        if self._format in _LENGTH_IS_GUESSED or (self._format == "mp3" and not stream.start_time):
            return None
        if self._format == "ogg" and stream.start_time and stream.start_time > 0:
            return None  # Recorded from the middle of a broadcast.
        if stream.duration and stream.time_base:
            return float(stream.duration * stream.time_base)
        if container.duration and len(container.streams) == 1:
            return float(container.duration / av.time_base)
        return None

    def _refuse_if_too_long(self) -> None:
        """Add up the packets' lengths, which is far quicker than decoding up to the limit."""
        tick, ticks = float(self._stream.time_base or 0), 0
        with _open_container(self._file) as container:
            try:
                for packet in container.demux(container.streams[self._stream.index]):
                    ticks += packet.duration or 0
                    check_duration(ticks * tick, self._max_seconds)
            except av.FFmpegError:
                return  # Decoding will come to the same place and report it.

    def _ogg_is_cut(self) -> bool:
        """Ogg states no length, but a whole file ends with a whole page."""
        if self._format != "ogg":
            return False
        cursor = _Cursor(self._file)
        cursor.seek(max(0, cursor.seek(0, io.SEEK_END) - (1 << 16)))
        tail = cursor.read(1 << 16)
        page = tail[tail.rfind(b"OggS\0") :]
        return len(page) < 27 or len(page) < 27 + page[26] + sum(page[27 : 27 + page[26]])


def _open_container(file: BinaryIO) -> av.container.InputContainer:
    def open_from(start: int, demuxer: str | None) -> av.container.InputContainer:
        cursor = _Cursor(file, start)
        return av.open(
            cursor, "r", demuxer, container_options=_FFMPEG_OPTIONS, metadata_errors="replace"
        )

    head, demuxer = _Cursor(file).read(10), None
    tag_size = sum(byte << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False))
    try:
        if head.startswith(b"ID3") and tag_size > _PROBE_REACH:
            with open_from(10 + tag_size, None) as behind_the_tag:
                demuxer = behind_the_tag.format.name.split(",")[0]
        return open_from(0, demuxer)
    except av.FFmpegError as error:
        raise AudioError(
            "the file is not audio in a known format, or its header is damaged or missing"
        ) from error


def _drain(queue: av.AudioFifo) -> list[av.AudioFrame]:
    return queue.read_many(queue.samples) if queue.samples else []


def _piece_frames(rate: float, channels: int) -> int:
    """At most five seconds, because a low rate grows when it is resampled."""
    return max(1, min(_PIECE_SAMPLES // max(channels, 1), int(5 * rate)))


class _Cursor:
    """A position of one's own in a shared file, with no name for a decoder to guess from."""

    def __init__(self, file: BinaryIO, start: int = 0) -> None:
        self._file, self._start, self._position = file, start, 0
        self._size = file.seek(0, io.SEEK_END) - start

    def read(self, size: int) -> bytes:
        self._file.seek(self._start + min(self._position, self._size))
        data = self._file.read(size)
        self._position += len(data)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = max(0, offset + (0, self._position, self._size)[whence])
        return self._position

    def tell(self) -> int:
        return self._position
