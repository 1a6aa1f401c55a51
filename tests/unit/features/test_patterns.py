import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from blocktag import extract
from blocktag.features import GROUPS, PATTERNS
from blocktag.features.cent_spectrum import BAND_EDGES, BAND_HZ
from blocktag.features.order_statistics import percentile, sort_blocks
from blocktag.features.patterns import PERIODICITY_HZ
from tests import synthetic
from tests.unit.features import plain_patterns

RATE = 22_050
TIME = np.arange(20 * RATE) / RATE
HISS = 1e-3 * np.random.default_rng(0).standard_normal(len(TIME))


def pattern(name, samples):
    return extract((samples, RATE), [name])[name].reshape(GROUPS[name].shape)


def band_of(hertz):
    return int(np.abs(BAND_HZ - hertz).argmin())


@pytest.mark.parametrize(("style", "seconds"), [("techno", 21), ("bells", 13), ("metal", 590)])
def test_patterns_match_a_plain_reading_of_the_paper(style, seconds):
    parts = [synthetic.song(style, seed, min(seconds, 30)) for seed in range(2)]
    samples = np.resize(np.concatenate(parts), seconds * RATE)
    found, expected = extract((samples, RATE), PATTERNS), plain_patterns.patterns(samples)
    for name in PATTERNS:
        np.testing.assert_allclose(found[name], expected[name].ravel(), 1e-3, 2e-3, err_msg=name)


def test_sizes_follow_the_papers_blocks():
    assert [GROUPS[name].size for name in PATTERNS] == [980, 2450, 2450, 3626, 1326, 800]


def test_bands_leave_no_bin_out_and_none_is_empty():
    assert (BAND_EDGES[0], BAND_EDGES[-1], len(BAND_EDGES)) == (5, 1025, 99)
    assert np.diff(BAND_EDGES).min() == 1


@pytest.mark.parametrize("hertz", [110, 1_000, 7_000])
def test_a_tone_is_loudest_in_its_band(hertz):
    spectral = pattern("sp", np.sin(2 * np.pi * hertz * TIME) + HISS)
    assert set(spectral.argmax(axis=1)) == {band_of(hertz)}


@pytest.mark.parametrize("per_second", [3, 4, 6])
def test_a_click_track_peaks_at_its_rate(per_second):
    clicks = HISS * (1 + 300 * np.exp(-30 * (TIME % (1 / per_second))))
    strongest = PERIODICITY_HZ[pattern("lfp", clicks).mean(axis=1).argmax()]
    assert strongest == pytest.approx(per_second, rel=0.06)


def test_bands_that_move_together_correlate():
    swell = np.sin(2 * np.pi * 1.5 * TIME)
    tones = {800: 1.1 + swell, 3_000: 1.1 + swell, 6_000: 1.1 - swell}
    samples = sum(0.1 * level * np.sin(2 * np.pi * hertz * TIME) for hertz, level in tones.items())
    matrix = np.zeros((52, 52))
    matrix[np.triu_indices(52, 1)] = pattern("cp", samples + HISS)
    low, middle, high = (
        np.searchsorted(np.arange(1, 53) * 98 // 52, band_of(x), "right") for x in tones
    )
    assert matrix[low, middle] > 0.9
    assert matrix[low, high] < -0.6


def test_onsets_and_contrast_tell_drums_from_held_notes():
    techno, ambient = (extract((synthetic.song(x, 0), RATE)) for x in ("techno", "ambient"))
    assert techno["dsp"].mean() > 2 * ambient["dsp"].mean()
    assert (
        pattern("scp", np.sin(2 * np.pi * 1_000 * TIME) + HISS).max()
        > 3 * pattern("scp", HISS).max()
    )


@given(st.integers(1, 70), st.integers(1, 140), st.floats(0, 1), st.booleans(), st.integers(0, 99))
def test_percentile_is_numpys(count, width, share, tied, seed):
    values = np.random.default_rng(seed).normal(0, 10, (count, width)).astype(np.float32)
    values = np.maximum(values.round(), 0) if tied else values
    np.testing.assert_allclose(
        percentile(values, share), np.quantile(values, share, axis=0), 0, 1e-4
    )


@given(st.integers(1, 45), st.integers(1, 98), st.integers(1, 12), st.integers(0, 99))
def test_blocks_come_out_sorted(size, width, hop, seed):
    values = np.random.default_rng(seed).normal(size=(90, width)).astype(np.float32)
    expected = np.sort(plain_patterns.blocks(values, size, hop), axis=1)
    np.testing.assert_array_equal(sort_blocks(values, np.arange(0, 91 - size, hop), size), expected)
