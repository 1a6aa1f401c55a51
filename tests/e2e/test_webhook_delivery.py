"""The webhook, from an upload to the receiver, under both runners."""

import pytest
from standardwebhooks import Webhook

from tests import synthetic
from tests.api import RUNNERS, runner_settings
from tests.deployments import Deployment, eventually
from tests.webhook_receiver import SECRET, receiving


@pytest.mark.parametrize("runner", RUNNERS)
async def test_tagging_goes_on_while_the_receiver_is_away(runner, request, tmp_path):
    with receiving() as receiver:
        receiver.statuses = [503] * 1000
        hook = {"webhook_url": f"{receiver.url}?key=private", "webhook_secret": SECRET}
        deployment = Deployment(tmp_path, **hook, **runner_settings(runner, request))

        async def has_received(kind, tracks):
            events = [Webhook(SECRET).verify(body, headers) for _, headers, body in receiver.calls]
            return {event["data"]["track"] for event in events if event["type"] == kind} >= tracks

        async with deployment.running() as client:
            tracks = set()
            for seed in range(3):
                audio = synthetic.encode(synthetic.song("techno", seed, 3))
                upload = await client.post("/v1/tracks?wait=60", content=audio)
                assert upload.json()["status"] == "tagged"
                tracks.add(upload.json()["id"])
            assert not await has_received("track.tagged", tracks)
            receiver.statuses = []
            await eventually(lambda: has_received("track.tagged", tracks))
            await client.delete(f"/v1/tracks/{min(tracks)}")
            await eventually(lambda: has_received("track.deleted", {min(tracks)}))
    assert not [log for log in tmp_path.glob("*.log") if "private" in log.read_text()]
