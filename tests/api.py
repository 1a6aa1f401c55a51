"""The HTTP API as the tests use it, on either runner."""

import hashlib
import itertools
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress

import httpx

from tests import synthetic
from tests.deployments import Deployment

RUNNERS = ("embedded", "kafka")
_seeds = itertools.count(10_000)


def clip(style="techno", seconds=4.0, kind="wav", **options):
    """A file that no other test has."""
    return synthetic.encode(synthetic.song(style, next(_seeds), seconds), kind=kind, **options)


def id_of(content):
    return hashlib.sha256(content).hexdigest()


def until(condition, seconds=60):
    """Return the condition's first true result."""
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never came true"
        time.sleep(0.1)
    return result


def runner_settings(runner, request):
    if runner == "embedded":
        return {}
    return {
        "kafka": request.getfixturevalue("kafka_broker").address,
        "kafka_prefix": f"t{uuid.uuid4().hex[:8]}.",
        "kafka_partitions": 2,
        "redis": request.getfixturevalue("redis_server").url,
    }


class Api(httpx.Client):
    def ok(self, method, path, **options):
        response = self.request(method, path, **options)
        assert response.is_success, f"{response.status_code} {response.text}"
        return response.json() if response.content else None

    def read(self, path, **params):
        return self.ok("GET", path, params=params)

    def upload(self, content, **params):
        return self.ok("POST", "/v1/tracks", content=content, params={"wait": 60, **params})

    def upload_many(self, style, count):
        with ThreadPoolExecutor(4) as pool:
            tracks = pool.map(self.upload, [clip(style) for _ in range(count)])
            return [track["id"] for track in tracks]

    def track(self, id):
        return self.read(f"/v1/tracks/{id}")

    def label(self, id, labels):
        return self.ok("PATCH", f"/v1/tracks/{id}/labels", json=labels)

    def teach(self, tag, yeses, noes=()):
        """In one burst. Returns the import's id."""
        rows = [f"{id},{tag},yes" for id in yeses] + [f"{id},{tag},no" for id in noes]
        return self.ok("POST", "/v1/imports", content="\n".join(["id,tag,label", *rows]))["id"]

    def search(self, **params):
        return [track["id"] for track in self.read("/v1/tracks", limit=1000, **params)["tracks"]]

    def tags(self):
        return {tag["name"]: tag for tag in self.read("/v1/tags")["tags"]}

    def live(self):
        return self.read("/v1/models/live")

    def retagged(self, condition=lambda model: True):
        """Wait for such a model to be live, and on every track."""

        def model():
            live, status = self.live(), self.read("/v1/status")
            assert status["training"]["state"] != "failed", status
            return (
                condition(live)
                and status["model"] == live["id"]
                and not status["retagging"]
                and live
            )

        return until(model)

    def is_ready(self):
        with suppress(httpx.TransportError):
            return self.get("/readyz").is_success


@contextmanager
def serving(folder, **settings):
    """Real processes: `blocktag serve`, or the four services if the settings name a Kafka."""
    deployment = Deployment(folder, **settings)
    try:
        for name in ("ingest", "feature", "model", "trainer") if "kafka" in settings else ["serve"]:
            deployment.add(name)
        with Api(base_url=deployment.url, timeout=90) as api:
            api.deployment = deployment
            until(lambda: deployment.assert_alive() or api.is_ready(), 240)
            yield api
            deployment.assert_alive()
    finally:
        with ThreadPoolExecutor() as pool:
            list(pool.map(lambda process: process.stop(), deployment.processes.values()))
