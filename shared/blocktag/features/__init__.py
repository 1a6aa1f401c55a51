"""PCM to a fixed number of values for each feature group."""

from blocktag.arrays import Features
from blocktag.features.analyzer import Analyzer, extract, warm_up
from blocktag.features.frames import FeatureGroup
from blocktag.features.groups import DEFAULT_GROUPS, GROUPS, PATTERNS

__all__ = [
    "DEFAULT_GROUPS",
    "GROUPS",
    "PATTERNS",
    "Analyzer",
    "FeatureGroup",
    "Features",
    "extract",
    "warm_up",
]
