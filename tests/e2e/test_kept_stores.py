"""Stores written by earlier versions open whole."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from blocktag import Tagger
from tests import synthetic
from tests.deployments import Deployment
from tests.small_catalogue import assert_holds, contents

FIXTURES = Path(__file__).parents[1] / "fixtures"
STORES = ["store-1"]


@pytest.mark.parametrize("store", STORES)
@pytest.mark.parametrize("rebuilt", [False, True], ids=["as it is", "from its topics alone"])
async def test_a_kept_store_opens(store, rebuilt, tmp_path):
    deployment = Deployment(tmp_path, starter=False)
    shutil.copytree(FIXTURES / store, deployment.settings.data)
    if rebuilt:
        with closing(sqlite3.connect(deployment.settings.data / "blocktag.sqlite")) as file, file:
            file.execute("DELETE FROM documents")
    expected = json.loads((FIXTURES / store / "expected.json").read_text())
    async with deployment.running() as client:
        assert_holds(await contents(client), expected)


@pytest.mark.parametrize("store", STORES)
def test_its_model_files_tag_new_audio(store):
    files = list((FIXTURES / store / "archive/models").glob("*.blocktag"))
    assert files
    for file in files:
        for style in ("bells", "metal"):
            assert Tagger.load(file).tag((synthetic.song(style, 99, 4), 22_050)).tags == [style]
