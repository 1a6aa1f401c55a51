"""The paper's six patterns, read as plainly as possible, in float64."""

import numpy as np

from blocktag.features.cent_spectrum import BAND_EDGES


def cent_spectrum(samples):
    window = 0.5 - 0.5 * np.cos(2 * np.pi * np.arange(2048) / 2048)
    magnitudes = np.abs(np.fft.rfft(blocks(samples.astype(float), 2048, 512) * window))
    bands = np.add.reduceat(magnitudes, BAND_EDGES[:-1], axis=1)
    levels = 20 * np.log10(bands + 1e-3 * bands.mean())
    return np.array(
        [row - levels[max(t - 100, 0) : t + 101].mean() for t, row in enumerate(levels)]
    )


def blocks(values, size, hop):
    return np.array(
        [values[start : start + size] for start in range(0, len(values) - size + 1, hop)]
    )


def grouped(spectrum, count, reduce):
    groups = np.split(spectrum, [98 * i // count for i in range(1, count)], axis=1)
    return np.stack([reduce(group, axis=1) for group in groups], axis=1)


def fluctuations(block):
    hertz = np.fft.rfftfreq(512, 512 / 22_050)
    wanted = (hertz > 0) & (hertz <= 10)
    weighted = np.zeros((len(hertz), 98))
    strength = 1 / (hertz[wanted] / 4 + 4 / hertz[wanted])
    weighted[wanted] = np.abs(np.fft.rfft(block, axis=0))[wanted] / 512 * strength[:, None]
    rows = []
    for centre in np.geomspace(0.5, 10, 37):
        width = max(centre * (20 ** (1 / 36) - 1), hertz[1])
        triangle = np.maximum(0, 1 - abs(hertz - centre) / width) * (hertz <= 10)
        rows.append(np.average(weighted, axis=0, weights=triangle))
    bell = np.exp(-0.5 * np.arange(-4, 5) ** 2)
    return [np.convolve(row, bell, "same") / np.convolve(np.ones(98), bell, "same") for row in rows]


def patterns(samples):
    spectrum = cent_spectrum(samples)
    delta = np.vstack([np.zeros((3, 98)), np.maximum(spectrum[3:] - spectrum[:-3], 0)])
    onsets = np.sort(blocks(delta, 25, 5), axis=1)
    correlations = [
        np.corrcoef(block.T)[np.triu_indices(52, 1)]
        for block in blocks(grouped(spectrum, 52, np.mean), 256, 128)
    ]
    contrasts = np.sort(blocks(grouped(spectrum, 20, np.ptp), 40, 20), axis=1)
    return {
        "sp": np.quantile(np.sort(blocks(spectrum, 10, 5), axis=1), 0.9, axis=0),
        "dsp": np.quantile(onsets, 0.9, axis=0),
        "vdsp": onsets.var(axis=0),
        "lfp": np.quantile([fluctuations(x) for x in blocks(spectrum, 512, 128)], 0.6, axis=0),
        "cp": np.quantile(correlations, 0.5, axis=0),
        "scp": np.quantile(contrasts, 0.1, axis=0),
    }
