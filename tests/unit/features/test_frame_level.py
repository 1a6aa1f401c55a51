"""The papers' frame-level features against librosa, SciPy and closed forms."""

import librosa
import numpy as np
import pytest
import scipy.linalg
import scipy.signal
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cosine

from blocktag.features import GROUPS, Analyzer, linear_prediction, mfcc, spectral_shape

RATE = 22_050
FRAME_LEVEL = ("lpc", "lsp", "mfcc", "centroid", "flux", "flatness", "crest", "rolloff", "zcr")
NAMES = ("standard", *FRAME_LEVEL)
TIME = np.arange(3 * RATE) / RATE
NOISE = np.random.default_rng(0).normal(0, 0.05, len(TIME))
SWEEP = 0.3 * scipy.signal.chirp(TIME, 100, 3, 4000) * (1.2 + np.sin(9 * TIME))
SIGNAL = (scipy.signal.lfilter([1], [1, -0.9], NOISE) / 4 + SWEEP).astype(np.float32)
MAGNITUDES = np.abs(librosa.stft(SIGNAL.astype(float), n_fft=2048, hop_length=512, center=False))


def analyzed(samples, pieces=1):
    analyzer = Analyzer(NAMES)
    for piece in np.array_split(np.asarray(samples, np.float32), pieces):
        analyzer.feed(piece)
    return analyzer


@pytest.fixture(scope="module")
def frames():
    return analyzed(SIGNAL).frames()


def test_centroid_and_rolloff_are_librosas(frames):
    centroid = librosa.feature.spectral_centroid(S=MAGNITUDES, sr=RATE)
    rolloff = librosa.feature.spectral_rolloff(S=MAGNITUDES, sr=RATE, roll_percent=0.85)
    np.testing.assert_allclose(frames[spectral_shape.centroid], centroid.T, rtol=1e-4)
    np.testing.assert_allclose(frames[spectral_shape.rolloff], rolloff.T, atol=11)


def test_zero_crossings_are_librosas(frames):
    expected = librosa.feature.zero_crossing_rate(SIGNAL, center=False, threshold=0)
    np.testing.assert_allclose(frames[spectral_shape.zero_crossings], expected.T)


def test_flux_is_twice_the_cosine_distance(frames):
    expected = [2 * cosine(a, b) for a, b in zip(MAGNITUDES.T[1:], MAGNITUDES.T, strict=False)]
    np.testing.assert_allclose(frames[spectral_shape.flux][:, 0], [0, *expected], atol=1e-5)


def test_flatness_is_librosas_and_crest_the_peak_over_the_mean(frames):
    for octave, band in enumerate(np.split(MAGNITUDES, spectral_shape.OCTAVE_EDGES)[1:-1]):
        flatness = librosa.feature.spectral_flatness(S=band)[0]
        crest = (band**2).max(axis=0) / (band**2).mean(axis=0)
        np.testing.assert_allclose(frames[spectral_shape.flatness][:, octave], flatness, rtol=0.02)
        np.testing.assert_allclose(frames[spectral_shape.crest][:, octave], crest, rtol=1e-3)


def test_mfcc_is_librosas(frames):
    power = librosa.feature.melspectrogram(S=MAGNITUDES**2, sr=RATE, n_mels=40, htk=True, norm=None)
    expected = librosa.feature.mfcc(S=librosa.power_to_db(power, ref=np.mean), n_mfcc=13)
    np.testing.assert_allclose(mfcc.cepstra(frames), expected.T, atol=2e-3)


def test_lpc_solves_scipys_toeplitz_system_and_lsp_are_its_roots(frames):
    window = scipy.signal.get_window("hann", 2048)
    for frame in range(0, 120, 17):
        samples = SIGNAL[512 * frame :][:2048] * window
        lags = np.correlate(samples, samples, "full")[2047:][:13]
        lags[0] *= 1 + linear_prediction.NOISE_FLOOR
        a = np.r_[1, -scipy.linalg.solve_toeplitz(lags[:-1], lags[1:]), 0]
        angles = np.angle(np.r_[np.roots(a + a[::-1]), np.roots(a - a[::-1])])
        pairs = np.sort(angles[(angles > 1e-6) & (angles < np.pi - 1e-6)])
        coefficients = frames[linear_prediction.prediction_coefficients][frame]
        np.testing.assert_allclose(coefficients, a[1:-1], atol=1e-4)
        np.testing.assert_allclose(
            frames[linear_prediction.line_spectral_pairs][frame], pairs, atol=1e-4
        )


def test_lpc_recovers_the_filter_that_made_the_signal():
    features = analyzed(scipy.signal.lfilter([1], [1, -1.2, 0.6], NOISE)).finish()
    np.testing.assert_allclose(features["lpc"][:12], [-1.2, 0.6] + [0] * 10, atol=0.03)


def test_a_tone_has_its_own_frequency():
    features = analyzed(0.5 * np.sin(2 * np.pi * 1000 * TIME + 0.1)).finish()
    assert features["centroid"][0] == pytest.approx(1000, abs=2)
    assert features["zcr"][0] == pytest.approx(2 * 1000 / RATE, rel=0.01)
    assert features["flatness"][3] < 1e-3
    assert np.abs(features["lsp"][:12] * RATE / (2 * np.pi) - 1000).min() < 10


def test_the_standard_set_is_four_summaries_of_sixteen_values(frames):
    shape = (spectral_shape.centroid, spectral_shape.rolloff, spectral_shape.flux)
    values = np.hstack([*(frames[descriptor] for descriptor in shape), mfcc.cepstra(frames)])
    windows = np.lib.stride_tricks.sliding_window_view(values.astype(float), 43, axis=0)
    means, spreads = windows.mean(axis=2), windows.std(axis=2)
    expected = np.r_[means.mean(0), spreads.mean(0), means.std(0), spreads.std(0)]
    assert expected.shape == (64,)
    np.testing.assert_allclose(
        analyzed(SIGNAL).finish()["standard"], expected, rtol=1e-5, atol=1e-6
    )


@settings(max_examples=10, derandomize=True, deadline=None)
@given(st.integers(2, 40), st.integers(-6, 2))
def test_neither_chunks_nor_gain_change_the_result(pieces, octaves):
    whole, cut = analyzed(SIGNAL).finish(), analyzed(SIGNAL * 2.0**octaves, pieces).finish()
    for name in NAMES:
        np.testing.assert_allclose(cut[name], whole[name], rtol=1e-4, atol=1e-5, err_msg=name)


@pytest.mark.parametrize(
    "samples",
    [SIGNAL[:3000], np.r_[SIGNAL[:9000], np.zeros(9000), SIGNAL[:9000]], np.sign(SWEEP)],
    ids=["shorter than a window", "a rest", "square wave"],
)
def test_awkward_audio_gives_finite_values_of_the_stated_size(samples):
    for name, values in analyzed(samples).finish().items():
        assert values.shape == (GROUPS[name].size,)
        assert np.isfinite(values).all(), name
