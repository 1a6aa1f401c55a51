import pytest

from blocktag.messaging.kafka.bus import KafkaBus
from blocktag.messaging.kafka.cluster import KafkaCluster


@pytest.fixture
async def bus(kafka_broker, topic_prefix):
    bus = KafkaBus(KafkaCluster(kafka_broker.address, topic_prefix, partitions=2))
    yield bus
    await bus.close()
