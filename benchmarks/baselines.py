"""What blocktag is timed against. Run as a script, it is librosa's whole process for one file."""

import sys

import librosa
import numpy as np


def librosa_features(path):
    samples, _ = librosa.load(path)
    magnitudes = np.abs(librosa.stft(samples))
    power = magnitudes**2
    return [
        librosa.feature.mfcc(S=librosa.power_to_db(librosa.feature.melspectrogram(S=power))),
        librosa.feature.chroma_stft(S=power),
        librosa.feature.spectral_centroid(S=magnitudes),
        librosa.feature.spectral_rolloff(S=magnitudes),
        librosa.feature.spectral_contrast(S=magnitudes),
        librosa.feature.rms(S=magnitudes),
        librosa.feature.zero_crossing_rate(samples),
    ]


def numpy_patterns(samples):
    """The six patterns in vectorised float32 NumPy, with blocktag's own filters."""
    import scipy.fft
    import scipy.ndimage

    from blocktag.features import patterns
    from blocktag.features.cent_spectrum import BAND_EDGES
    from blocktag.features.spectrum import WINDOW

    def blocks(values, size, hop):
        return np.lib.stride_tricks.sliding_window_view(values, size, axis=0)[::hop]

    magnitudes = np.abs(scipy.fft.rfft(blocks(samples, 2048, 512) * WINDOW))
    bands = np.add.reduceat(magnitudes, BAND_EDGES[:-1], axis=1)
    levels = 20 * np.log10(bands + 1e-3 * bands.mean())
    spectrum = levels - scipy.ndimage.uniform_filter1d(levels.mean(axis=1), 201)[:, None]
    onsets = np.sort(blocks(np.maximum(spectrum[3:] - spectrum[:-3], 0), 25, 5))
    periodicities = patterns._PERIODICITIES.T
    modulation = np.abs(scipy.fft.rfft(blocks(spectrum, 512, 128))[..., : len(periodicities)])
    merged = blocks(spectrum @ patterns._MERGE_BANDS, 256, 128)
    merged = merged - merged.mean(axis=2, keepdims=True)
    merged /= np.linalg.norm(merged, axis=2, keepdims=True)
    edges = np.arange(20) * 98 // 20
    contrast = np.maximum.reduceat(spectrum, edges, 1) - np.minimum.reduceat(spectrum, edges, 1)
    return [
        np.quantile(np.sort(blocks(spectrum, 10, 5)), 0.9, axis=0),
        np.quantile(onsets, 0.9, axis=0),
        onsets.var(axis=0),
        np.quantile(patterns._BLUR.T @ (modulation @ periodicities), 0.6, axis=0),
        np.median((merged @ merged.mT)[:, *np.triu_indices(52, 1)], axis=0),
        np.quantile(np.sort(blocks(contrast, 40, 20)), 0.1, axis=0),
    ]


if __name__ == "__main__":
    librosa_features(sys.argv[1])
