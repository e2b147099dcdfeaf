"""What a flow does to whether a value can be read. The readers and `exposure` share this."""

from __future__ import annotations

from enum import Enum


class Effect(str, Enum):
    INTACT = "intact"  # the same value, with each of its fields in its place
    READABLE = "readable"  # it may be read anywhere in the result
    OPENED = "opened"  # as READABLE, by a decryption or by code that may be one
    ENCRYPTED = "encrypted"
    MASKED = "masked"
    HASHED = "hashed"
    DERIVED = "derived"  # it only shaped the result

    @property
    def kind(self) -> str:
        """The word for users: `readable`, `mask`, `hash` or `derived`."""
        return _KINDS.get(self, "readable")


_KINDS = {
    Effect.ENCRYPTED: "mask",
    Effect.MASKED: "mask",
    Effect.HASHED: "hash",
    Effect.DERIVED: "derived",
}
# Nothing undoes an effect of a higher rank, and within a rank the later one counts.
_RANKS = dict(zip(Effect, (0, 1, 2, 2, 3, 3, 4), strict=True))


def prevails(later: Effect, earlier: Effect) -> bool:
    """Whether `later` is the effect of the two in turn. If not, `earlier` is."""
    return _RANKS[later] >= _RANKS[earlier]
