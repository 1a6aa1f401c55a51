"""What is known of a track. Facts may arrive late, twice and in any order, with one result."""

from typing import Literal, NamedTuple

import msgspec

from blocktag.messaging.messages import Accepted, Deleted, Failed, Label

Status = Literal["queued", "tagged", "failed"]


class Scoring(msgspec.Struct, frozen=True, kw_only=True, array_like=True):
    """What a model made of the track's features."""

    track: str
    generation: int
    at: float
    serial: int
    """The model's place in the order of promotions."""
    model: str
    columns: str
    """Names the catalogue's list of the tags that `scores` stands for."""
    scores: bytes
    predicted: list[str]
    embedding_id: str
    embedding: bytes


class Announcement(msgspec.Struct, frozen=True, array_like=True):
    """A record on `track.tags`. A tombstone has no tags."""

    track: str
    generation: int
    tags: list[str] | None


class LabelState(msgspec.Struct, frozen=True, array_like=True):
    offset: int
    value: bool | None
    generation: int | None
    source: str | None
    replaced: bool | None

    @property
    def by_hand(self) -> bool | None:
        """What the label would be without imports."""
        return self.replaced if self.source else self.value


class Fact(NamedTuple):
    content: Accepted | Failed | Deleted | Label | Scoring | Announcement
    offset: int = 0
    """Orders labels and announcements."""


class TrackState(msgspec.Struct, array_like=True):
    id: str
    generation: int = 0
    accepted: Accepted | None = None
    failure: Failed | None = None
    scoring: Scoring | None = None
    label_states: dict[str, LabelState] = {}
    refs: list[str] = []
    announced: Announcement | None = None
    announced_offset: int = -1

    def apply(self, fact: Fact) -> None:
        content, offset = fact
        if isinstance(content, Label):
            known = self.label_states.get(content.tag)
            if known is None or offset > known.offset:
                self.label_states[content.tag] = LabelState(
                    offset, content.value, content.generation, content.source, content.replaced
                )
        elif isinstance(content, Announcement):
            if offset > self.announced_offset:
                self.announced, self.announced_offset = content, offset
        elif isinstance(content, Deleted):
            self.reach(content.generation + 1)
        elif self.reach(content.generation):
            self._keep_newer(content)

    def reach(self, generation: int) -> bool:
        """Move on to a later generation. Returns False for one that has ended."""
        if generation > self.generation:
            self.generation, self.refs = generation, []
            self.accepted = self.failure = self.scoring = None
        return generation == self.generation

    def _keep_newer(self, content: Accepted | Failed | Scoring) -> None:
        if isinstance(content, Accepted):
            known = self.accepted
            if not known or (content.revision, content.sent_at) > (known.revision, known.sent_at):
                self.accepted = content
        elif isinstance(content, Failed):
            if not self.failure or content.sent_at > self.failure.sent_at:
                self.failure = content
        elif not self.scoring or content.serial > self.scoring.serial:
            self.scoring = content

    @property
    def status(self) -> Status | None:
        """None unless the track has been accepted and not deleted."""
        if self.accepted is None:
            return None
        failure, scoring = self.failure, self.scoring
        if (
            failure
            and failure.sent_at >= self.accepted.sent_at
            and not (scoring and scoring.at >= failure.sent_at)
        ):
            return "failed"
        return "tagged" if scoring else "queued"

    @property
    def labels(self) -> dict[str, bool]:
        return {
            tag: label.value
            for tag, label in self.label_states.items()
            if label.value is not None
            and (label.generation is None or label.generation >= self.generation)
        }

    @property
    def tags(self) -> list[str]:
        """The yeses, then the model's tags that no label contradicts, best first."""
        labels = self.labels
        predicted = self.scoring.predicted if self.scoring else []
        yeses = sorted(tag for tag, value in labels.items() if value)
        return yeses + [tag for tag in predicted if tag not in labels]

    @property
    def due_announcement(self) -> Announcement | None:
        """What `track.tags` must be told, if it is behind."""
        told = self.announced if self.announced and self.announced.tags is not None else None
        ended = told is not None and told.generation < self.generation
        if self.status == "tagged":
            tags = self.tags
            if told is None or ended or set(told.tags or ()) != set(tags):
                return Announcement(self.id, self.generation, tags)
        elif ended:
            return Announcement(self.id, self.generation, None)
        return None
