"""The spectral envelope on a mel scale, and how it moves."""

import numpy as np
import scipy.fft

from blocktag.arrays import Floats
from blocktag.features.cent_spectrum import BAND_HZ, cent_magnitudes, floored_magnitudes
from blocktag.features.frames import FeatureGroup, Frames
from blocktag.features.pooling import joined, moving_mean, pooling, taper

MEL_BANDS = 32
_BLOCK = 128  # 3 s.
_RATES = pooling([1, 2, 3, 4, 6, 8, 11, 15, 20, 27, 36, 48, 65], _BLOCK // 2 + 1)
_TAPER = np.outer(taper(_BLOCK), taper(MEL_BANDS))
_CEPSTRUM = scipy.fft.dct(np.eye(MEL_BANDS, dtype=np.float32), norm="ortho")[:, 1:20].copy()


def _mel_triangles() -> Floats:
    bands, (low, high) = np.log1p(BAND_HZ / 700), np.log1p(np.array([50, 11_025]) / 700)
    centres, step = np.linspace(low, high, MEL_BANDS + 2, retstep=True)
    return np.asarray(np.maximum(0, 1 - np.abs(bands[:, None] - centres[1:-1]) / step), np.float32)


_MEL = _mel_triangles()


def mel_levels(frames: Frames) -> Floats:
    """(frames, MEL_BANDS) in nepers from the mean level of the surrounding 4.7 seconds."""
    levels: Floats = np.log(frames.shared(floored_magnitudes) @ _MEL)
    levels -= moving_mean(levels.mean(axis=1, keepdims=True), 100)
    return levels


def cepstrum(frames: Frames) -> Floats:
    """(frames, 19): the envelope's shape without its level."""
    shape: Floats = frames.shared(mel_levels) @ _CEPSTRUM
    return shape


def timbre(frames: Frames) -> Floats:
    """The mean envelope, and how far it strays within a second and within ten."""
    shape = frames.shared(cepstrum)
    strays = (shape - moving_mean(shape, reach) for reach in (21, 215))
    powers = [np.einsum("fc,fc->c", stray, stray) / len(shape) for stray in strays]
    return joined(shape.mean(axis=0), np.log(np.array(powers) + 1e-4))


def modulation(frames: Frames) -> Floats:
    """Ripples of the envelope across time and frequency: a two-dimensional spectrum of 3 s."""
    blocks = frames.blocks(frames.shared(mel_levels), _BLOCK, _BLOCK // 2)
    blocks -= blocks.mean(axis=1, keepdims=True)
    blocks *= _TAPER
    ripples = np.abs(scipy.fft.rfftn(blocks, axes=(2, 1))).mean(axis=0)
    return joined(np.log(_RATES.T @ ripples + 1e-2))


TIMBRE = FeatureGroup(1, (3, 19), (cent_magnitudes,), timbre)
MODULATION = FeatureGroup(1, (12, MEL_BANDS), (cent_magnitudes,), modulation)
