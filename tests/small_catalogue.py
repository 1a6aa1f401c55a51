"""A small catalogue with one of everything that users store, and a reading of all of it."""

import hashlib

import pytest

from tests import synthetic
from tests.deployments import eventually

SONGS = {
    f"{style}-{seed}.flac": synthetic.encode(synthetic.song(style, seed, 4), kind="flac")
    for style in ("bells", "metal")
    for seed in range(7)
}
IDS = {name: hashlib.sha256(audio).hexdigest() for name, audio in SONGS.items()}


async def teach(client):
    """Leaves refs, groups, labels, an import, a deletion and a learned model."""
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
    await contents(client)


async def has_learned(client):
    return "bells" in (await client.get("/v1/models/live")).json()["tags"]


async def contents(client):
    """All that a user can read, once the services are idle."""

    async def is_idle():
        status = (await client.get("/v1/status")).json()
        busy = status.get("queued") != 0 or status["retagging"]
        return not busy and status["training"]["state"] == "idle"

    await eventually(is_idle)
    paths = ["/v1/tracks", "/v1/tags", "/v1/models", "/v1/imports"]
    return {path: (await client.get(path)).json() for path in paths}


def assert_holds(found, expected):
    """Everything expected is there. A later version may add fields, and round differently."""
    if isinstance(expected, dict):
        for name, value in expected.items():
            assert_holds(found[name], value)
    elif isinstance(expected, list):
        for pair in zip(found, expected, strict=True):
            assert_holds(*pair)
    else:
        wanted = pytest.approx(expected, abs=1e-3) if isinstance(expected, float) else expected
        assert found == wanted, (found, expected)
