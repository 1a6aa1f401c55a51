"""What is refused because no real recording is like it."""

from blocktag.errors import AudioLimitError

MAX_SECONDS = 6 * 3600
MAX_CHANNELS = 64
MIN_RATE, MAX_RATE = 1_000, 1_536_000
MAX_METADATA_LENGTH = 500


def check_duration(seconds: float, max_seconds: float) -> None:
    if seconds > max_seconds:
        raise AudioLimitError(
            f"the audio is longer than the limit of {max_seconds / 3600:g} hours; split it"
        )


def check_layout(rate: float, channels: int) -> None:
    if channels > MAX_CHANNELS:
        raise AudioLimitError(f"the audio has {channels} channels; the limit is {MAX_CHANNELS}")
    if not MIN_RATE <= rate <= MAX_RATE:
        raise AudioLimitError(
            f"the sample rate of {rate:g} Hz is not between {MIN_RATE:,} and {MAX_RATE:,} Hz"
        )
