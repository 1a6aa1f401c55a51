"""Records that no part of blocktag would send."""

import time

import numpy as np
from msgspec.structs import replace

from blocktag.features import GROUPS
from blocktag.messaging import codec, topics
from blocktag.messaging import messages as m


def sample_messages(track):
    """One well-formed message of each type, with its topic."""
    now = time.time()
    accepted = m.Accepted(
        track=track,
        name="a.wav",
        duration=1.0,
        media_type="audio/wav",
        size=9,
        added_at=now,
        sent_at=now,
    )
    return [
        (topics.TRACKS, accepted),
        (topics.TRACKS, m.Failed(track=track, cause="none", sent_at=now)),
        (topics.TRACKS, m.Deleted(track=track)),
        (topics.TRACKS, m.RefAssigned(track=track, ref="stray")),
        (
            topics.CHUNKS,
            m.Chunk(track=track, attempt="x", sent_at=now, number=0, scale=1.0, pcm=b"ab"),
        ),
        (topics.FEATURES, m.TrackFeatures(track=track, groups={"sp": m.GroupValues(1, b"abcd")})),
        (
            topics.TAGS,
            m.TrackTags(
                track=track, name="a", refs=[], tags=["a"], scores={"a": 1.0}, labels={}, model=None
            ),
        ),
        (topics.LABELS, m.Label(track=track, tag="stray", value=True)),
        (
            topics.IMPORTS,
            m.Import(id="stray", name="a.csv", at=now, tags={}, tracks=0, labels=0, undone=True),
        ),
        (
            topics.MODELS,
            m.Promotion(
                id="stray",
                parent="unknown",
                at=now,
                kind="refit",
                reason="",
                model="x",
                file="x",
                tags={},
            ),
        ),
        (
            topics.DEAD_LETTERS,
            m.DeadLetter(
                topic="x",
                partition=0,
                offset=0,
                at=now,
                cause="",
                record_key=b"",
                record_value=None,
            ),
        ),
    ]


def garbage(random):
    """Yield (topic, key, value): noise, cut messages, and readable messages that make no sense."""
    for topic in topics.TOPICS.values():
        for value in (random.randbytes(300), b"", b"{}", b"[1]", None):
            yield topic, random.randbytes(8), value
    for topic, message in sample_messages(random.randbytes(32).hex()):
        yield topic, message.key.encode(), codec.encode(message)[:-2]
        yield topic, b"the wrong key", codec.encode(message)
    for topic, message in _nonsense(random):
        yield topic, message.key.encode(), codec.encode(message)


def _nonsense(random):
    def about_a_stranger(kind):
        samples = sample_messages(random.randbytes(32).hex())
        return next(message for _, message in samples if isinstance(message, kind))

    for topic in (topics.CHUNKS, topics.BULK_CHUNKS):
        for changes in (
            {},
            {"number": 5},
            {"pcm": b"odd", "end": "last"},
            {"pcm": b"", "end": "last"},
            {"pcm": random.randbytes(9000), "scale": float("nan"), "end": "last"},
            {"pcm": random.randbytes(9000), "scale": 1e300, "end": "last"},
            {"pcm": b"", "end": "last", "sent_at": float("inf")},
        ):
            yield topic, replace(about_a_stranger(m.Chunk), **changes)
    for values in (lambda size: b"odd", lambda size: np.full(size, np.nan, "<f4").tobytes()):
        groups = {name: m.GroupValues(g.version, values(g.size)) for name, g in GROUPS.items()}
        yield topics.FEATURES, replace(about_a_stranger(m.TrackFeatures), groups=groups)
    yield topics.FEATURES, replace(about_a_stranger(m.TrackFeatures), groups={})
    yield topics.TAGS, about_a_stranger(m.TrackTags)
    yield topics.LABELS, about_a_stranger(m.Label)
    yield topics.IMPORTS, replace(about_a_stranger(m.Import), undone=False)
    yield topics.MODELS, about_a_stranger(m.Promotion)
