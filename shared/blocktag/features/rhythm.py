"""Rhythm that ignores tempo, from the onsets in four ranges: bass, low, middle and high."""

from itertools import combinations, pairwise

import numpy as np
import scipy.fft
from numpy.typing import NDArray

from blocktag.arrays import Floats
from blocktag.features.cent_spectrum import cent_magnitudes
from blocktag.features.frames import FeatureGroup, Frames
from blocktag.features.modulation import MEL_BANDS, cepstrum, mel_levels
from blocktag.features.pooling import joined, pooling, soft_choice, taper

_RANGES = pooling([0, 3, 10, 20, MEL_BANDS], MEL_BANDS)
_BLOCK, _PADDED = 344, 640  # 8 s, and room for lags of 6 s without wrapping round.
_LAG_OCTAVES = (4, 8, 16, 32, 64, 128, 258)
_LEAST = np.float32(1e-3)


def _interpolation(lags: NDArray[np.floating], size: int) -> Floats:
    """The (size, lags) matrix that reads a correlation between its samples."""
    return np.asarray(np.maximum(0, 1 - np.abs(np.arange(size)[:, None] - lags)), np.float32)


def _scale_transform() -> Floats:
    """A faster tempo shifts a log lag axis, which leaves the size of its spectrum alone."""
    lags = np.geomspace(_LAG_OCTAVES[0], _LAG_OCTAVES[-1] - 1, 256)
    resampled = _interpolation(lags, _LAG_OCTAVES[-1]) * np.sqrt(lags * taper(256))
    return np.asarray(scipy.fft.rfft(resampled)[:, :64], np.complex64).copy().view(np.float32)


_SCALE_TRANSFORM = _scale_transform()
_BARS = np.arange(56, 132)  # Frames in four beats: 78 to 185 beats a minute.
_BEATS = np.array([1 / 4, 1 / 3, 1 / 2, 2 / 3, 3 / 4, 1, 4 / 3, 1.5, 2, 2.5, 3, 4, 5, 6, 7])
_BEAT_LAGS = np.outer(_BARS / 4, _BEATS)
_AT_BEATS = _interpolation(_BEAT_LAGS.ravel(), _LAG_OCTAVES[-1]).T.reshape(len(_BARS), -1)
_BAR_SCORES = _interpolation(_BEAT_LAGS[:, np.isin(_BEATS, (1, 2, 4))].ravel(), _LAG_OCTAVES[-1])
_FIRST, _SECOND = np.array(list(combinations(range(4), 2))).T


def rhythm(frames: Frames) -> Floats:
    """The scale transform of each range's autocorrelation."""
    transformed = frames.shared(_autocorrelations).reshape(-1, _LAG_OCTAVES[-1]) @ _SCALE_TRANSFORM
    sizes = np.abs(transformed.view(np.complex64)).reshape(-1, 4, 64)
    return joined(np.log(sizes.mean(axis=0) + 0.1))


def pulse(frames: Frames) -> Floats:
    """How clearly onsets repeat, and how exactly the sound does, in each octave of lags."""
    onsets, shape = frames.shared(_autocorrelations), frames.shared(cepstrum)
    change = _unit_spectra(
        frames, np.diff(shape[:, :12], 1, axis=0, prepend=shape[:1, :12]), _BLOCK
    )
    sound = scipy.fft.irfft((np.abs(change) ** 2).mean(axis=1))
    octaves = [slice(*edges) for edges in pairwise(_LAG_OCTAVES)]
    return joined(
        [onsets[..., lags].max(axis=2).mean(axis=0) for lags in octaves],
        [np.log(onsets[..., lags].std(axis=2).mean(axis=0) + _LEAST) for lags in octaves],
        onsets[..., 1:5].mean(axis=0),
        [np.log(np.maximum(sound[:, lags].max(axis=1), 0.01)).mean() for lags in octaves],
    )


def groove(frames: Frames) -> Floats:
    """What follows what, within and between the ranges, at fractions and multiples of the beat."""
    spectra, own = frames.shared(_onset_spectra), frames.shared(_autocorrelations)
    between = scipy.fft.irfft(spectra[:, _FIRST] * spectra[:, _SECOND].conj())
    lags = np.arange(_LAG_OCTAVES[-1])
    correlations = np.hstack([own, between[..., lags], between[..., -lags]])
    scores = (own.mean(axis=1) @ _BAR_SCORES).reshape(len(own), len(_BARS), -1).sum(axis=2)
    bars = soft_choice(scores, 20)
    at_beats = correlations @ (bars @ _AT_BEATS).reshape(len(own), len(_BEATS), -1).mT
    return joined(
        at_beats.mean(axis=0),
        between[..., [0, 1, 2, -1, -2]].mean(axis=0),
        bars.mean(axis=0) @ np.log(_BARS),
    )


def _onset_spectra(frames: Frames) -> NDArray[np.complex64]:
    levels = frames.shared(mel_levels)
    rises = np.zeros_like(levels)
    rises[2:] = np.maximum(levels[2:] - levels[:-2], 0)
    return _unit_spectra(frames, rises @ _RANGES, _BLOCK // 4)


def _autocorrelations(frames: Frames) -> Floats:
    """(blocks, ranges, lags), with 1 at lag 0."""
    correlations = scipy.fft.irfft(np.abs(frames.shared(_onset_spectra)) ** 2)
    return np.ascontiguousarray(correlations[..., : _LAG_OCTAVES[-1]])


def _unit_spectra(frames: Frames, values: Floats, hop: int) -> NDArray[np.complex64]:
    """(blocks, columns, frequencies) of blocks that were centred and scaled to unit length."""
    blocks = np.ascontiguousarray(frames.blocks(values, _BLOCK, hop).mT)
    blocks -= blocks.mean(axis=2, keepdims=True)
    blocks /= np.sqrt(np.vecdot(blocks, blocks) + _LEAST)[..., None]
    spectra: NDArray[np.complex64] = scipy.fft.rfft(blocks, _PADDED)
    return spectra


RHYTHM = FeatureGroup(1, (4, 64), (cent_magnitudes,), rhythm)
PULSE = FeatureGroup(1, (70,), (cent_magnitudes,), pulse)
GROOVE = FeatureGroup(1, (271,), (cent_magnitudes,), groove)
