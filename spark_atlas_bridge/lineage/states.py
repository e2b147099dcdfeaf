"""The state in which a place holds a value, and what each flow does to that."""

from __future__ import annotations

from enum import IntEnum

from spark_atlas_bridge.lineage.effects import Effect


class State(IntEnum):
    """Of several ways to one place, the highest counts."""

    DERIVED = 1
    HIDDEN = 2  # hashed or masked, which nothing undoes
    ENCRYPTED = 3
    UNKNOWN = 4
    READABLE = 5

    @property
    def word(self) -> str:
        """One of `WORDS`."""
        return _WORDS[self]


WORDS = ("readable", "unknown", "concealed", "derived")
"""What users are told, from the one that shows most."""

_WORDS = dict(zip(State, ("derived", "concealed", "concealed", "unknown", "readable"), strict=True))
_CEILINGS = {
    Effect.ENCRYPTED: State.ENCRYPTED,
    Effect.MASKED: State.HIDDEN,
    Effect.HASHED: State.HIDDEN,
    Effect.DERIVED: State.DERIVED,
}


def _after(state: State, effect: Effect) -> State:
    if state is State.UNKNOWN:
        return state
    if state is State.ENCRYPTED and effect is Effect.OPENED:
        return State.READABLE
    return min(state, _CEILINGS.get(effect, State.READABLE))


AFTER = {state: {effect: _after(state, effect) for effect in Effect} for state in State}
"""`AFTER[state][effect]` is the state in a strand's target."""


def behind_gap(state: State) -> State:
    """What a gap hides may decrypt, but it cannot bring back a value from a hash or a count."""
    return State.UNKNOWN if state >= State.ENCRYPTED else state
