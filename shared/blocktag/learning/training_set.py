"""What a recipe learns from, and what it gives back."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from blocktag.arrays import Features, Floats, Indices
from blocktag.learning.model import Model

YES, NO, UNKNOWN = 1, -1, 0


class FeatureRows(Protocol):
    """The features of many tracks, which need not fit in memory."""

    def __len__(self) -> int: ...

    def take(self, rows: Indices) -> Features:
        """Return a batch with these rows, in this order."""
        ...


@dataclass(frozen=True)
class ArrayRows:
    batch: Features

    def __len__(self) -> int:
        return len(next(iter(self.batch.values())))

    def take(self, rows: Indices) -> Features:
        return {group: values[rows] for group, values in self.batch.items()}


@dataclass(frozen=True)
class TrainingSet:
    """`labels` is (tracks, tags) of YES, NO and UNKNOWN. An empty artist is an unknown one."""

    features: FeatureRows
    tags: tuple[str, ...]
    labels: NDArray[np.int8]
    artists: Sequence[str]

    def artist_numbers(self) -> Indices:
        """A number for each track, shared by the tracks of one artist and by no others."""
        numbers: dict[str | int, int] = {}
        keys = (" ".join(name.casefold().split()) or row for row, name in enumerate(self.artists))
        return np.array([numbers.setdefault(key, len(numbers)) for key in keys], np.intp)


@dataclass(frozen=True)
class Fit:
    """`held_out` is (tracks, model.tags): probabilities that owe nothing to the track's own label
    or to those of its artist."""

    model: Model
    first_stage: Model
    held_out: Floats
