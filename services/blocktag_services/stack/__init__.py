"""A real Apache Kafka and Redis on this machine's loopback, for `blocktag stack` and the tests."""
