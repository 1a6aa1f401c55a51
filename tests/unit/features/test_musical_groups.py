"""The default recipe's own groups, on signals whose answer is known."""

import numpy as np
import pytest

from blocktag import Analyzer, extract
from blocktag.features.glides import drift
from blocktag.features.notes import note_strengths, tuning

RATE = 22_050
TIME = np.arange(18 * RATE) / RATE
HISS = 1e-3 * np.random.default_rng(0).standard_normal(len(TIME))


def tone(semitones):
    """Semitones above 220 Hz: a number, or one for each sample."""
    hertz = np.broadcast_to(220 * 2 ** (np.asarray(semitones) / 12), TIME.shape)
    return 0.2 * np.sin(2 * np.pi * hertz.cumsum() / RATE)


def cadence(tonic, third):
    roots = tonic + np.array([0, 5, 7, 0])[TIME.astype(int) % 4]
    return tone(roots) + tone(roots + third) + tone(roots + 7) + HISS


def beat(per_minute, accents):
    steps = TIME * per_minute / 60 * 2
    level = np.array(accents)[steps.astype(int) % len(accents)]
    return HISS * (1 + 300 * level * np.exp(-8 * (steps % 1)))


def group(name, samples):
    return extract((samples, RATE), [name])[name]


def frames(samples):
    analyzer = Analyzer(["key", "glides"])
    analyzer.feed(samples)
    return analyzer.frames()


def distance(name, first, second):
    return np.linalg.norm(group(name, first) - group(name, second))


@pytest.mark.parametrize("offset", [-0.3, 0, 0.3])
def test_a_tone_is_its_note_in_any_tuning(offset):
    found = frames(tone(19 + offset) + HISS)
    assert tuning(found) == pytest.approx(offset, abs=0.05)
    assert set(note_strengths(found).argmax(axis=1)) == {24 + 19}


@pytest.mark.parametrize("interval", [3, 7, 16])
def test_two_tones_give_their_interval(interval):
    from_220_hz = group("intervals", tone(2) + tone(2 + interval) + HISS)[48:72]
    assert from_220_hz.argmax() + 1 == interval


@pytest.mark.parametrize("name", ["chords", "key"])
def test_harmony_hears_the_mode_and_not_the_key(name):
    major = cadence(0, 4)
    assert distance(name, major, cadence(0, 3)) > 3 * distance(name, major, cadence(3, 4))


def test_melody_finds_the_leap_of_a_rising_line():
    leaps = group("melody", tone(12 + 2 * ((TIME * 2).astype(int) % 7)) + HISS)[24:48]
    assert [*range(-12, 0), *range(1, 13)][leaps.argmax()] == 2


def test_drift_follows_a_glide_and_is_zero_for_a_held_note():
    rising, falling, held = (
        frames(tone(14 + slope * (TIME % 1)) + HISS)[drift][:, 2] for slope in (2, -2, 0)
    )
    assert np.median(rising) < -0.01 < 0.01 < np.median(falling)
    assert np.abs(held).max() < 0.002


def test_intonation_tells_a_wide_vibrato_from_a_held_note():
    held, sung = (group("intonation", tone(15 + x * np.sin(35 * TIME)) + HISS) for x in (0, 0.8))
    in_tune = 52 + 6  # The half octave from 440 Hz.
    assert held[in_tune] > 0.9 > 0.5 > sung[in_tune]


@pytest.mark.parametrize("name", ["rhythm", "groove"])
def test_rhythm_hears_the_figure_more_than_the_tempo(name):
    straight, limping = (1, 0, 1, 0, 1, 0, 1, 0), (1, 0, 0, 1, 0, 0, 1, 0)
    slow = beat(100, straight)
    assert distance(name, slow, beat(100, limping)) > 1.5 * distance(
        name, slow, beat(112, straight)
    )


def test_pulse_is_clear_in_a_beat_and_absent_from_noise():
    at_half_a_second = slice(8, 12)
    assert group("pulse", beat(120, (1, 0)))[at_half_a_second].min() > 0.6
    assert group("pulse", HISS)[at_half_a_second].max() < 0.25
