"""What a model makes of one feature group before its SVMs see it. Needs no labels."""

import msgspec
import numpy as np

from blocktag.arrays import Features, Floats


def require(condition: bool, what: str) -> None:
    """Parts check themselves when they are made, so a model file is checked as it is read."""
    if not condition:
        raise ValueError(what)


class Projection(msgspec.Struct, frozen=True, eq=False, tag="projection"):
    """`clip((x - centre) * gain) @ components`, where either of the last two may be left out."""

    group: str
    version: int
    centre: np.ndarray
    gain: np.ndarray
    clip: float | None = None
    components: np.ndarray | None = None

    def __post_init__(self) -> None:
        require(self.centre.ndim == 1 and self.gain.shape == self.centre.shape, "scaling misfits")
        require(self.clip is None or self.clip > 0, "clip is not positive")
        if self.components is not None:
            require(self.components.shape[:-1] == self.centre.shape, "components misfit")

    @property
    def size(self) -> int:
        return len(self.centre) if self.components is None else int(self.components.shape[1])

    def standardise(self, batch: Features) -> Floats:
        values: Floats = batch[self.group] - self.centre
        values *= self.gain
        return values if self.clip is None else values.clip(-self.clip, self.clip, out=values)

    def transform(self, batch: Features) -> Floats:
        values = self.standardise(batch)
        return values if self.components is None else values @ self.components


class KernelMap(msgspec.Struct, frozen=True, eq=False, tag="kernel"):
    """A track's likeness to each landmark track, `exp(-distance / bandwidth)`, after PCA."""

    projection: Projection
    landmarks: np.ndarray
    bandwidth: float

    def __post_init__(self) -> None:
        require(self.landmarks.shape[1:] == (self.projection.size,), "landmarks misfit")
        require(self.bandwidth > 0, "bandwidth is not positive")

    @property
    def size(self) -> int:
        return len(self.landmarks)

    def transform(self, batch: Features) -> Floats:
        return self.likeness(self.projection.transform(batch))

    def likeness(self, points: Floats) -> Floats:
        values = distances(points, self.landmarks)
        values *= np.float32(-1 / self.bandwidth)
        return np.exp(values, out=values)


GroupMap = Projection | KernelMap


def projection_of(group_map: GroupMap) -> Projection:
    return group_map.projection if isinstance(group_map, KernelMap) else group_map


def distances(points: Floats, others: Floats) -> Floats:
    squares: Floats = (-2 * points) @ others.T
    squares += np.einsum("ij,ij->i", points, points)[:, None] + np.float32(1e-2)
    squares += np.einsum("ij,ij->i", others, others)
    return np.sqrt(np.maximum(squares, 0, out=squares), out=squares)
