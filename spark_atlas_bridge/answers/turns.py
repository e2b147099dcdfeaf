"""The rule of `lineage.states`, as a table that can be followed upstream too.

A turn is what some flows in a row do to every state. There are few, so each has a number.
"""

from __future__ import annotations

from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.states import AFTER, State, behind_gap

_Turn = tuple[State, ...]  # in the order of `State`


def _then(earlier: _Turn, later: _Turn) -> _Turn:
    outcomes = dict(zip(State, later, strict=True))
    return tuple(outcomes[state] for state in earlier)


def _all(steps: list[_Turn]) -> list[_Turn]:
    found = [tuple(State)]
    for turn in found:
        found += sorted({_then(turn, step) for step in steps} - set(found))
    return found


_OF_EFFECT = {effect: tuple(AFTER[state][effect] for state in State) for effect in Effect}
_OF_GAP = tuple(map(behind_gap, State))
_TURNS = _all([*_OF_EFFECT.values(), _OF_GAP])

NONE = 0
GAP = _TURNS.index(_OF_GAP)
OF_EFFECT = {effect: _TURNS.index(turn) for effect, turn in _OF_EFFECT.items()}
THEN = [[_TURNS.index(_then(earlier, later)) for later in _TURNS] for earlier in _TURNS]
"""`THEN[earlier][later]` is the turn of the two in a row."""
OUTCOMES = [turn[list(State).index(State.READABLE)] for turn in _TURNS]
"""What each makes of a readable value."""
