"""Following a field along strands: which of them it takes, and where it comes out."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from typing import Generic, TypeVar

from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.lineage import paths
from spark_atlas_bridge.lineage.effects import Effect
from spark_atlas_bridge.lineage.paths import Path

_T = TypeVar("_T")

MOST_FIELDS = 4096
"""Of one column in one question. `struct(s, s)` over and over doubles them each time."""
MOST_ROUNDS = 2
"""How often a cycle may lead deeper into a column, as `s = struct(s AS old)` does in each run."""


def beyond(path: Path, near: Path, effect: Effect) -> Path:
    """The steps of `path` that a strand with this near end carries over to its far end."""
    return path[len(near) :] if effect is Effect.INTACT else ()


class ByPath(Generic[_T]):
    """Items in a tree, so that one field of a wide struct costs no more than it touches."""

    __slots__ = ("_items", "_within")

    def __init__(self) -> None:
        self._items: list[_T] = []
        self._within: dict[str, ByPath[_T]] = defaultdict(ByPath)

    def add(self, path: Path, item: _T) -> None:
        tree = self
        for step in path:
            tree = tree._within[step]
        tree._items.append(item)

    def overlapping(self, path: Path) -> Iterator[_T]:
        """Those whose path may lead to this one, or into it."""
        yield from self._items
        within = self._within
        if not path:
            steps = list(within)
        else:
            wildcards = (paths.VALUES, paths.UNNAMED)
            near = within if path[0] in wildcards else (path[0], *wildcards)
            steps = [each for each in near if each in within and paths.may_meet(each, path[0])]
        for step in steps:
            yield from within[step].overlapping(path[1:])


class Reached:
    """Keeps the fields that a question reaches finite. Past a limit, a field stands for all that
    is within it, so the answer may grow but loses nothing.
    """

    def __init__(self) -> None:
        self._stand_ins: dict[str, Node] = {}
        self._before: dict[str, Node] = {}  # where the first way to each place came from
        self._counts: dict[str, int] = defaultdict(int)

    def field(self, near: Node, column: Node, path: Path, rest: Path) -> Node:
        """The field `path + rest` of the column, where `rest` was carried over from `near`."""
        wanted = column.at((*path, *rest)[: paths.DEEPEST]) if path or rest else column
        if found := self._stand_ins.get(wanted.place):
            return found
        found = wanted
        if rest and self._counts[column.key] >= MOST_FIELDS:
            found = column.at(path)
        elif rest and self._counts[column.key]:
            shorter = [n for n in self._depths_on_the_way(near, column) if n < len(wanted.path)]
            if len(shorter) >= MOST_ROUNDS:
                found = column.at(wanted.path[: max(shorter)])
        self._counts[column.key] += 1
        self._stand_ins[wanted.place] = found
        self._before.setdefault(found.place, near)
        return found

    def _depths_on_the_way(self, last: Node, column: Node) -> set[int]:
        """How deep in the column the way to `last` has been."""
        depths, seen = set(), set()
        node: Node | None = last
        while node and node.place not in seen:
            seen.add(node.place)
            if node.key == column.key:
                depths.add(len(node.path))
            node = self._before.get(node.place)
        return depths
