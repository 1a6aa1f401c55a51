"""Opens a file with FFmpeg, which may run only the demuxers listed here."""

from typing import BinaryIO

import av
from av.container import InputContainer

from blocktag.audio.cursor import Cursor
from blocktag.errors import AudioError

# None of them opens another file or a URL.
MEDIA_TYPES = {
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
_OPTIONS = {
    "format_whitelist": ",".join(MEDIA_TYPES),
    "protocol_whitelist": "none",
    "max_probe_packets": "4",  # The default costs 25 ms on every WAV file.
}
_PROBE_REACH = 1 << 19  # FFmpeg takes whatever has a larger cover picture in front for an MP3.
_SMALL_TAG = 4096


def open_container(file: BinaryIO, start: int = 0, *, overlong: bool = False) -> InputContainer:
    """`overlong` is for a WAV file whose audio runs past the length in its header."""
    options = _OPTIONS | ({"ignore_length": "1"} if overlong else {})
    head, demuxer = Cursor(file, start).read(10), None
    spared = 0 if head.startswith((b"wvpk", b"MAC ")) else _trailing_picture(file)

    def open_from(start: int, demuxer: str | None) -> InputContainer:
        return av.open(Cursor(file, start, spared), "r", demuxer, container_options=options)

    tag_size = sum(byte << shift for byte, shift in zip(head[6:], (21, 14, 7, 0), strict=False))
    try:
        if head.startswith(b"ID3") and tag_size > _PROBE_REACH:
            with open_from(start + 10 + tag_size, None) as behind_the_tag:
                demuxer = format_of(behind_the_tag)
        return open_from(start, demuxer)
    except av.FFmpegError as error:
        raise AudioError(
            "the file is not audio in a known format, or its header is damaged or missing"
        ) from error


def format_of(container: InputContainer) -> str:
    return container.format.name.split(",")[0]


def _trailing_picture(file: BinaryIO) -> int:
    """The bytes from a large APE tag to the end, which FFmpeg would count as audio."""
    _, mark, footer = Cursor(file).tail(32 + 128).partition(b"APETAGEX")  # ID3v1 may follow.
    size = int.from_bytes(footer[4:8], "little")
    return size + len(mark + footer) if size > _SMALL_TAG else 0
