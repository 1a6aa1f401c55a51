"""Keeps the descriptors of a stream of runs in bounded memory."""

from collections.abc import Iterable

import numpy as np

from blocktag.arrays import Floats, Indices
from blocktag.features.cent_spectrum import cent_magnitudes
from blocktag.features.frames import Descriptor, Frames, Pooled
from blocktag.features.spectrum import HOP, RUN_FRAMES, WINDOW_SIZE, Spectrum

_PASSAGE_RUNS = 20  # 15 s: longer than any block, and a multiple of every hop.
_MAX_PASSAGES = 42  # Just over ten minutes.
_GAP_RUNS = 4  # Silence of 3 s or more is a gap between pieces, not a rest within one.
_SILENT_ENERGY = 1e-6  # 60 dB below the loudest frame.
_OVERLAP = WINDOW_SIZE // HOP - 1


class Recorder:
    """Keeps everything for ten minutes. Then it keeps every second passage, every fourth, ..."""

    def __init__(self, descriptors: Iterable[Descriptor]) -> None:
        self._descriptors = list(dict.fromkeys([cent_magnitudes, *descriptors]))
        self._spectrum = Spectrum()
        self._passages: dict[int, list[list[Floats]]] = {}
        self._stride = 1
        self._runs = 0
        self._silent_runs = 0
        self._continues = False

    def add(self, samples: Floats) -> None:
        """Take the samples of the next run. Only the last may be short."""
        self._silent_runs = 0 if samples[0] or samples.any() else self._silent_runs + 1
        if self._silent_runs > _GAP_RUNS:
            return  # Or an hour of silence would thin out the one song that follows it.
        passage = self._runs // _PASSAGE_RUNS
        self._runs += 1
        if passage >= _MAX_PASSAGES * self._stride:
            self._stride *= 2
            self._passages = {
                n: kept for n, kept in self._passages.items() if n % self._stride == 0
            }
        if passage % self._stride == 0:
            run = self._spectrum.transform(samples, continues=self._continues)
            described = [describe(run) for describe in self._descriptors]
            self._passages.setdefault(passage, []).append(described)
        self._continues = passage % self._stride == 0

    def frames(self) -> Frames:
        runs = [run for passage in self._passages.values() for run in passage]
        columns = map(np.concatenate, zip(*runs, strict=True))
        described = dict(zip(self._descriptors, columns, strict=True))
        sounding = _sounding(described[cent_magnitudes])
        if len(sounding) < len(described[cent_magnitudes]):
            for descriptor, values in described.items():
                step = descriptor.step if isinstance(descriptor, Pooled) else 1
                described[descriptor] = values[sounding[::step] // step]
        cuts = np.arange(1, len(self._passages) if self._stride > 1 else 0)
        joins = np.searchsorted(sounding, cuts * _PASSAGE_RUNS * RUN_FRAMES)
        return Frames(described, (joins / len(sounding)).tolist())


def _sounding(magnitudes: Floats) -> Indices:
    """The frames to keep: all but the silence at either end and in long gaps."""
    energy = np.einsum("fb,fb->f", magnitudes, magnitudes)
    silent = energy < _SILENT_ENERGY * energy.max()
    keep = np.ones(len(energy), bool)
    for start, end in np.flatnonzero(np.diff(silent, prepend=False, append=False)).reshape(-1, 2):
        if start == 0 or end == len(energy) or end - start >= _GAP_RUNS * RUN_FRAMES:
            # Frames that are partly silent go too, or padding would add an onset in every band.
            keep[max(start - _OVERLAP, 0) : end + _OVERLAP] = False
    return np.flatnonzero(keep if keep.any() else ~silent)
