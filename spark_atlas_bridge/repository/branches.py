"""Follows a program whose conditions are not known.

Each branch is followed, from the same values. The rest of the program then goes on with the values
of one, and is followed again for each other. So values of two branches are never mixed into a name.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, TypeVar

from spark_atlas_bridge.sql.problems import MAX_STATEMENT_LENGTH, SqlError
from spark_atlas_bridge.sql.variables import A_DATE, name_referred_to, reference

_T = TypeVar("_T")

DATE = reference(A_DATE)

_MOST_TURNS = 64
_MOST_STEPS = 1_000_000
_CHARACTERS_IN_A_STEP = 200

Container = dict[Any, Any] | list[Any]


class TooMuch(SqlError):
    def __init__(self) -> None:
        super().__init__(
            f"following this program takes more than the limit of {_MOST_STEPS:,} steps; "
            "split it, or run it under the listener"
        )


class Leave(Exception):
    """`reach` is what it leaves: "turn", "loop", "function" or "program"."""

    def __init__(self, reach: str, value: object = None) -> None:
        self.reach, self.value = reach, value


class Branches:
    def __init__(self) -> None:
        self._turn = 0
        self._turns = 1
        self._steps = 0

    def turns(self) -> Iterator[int]:
        """Follow the whole program once for each."""
        while self._turn < self._turns:
            yield self._turn
            self._turn += 1

    def step(self, characters: int = 0) -> None:
        """Call it before making text of that length."""
        self._steps += 1 + characters // _CHARACTERS_IN_A_STEP
        if self._steps > _MOST_STEPS or characters > MAX_STATEMENT_LENGTH:
            raise TooMuch

    def one_of(self, choices: Sequence[_T]) -> _T:
        different = [each for n, each in enumerate(choices) if each not in choices[:n]]
        if len(different) > _MOST_TURNS:
            raise TooMuch
        self._turns = max(self._turns, len(different))
        return different[min(self._turn, len(different) - 1)]

    def follow(
        self,
        branches: Sequence[Callable[[], object]],
        state: Iterable[Container],
        taken: int | None = None,
    ) -> None:
        """`state` is what they may change, and `taken` the one that runs, if that is known."""
        containers = list({id(each): each for each in state}.values())
        start, ends = [each.copy() for each in containers], []
        for branch in branches:
            self.step(sum(map(len, start)) * 10)
            _restore(containers, start)
            left = None
            try:
                branch()
            except Leave as leave:
                left = leave.reach, leave.value
            ends.append(([each.copy() for each in containers], left))
        # A branch that gives up has nothing to hand to the rest.
        going_on = [each for each in ends if not each[1] or each[1][1] is not None]
        values, left = ends[taken] if taken is not None else self.one_of(_dated(going_on or ends))
        _restore(containers, values)
        if left:
            raise Leave(*left)


def _restore(containers: Sequence[Container], values: Sequence[Any]) -> None:
    for container, value in zip(containers, values, strict=True):
        container.clear()
        container.update(value) if isinstance(container, dict) else container.extend(value)


def _dated(ends: list[tuple[list[Any], _T]]) -> list[tuple[list[Any], _T]]:
    """An argument that stands in for a date, as in "$1 or else yesterday", is a date too."""
    for scopes in zip(*(values for values, _ in ends), strict=True):
        if isinstance(scopes[0], dict):
            for name in {n for scope in scopes for n, value in scope.items() if value == DATE}:
                for scope in scopes:
                    if isinstance(value := scope.get(name), str) and name_referred_to(value):
                        scope[name] = DATE
    return ends


@contextmanager
def until(reach: str) -> Iterator[None]:
    """Ends a `Leave` of that reach."""
    try:
        yield
    except Leave as leave:
        if leave.reach != reach:
            raise
