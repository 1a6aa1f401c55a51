"""The model that tags before anything has been taught. See NOTICE: not for commercial use."""

from functools import cache
from pathlib import Path

from msgspec.structs import replace

from blocktag.learning.model import Model
from blocktag.learning.model_file import load_model

STARTER_FILE = Path(__file__).with_name("starter.blocktag")


@cache
def load_starter() -> Model:
    sections = load_model(STARTER_FILE).sections
    return Model(
        tuple(replace(s, tags=tuple(replace(t, starter=True) for t in s.tags)) for s in sections)
    )
