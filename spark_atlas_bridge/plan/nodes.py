"""The nodes of a walked plan. `PlanWalk.java` describes the format."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from spark_atlas_bridge.lineage.model import Column

_WITHOUT_REFERENCES = frozenset({"colsToAdd", "columns", "schema", "rootPaths"})


class Node:
    """A plan operator, an expression or any other object of Spark's, equal only to itself.

    `type` is its class, and `fields` has its constructor's names. What is absent reads as empty.
    All mentions of one column are the same node.
    """

    __slots__ = ("fields", "type")

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self.type: str = fields.get("_", "")
        self.fields = dict(fields)

    def __bool__(self) -> bool:
        return self is not MISSING

    @property
    def children(self) -> list[Node]:
        return self.fields.get("children") or []

    def node(self, *path: str) -> Node:
        """Follows fields from node to node. Returns `MISSING`, which is false, at a dead end."""
        found = self
        for field in path:
            value = found.fields.get(field)
            found = value if isinstance(value, Node) else MISSING
        return found

    def nodes(self, field: str) -> list[Node]:
        value = self.fields.get(field)
        return value if isinstance(value, list) else [value] if isinstance(value, Node) else []

    def text(self, field: str) -> str:
        value = self.fields.get(field)
        return value if isinstance(value, str) else ""

    def texts(self, field: str) -> list[str]:
        value = self.fields.get(field)
        return [each for each in value if isinstance(each, str)] if isinstance(value, list) else []

    def flag(self, field: str) -> bool:
        return self.fields.get(field) is True

    def options(self, field: str = "options") -> dict[str, str]:
        """Allow-listed options, by lower-case key. One that holds SQL is empty in the spool."""
        value = self.fields.get(field)
        return {key: text or "" for key, text in value.items()} if isinstance(value, dict) else {}

    def columns(self, field: str = "columns") -> list[Column]:
        """A metadata column has no name, nor has an intermediate one in the spool."""
        return [_column(*each) if each else _NAMELESS for each in self.fields.get(field) or ()]


MISSING = Node({})
_NAMELESS = Column("")


@lru_cache(maxsize=8192)  # a job's statements name the same columns over and over
def _column(name: str | None, type_: str, comment: str | None = None) -> Column:
    return Column(name or "", type_, comment=comment or "")


def link(plan: Mapping[str, Any]) -> list[Node]:
    """Turns positions into nodes. The root is first."""
    nodes = [Node(fields) for fields in plan["nodes"]]

    def linked(values: list[Any]) -> list[Any]:
        return [
            nodes[each] if type(each) is int else linked(each) if type(each) is list else each
            for each in values
        ]

    for node in nodes:
        fields = node.fields
        for field, value in fields.items():
            if type(value) is int:
                fields[field] = nodes[value]
            elif type(value) is list and field not in _WITHOUT_REFERENCES:
                fields[field] = linked(value)
    return nodes


def bottom_up(
    root: Node, below: Callable[[Node], Iterable[Node]], done: Container[Node]
) -> Iterator[Node]:
    """Each node after those below it, without recursion. The caller adds each one to `done`."""
    stack = [(root, False)]
    while stack:
        node, ready = stack.pop()
        if node in done:
            continue
        if not ready and (waiting := [(each, False) for each in below(node) if each not in done]):
            stack.append((node, True))
            stack += reversed(waiting)
        else:
            yield node
