"""Tag music from its audio.

>>> import blocktag
>>> blocktag.Tagger.load().tag("song.mp3").tags
['genre:jazz', 'mood:calm']
"""

import importlib
from typing import TYPE_CHECKING

from blocktag.errors import AudioError, BlocktagError, LabelError, ModelError, TrainingError

if TYPE_CHECKING:
    from blocktag.features import Analyzer, extract
    from blocktag.learning.estimator import FeatureExtractor, TagClassifier
    from blocktag.tagger import Tagger

__all__ = [
    "Analyzer",
    "AudioError",
    "BlocktagError",
    "FeatureExtractor",
    "LabelError",
    "ModelError",
    "TagClassifier",
    "Tagger",
    "TrainingError",
    "extract",
]

# Imported on first use, so that commands which only talk to a server start at once.
_HOMES = {
    "Analyzer": "features",
    "extract": "features",
    "Tagger": "tagger",
    "FeatureExtractor": "learning.estimator",
    "TagClassifier": "learning.estimator",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'blocktag' has no attribute {name!r}")
    return getattr(importlib.import_module(f"blocktag.{_HOMES[name]}"), name)
