"""Which tables go on a page."""

from __future__ import annotations

from spark_atlas_bridge.answers.edges import Direction, reading
from spark_atlas_bridge.answers.names import Node
from spark_atlas_bridge.answers.walks import walk
from spark_atlas_bridge.errors import UsageError
from spark_atlas_bridge.store import Store

MOST_TABLES = 2000


def select(store: Store, focus: Node | None, depth: int | None) -> tuple[list[Node], int]:
    """The tables, and how many more there would be with no limit."""
    if focus is None and depth is not None:
        raise UsageError("A depth counts from a table or column. Give its name too.")
    wanted = _around(store, focus, depth) if focus else _most_recent_first(store)
    tables = list(dict.fromkeys(wanted))
    return tables[:MOST_TABLES], max(len(tables) - MOST_TABLES, 0)


def _around(store: Store, focus: Node, depth: int | None) -> list[Node]:
    """The focus's own path, then its table's, then what else feeds those; each nearest first."""
    table = focus.whole_table
    tables = [table]
    for start in dict.fromkeys([focus, table]):
        steps = [step for direction in Direction for step in walk(store, start, direction, depth)]
        steps.sort(key=lambda step: step.depth)
        tables += [step.node.whole_table for step in steps]
    if depth is None:
        with reading(store.database) as edges:
            feeding = edges.next_to(list(dict.fromkeys(tables)), Direction.UPSTREAM)
        tables += [edge.far for edge in feeding]
    return tables


def _most_recent_first(store: Store) -> list[Node]:
    rows = store.database.rows(
        "SELECT d.id, d.name FROM ("
        "  SELECT output AS dataset, last_run, id FROM processes UNION ALL"
        "  SELECT dataset, last_run, id FROM inputs JOIN processes ON id = process"
        " ) p JOIN datasets d ON d.id = dataset ORDER BY last_run DESC, p.id DESC"
    )
    return [Node(*row) for row in rows]
