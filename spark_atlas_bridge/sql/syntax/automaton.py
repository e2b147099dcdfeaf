"""Matches a sequence of symbols against a grammar, and says which part each symbol played.

All readings advance together in order of preference, so the time is linear and the result is that
of a backtracking parser. Each step is worked out once, and after that costs one look-up.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Container
from itertools import accumulate
from typing import NamedTuple, cast

_MOST_READINGS = 16  # only a deep nest of CASE has more, as each `case` might be a column
_DEEPEST = 5_000  # patterns left to match, which is several for each CASE that is open
_MOST_REMEMBERED = 50_000
_END = ""

_RULE = re.compile(r"^(\w+) = (.*(?:\n .*)*)", re.MULTILINE)
_PIECE = re.compile(r"'[^']+'|<\w+>|\[\w+\]|\w+|\?\?|\S")


class Terminal(NamedTuple):
    """Matches any one of `symbols`, which then plays `role`."""

    symbols: Container[str]
    role: str = ""


class _Pattern:
    """`operator` joins the `parts`: one of | ? ?? * or, for one after the other, a space."""

    __slots__ = ("operator", "parts")

    def __init__(self, operator: str, *parts: _Pattern | str) -> None:
        self.operator = operator
        self.parts = parts


class _Reading:
    """What is left to match: `pattern`, and then `rest`."""

    __slots__ = ("depth", "moves", "pattern", "rest")

    def __init__(self, pattern: _Pattern | str, rest: _Reading | None) -> None:
        self.pattern = pattern
        self.rest = rest
        self.depth: int = rest.depth + 1 if rest else 0
        self.moves: list[tuple[Terminal, _Reading]] | None = None


# For each reading after a step, the place of the one that it continues and the symbol's role.
_Origins = tuple[tuple[int, str], ...]


class _State(dict[str, "_State"]):
    """The readings that are possible after a step, and the state that each symbol leads to."""

    __slots__ = ("origins", "readings", "step")

    def __init__(
        self,
        readings: tuple[_Reading, ...],
        origins: _Origins,
        step: Callable[[_State, str], _State],
    ) -> None:
        self.readings = readings
        self.origins = origins
        self.step = step

    def __missing__(self, symbol: str) -> _State:
        return self.setdefault(symbol, self.step(self, symbol))


# `state[symbol]` would look this method up at each step, as it does for any subclass of dict.
_next_state: Callable[[_State, str], _State] = dict.__getitem__
_STUCK = cast(_State, {})  # no symbol leads on from it, so the rest are not looked at


class Automaton:
    def __init__(self, grammar: str, terminal: Callable[[str], Terminal]) -> None:
        """`terminal` gives the meaning of whatever in the grammar is not a rule or an operator."""
        self._texts = dict(_RULE.findall(grammar))
        self._rules: dict[str, _Pattern | str] = {}
        self._terminal = terminal
        self._forget()

    def _forget(self) -> None:
        self._readings: dict[tuple[_Pattern | str, _Reading | None], _Reading] = {}
        self._states: dict[tuple[tuple[_Reading, ...], _Origins], _State] = {}
        self._starts: dict[str, _State] = {}

    def roles(self, rule: str, symbols: list[str]) -> list[tuple[int, str]] | None:
        """The place and role of each symbol that has one, last first; None if there is no match."""
        start = self._starts.get(rule)
        if start is None:
            reading = self._reading(rule, self._reading(_END, None))
            start = self._starts[rule] = _State((reading,), (), self._step)
        try:
            states = list(accumulate(symbols, _next_state, initial=start))
            last = states[-1][_END]
        except KeyError:
            return None
        if last is _STUCK:
            return None
        found = []
        chosen, place = last.origins[0][0], len(symbols)
        for state in states[:0:-1]:
            chosen, role = state.origins[chosen]
            place -= 1
            if role:
                found.append((place, role))
        return found

    def _step(self, state: _State, symbol: str) -> _State:
        if len(self._readings) + len(self._states) > _MOST_REMEMBERED:
            self._forget()
        origins: dict[_Reading, tuple[int, str]] = {}
        for place, reading in enumerate(state.readings):
            for (symbols, role), rest in self._moves(reading):
                if symbol in symbols and len(origins) < _MOST_READINGS and rest.depth < _DEEPEST:
                    origins.setdefault(rest, (place, role))
        if not origins:
            return _STUCK
        key = tuple(origins), tuple(origins.values())
        return self._states.setdefault(key, _State(*key, self._step))

    def _reading(self, pattern: _Pattern | str, rest: _Reading | None) -> _Reading:
        key = pattern, rest
        return self._readings.get(key) or self._readings.setdefault(key, _Reading(pattern, rest))

    def _moves(self, reading: _Reading) -> list[tuple[Terminal, _Reading]]:
        """The terminals that may come next, each with what is left after it."""
        if reading.moves is None:
            moves: list[tuple[Terminal, _Reading]] = []
            self._add_moves(reading.pattern, reading.rest or reading, moves)
            reading.moves = moves
        return reading.moves

    def _add_moves(
        self, pattern: _Pattern | str, rest: _Reading, moves: list[tuple[Terminal, _Reading]]
    ) -> None:
        if isinstance(pattern, str):
            if pattern in self._texts:
                self._add_moves(self._rule(pattern), rest, moves)
            else:
                moves.append((self._terminal(pattern) if pattern else Terminal({_END}), rest))
        elif pattern.operator == " ":
            self._add_moves(pattern.parts[0], self._reading(pattern.parts[1], rest), moves)
        elif pattern.operator == "|":
            for part in pattern.parts:
                self._add_moves(part, rest, moves)
        elif pattern.operator == "??":
            moves += self._moves(rest)
            self._add_moves(pattern.parts[0], rest, moves)
        else:
            after = self._reading(pattern, rest) if pattern.operator == "*" else rest
            self._add_moves(pattern.parts[0], after, moves)
            moves += self._moves(rest)

    def _rule(self, name: str) -> _Pattern | str:
        if name not in self._rules:
            self._rules[name] = _alternatives([")", *reversed(_PIECE.findall(self._texts[name]))])
        return self._rules[name]


def _alternatives(pieces: list[str]) -> _Pattern | str:
    """Takes pieces from the end of the list, up to and with the closing bracket."""
    options = [_sequence(pieces)]
    while pieces.pop() == "|":
        options.append(_sequence(pieces))
    return _Pattern("|", *options) if options[1:] else options[0]


def _sequence(pieces: list[str]) -> _Pattern | str:
    piece = pieces.pop()
    first = _alternatives(pieces) if piece == "(" else piece
    if pieces[-1] in ("?", "??", "*"):
        first = _Pattern(pieces.pop(), first)
    elif pieces[-1] == "+":
        pieces.pop()
        first = _Pattern(" ", first, _Pattern("*", first))
    return first if pieces[-1] in ("|", ")") else _Pattern(" ", first, _sequence(pieces))
