"""Which model is live, and which earlier ones can be brought back."""

import msgspec

from blocktag.messaging.messages import Promotion

_DAY_SECONDS = 24 * 3600


class ModelHistory(msgspec.Struct):
    next_offset: int = 0
    serial: int = 0
    """How many promotions have won."""
    promotions: list[Promotion] = []
    """Newest first, and each model once."""

    @property
    def live(self) -> Promotion | None:
        return self.promotions[0] if self.promotions else None

    def is_pinned(self, labels_end: int) -> bool:
        """Whether the live model was chosen by a person, and no label has come since."""
        until = self.live.pinned_until if self.live else None
        return until is not None and labels_end <= until

    def apply(self, promotion: Promotion, offset: int, kept: int) -> None:
        """Take the next record of `models`. The first to name the live promotion wins.

        The newest `kept` models stay. So do as many older ones, among them one refit a day,
        so that an afternoon of labelling does not push out the model of the day before.
        """
        if offset < self.next_offset:
            return
        self.next_offset = offset + 1
        if promotion.parent != (self.live.id if self.live else None):
            return
        self.serial += 1
        known = [promotion, *(old for old in self.promotions if old.model != promotion.model)]
        older: dict[object, Promotion] = {}
        for old in known[kept:]:
            older.setdefault(old.id if old.kind != "refit" else old.at // _DAY_SECONDS, old)
        self.promotions = known[:kept] + list(older.values())[:kept]
