"""Least-squares SVMs for many tags at once, each on its own choice of feature groups.

Both solvers minimise `|inputs @ w - targets|² + ridge |w|²`. `inputs` is (tracks, groups * width),
`targets` is (tracks, tags), and `kept` is a (groups, tags) mask. A held-out score comes from a fit
that saw none of the track's artist.
"""

from collections.abc import Iterator
from typing import Protocol

import numpy as np
import scipy.linalg
from sklearn.model_selection import GroupKFold

from blocktag.arrays import Floats, Indices, Mask

FEW_TRACKS = 2_000
_FOLDS = 5


class Solver(Protocol):
    def held_out(self, kept: Mask) -> Floats: ...

    def weights(self, kept: Mask) -> Floats: ...


def make_solver(
    inputs: Floats, targets: Floats, artists: Indices, *, groups: int, ridge: float
) -> Solver:
    solver = TrackSolver if len(inputs) <= FEW_TRACKS else ColumnSolver
    return solver(inputs, targets, artists, groups, ridge)


class TrackSolver:
    """Solves for a coefficient a track, and leaves out each artist in closed form."""

    def __init__(
        self, inputs: Floats, targets: Floats, artists: Indices, groups: int, ridge: float
    ) -> None:
        self._blocks = np.split(inputs, groups, axis=1)
        self._targets = targets
        self._kernels = [block @ block.T for block in self._blocks]
        self._full = sum(self._kernels, ridge * np.eye(len(inputs), dtype=np.float32))
        by_artist, sizes = np.argsort(artists, kind="stable"), np.bincount(artists)
        size_of = sizes[artists[by_artist]]
        # Artists with equally many tracks, as (artists, tracks), are solved in one call.
        self._artists = [by_artist[size_of == size].reshape(-1, size) for size in set(size_of)]

    def held_out(self, kept: Mask) -> Floats:
        scores = self._targets.copy()
        for groups, tags in _choices(kept):
            inverse = self._inverse(groups)
            coefficients = inverse @ self._targets[:, tags]
            for rows in self._artists:
                own = inverse[rows[:, :, None], rows[:, None, :]]
                scores[rows[:, :, None], tags] -= np.linalg.solve(own, coefficients[rows])
        return scores

    def weights(self, kept: Mask) -> Floats:
        coefficients = np.empty_like(self._targets)
        for groups, tags in _choices(kept):
            coefficients[:, tags] = self._inverse(groups) @ self._targets[:, tags]
        return np.vstack(
            [x.T @ coefficients * keep for x, keep in zip(self._blocks, kept, strict=True)]
        )

    def _inverse(self, groups: Mask) -> Floats:
        return _invert(self._full - sum(self._kernels[i] for i in np.flatnonzero(~groups)))


class ColumnSolver:
    """Solves for a weight a column, in time linear in the tracks, over five folds of artists.

    One inverse for each fold serves every choice of groups: dropping some is a small correction.
    """

    def __init__(
        self, inputs: Floats, targets: Floats, artists: Indices, groups: int, ridge: float
    ) -> None:
        self._inputs, self._width = inputs, inputs.shape[1] // groups
        splitter = GroupKFold(min(_FOLDS, len(np.unique(artists))))
        self._folds = [rows for _, rows in splitter.split(artists, groups=artists)]
        moments = []
        for rows in self._folds:
            part = inputs[rows]
            moments.append((part.T @ part, part.T @ targets[rows]))
        gram = sum((own for own, _ in moments), ridge * np.eye(inputs.shape[1]))
        moment = sum((part for _, part in moments), np.zeros(1))
        self._whole = self._solve(gram, moment)
        self._without_fold = [self._solve(gram - own, moment - part) for own, part in moments]

    def held_out(self, kept: Mask) -> Floats:
        scores = np.empty((len(self._inputs), kept.shape[1]), np.float32)
        for rows, solution in zip(self._folds, self._without_fold, strict=True):
            scores[rows] = self._inputs[rows] @ self._restrict(*solution, kept)
        return scores

    def weights(self, kept: Mask) -> Floats:
        return self._restrict(*self._whole, kept)

    @staticmethod
    def _solve(gram: np.ndarray, moment: np.ndarray) -> tuple[Floats, Floats]:
        inverse = _invert(gram)
        return inverse.astype(np.float32), (inverse @ moment).astype(np.float32)

    def _restrict(self, inverse: Floats, full: Floats, kept: Mask) -> Floats:
        weights = full.copy()
        for groups, tags in _choices(kept):
            dropped = np.flatnonzero(~groups.repeat(self._width))
            if len(dropped):
                rows = inverse[dropped]
                pull = np.linalg.solve(rows[:, dropped], full[dropped][:, tags])
                weights[:, tags] -= rows.T @ pull
        weights *= kept.repeat(self._width, axis=0)
        return weights


def _choices(kept: Mask) -> Iterator[tuple[Mask, Indices]]:
    """Each distinct choice of groups, with the tags that made it."""
    choices, chosen = np.unique(kept, axis=1, return_inverse=True)
    for number, groups in enumerate(choices.T):
        yield groups, np.flatnonzero(chosen.ravel() == number)


def _invert(matrix: np.ndarray) -> Floats:
    inverse: Floats = scipy.linalg.inv(matrix, assume_a="pos", check_finite=False)
    return inverse
