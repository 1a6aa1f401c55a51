"""The model that tags before anything has been taught. See NOTICE: not for commercial use."""

from functools import cache
from pathlib import Path

from blocktag.learning.model import Model
from blocktag.learning.model_file import load_model

STARTER_FILE = Path(__file__).with_name("starter.blocktag")


@cache
def load_starter() -> Model:
    return load_model(STARTER_FILE)
