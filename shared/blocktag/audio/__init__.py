"""Any audio file to chunks of mono float32 at 22,050 Hz."""

from blocktag.audio.limits import MAX_CHANNELS, MAX_SECONDS
from blocktag.audio.pcm import CHUNK_SAMPLES, SAMPLE_RATE
from blocktag.audio.stream import AudioStream, Source, open_audio, warm_up

__all__ = [
    "CHUNK_SAMPLES",
    "MAX_CHANNELS",
    "MAX_SECONDS",
    "SAMPLE_RATE",
    "AudioStream",
    "Source",
    "open_audio",
    "warm_up",
]
