"""Feature tables in which chosen groups carry a tag and all others are noise."""

import numpy as np

from blocktag.features import GROUPS
from blocktag.learning.training_set import NO, YES, ArrayRows, TrainingSet


def planted_set(groups, carriers, tracks=120, *, strength=3.0, seed=0):
    """`carriers` maps each tag to the groups that tell it. Every artist has two tracks."""
    rng = np.random.default_rng(seed)
    yes = rng.random((tracks, len(carriers))) < 0.35
    batch = {}
    for group in groups:
        causes = rng.normal(size=(tracks, 4))
        for column, telling in enumerate(carriers.values()):
            causes[:, column] += strength * yes[:, column] * (group in telling)
        mixing = np.linalg.qr(rng.normal(size=(GROUPS[group].size, 4)))[0].T
        batch[group] = (causes @ mixing * GROUPS[group].size ** 0.5).astype(np.float32)
        batch[group] += 0.1 * rng.standard_normal(batch[group].shape, np.float32)
    labels = np.where(yes, YES, NO).astype(np.int8)
    artists = [f"artist {track // 2}" for track in range(tracks)]
    return TrainingSet(ArrayRows(batch), tuple(carriers), labels, artists)
