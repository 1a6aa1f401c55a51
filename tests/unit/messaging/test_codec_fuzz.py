"""Whatever bytes arrive on a topic, decoding gives a message or `MessageError`."""

import json

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from blocktag.messaging import codec, topics
from blocktag.messaging.ports import Record
from tests.faults.garbage import sample_messages

SAMPLES = sample_messages("a" * 64)
each_sample = pytest.mark.parametrize(
    ("topic", "message"), SAMPLES, ids=[type(message).__name__ for _, message in SAMPLES]
)
any_value = st.recursive(
    st.none() | st.booleans() | st.integers(-(2**63), 2**64 - 1) | st.floats() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=5,
)


def check(topic, key, value):
    """What is accepted survives a round trip; what is not fits a readable dead letter."""
    record = Record(topic.name, 0, 0, 0.0, key, value)
    try:
        message = codec.decode(record)
    except codec.MessageError as error:
        topic, message = topics.DEAD_LETTERS, codec.dead_letter(record, str(error))
    if message is not None:
        encoded = codec.encode(message)
        assert len(encoded) < 1_000_000
        again = codec.decode(Record(topic.name, 0, 0, 0.0, message.key.encode(), encoded))
        assert codec.encode(again) == encoded


@pytest.mark.parametrize("topic", topics.TOPICS.values(), ids=topics.TOPICS)
@given(key=st.binary() | st.text().map(str.encode), value=st.none() | st.binary())
def test_any_bytes(topic, key, value):
    check(topic, key, value)


@each_sample
@settings(max_examples=150)
@given(data=st.data())
def test_damaged_bytes(topic, message, data):
    whole = codec.encode(message)
    start = data.draw(st.integers(0, len(whole)))
    damaged = whole[:start] + data.draw(st.binary(max_size=4))
    check(topic, message.key.encode(), damaged + whole[start + data.draw(st.integers(0, 4)) :])


@each_sample
@settings(max_examples=100)
@given(data=st.data())
def test_any_value_in_any_field(topic, message, data):
    fields = msgspec.to_builtins(message, builtin_types=(bytes,) if is_binary(message) else ())
    fields[data.draw(st.sampled_from(sorted(fields)))] = data.draw(any_value)
    value = msgspec.msgpack.encode(fields) if is_binary(message) else json.dumps(fields).encode()
    check(topic, message.key.encode(), value)


@pytest.mark.parametrize("topic", topics.TOPICS.values(), ids=topics.TOPICS)
@pytest.mark.parametrize(
    "value",
    [
        b'{"x":' + b"[" * 500_000,
        b"\x81\xa1x" + b"\x91" * 500_000,
        b"\x81\xa6groups\xdf\xff\xff\xff\xff",
        b'{"generation":' + b"9" * 500_000 + b"}",
        b'{"tag":"\\ud800"}',
        b"\x00" * 1_000_000,
    ],
    ids=["deep JSON", "deep MessagePack", "vast length", "vast number", "surrogate", "a megabyte"],
)
def test_extremes(topic, value):
    check(topic, b"\xff" * 2000, value)


def is_binary(message):
    return not codec.encode(message).startswith(b"{")
