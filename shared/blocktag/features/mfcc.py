"""Mel-frequency cepstral coefficients, and the standard feature set that is built on them."""

import numpy as np
import scipy.fft

from blocktag.arrays import Floats
from blocktag.audio import SAMPLE_RATE
from blocktag.features.frames import FeatureGroup, Frames
from blocktag.features.spectral_shape import CENTROID, FLUX, ROLLOFF
from blocktag.features.spectrum import BIN_HZ, BINS, Run
from blocktag.features.texture import texture_summary

MEL_BANDS = 40
COEFFICIENTS = 13
_FLOOR = 1e-8  # Of the track's mean band power, so that the floor follows the gain.


def _mel_filters() -> Floats:
    """(BINS, MEL_BANDS): triangles of unit height, evenly spaced on the HTK mel scale."""
    corners = np.geomspace(700, 700 + SAMPLE_RATE / 2, MEL_BANDS + 2) - 700
    hertz = np.arange(BINS) * BIN_HZ
    filters = [np.interp(hertz, corners[band : band + 3], [0, 1, 0]) for band in range(MEL_BANDS)]
    return np.array(filters, np.float32).T


_MEL_FILTERS = _mel_filters()


def mel_power(run: Run) -> Floats:
    return np.square(run.magnitudes) @ _MEL_FILTERS


def cepstra(frames: Frames) -> Floats:
    """(frames, COEFFICIENTS), from levels in dB relative to the track's mean."""
    power = frames[mel_power]
    levels = 10 * np.log10(np.maximum(power / (power.mean() + 1e-30), _FLOOR))
    coefficients: Floats = scipy.fft.dct(levels, norm="ortho")[:, :COEFFICIENTS]
    return coefficients


MFCC = FeatureGroup(
    1,
    (4, COEFFICIENTS),
    (mel_power,),
    lambda frames: texture_summary(frames, frames.shared(cepstra)),
)

_STANDARD_PARTS = (CENTROID, ROLLOFF, FLUX, MFCC)
STANDARD = FeatureGroup(
    1,
    (4, 3 + COEFFICIENTS),
    tuple(descriptor for part in _STANDARD_PARTS for descriptor in part.descriptors),
    lambda frames: np.hstack([part.summarise(frames) for part in _STANDARD_PARTS]),
)
