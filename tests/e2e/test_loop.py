"""Upload, teach, find, roll back: the whole loop, with real processes, on both runners."""

import time

import pytest

from tests import synthetic
from tests.api import RUNNERS, clip, runner_settings, serving


@pytest.mark.parametrize("runner", RUNNERS)
def test_a_tag_is_taught_found_and_rolled_back(runner, request, tmp_path):
    settings = runner_settings(runner, request) | {"refit_interval_seconds": 1}
    with serving(tmp_path, **settings) as api:
        styles = {style: api.upload_many(style, 20) for style in synthetic.STYLES}
        club = styles.pop("techno")
        others = [id for ids in zip(*styles.values(), strict=True) for id in ids]
        starter = api.live()

        for yes, no in zip(club[:10], others[:10], strict=True):
            api.label(yes, {"club": True})
            api.label(no, {"club": False})
        taught = api.retagged(lambda model: model["tags"].get("club", {}).get("positives") == 10)
        found = set(api.search(tag="club"))
        assert len(found & set(club[10:])) >= 9
        assert not found & set(others)
        assert "club" in api.upload(clip("techno"))["tags"]
        assert starter["tags"].keys() < taught["tags"].keys()

        assert api.ok("POST", f"/v1/models/{starter['id']}/activate")["id"] == starter["id"]
        api.retagged()
        assert set(api.search(tag="club")) == set(club[:10])

    # Neither a restart nor the timer ends a rollback. A new label does.
    with serving(tmp_path, **settings) as api:
        time.sleep(4)
        assert api.read("/v1/status")["training"]["state"] == "idle"
        assert api.live()["id"] == starter["id"]
        api.label(club[10], {"club": True})
        api.retagged(lambda model: "club" in model["tags"])
        assert len(api.search(tag="club")) >= 20
        assert api.ok("POST", "/v1/models/rollback")["id"] == starter["id"]
