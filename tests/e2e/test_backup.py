"""Backup, restore, and the move from the embedded runner to a cluster and back."""

import hashlib

import pytest

from tests import synthetic
from tests.deployments import Deployment, eventually

SONGS = {
    f"{style}-{seed}.flac": synthetic.encode(synthetic.song(style, seed, 4), kind="flac")
    for style in ("bells", "metal")
    for seed in range(7)
}
IDS = {name: hashlib.sha256(audio).hexdigest() for name, audio in SONGS.items()}


async def teach_then_roll_back(client):
    """Leaves refs, groups, labels, an import, a deletion and a rollback that must hold."""
    for name, audio in SONGS.items():
        query = {"name": name, "ref": f"ref-{name}", "group": name, "wait": 60}
        assert (await client.post("/v1/tracks", params=query, content=audio)).status_code == 200
    await client.delete(f"/v1/tracks/{IDS['metal-6.flac']}")
    table = "".join(f"{name},{name[:5]}\n" for name in SONGS if "6" not in name)
    await client.post("/v1/imports?name=styles.csv", content=f"path,tags\n{table}")
    # Changed labels leave gaps in the offsets, which a copy closes.
    for value in (True, False, None, True):
        await client.patch(f"/v1/tracks/{IDS['bells-0.flac']}/labels", json={"calm": value})
    await eventually(lambda: has_learned(client))
    await eventually(lambda: contents(client))
    first = (await client.get("/v1/models")).json()["models"][-1]["id"]
    assert (await client.post(f"/v1/models/{first}/activate")).is_success


async def has_learned(client):
    return "bells" in (await client.get("/v1/models/live")).json()["tags"]


async def contents(client):
    """All that a user can read, once the services are idle."""
    status = (await client.get("/v1/status")).json()
    if status.get("queued") != 0 or status["retagging"] or status["training"]["state"] != "idle":
        return None
    paths = ["/v1/tracks", "/v1/tags", "/v1/models", "/v1/imports"]
    found = {path: (await client.get(path)).json() for path in paths}
    for track in found["/v1/tracks"]["tracks"]:
        track["scores"] = {tag: pytest.approx(p, abs=1e-3) for tag, p in track["scores"].items()}
        assert (await client.get(f"/v1/tracks/{track['id']}/audio")).content == SONGS[track["name"]]
    return found


async def succeeds(deployment, *arguments):
    status, output = await deployment.command(*arguments)
    assert status == 0, output


async def test_a_running_service_is_backed_up_and_restored(tmp_path):
    original, copy = Deployment(tmp_path / "original"), Deployment(tmp_path / "copy")
    async with original.running() as client:
        await teach_then_roll_back(client)
        before = await eventually(lambda: contents(client))
        await succeeds(original, "backup", tmp_path / "backup")
    await succeeds(copy, "restore", tmp_path / "backup")
    async with copy.running() as client:
        assert await eventually(lambda: contents(client)) == before
    assert len(before["/v1/tracks"]["tracks"]) == len(SONGS) - 1

    for arguments, cause in [
        (["restore", tmp_path / "backup"], "already holds a catalogue"),
        (["backup", tmp_path / "backup"], "already holds a catalogue"),
        (["restore", tmp_path], "is no finished backup"),
    ]:
        status, output = await copy.command(*arguments)
        assert (status, cause in output, len(output.splitlines())) == (1, True, 1)


async def test_everything_moves_to_a_cluster_and_back(
    tmp_path, kafka_broker, redis_url, topic_prefix
):
    embedded, back = Deployment(tmp_path / "embedded"), Deployment(tmp_path / "back")
    servers = {"kafka": kafka_broker.address, "redis": redis_url, "kafka_prefix": topic_prefix}
    cluster = Deployment(tmp_path / "cluster", **servers)
    async with embedded.running() as client:
        await teach_then_roll_back(client)
        before = await eventually(lambda: contents(client))

    await succeeds(cluster, "restore", embedded.settings.data)
    async with cluster.running() as client:
        assert await eventually(lambda: contents(client)) == before
        await succeeds(cluster, "backup", tmp_path / "backup")
        status, output = await cluster.command("restore", tmp_path / "backup")
        assert (status, "has been used" in output) == (1, True)
        assert not await has_learned(client)
        # The rollback ends with the very next label.
        await client.patch(f"/v1/tracks/{IDS['bells-6.flac']}/labels", json={"bells": True})
        await eventually(lambda: has_learned(client))

    await succeeds(back, "restore", tmp_path / "backup")
    async with back.running() as client:
        assert await eventually(lambda: contents(client)) == before
