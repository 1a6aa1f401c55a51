"""Frame-level features summarised over texture windows (Tzanetakis and Cook, 2002)."""

import numpy as np

from blocktag.arrays import Floats
from blocktag.features.frames import Descriptor, FeatureGroup, Frames

TEXTURE_FRAMES = 43  # One second.


def texture_summary(frames: Frames, values: Floats) -> Floats:
    """Reduce (frames, width) to (4, width): mean-mean, mean-std, std-mean and std-std.

    The first word is taken over the track, the second within a window that moves frame by frame.
    """
    values, starts = frames.block_starts(values, TEXTURE_FRAMES, 1)
    level = values.mean(axis=0, dtype=np.float64)
    centred = np.vstack([np.zeros_like(level), values - level])
    totals = np.cumsum([centred, centred**2], axis=1)
    means, squares = (totals[:, starts + TEXTURE_FRAMES] - totals[:, starts]) / TEXTURE_FRAMES
    spreads = np.sqrt(np.maximum(squares - means**2, 0))
    summary = [
        level + means.mean(axis=0),
        spreads.mean(axis=0),
        means.std(axis=0),
        spreads.std(axis=0),
    ]
    return np.array(summary, np.float32)


def texture_group(version: int, width: int, descriptor: Descriptor) -> FeatureGroup:
    """The group that summarises one descriptor as it is."""
    return FeatureGroup(
        version,
        (4, width),
        (descriptor,),
        lambda frames: texture_summary(frames, frames[descriptor]),
    )
