"""Fixtures for a real Kafka and Redis, each started at most once in a run."""

import os
import shutil
import uuid

import pytest
import redis

from blocktag_services.stack.kafka import LocalKafka
from blocktag_services.stack.processes import StackError
from blocktag_services.stack.redis import LocalRedis


def unavailable(cause):
    """Skip the test, or fail it where every test must run."""
    if os.environ.get("BLOCKTAG_REQUIRE_ALL") == "1":
        pytest.fail(f"{cause} (BLOCKTAG_REQUIRE_ALL=1)", pytrace=False)
    pytest.skip(str(cause))


def require_program(name):
    return shutil.which(name) or unavailable(f"{name} is not installed")


def obtain(server, folder, **options):
    """Make a LocalKafka or LocalRedis. Only fetching may skip: a failure to start is a failure."""
    try:
        return server(folder, **options)
    except StackError as error:
        return unavailable(error)


@pytest.fixture(scope="session")
def kafka_broker(tmp_path_factory):
    with obtain(LocalKafka, tmp_path_factory.mktemp("kafka")) as broker:
        yield broker


@pytest.fixture(scope="session")
def redis_server(tmp_path_factory):
    with obtain(LocalRedis, tmp_path_factory.mktemp("redis")) as server:
        yield server


@pytest.fixture
def redis_url(redis_server):
    """The URL of an empty Redis."""
    with redis.Redis.from_url(redis_server.url) as client:
        client.flushall()
    return redis_server.url


@pytest.fixture
def topic_prefix():
    """Keeps one test's topics and consumer groups apart from the others' on the shared broker."""
    return f"t{uuid.uuid4().hex[:8]}."
