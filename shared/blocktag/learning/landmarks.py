"""Fits the default recipe's basis: for each feature group, PCA and a Nyström map. No labels."""

import numpy as np
import scipy.linalg
from msgspec.structs import replace
from sklearn.utils.extmath import randomized_svd

from blocktag.arrays import Features, Floats
from blocktag.features import GROUPS
from blocktag.learning.basis import KernelMap, Projection, distances
from blocktag.learning.model_file import half_precision

COMPONENTS = 48
MAX_LANDMARKS = 1_400
_CLIP = 4.0
_JITTER = 1e-3  # The same recording may be a landmark twice.
_COMPACT_LANDMARKS, _COMPACT_WIDTH = 640, 160


def fit_kernel_map(group: str, sample: Features, landmarks: int) -> KernelMap:
    """Fit on a sample of the catalogue, whose first `landmarks` rows become the landmarks."""
    values = sample[group]
    spread = values.std(axis=0)
    # A value that hardly varies here must not be blown up to the size of the others.
    gain = 1 / np.maximum(spread, max(1e-3 * float(spread.mean()), 1e-6))
    scaling = Projection(group, GROUPS[group].version, values.mean(axis=0), gain, _CLIP)
    standard = scaling.standardise(sample)
    directions = randomized_svd(standard, min(COMPONENTS, *values.shape), n_iter=2, random_state=0)[
        2
    ]
    projection = replace(scaling, components=half_precision(np.ascontiguousarray(directions.T)))
    points = projection.transform(sample)
    bandwidth = max(float(np.median(distances(points[:200], points))), 1e-3)
    return KernelMap(projection, half_precision(points[:landmarks]), bandwidth)


class Nystroem:
    """Turns likenesses to landmarks into inputs whose dot products are the kernel.

    In full it is exact for the landmarks themselves. `compact` keeps the strongest directions
    only, which bounds the size of the linear system when there are many tracks.
    """

    def __init__(self, kernel_map: KernelMap, *, compact: bool) -> None:
        self._size = kernel_map.size
        landmarks = kernel_map.landmarks[: _COMPACT_LANDMARKS if compact else None]
        self._map = replace(kernel_map, landmarks=landmarks)
        kernel = self._map.likeness(landmarks)
        kernel[np.diag_indices_from(kernel)] += _JITTER
        if compact:
            values, vectors = np.linalg.eigh(kernel)
            self._whitening = vectors[:, -_COMPACT_WIDTH:] / np.sqrt(values[-_COMPACT_WIDTH:])
        else:
            self._whitening = scipy.linalg.lapack.strtri(scipy.linalg.cholesky(kernel))[0]
        self.width = int(self._whitening.shape[1])

    def inputs(self, points: Floats) -> Floats:
        inputs: Floats = self._map.likeness(points) @ self._whitening
        return inputs

    def landmark_weights(self, weights: Floats) -> Floats:
        """Restate weights on the inputs as weights on the likenesses to all landmarks."""
        restated: Floats = self._whitening @ weights
        return np.pad(restated, [(0, self._size - len(restated)), (0, 0)])
